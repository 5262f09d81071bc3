"""Which functions a target could ever run. In doubt, one counts as within reach."""

import itertools
from collections.abc import Collection, Iterable, Sequence

from fairwing.abi import site_format
from fairwing.model.program import ModuleKind
from fairwing.symbols.graph import Function, Graph
from fairwing.symbols.python_reach import PythonReach

_ROOTS = [
    *(f"LLVMFuzzer{name}" for name in ("TestOneInput", "Initialize")),
    *(f"LLVMFuzzerCustom{name}" for name in ("Mutator", "CrossOver")),
    *("main", "llvm.global_ctors", "llvm.global_dtors", "llvm.used", "llvm.compiler.used"),
]
_EXTENSION_ENTRIES = ("PyInit_", "PYBIND11_MODULE", "NB_MODULE")


class Reach:
    def __init__(self, graph: Graph, totals: Sequence[int], changed: Iterable[str] = ()) -> None:
        """`totals` says which nodes have run."""
        self._graph = graph
        self._ran = [each for each in graph.functions if any(totals[n] for n in each.nodes)]
        self._symbols = set[str]()
        self.may_load_native = False  # code that is not in the graph
        self._native_functions = list(self._native())
        python = (each for each in graph.functions if each.is_python and each.record["places"])
        self.python = PythonReach(python, {each.first_node for each in self._ran}, changed)
        self._first_nodes = {at.first_node for at in self._native_functions + self.python.functions}

    def __contains__(self, function: Function) -> bool:
        return function.first_node in self._first_nodes

    def may_call(self, names: Collection[str]) -> bool:
        """Functions of a file that the build has under another name, or without probes."""
        places = (at for each in self._native_functions for at in each.record["places"])
        known = self._symbols | {function for _, _, function in places}
        mangled = " ".join(each for each in self._symbols if each.startswith("_Z"))
        is_extension = any(name.startswith(_EXTENSION_ENTRIES) for name in names)
        if self.python.functions and (is_extension or self.python.may_load_native):
            return True
        return self.may_load_native or any(
            name in known or f"{len(name)}{name}" in mangled for name in set(names) - set(_ROOTS)
        )

    def _native(self) -> Iterable[Function]:
        graph, refers = self._graph, dict[str, list[str]]()
        functions = [each for each in graph.functions if not each.is_python]
        charts = [each for each in graph.charts if each.module.kind is ModuleKind.PROBES]
        records = [list(site_format.decode(chart.data_table)) for chart in charts]
        for record in itertools.chain(*records):
            for owner, names in record.get("refers", {}).items():
                refers.setdefault(owner, []).extend(names)
        self._symbols = {*_ROOTS, *(each.record.get("name", "") for each in self._ran)}
        waiting = list(self._symbols)
        for symbol in waiting:
            calls = (at for each in graph.named(symbol) for at in each.record["calls"])
            fresh = set(itertools.chain(refers.get(symbol, ()), *calls)) - self._symbols
            self._symbols |= fresh
            waiting += fresh
        # Hooks give no graph, a release built without `refers`, and Python calls what it likes.
        self.may_load_native = not self._symbols.isdisjoint(["dlopen", "dlsym"]) or any(
            chart.module.edge_count and not chart.site_table for chart in graph.charts
        )
        is_known = all(each and all("refers" in at for at in each) for each in records)
        if self.may_load_native or not is_known or len(functions) < len(graph.functions):
            return functions
        return [each for each in functions if each.record["name"] in self._symbols]
