"""The C or C++ sources of a harness, which Fairwing builds."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from fairwing.compiler.build import C_SUFFIXES, CXX_SUFFIXES, build_harness
from fairwing.compiler.cache import BuildCache
from fairwing.errors import SetupError
from fairwing.model.replay_command import ReplayCommand
from fairwing.options import TargetOptions
from fairwing.options.compiler_flags import anchored_flags
from fairwing.scratch import scratch_folder
from fairwing.targets.harness import Harness
from fairwing.targets.target import Target, must_be_file

SOURCE_SUFFIXES = C_SUFFIXES + CXX_SUFFIXES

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
        return "cflags", "sanitize", "args"

    def recipe(self) -> dict[str, Any]:
        files = [str(path.resolve()) for path in self.files]
        flags = {"cflags": self.options.cflags, "sanitize": self.options.sanitize}
        return {"files": files, "folder": str(Path.cwd()), **flags}

    @property
    def anchored_options(self) -> TargetOptions:
        cflags = tuple(anchored_flags(self.options.cflags))
        return dataclasses.replace(super().anchored_options, cflags=cflags)

    def _replay_words(self) -> list[str]:
        first, *others = (str(path.absolute()) for path in self.files)
        return [first + self.part, *others]

    def replay_command_for(self, builds: Sequence[Target]) -> ReplayCommand:
        """It builds them again, since the campaign's copy would still fail after a fix."""
        cflags = self.options.cflags
        if any(flag.startswith("-fsanitize=") for flag in cflags):
            cflags += ("-fno-sanitize=all",)
        plain = self.with_options(sanitize="none", cflags=cflags)
        by_name = {self.name: self, f"{self.name}.plain": plain}
        rebuilding = {
            str(each.path): by_name[each.path.name].replay_command()
            for each in builds
            if each.path.name in by_name and each.path.parent.name == "target"
        }
        return ReplayCommand(self.replay_command(), rebuilding)

    @contextlib.contextmanager
    def built(self, busy: Callable[[str], None]) -> Iterator[Target]:
        with self.builds(busy, lambda _: None, only_one=True) as (only,):
            yield only

    @contextlib.contextmanager
    def builds(
        self,
        busy: Callable[[str], None],
        note: Callable[[str], None],
        only_one: bool,
        cache: BuildCache | None = None,
    ) -> Iterator[Sequence[Target]]:
        with contextlib.ExitStack() as cleanup:
            cache = cache or BuildCache(cleanup.enter_context(scratch_folder()))
            build = functools.partial(self._build, self._sources(cache, note), cache)
            if only_one or self.options.sanitize == "none":
                yield [build(self.name, self.options.sanitize, (), busy)]
                return
            aside = cleanup.enter_context(ThreadPoolExecutor(1))
            name, last_flags = f"{self.name}.plain", ["-fno-sanitize=all"]
            plain = aside.submit(build, name, "none", last_flags, lambda _: None)
            builds = [build(self.name, self.options.sanitize, (), busy)]
            try:
                builds.insert(0, plain.result())
            except SetupError:  # they may call a sanitizer, or link to code that does
                note(_NO_PLAIN_BUILD)
            yield builds

    def _sources(self, cache: BuildCache, note: Callable[[str], None]) -> Sequence[Path]:
        """That are compiled and linked."""
        return self.files

    def _build(
        self,
        sources: Sequence[Path],
        cache: BuildCache,
        name: str,
        sanitizers: str,
        last_flags: Sequence[str],
        busy: Callable[[str], None],
    ) -> Harness:
        flags = [*self.options.cflags, *last_flags]
        path = build_harness([*map(str, sources)], name, flags, sanitizers, cache, busy)
        (harness := Harness(Path(path).resolve(), self.options)).check()
        return harness
