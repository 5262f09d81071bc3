"""The main module of the process that turns a target's inputs into Python source.

It imports the target, and never calls it. The request and the answer are files of JSON.
"""

import ast
import builtins
import contextlib
import inspect
import json
import os
import sys
from types import ModuleType
from typing import Any, NoReturn

from fairwing.abi.source_table import read_source
from fairwing.errors import SetupError
from fairwing.python.atheris import api as atheris
from fairwing.python.pytest import marker
from fairwing.python.values import oracles
from fairwing.python.values.harness import RAISED, Caller, CallRecorder, Retired
from fairwing.python.worker import choosing, loading

TARGET = "target"  # the name that the target's module has in the source


class _Told(BaseException):
    """Ends a call before the target gets it."""


class _Listener(CallRecorder):
    def source(self, text: str) -> None:
        raise _Told(text)


class _Qualifier(ast.NodeTransformer):
    """Writes each name as another module can use it."""

    def __init__(self, module: ModuleType, imports: set[str], bound: set[str]) -> None:
        self._module, self._imports, self._bound = module, imports, bound

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        name = getattr(node.value, "id", "")
        if (dotted := ast.unparse(node)) in sys.modules and dotted.split(".")[0] not in self._bound:
            self._imports.add(dotted)
        is_module = name not in self._bound and hasattr(sys.modules.get(name), node.attr)
        if is_module and not hasattr(vars(self._module).get(name), node.attr):
            self._imports.add(name)
            return node
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        name = node.id
        if name in self._bound or (name not in vars(self._module) and hasattr(builtins, name)):
            return node
        if name in vars(self._module):
            return ast.Name(f"{TARGET}.{name}")
        if not (home := _home_of(name)):
            raise SetupError(f"its arguments have no source: nothing is called {name}")
        self._imports.add(home)
        return ast.Name(f"{home}.{name}")


def _home_of(name: str) -> str | None:
    """The module that defines it, with the shortest name."""
    if name in ("nan", "inf"):
        return "math"
    homes = [
        key
        for key, module in list(sys.modules.items())
        if getattr(getattr(module, "__dict__", {}).get(name), "__name__", None) == name
        and not isinstance(vars(module)[name], ModuleType)
        and not key.startswith(("hypothesis", "fairwing", "_"))
    ]
    defining = [
        key for key in homes if getattr(vars(sys.modules[key])[name], "__module__", "") == key
    ]
    return min(defining or homes, key=len, default=None)


