"""Which functions a target could ever run. In doubt, one counts as within reach."""

import ast
import itertools
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from fairwing.abi import site_format
from fairwing.abi.source_table import read_source
from fairwing.model.program import ModuleKind
from fairwing.symbols.graph import Function, Graph
from fairwing.symbols.outline import lines_of, parsed_python, python_statements
from fairwing.symbols.ownership import is_library

_ROOTS = [
    *(f"LLVMFuzzer{name}" for name in ("TestOneInput", "Initialize")),
    *(f"LLVMFuzzerCustom{name}" for name in ("Mutator", "CrossOver")),
    *("main", "llvm.global_ctors", "llvm.global_dtors", "llvm.used", "llvm.compiler.used"),
]
_PLAIN_DECORATORS = {"staticmethod", "classmethod", "property"}  # others may register a function
_BY_COMPUTED_NAME = {"getattr", "globals", "vars", "eval", "exec", "__dict__"}
_IMPORTERS = {"import_module", "__import__"}


class Reach:
    def __init__(self, graph: Graph, totals: Sequence[int]) -> None:
        """`totals` says which nodes have run."""
        self._graph = graph
        self._ran = [each for each in graph.functions if any(totals[n] for n in each.nodes)]
        self._symbols, self._names = set[str](), set[str]()
        self.may_load_native = False  # code that is not in the graph
        self._first_nodes = {each.first_node for each in (*self._native(), *self._python())}

    def __contains__(self, function: Function) -> bool:
        return function.first_node in self._first_nodes

    def may_import(self, path: str) -> bool:
        """A Python file that no input has imported yet."""
        module = PurePath(path)
        name = module.parent.name if module.stem == "__init__" else module.stem
        return not self._names.isdisjoint([name, *_IMPORTERS])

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

    def _python(self) -> Iterable[Function]:
        """By names: a function is within reach if one that is has its name in it."""
        units: dict[str, list[Function]] = {}
        for each in self._graph.functions:
            if each.is_python and each.record["places"]:
                units.setdefault(each.record["places"][0][0], []).append(each)
        ran = {each.first_node for each in self._ran}
        reached: list[Function] = []
        waiting: list[tuple[str, str, set[str], list[Function]]] = []
        for path, functions in units.items():
            if is_library(path):  # it may call back by name, as html.parser does
                reached += functions
                calls = (each.record["calls"] for each in functions if each.first_node in ran)
                self._names.update(*itertools.chain(*calls))
                continue
            others = functions
            for node in python_statements(parsed_python(read_source(path)).body):
                if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                    self._names |= _mentions(node, is_run_once=True)
                    continue
                lines = lines_of(node)
                inside = [each for each in others if each.record["places"][0][1] in lines]
                others = [each for each in others if each.record["places"][0][1] not in lines]
                is_root = _is_called_unseen(node) or any(at.first_node in ran for at in inside)
                waiting.append((path, "" if is_root else node.name, _mentions(node), inside))
            reached += others
        self._names.add("")
        open_files: set[str] = set()  # that look functions up by a name which they compute
        while found := [at for at in waiting if at[1] in self._names or at[0] in open_files]:
            waiting = [at for at in waiting if not (at[1] in self._names or at[0] in open_files)]
            for path, _, mentions, inside in found:
                self._names |= mentions
                reached += inside
                if not mentions.isdisjoint(_BY_COMPUTED_NAME):
                    open_files.add(path)
        return reached


def _is_called_unseen(node: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    decorators = {getattr(each, "id", "") for each in node.decorator_list}
    return node.name.startswith(("__", "visit_", "do_")) or not decorators <= _PLAIN_DECORATORS


def _mentions(statement: ast.stmt, is_run_once: bool = False) -> set[str]:
    """To import a function or list it in `__all__` is not yet to use it."""
    targets = [getattr(each, "id", "") for each in getattr(statement, "targets", ())]
    names: set[str] = set()
    for node in () if "__all__" in targets else ast.walk(statement):
        if isinstance(node, ast.alias):
            names.update(node.name.split(".") if node.asname or not is_run_once else ())
        elif isinstance(node, ast.ImportFrom) and not is_run_once:
            names.update((node.module or "").split("."))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.add(node.value)
        else:
            names.add(getattr(node, "id", None) or getattr(node, "attr", ""))
    return names
