"""The main module of a Python worker: it loads the target with probes, and serves batches."""

import contextlib
import faulthandler
import gc
import importlib.util
import inspect
import json
import os
import re
import signal
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, NoReturn

# Extension modules that were built with fairwing-cc look for the runtime among the global symbols.
_flags = sys.getdlopenflags()
sys.setdlopenflags(_flags | os.RTLD_GLOBAL)
from fairwing.python import _probes  # noqa: E402

sys.setdlopenflags(_flags)
from fairwing.errors import EXPLAINED, NOTED, SetupError  # noqa: E402
from fairwing.python import atheris, conftests, spelling  # noqa: E402
from fairwing.python.examples import examples_of  # noqa: E402
from fairwing.python.exceptions import Judge, formatted  # noqa: E402
from fairwing.python.importer import Importer, forget_standard_library  # noqa: E402
from fairwing.python.loose_ends import LooseEnds  # noqa: E402

Function = Callable[[bytes], Any]


class _Worker:
    """The fields of `code` are those of model.PythonCode."""

    def __init__(self, code: dict[str, Any]) -> None:
        self._code = code
        self._source: str = code["source"]
        self._function: str | None = code["function"]
        self._importer = Importer(code["included"], code["excluded"])
        self._judge = Judge(code["allowed"], self._importer)
        sys.path[:0] = code["search_path"]

    def run(self) -> NoReturn:
        os.environ.pop("FAIRWING_WORKER", None)
        sys.argv = [self._source]
        atheris.serve = self._serve
        sys.modules["atheris"] = sys.modules["atheris_no_libfuzzer"] = atheris
        forget_standard_library()
        sys.meta_path.insert(0, self._importer)
        module = self._import()
        if not self._function:
            raise SetupError(
                f"{self._source} ended without calling atheris.Fuzz(). To fuzz a function of it, "
                f"write FILE.py:FUNCTION{_candidates(module)}"
            )
        self._serve(self._resolve(module, self._function))

    def _import(self) -> ModuleType:
        try:
            if self._source.endswith(".py") and self._source.startswith("/"):
                return self._import_file(self._source)
            return importlib.import_module(self._source)
        except SetupError:
            raise
        except BaseException as error:
            if library := re.search(r"(/.*): undefined symbol: __(asan|ubsan)_", str(error)):
                _probes.ask_for_sanitizer(os.fsencode(library[1]))
            with self._importer.paused():
                trace = formatted(error, error.__traceback__).removeprefix(
                    "Traceback (most recent call last):\n"
                )
            hint = f" with {sys.executable}" if isinstance(error, ImportError) else ""
            raise SetupError(f"cannot import {self._source}{hint}. Mend this:\n{trace}") from None

    def _import_file(self, path: str) -> ModuleType:
        self._importer.own_file = path
        conftests.import_all(self._importer.loader_for)
        root, name = os.path.dirname(path), os.path.basename(path).removesuffix(".py")
        while self._function and os.path.isfile(f"{root}/__init__.py") and root != "/":
            root, name = os.path.dirname(root), f"{os.path.basename(root)}.{name}"
        sys.path.insert(0, root)
        if root != os.path.dirname(path):  # in a package, where its relative imports work
            return importlib.import_module(name.removesuffix(".__init__"))
        name = name if self._function else "__main__"
        loader = self._importer.loader_for(name, path)
        spec = importlib.util.spec_from_file_location(name, path, loader=loader)
        assert spec
        self._displaced = sys.modules.get(name)  # this very module, for a script
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        loader.exec_module(module)
        return module

    def _resolve(self, module: ModuleType, dotted: str) -> Any:
        thing: Any = module
        for name in dotted.split("."):
            if isinstance(thing, type) and isinstance(vars(thing).get(name), FunctionType):
                with contextlib.suppress(TypeError):  # a method of a test class
                    thing = thing()
            if not hasattr(thing, name):
                raise SetupError(f"{self._source} has no function {dotted}{_candidates(module)}")
            thing = getattr(thing, name)
        return getattr(getattr(thing, "hypothesis", None), "fuzz_one_input", thing)

    def _note_misspellings(self) -> None:
        with self._importer.paused():
            for note in (
                *spelling.unknown_exceptions(self._code["allowed"]),
                *spelling.unknown_modules("--include", self._code["included"]),
                *spelling.unknown_modules("--exclude", self._code["excluded"]),
            ):
                _say(f"{NOTED}{note}\n")

    def _serve(
        self,
        function: Function,
        mutator: Callable[..., bytes] | None = None,
        crossover: Callable[..., bytes] | None = None,
    ) -> NoReturn:
        if not _takes_input(function):
            raise SetupError(
                f"{getattr(function, '__name__', self._function)} cannot be fuzzed. Give a "
                "function that takes one argument, the input as bytes"
            )
        self._importer.register_containers()
        self._note_misspellings()
        loose_ends = LooseEnds(self._judge, self._importer)
        faulthandler.register(signal.SIGXCPU, _probes.report_descriptor(), False, chain=True)
        self._hold_locals()
        gc.freeze()  # so that collections look only at what inputs make
        _probes.serve(_whole(function), self._judge, loose_ends, examples_of, mutator, crossover)

    def _hold_locals(self) -> None:
        """Frames are in memory that LeakSanitizer does not read, and these ones never return."""
        self._locals: list[object] = []
        frame = inspect.currentframe()
        while frame:
            self._locals += frame.f_locals.values()
            frame = frame.f_back


def _whole(function: Function) -> Function:
    """Sees that a call runs the body, or is counted as skipped. The runtime awaits coroutines."""

    def unless_invalid(data: bytes) -> None:
        if function(data) is None:
            _probes.count_skipped()

    def to_its_end(data: bytes) -> object:
        result = function(data)
        if inspect.isgenerator(result):
            for _ in result:
                pass
        return _each_awaited(result) if inspect.isasyncgen(result) else result

    if (
        getattr(function, "__name__", "") == "fuzz_one_input"
        and "hypothesis" in function.__module__
    ):
        return unless_invalid
    inner = inspect.unwrap(function) if inspect.isroutine(function) else None
    is_lazy = inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner)
    return to_its_end if is_lazy else function


async def _each_awaited(generator: Any) -> None:
    async for _ in generator:
        pass


def _say(text: str) -> None:
    os.write(_probes.report_descriptor(), text.encode(errors="replace"))


def _takes_input(function: object) -> bool:
    if not isinstance(function, FunctionType):
        return callable(function)
    code = function.__code__
    required = code.co_argcount - len(function.__defaults__ or ())
    return bool(code.co_argcount or code.co_flags & inspect.CO_VARARGS) and required <= 1


def _candidates(module: ModuleType) -> str:
    names = [
        name
        for name, value in vars(module).items()
        if isinstance(value, FunctionType)
        and value.__module__ == module.__name__
        and _takes_input(value)
    ]
    return f". These take one argument: {', '.join(names[:12])}" if names else ""


if __name__ == "__main__":
    try:
        _Worker(json.loads(sys.argv[1])).run()
    except SetupError as refusal:
        _say(f"{EXPLAINED}{refusal}")
        os._exit(2)
