"""The C or C++ sources of a harness, which Fairwing builds."""

import contextlib
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fairwing.compiler import build
from fairwing.errors import SetupError
from fairwing.options import TargetOptions
from fairwing.targets.harness import Harness
from fairwing.targets.target import Target, must_be_file

SOURCE_SUFFIXES = build.C_SUFFIXES + build.CXX_SUFFIXES


_NO_PLAIN_BUILD = (
    "the sources do not build without their sanitizers, so the sanitized build is searched, which "
    "is slower. To see why, pass --sanitize none; to skip the attempt, pass --one-build"
)


def is_source(path: Path) -> bool:
    return path.suffix in SOURCE_SUFFIXES


@dataclass(frozen=True)
class Sources(Harness):
    others: tuple[Path, ...] = ()  # more sources, objects and libraries

    is_built_in_scratch = True

    @classmethod
    def recognise(cls, paths: Sequence[Path], options: TargetOptions) -> Self | None:
        if not any(map(is_source, paths)):
            return None
        for path in paths:
            must_be_file(path)
        return cls(paths[0], options, tuple(paths[1:]))

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def files(self) -> Sequence[Path]:
        return [self.path, *self.others]

    @property
    def sidecar_stem(self) -> Path:
        return self.path.with_suffix("")

    @property
    def own_options(self) -> Collection[str]:
        return "cflags", "sanitize"

    @contextlib.contextmanager
    def built(self, busy: Callable[[str], None]) -> Iterator[Target]:
        with tempfile.TemporaryDirectory(prefix="fairwing-") as scratch:
            yield self._build(Path(scratch, self.name), self.options.sanitize, (), busy)

    @contextlib.contextmanager
    def builds(
        self, busy: Callable[[str], None], note: Callable[[str], None], only_one: bool
    ) -> Iterator[Sequence[Target]]:
        if only_one or self.options.sanitize == "none":
            with self.built(busy) as built:
                yield [built]
            return
        with (
            tempfile.TemporaryDirectory(prefix="fairwing-") as home,
            ThreadPoolExecutor(1) as aside,
        ):
            path = Path(home, f"{self.name}.plain")
            plain = aside.submit(self._build, path, "none", ["-fno-sanitize=all"], lambda _: None)
            with self.built(busy) as sanitized:
                try:
                    builds = [plain.result(), sanitized]
                except SetupError:  # they may call a sanitizer, or link to code that does
                    note(_NO_PLAIN_BUILD)
                    builds = [sanitized]
                yield builds

    def _build(
        self, path: Path, sanitizers: str, last_flags: Sequence[str], busy: Callable[[str], None]
    ) -> Harness:
        sources, flags = list(map(str, self.files)), [*self.options.cflags, *last_flags]
        build.build_harness(sources, str(path), flags, sanitizers, busy)
        (harness := Harness(path.resolve(), self.options)).check()
        return harness
