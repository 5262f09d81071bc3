"""Instruments modules as they are imported."""

import contextlib
import io
import mmap
import os
import sys
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from importlib.machinery import ExtensionFileLoader, ModuleSpec, SourceFileLoader
from types import CodeType, FunctionType, ModuleType

from fairwing.python import _probes
from fairwing.python.compiling import Compiler
from fairwing.python.containers import Containers
from fairwing.python.slots import Slots
from fairwing.python.tracebacks import STANDARD_LIBRARY

# The interpreter holds on to these, so a second copy would not be the one in use.
_BOOTSTRAP = ["importlib", "encodings", "codecs", "io", "abc", "_collections_abc", "site"]
_BOOTSTRAP += ["_sitebuiltins", "zipimport", "warnings", "_py_warnings", "threading", "__main__"]
_BOOTSTRAP += ["_frozen_importlib", "_frozen_importlib_external"]
# So do these extension modules, if something such as sitecustomize has loaded them already.
_HELD_BY = {"_pickle": ["copyreg"], "_decimal": ["numbers"], "_asyncio": ["asyncio", "concurrent"]}
# What runs a test is not what is tested. --include can ask for them all the same.
_TOOLS = ["pytest", "_pytest", "pluggy", "iniconfig", "xdist", "execnet", "pytest_*", "coverage"]
_TOOLS += ["hypothesis", "_hypothesis_*"]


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
    return path.startswith(STANDARD_LIBRARY) and "-packages/" not in path and not is_hook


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
    """A finder that asks the others, and changes the loader in their answer."""

    def __init__(self, included: Sequence[str], excluded: Sequence[str]) -> None:
        self._included, self._excluded = included, excluded
        slots = Slots()
        self._compiler, self._containers = Compiler(slots), Containers(slots)
        self.own_file = ""  # the target's, which --include need not name
        self._unregistered: list[ModuleType] = []
        self._sought: set[str] = set()
        self._is_serving = self._is_paused = False
        self._depth = 0  # of imports in progress

    def _wants(self, name: str, path: str) -> bool:
        if self._is_paused or _matches(name, [*self._excluded, "fairwing"]):
            return False
        if path == self.own_file or _matches(name, self._included):
            return True
        return not self._included and not _matches(name, _TOOLS + _BOOTSTRAP)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self._sought:  # by another finder that asks all the rest
            return None
        finders = (
            each for each in sys.meta_path if each is not self and hasattr(each, "find_spec")
        )
        self._sought.add(name)
        try:
            spec = next(
                filter(None, (each.find_spec(name, path, target) for each in finders)), None
            )
        finally:
            self._sought.discard(name)
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = self.loader_for(name, spec.loader.path)
        elif spec and isinstance(spec.loader, ExtensionFileLoader):
            _check_for_sanitizer(spec.loader.path)
        return spec

    def loader_for(self, name: str, path: str) -> SourceFileLoader:
        return (
            _Loader(name, path, self) if self._wants(name, path) else SourceFileLoader(name, path)
        )

    def code_for(self, source: bytes, path: str) -> CodeType:
        with self.importing():
            return self._compiler.code_for(source, path) or compile(
                source, path, "exec", dont_inherit=True
            )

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

    def enter(self, module: ModuleType) -> None:
        self._depth += 1
        self._unregistered.append(module)

    def leave(self) -> None:
        self._depth -= 1
        if self._is_serving and not self._depth:
            self.register_containers()

    def register_containers(self) -> None:
        """Only once imports are over, since one module may fill the tables of another."""
        self._is_serving, self._depth = True, 0
        with self.importing():
            while self._unregistered:  # those imported last are those that the others took from
                self._containers.register(self._unregistered.pop())


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, importer: Importer) -> None:
        super().__init__(name, path)
        self._importer = importer

    def get_code(self, fullname: str) -> CodeType:
        return self._importer.code_for(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        self._importer.enter(module)
        try:
            super().exec_module(module)
        finally:
            self._importer.leave()

    # Warnings skip the frames of this file, so a module's `stacklevel=2` still means its importer.
    exec_module.__code__ = exec_module.__code__.replace(
        co_filename="<frozen importlib._bootstrap_external>"
    )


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