class _Exporter:
    def __init__(self, code: dict[str, Any], request: list[dict[str, Any]]) -> None:
        self._code, self._request = code, request
        self._imports: set[str] = set()
        self.answer: dict[str, Any] = {}

    def serve(self, harness: Caller, *mutators: object) -> NoReturn:
        source, function = self._code["source"], self._code["function"] or ""
        modules = [each for each in sys.modules.values() if getattr(each, "__file__", None)]
        self._module = sys.modules.get(source) or next(
            each
            for each in modules
            if os.path.realpath(each.__file__ or "") == os.path.realpath(source)
        )
        thing: Any = self._module
        for name in filter(None, function.split(".")):
            owner, thing = thing, getattr(thing, name)
        self._thing, self._harness = thing, harness
        self._is_machine = isinstance(thing, type) and hasattr(thing, "TestCase")
        self._is_machine |= hasattr(thing, "runTest") or function.endswith(".runTest")
        is_test = self._code["test"] or marker.is_hypothesis_test(thing)
        own = (each.__file__ or "" for each in modules if not each.__name__.startswith("fairwing"))
        self.answer = {
            "is_test": bool(is_test) and not self._is_machine,
            "is_method": bool(function)
            and inspect.isfunction(vars(owner).get(name))
            and "." in function,
            "calls": [self._calls_for(each) for each in self._request],
            "has_provider": any(
                b"FuzzedDataProvider" in read_source(at) for at in own if "-packages/" not in at
            ),
            "allows_refusals": choosing.allows_refusals(self._code, harness),
            "inverse": self._inverse(),
            "imports": sorted(self._imports),
        }
        raise Retired

    def _calls_for(self, case: dict[str, Any]) -> list[Any] | str:
        """Or why there are none. One that needs no source is None."""
        try:
            if self._harness.is_sequence:
                return [{"statements": self._statements(case["arguments"] or "")}]
            if self._is_machine:
                return [{"steps": self._qualified(case["arguments"] or "", "exec").split("\n")}]
            return [self._call_for(bytes.fromhex(each)) for each in case["inputs"]]
        except (SyntaxError, RecursionError, MemoryError):
            return "its arguments cannot be written as source"
        except SetupError as error:
            return str(error)

    def _inverse(self) -> str | None:
        if not self._code["inverse"]:
            return None
        inverse = oracles.inverse_named(self._code["inverse"], self._module, self._thing)
        if isinstance(inverse, str):
            return repr(inverse)
        if self._code["inverse"].split(".")[0] in vars(self._module):
            return f"{TARGET}.{self._code['inverse']}"
        self._imports.add("pkgutil")
        home = getattr(inverse, "__module__", None) or "builtins"
        return f"pkgutil.resolve_name({f'{home}:{inverse.__qualname__}'!r})"

    def _statements(self, source: str) -> list[list[str]]:
        """Of a sequence, whose names are whole already. See `_Writer` in export/python.py."""
        if "  # and " in source and source.endswith(" more characters"):
            raise SetupError("its arguments are too long to be written as source")
        lines, statements = source.split("\n"), []
        bound = {line.partition(" = ")[0] for line in lines}
        qualifier = _Qualifier(ModuleType("nothing"), self._imports, bound)
        for line, following in zip(lines, [*lines[1:], ""], strict=True):
            raised = following.removeprefix(RAISED) if following.startswith(RAISED) else ""
            for statement in qualifier.visit(ast.parse(line)).body:
                variable = "".join(
                    f"{ast.unparse(at)} = " for at in getattr(statement, "targets", ())
                )
                value = statement.value
                if isinstance(value, ast.Attribute):  # a property
                    parts = [f"(lambda: {ast.unparse(value)})", "()"]
                elif isinstance(value, ast.Call) and "." not in variable:
                    parts = [callee := ast.unparse(value.func), ast.unparse(value)[len(callee) :]]
                else:
                    parts = [ast.unparse(value), ""]
                statements.append([variable, *parts, raised])
        return statements

    def _call_for(self, data: bytes) -> dict[str, Any] | None:
        if not self._harness.call_aloud:
            return self._call_with_bytes()
        try:
            self._harness.call_aloud(data, _Listener())
        except _Told as told:
            call: Any = ast.parse(told.args[0], mode="eval").body
            if [ast.unparse(each) for each in call.args] == ["..."] or "data(...)" in told.args[0]:
                raise SetupError("its arguments have no source, or are drawn as it runs") from None
            arguments = [self._qualified(ast.unparse(each)) for each in call.args]
            keywords = {at.arg: self._qualified(ast.unparse(at.value)) for at in call.keywords}
            return {"arguments": arguments, "keywords": keywords}
        return None  # it gives no arguments any more

    def _call_with_bytes(self) -> dict[str, Any]:
        parameters = []
        with contextlib.suppress(TypeError, ValueError):
            parameters = [at for at in inspect.signature(self._thing).parameters.values()]
        kinds = [str(getattr(at.annotation, "__name__", at.annotation)) for at in parameters]
        wrapper = next((at for at in kinds if at in ("bytearray", "memoryview")), "")
        typed = [at.name for at, kind in zip(parameters, kinds, strict=True) if "bytes" in kind]
        names = typed or [at.name for at in parameters if at.name != "self"]
        return {"wrapper": wrapper, "name": "data" if "data" in names else "".join(names[:1])}

    def _qualified(self, source: str, mode: str = "eval") -> str:
        tree = ast.parse(source, mode=mode)
        bound = {at.arg for at in ast.walk(tree) if isinstance(at, ast.arg)} | {
            at.id for at in ast.walk(tree) if isinstance(at, ast.Name) and type(at.ctx) is ast.Store
        }
        return ast.unparse(_Qualifier(self._module, self._imports, bound).visit(tree))


if __name__ == "__main__":
    target, exchange = json.loads(sys.argv[1]), sys.argv[2]
    with open(exchange) as file:
        exporter = _Exporter(target, json.load(file))
    atheris.serve, sys.modules["atheris"] = exporter.serve, atheris
    try:
        with contextlib.suppress(Retired):
            loading.load(target, exporter.serve)
    except SetupError as refusal:
        exporter.answer = {"error": str(refusal)}
    with open(exchange, "w") as file:
        json.dump(exporter.answer, file)
    os._exit(0)
