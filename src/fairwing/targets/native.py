"""What harnesses and whole programs share: an executable that fairwing-cc linked."""

import contextlib
import ctypes
import dataclasses
import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from fairwing.binary.elf import Build, build_of, library_name
from fairwing.binary.sanitizers import Sanitizers, sanitizers_of
from fairwing.compiler.build import C_SUFFIXES, CXX_SUFFIXES
from fairwing.errors import SetupError
from fairwing.model.program import Module, ModuleKind
from fairwing.targets.target import Shipment, Target

_ENTRY_POINTS = {"LLVMFuzzerTestOneInput", "LLVMFuzzerInitialize", "main"}


@dataclass(frozen=True)
class NativeTarget(Target):
    arguments: tuple[str, ...] = field(default=(), kw_only=True)

    why_not_instrumented = (
        "it was linked with fairwing-cc, but none of it was compiled with it. Compile the harness "
        "and the code under test again"
    )
    why_all_rejected = (
        "the harness rejected every input by returning -1. Give it --seeds that it accepts"
    )

    @contextlib.contextmanager
    def built(self, busy: Callable[[str], None]) -> Iterator[Target]:
        self.check()
        yield dataclasses.replace(self, path=self._full_path())

    def _full_path(self) -> Path:
        return self.path.resolve()

    def check(self) -> None:
        """Refuses, without running it, a file that could not serve as a worker."""
        self._check_build(build_of(self.path))
        if not os.access(self.path, os.X_OK):
            raise SetupError(f"{self.path} is not executable; run chmod +x on it")

    def _check_build(self, build: Build) -> None:
        if build is Build.FOREIGN:
            raise SetupError(
                f"{self.path} is not instrumented. Compile and link it with fairwing-cc or "
                "fairwing-c++"
            )
        if build is Build.SERVERLESS:
            raise SetupError(
                f"{self.path} is not a harness, and has no fork server. Link a program with "
                "fairwing-cc or fairwing-c++, and give that"
            )

    def command(self, input_path: str | Path | None = None) -> list[str]:
        return [str(self.path), *self.arguments, *self.options.args]

    def sanitizers(self) -> Sanitizers | None:
        return sanitizers_of(self.path)

    def conditions(self) -> list[object]:
        return [*self.arguments, *self.options.args]

    def shipment(self, modules: Sequence[Module]) -> Shipment:
        built = {module.path for module in modules if module.kind is not ModuleKind.PYTHON}
        programs = [path for path in built if build_of(path) in (Build.HARNESS, Build.PROGRAM)]
        # A wrapper script stays behind: it is full of this machine's paths.
        is_wrapper = build_of(self.path) is Build.NOT_ELF
        program = programs[0] if is_wrapper and programs else self.path.resolve()
        files = {(entry := f"bin/{self.path.name}"): program}
        for path in built - {program}:
            files[f"lib/{Path(library_name(path) or path.name).name}"] = path
        return Shipment(files, {name: str(path) for name, path in files.items()}, entry)

    def received(self, home: Path, entry: str | None) -> Self:
        there = dataclasses.replace(self, path=home / (entry or ""))
        there.check()
        folders = [str(home / "lib"), self.users_environment.get("LD_LIBRARY_PATH")]
        return there.with_variables({"LD_LIBRARY_PATH": ":".join(filter(None, folders))})

    def blind_spots(self) -> Iterator[str]:
        if (sanitizers := self.sanitizers()) and not sanitizers.names:
            yield (
                f"{self.path.name} has no sanitizer, so most overflows, uses after free, leaks and "
                "undefined behaviour go unnoticed. To find them, use -fsanitize=address,undefined"
            )

    def advice_on_rejections(self, share: float) -> str:
        return (
            f"The harness rejected {share:.0%} of inputs by returning -1. Give it --seeds that it "
            "accepts, or return 0 for near misses"
        )

    def is_only_harness(self, functions: set[str]) -> bool:
        return functions <= _ENTRY_POINTS

    def uninstrumented(self, callees: Iterable[str]) -> list[str]:
        return sorted(name for name in callees if not _is_systems(name))


def must_be_build(path: Path) -> Path:
    if not path.is_file() or path.suffix in C_SUFFIXES + CXX_SUFFIXES:
        what = "is a source file" if path.is_file() else "is no file"
        raise SetupError(
            f"--check {path} {what}; give a build of the same target that fairwing-cc made with a "
            "sanitizer"
        )
    return path


def _is_systems(name: str) -> bool:
    standard = "__", "_ZSt", "_ZNS", "_ZNKS", "_ZN9__gnu_cxx", "_ZT", "_Zn", "_Zd", "_Unwind_"
    return name.startswith(standard) or hasattr(_libc(), name)


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL("libm.so.6")  # a look-up goes on to libc
