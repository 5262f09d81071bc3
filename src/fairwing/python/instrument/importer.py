"""Instruments modules as they are imported."""

import contextlib
import io
import mmap
import os
import runpy
import sys
import time
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from importlib.machinery import ExtensionFileLoader, ModuleSpec, SourceFileLoader
from types import CodeType, FunctionType, ModuleType
from typing import Any

from fairwing.python import _probes
from fairwing.python.instrument.compiling import ModuleCompiler
from fairwing.python.instrument.containers import Containers
from fairwing.python.instrument.slots import Slots
from fairwing.python.tracebacks import is_standard_library

# The interpreter holds on to these, so a second copy would not be the one in use.
_BOOTSTRAP = ["importlib", "encodings", "codecs", "io", "abc", "_collections_abc", "site"]
_BOOTSTRAP += ["_sitebuiltins", "zipimport", "warnings", "_py_warnings", "threading", "__main__"]
_BOOTSTRAP += ["_frozen_importlib", "_frozen_importlib_external", "runpy"]
# So do these extension modules, if something such as sitecustomize has loaded them already.
_HELD_BY = {"_pickle": ["copyreg"], "_decimal": ["numbers"], "_asyncio": ["asyncio", "concurrent"]}
# What runs a test is not what is tested. --include can ask for them all the same.
_TOOLS = ["pytest", "_pytest", "pluggy", "iniconfig", "xdist", "execnet", "pytest_*", "coverage"]
_TOOLS += ["hypothesis", "_hypothesis_*"]
_SourceLoader: Any = SourceFileLoader.__bases__[-1]  # which importlib.abc.SourceLoader has too


def _matches(name: str, patterns: Sequence[str]) -> bool:
    """A package stands for all that is in it."""
    return any(fnmatchcase(name, each) or fnmatchcase(name, f"{each}.*") for each in patterns)


def forget_standard_library() -> None:
    """So that the target imports copies of its own, with probes. The worker keeps the old."""
    held = [name for holder, names in _HELD_BY.items() if holder in sys.modules for name in names]
    standard = {
        name: module
        for name, module in sys.modules.items()
        if _is_standard(path := getattr(module, "__file__", None) or "") and path.endswith(".py")
    }
    if "sitecustomize" in sys.modules or "usercustomize" in sys.modules:
        held += [name for name, module in standard.items() if _is_patched(module)]
    for name in standard:
        if not _matches(name, _BOOTSTRAP + held):
            del sys.modules[name]


def _is_standard(path: str) -> bool:
    is_hook = path.endswith(("/sitecustomize.py", "/usercustomize.py"))
    return is_standard_library(path) and not is_hook


def _is_patched(module: ModuleType) -> bool:
    """Whether it or one of its classes holds foreign code, such as a guard, which a copy lacks."""
    values = list(vars(module).values())
    values += [at for each in values if isinstance(each, type) for at in vars(each).values()]
    for value in values:
        code = value.__code__ if isinstance(value, FunctionType) else None
        home = sys.modules.get(type(value).__module__)
        path = code.co_filename if code else getattr(home, "__file__", None) or ""
        is_stand_in = code or (callable(value) and path.endswith(".py"))
        if is_stand_in and path.startswith("/") and (not _is_standard(path) or "/mock.py" in path):
            return True
    return False


