"""The C or C++ sources of a harness, which Fairwing builds."""

import contextlib
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fairwing.compiler import build
from fairwing.options import TargetOptions
from fairwing.targets.harness import Harness
from fairwing.targets.target import Target, must_be_file

SOURCE_SUFFIXES = build.C_SUFFIXES + build.CXX_SUFFIXES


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
            path, options = Path(scratch, self.name), self.options
            sources = list(map(str, self.files))
            build.build_harness(sources, str(path), list(options.cflags), options.sanitize, busy)
            with Harness(path, options).built(busy) as harness:
                yield harness
