"""Which Python functions a target could ever run, by the names in those that it has run."""

import ast
import contextlib
import functools
import itertools
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from fairwing.abi.source_table import read_source
from fairwing.binary.graph import Function
from fairwing.source.outline import lines_of, parsed_python, python_statements
from fairwing.source.ownership import is_library

_PLAIN_DECORATORS = {"staticmethod", "classmethod", "property"}  # others may register a function
_BY_COMPUTED_NAME = {"getattr", "getmembers", "globals", "locals", "vars", "eval", "exec"}
_BY_COMPUTED_NAME |= {"__dict__"}


class _PythonDefinition(NamedTuple):
    path: str
    names: set[str]  # any of which may lead to a call of it
    node: ast.stmt
    functions: list[Function]  # itself, and those inside it


class PythonReach:
    def __init__(self, functions: Iterable[Function], ran: Collection[int]) -> None:
        """`ran` has first nodes."""
        self.functions: list[Function] = []
        self._ran = ran
        self._names, self._modules = set[str](), set[str]()
        self._waiting: list[_PythonDefinition] = []
        self._open_files: set[str] = set()  # that look functions up by a name which they compute
        units: dict[str, list[Function]] = {}
        for each in functions:
            units.setdefault(each.record["places"][0][0], []).append(each)
        own = [Path(path) for path in units if not is_library(path)]
        self._folders = {folder for path in own for folder in (path.parent, *path.parents[:-1])}
        self._seen = set(map(Path, units))
        self._modules_in = functools.cache(_modules_in)
        for path, inside in units.items():
            (self._add_library if is_library(path) else self._add_own)(path, inside)
        while self._follow_calls() or self._follow_imports():
            pass

    def _add_library(self, _: str, functions: list[Function]) -> None:
        """It may call back by name, into an object that it was given."""
        self.functions += functions
        calls = (each.record["calls"] for each in functions if each.first_node in self._ran)
        self._names.update(*itertools.chain(*calls))

    def _add_own(self, path: str, functions: list[Function]) -> None:
        others: dict[int, list[Function]] = {}  # by first line
        for function in functions:
            others.setdefault(function.record["places"][0][1], []).append(function)
        tree = parsed_python(read_source(path))
        classes = [each for each in ast.walk(tree) if isinstance(each, ast.ClassDef)]
        # A base class may call any method, as html.parser's does.
        class_of = {method: each.name for each in classes if each.bases for method in each.body}
        for each in classes:
            for part in (*each.bases, *each.keywords, *each.decorator_list):
                self._take_in(part)
            self._names.update([each.name] if each.decorator_list else [])  # it may be registered
        for node in python_statements(tree.body):
            if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                if not self._take_in(node, is_run_once=True).isdisjoint(_BY_COMPUTED_NAME):
                    self._open_files.add(path)
                continue
            inside = [each for line in lines_of(node) for each in others.pop(line, ())]
            definition = _PythonDefinition(
                path, {node.name, class_of.get(node, node.name)}, node, inside
            )
            if _is_called_unseen(node) or any(at.first_node in self._ran for at in inside):
                self._reach(definition)
            else:
                self._waiting.append(definition)
        self.functions += itertools.chain(*others.values())

    def _reach(self, definition: _PythonDefinition) -> None:
        self.functions += definition.functions
        if not self._take_in(definition.node).isdisjoint(_BY_COMPUTED_NAME):
            self._open_files.add(definition.path)

    def _follow_calls(self) -> bool:
        before, self._waiting = self._waiting, []
        for each in before:
            is_named = each.path in self._open_files or not each.names.isdisjoint(self._names)
            (self._reach if is_named else self._waiting.append)(each)
        return len(self._waiting) < len(before)

    def _follow_imports(self) -> bool:
        """Into modules that the graph lacks: not yet imported, or with no functions."""
        count = len(self._seen)
        listings = [self._modules_in(folder) for folder in self._folders]
        found = [
            at for each in listings for name in self._modules & each.keys() for at in each[name]
        ]
        for path in found:
            if not path.suffix and os.path.isdir(path):  # noqa: PTH112 (pathlib's may raise)
                self._folders.add(path)
                path /= "__init__.py"
            if path.suffix == ".py" and path not in self._seen:
                self._seen.add(path)
                for node in parsed_python(read_source(str(path))).body:
                    self._take_in(node, is_run_once=True)
        return len(self._seen) > count

    def _take_in(self, statement: ast.AST, is_run_once: bool = False) -> set[str]:
        """To import a function or list it in `__all__` is not yet to use it."""
        targets = [getattr(each, "id", "") for each in getattr(statement, "targets", ())]
        names: set[str] = set()
        for node in () if "__all__" in targets else ast.walk(statement):
            if isinstance(node, ast.alias):
                self._modules.update(node.name.split("."))
                names.update(node.name.split(".") if node.asname or not is_run_once else ())
            elif isinstance(node, ast.ImportFrom):
                self._modules.update(filter(None, (node.module or "").split(".")))
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                names.add(node.value)
            else:
                names.add(getattr(node, "id", None) or getattr(node, "attr", ""))
        self._names |= names
        return names


def _modules_in(folder: Path) -> dict[str, list[Path]]:
    """By the name that each would be imported under."""
    modules: dict[str, list[Path]] = {}
    with contextlib.suppress(OSError):
        for path in folder.iterdir():
            modules.setdefault(path.name.partition(".")[0], []).append(path)
    return modules


def _is_called_unseen(node: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    decorators = {getattr(each, "id", "") for each in node.decorator_list}
    return node.name.startswith(("__", "visit_", "do_")) or not decorators <= _PLAIN_DECORATORS