class Importer:
    """Gives probes to whatever Python loads from a source file."""

    def __init__(self, included: Sequence[str], excluded: Sequence[str]) -> None:
        self._included, self._excluded = included, excluded
        slots = Slots()
        self._compiler, self._containers = ModuleCompiler(slots), Containers(slots)
        self.own_file = ""  # the target's, which --include need not name
        self.is_test = False  # True: pytest runs that file
        self._unregistered: list[ModuleType] = []
        self._made: dict[str, tuple[bytes, CodeType]] = {}  # by path, with the source
        self._is_serving = self._is_paused = False
        self._serving_since = 0  # in nanoseconds
        self._depth = 0  # of imports in progress

    def _wants(self, name: str, path: str) -> bool:
        if self._is_paused or _matches(name, [*self._excluded, "fairwing"]):
            return False
        if path == self.own_file or _matches(name, self._included):
            return True
        if self._included or _matches(name, _TOOLS + _BOOTSTRAP):
            return False
        return not self._is_made_by_input(path)

    def _is_made_by_input(self, path: str) -> bool:
        """Such code is data, and there is no end to it."""
        try:
            return self._is_serving and os.stat(path).st_ctime_ns > self._serving_since
        except OSError:  # a loader may make its paths up
            return True

    def install(self) -> None:
        """In the loaders themselves, since a module that is named by its path meets no finder."""
        usual_code, usual_exec = _SourceLoader.get_code, _SourceLoader.exec_module
        usual_create = ExtensionFileLoader.create_module

        def get_code(loader: Any, name: str) -> Any:
            # One that compiles in a way of its own, as a checker of types does, is left to it.
            is_usual = type(loader).source_to_code is SourceFileLoader.source_to_code
            if is_usual and self._wants(name, path := os.fspath(loader.get_filename(name))):
                return self._code_for(loader.get_data(path), path)
            return usual_code(loader, name)

        def exec_module(loader: Any, module: ModuleType) -> None:
            self._depth += 1
            if self._is_new(module):
                self._unregistered.append(module)
            try:
                usual_exec(loader, module)
            finally:
                self._depth -= 1
                if self._is_serving and not self._depth and self._unregistered:
                    self.register_containers()

        def create_module(loader: ExtensionFileLoader, spec: ModuleSpec) -> ModuleType:
            _check_for_sanitizer(loader.path)
            return usual_create(loader, spec)

        def compile_script(source: bytes, path: str, mode: str) -> Any:
            if self._wants(os.path.basename(path).removesuffix(".py"), path):
                return self._code_for(source, path)
            return compile(source, path, mode, dont_inherit=True)

        # Warnings skip the frames of this file, so a module's `stacklevel=2` means its importer.
        for each in (exec_module, create_module):
            each.__code__ = each.__code__.replace(
                co_filename="<frozen importlib._bootstrap_external>"
            )
        _SourceLoader.get_code, _SourceLoader.exec_module = get_code, exec_module
        ExtensionFileLoader.create_module = create_module  # type: ignore[method-assign,assignment]
        vars(runpy)["compile"] = compile_script  # run_path uses no loader

    def _is_new(self, module: ModuleType) -> bool:
        """Whether it gets probes, and is not a plugin that inputs load again and again."""
        names = getattr(module, "__dict__", {})
        name, path = names.get("__name__", ""), str(names.get("__file__"))
        return not (self._is_serving and path in self._made) and self._wants(name, path)

    def _code_for(self, source: bytes, path: str) -> CodeType:
        if path not in self._made or self._made[path][0] != source:
            with self.importing():
                code = self._compiler.code_for(source, path, self.is_test and path == self.own_file)
            self._made[path] = source, code or compile(source, path, "exec", dont_inherit=True)
        return self._made[path][1]

    @contextlib.contextmanager
    def importing(self) -> Iterator[None]:
        """An import that an input sets off must not pass for a hang."""
        _probes.set_importing(True)
        try:
            with self.paused():
                yield
        finally:
            _probes.set_importing(False)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For the worker's own code, which may import too."""
        was_paused, self._is_paused = self._is_paused, True
        try:
            yield
        finally:
            self._is_paused = was_paused

    def register_containers(self) -> None:
        """Only once imports are over, since one module may fill the tables of another."""
        self._is_serving, self._depth = True, 0
        self._serving_since = self._serving_since or time.time_ns()
        with self.importing():
            while self._unregistered:  # those imported last are those that the others took from
                self._containers.register(self._unregistered.pop())


def _check_for_sanitizer(path: str) -> None:
    """Before it is loaded: the target might catch the ImportError and go on without it."""
    if "/lib-dynload/" in path:
        return
    with (
        contextlib.suppress(OSError, ValueError),
        io.FileIO(path) as file,
        mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as contents,
    ):
        if contents.find(b"\0__asan_init\0") >= 0 or contents.find(b"\0__ubsan_handle_") >= 0:
            _probes.ask_for_sanitizer(os.fsencode(path))
