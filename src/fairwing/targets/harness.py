"""A built harness: an executable around LLVMFuzzerTestOneInput."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fairwing.binary.elf import Build
from fairwing.errors import SetupError
from fairwing.options import TargetOptions
from fairwing.targets.native import NativeTarget, must_be_build
from fairwing.targets.target import Target, must_be_alone, must_be_file


@dataclass(frozen=True)
class Harness(NativeTarget):
    advice_on_start_up = "Check LLVMFuzzerInitialize, global constructors and shared libraries"

    @classmethod
    def recognise(cls, paths: Sequence[Path], options: TargetOptions) -> Self | None:
        for path in paths[:1]:
            must_be_file(path)
        must_be_alone(paths, "a built harness")
        return cls(paths[0], options) if paths else None

    @property
    def own_options(self) -> Collection[str]:
        return ["args"]

    def other_build(self, path: Path) -> Target:
        return Harness(must_be_build(path), self.options)

    def _check_build(self, build: Build) -> None:
        super()._check_build(build)
        if build is Build.NOT_ELF:
            raise SetupError(
                f"{self.path} is neither a program nor a C or C++ source file. "
                "Give the harness's sources, or a harness built with fairwing-cc"
            )
        if build is Build.PROGRAM:
            raise SetupError(
                f"{self.path} is not a harness, as it has a main function of its own. To fuzz it "
                "as a whole program, put it last, after --, with @@ for its input file: "
                f"-- {self.path} @@"
            )


@dataclass(frozen=True)
class LibFuzzerHarness(Harness):
    """One that the user started by itself, with libFuzzer's command line."""

    reports_by_itself = True

    def environment(self) -> dict[str, str]:
        return self.users_environment
