"""A C or C++ function, whose harness is written from its signature."""

import hashlib
import os
import re
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from fairwing.compiler.cache import BuildCache
from fairwing.errors import SetupError
from fairwing.library.build.finding import flags_of
from fairwing.library.function.comparing import must_be_alike, records_in, shared_records
from fairwing.library.function.functions import Routine, function_named
from fairwing.library.reading.headers import CXX_HEADERS
from fairwing.options import TargetOptions
from fairwing.source.ownership import GENERATED
from fairwing.targets import python
from fairwing.targets.sources import SOURCE_SUFFIXES, Sources
from fairwing.targets.target import must_be_file

_SUFFIX = "|".join(map(re.escape, (*SOURCE_SUFFIXES, ".h", *CXX_HEADERS)))
PATTERN = re.compile(rf"(.+(?:{_SUFFIX})):(\w+(?:::\w+)*)", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class FunctionTarget(Sources):
    function: str
    # If it is one side of a comparison: ours, which decides how an input is read, and theirs.
    sides: "tuple[FunctionTarget, FunctionTarget] | None" = None

    @classmethod
    def recognise(cls, paths: Sequence[Path], options: TargetOptions) -> Self | None:
        if not (paths and (match := PATTERN.fullmatch(str(paths[0])))):
            return None
        if python.PATTERN.fullmatch(match[0]) and not Path(match[1]).exists():
            return None  # it may be the module `c` of a package
        for path in (source := Path(match[1]), *paths[1:]):
            must_be_file(path)
        # Its own file is included by the harness, and `*.c` names it again.
        others = tuple(path for path in paths[1:] if not path.samefile(source))
        known = (at for at in flags_of(source, options.build) if at not in options.cflags)
        return cls(source, options, others, function=match[2]).with_options(
            cflags=(*known, *options.cflags)
        )

    @property
    def own_options(self) -> Collection[str]:
        return [*super().own_options, "build"]

    @property
    def name(self) -> str:
        return f"{self.path.stem}.{self.function.replace('::', '.')}"

    @property
    def part(self) -> str:
        return f":{self.function}"

    @property
    def sidecar_stem(self) -> Path:
        return self.path.with_name(self.name)

    def _found(self) -> tuple[Routine, bool]:
        others = tuple(path.absolute() for path in self.others)
        return function_named(self.path.absolute(), self.function, self.options.cflags, others)

    def _harness(self) -> str:
        own = self._found()[0]
        if not self.sides:
            return own.harness(self.path.resolve(), shows_result=True)
        ours, theirs = (each._found()[0] for each in self.sides)
        must_be_alike(ours.signature, theirs.signature)
        records = (records_in(at.path.resolve(), own.cxx, at.options.cflags) for at in self.sides)
        return ours.harness(self.path.resolve(), True, shared_records(*records), own.signature.name)

    def recipe(self) -> dict[str, Any]:
        harness = {"harness": self._harness(), "cxx": self._found()[0].cxx}
        return super().recipe() | harness | {"shows_results": bool(self.sides)}

    def _sources(self, cache: BuildCache, note: Callable[[str], None]) -> Sequence[Path]:
        function, is_one_of_several = (self.sides[0] if self.sides else self)._found()
        if function.gaps:
            reasons = "".join(f"\n  {gap}" for gap in function.gaps)
            words = shlex.join([f"{self.path}:{self.function}", *map(str, self.others)])
            flags = shlex.join(self.options.cflags)
            words += f" --cflags={shlex.quote(flags)}" if flags else ""
            raise SetupError(
                f"the signature {function.signature} does not say enough for a harness:{reasons}\n"
                f"For a skeleton to fill in, run: fairwing harness {words}"
            )
        if is_one_of_several:
            note(f"fuzzing {function.signature}; for another of that name, write FILE:LINE")
        if function.signature.is_static:
            note(f"{self.function} is static, so check whether its callers rule a finding out")
        if function.hands_out_memory:
            note(
                f"memory that {self.function} hands out is neither freed nor taken for a leak; to "
                "free it, edit what `fairwing harness` prints"
            )
        text = os.fsencode(self._harness())
        name = f"{self.name}{GENERATED}{'.cc' if function.cxx else '.c'}"
        folder = hashlib.sha256(text).hexdigest()[:24]
        harness = cache.made(f"{folder}/{name}", lambda path: Path(path).write_bytes(text))
        return [Path(harness), *self.others]
