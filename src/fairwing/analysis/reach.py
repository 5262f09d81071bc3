"""Which functions a target could ever run. In doubt, one counts as within reach."""

import itertools
from collections.abc import Iterable, Sequence

from fairwing.abi import site_format
from fairwing.analysis.python_reach import PythonReach
from fairwing.binary.graph import Function, Graph
from fairwing.model.program import ModuleKind

ROOTS = [
    *(f"LLVMFuzzer{name}" for name in ("TestOneInput", "Initialize")),
    *(f"LLVMFuzzerCustom{name}" for name in ("Mutator", "CrossOver")),
    *("main", "llvm.global_ctors", "llvm.global_dtors", "llvm.used", "llvm.compiler.used"),
]


class Reach:
    def __init__(self, graph: Graph, totals: Sequence[int]) -> None:
        """`totals` says which nodes have run."""
        self._graph = graph
        self._ran = [each for each in graph.functions if any(totals[n] for n in each.nodes)]
        python = (each for each in graph.functions if each.is_python and each.record["places"])
        named = PythonReach(python, {each.first_node for each in self._ran}).functions
        self._first_nodes = {each.first_node for each in (*self._native(), *named)}

    def __contains__(self, function: Function) -> bool:
        return function.first_node in self._first_nodes

    def _native(self) -> Iterable[Function]:
        graph, refers = self._graph, dict[str, list[str]]()
        functions = [each for each in graph.functions if not each.is_python]
        table_sets = [each for each in graph.table_sets if each.module.kind is ModuleKind.PROBES]
        records = [list(site_format.decode(tables.data_table)) for tables in table_sets]
        for record in itertools.chain(*records):
            for owner, names in record["refers"].items():
                refers.setdefault(owner, []).extend(names)
        symbols = {*ROOTS, *(each.record["name"] for each in self._ran)}
        waiting = list(symbols)
        for symbol in waiting:
            calls = (at for each in graph.named(symbol) for at in each.record["calls"])
            fresh = set(itertools.chain(refers.get(symbol, ()), *calls)) - symbols
            symbols |= fresh
            waiting += fresh
        # Hooks give no graph, and Python calls what it likes.
        may_load_more = not symbols.isdisjoint(["dlopen", "dlsym"]) or any(
            tables.module.edge_count and not tables.site_table for tables in graph.table_sets
        )
        if may_load_more or len(functions) < len(graph.functions):
            return functions
        return [each for each in functions if each.record["name"] in symbols]
