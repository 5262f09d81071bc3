"""What harnesses and whole programs share: an executable that fairwing-cc linked."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fairwing.binary.elf import Build, build_of
from fairwing.binary.sanitizers import Sanitizers, sanitizers_of
from fairwing.compiler.build import C_SUFFIXES, CXX_SUFFIXES
from fairwing.errors import SetupError
from fairwing.targets.target import Target


@dataclass(frozen=True)
class NativeTarget(Target):
    arguments: tuple[str, ...] = field(default=(), kw_only=True)

    why_not_instrumented = (
        "it was linked with fairwing-cc, but none of it was compiled with it. Compile the harness "
        "and the code under test again"
    )

    @contextlib.contextmanager
    def built(self, busy: Callable[[str], None]) -> Iterator[Target]:
        self.check()
        yield dataclasses.replace(self, path=self._full_path())

    def takes(self, option: str) -> bool:
        return option == "faults" or super().takes(option)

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

    def blind_spots(self) -> Iterator[str]:
        if (sanitizers := self.sanitizers()) and not sanitizers.names:
            yield (
                f"{self.path.name} has no sanitizer, so most overflows, uses after free, leaks and "
                "undefined behaviour go unnoticed. To find them, use -fsanitize=address,undefined"
            )


def must_be_build(path: Path) -> Path:
    if not path.is_file() or path.suffix in C_SUFFIXES + CXX_SUFFIXES:
        what = "is a source file" if path.is_file() else "is no file"
        raise SetupError(
            f"--check {path} {what}; give a build of the same target that fairwing-cc made with a "
            "sanitizer"
        )
    return path
