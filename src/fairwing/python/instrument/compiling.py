"""From source to instrumented code, through a cache of its own that no ordinary import reads."""

import ast
import io
import marshal
import os
import sys
from importlib.util import source_hash
from types import CodeType
from typing import Any

from fairwing.abi import python_table, site_format
from fairwing.python import _probes, bytecode
from fairwing.python.instrument import asserts, operands, recursion, rewrite, units
from fairwing.python.instrument.slots import Slots

_DEEP_RECURSION = 5000  # the rewritten tree is deeper, and walking it takes several frames a level


def _read(path: str) -> bytes:
    with io.FileIO(path) as file:  # the target may have replaced `open` with a mock
        return file.readall()


class ModuleCompiler:
    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        makers = (asserts, units, operands, recursion, rewrite, site_format)
        recipe = b"".join(_read(str(each.__file__)) for each in makers)
        self._version = source_hash(recipe + ascii(sorted(operands.SWITCHED_OFF)).encode())

    def code_for(self, source: bytes, path: str, is_test: bool) -> CodeType | None:
        """None if it has to stay as it is: it is too deeply nested, or the slots have run out."""
        name = os.fsencode(path) + b"\0%d%d" % (sys.flags.optimize, is_test)
        key = source_hash(self._version + name + source)
        cached = bytecode.cached_path(name)
        try:
            content = _read(cached)
            compiled = marshal.loads(content[8:]) if content.startswith(key) else None
        except (OSError, ValueError, EOFError, TypeError):
            compiled = None
        if not compiled and (compiled := _compile(source, path, is_test)):
            bytecode.store(cached, key + marshal.dumps(compiled))
        # Without its folder, so that a copy on another machine shares its hit counts.
        portable = source_hash(self._version + os.path.basename(name) + source)
        return compiled and self._bind(portable, *compiled)

    def _bind(
        self,
        key: bytes,
        code: CodeType,
        edges: int,
        sites: int,
        site_table: bytes,
        observers: list[Any],
        wanted: list[Any],
    ) -> CodeType | None:
        if not (
            firsts := self._slots.claim(
                python_table.PythonRecord(key, (edges, sites, 0), site_table, b"")
            )
        ):
            return None
        made = [_probes.operands(kind, firsts[1] + site, *rest) for kind, site, *rest in observers]
        probes = {
            units.placeholder(number): (
                _probes.edge(firsts[0] + each) if isinstance(each, int) else made[each[0]][each[1]]
            )
            for number, each in enumerate(wanted)
        }
        return _with_probes(code, probes)


def _compile(source: bytes, path: str, is_test: bool) -> tuple[Any, ...] | None:
    tree, limit = ast.parse(source, path), sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _DEEP_RECURSION)
    try:
        if is_test:
            asserts.explain_asserts(tree)
        probes = rewrite.rewrite(tree, path)
        return compile(tree, path, "exec", dont_inherit=True), *probes.layout()
    except RecursionError:
        return None
    finally:
        sys.setrecursionlimit(limit)


def _with_probes(code: CodeType, probes: dict[frozenset[str], object]) -> CodeType:
    """Only constants change. The instructions are the compiler's own."""
    constants = tuple(
        _with_probes(each, probes)
        if type(each) is CodeType
        else probes.get(each, each)
        if type(each) is frozenset
        else each
        for each in code.co_consts
    )
    return code.replace(co_consts=constants)
