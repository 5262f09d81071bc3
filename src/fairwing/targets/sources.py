"""The C or C++ sources of a harness, which Fairwing builds."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from fairwing.abi import variable_table
from fairwing.compiler.build import C_SUFFIXES, CXX_SUFFIXES, HOOK_FLAGS, build_harness
from fairwing.compiler.cache import BuildCache, users_cache
from fairwing.errors import SetupError
from fairwing.model.moves import moved
from fairwing.model.replay_command import ReplayCommand
from fairwing.options import TargetOptions
from fairwing.options.compiler_flags import anchored_flags, moved_flags
from fairwing.scratch import scratch_folder
from fairwing.targets.harness import Harness
from fairwing.targets.target import Target, must_be_file

SOURCE_SUFFIXES = C_SUFFIXES + CXX_SUFFIXES

_RUNTIMES = ("address", "memory", "thread", "leak")  # each takes over malloc
_NO_PLAIN_BUILD = (
    "the sources do not build without their sanitizers, so the sanitized build is searched, which "
    "is slower. To see why, pass --sanitize none; to skip the attempt, pass --one-build"
)


def is_source(path: Path) -> bool:
    return path.suffix in SOURCE_SUFFIXES


def _linkable(sanitizers: str) -> list[str]:
    """A list, cut into those that can be linked together. The first gets all that go with any."""
    names = list(dict.fromkeys(sanitizers.split(",")))
    shadowed = [name for name in _RUNTIMES if name in names]
    if "address" in shadowed and "leak" in shadowed:
        shadowed.remove("leak")
    return [",".join(name for name in names if name not in shadowed[1:]), *shadowed[1:]]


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

    def moved(self, root: Path, tree: Path) -> Self:
        """A file that the other tree lacks stays."""

        def there(path: str | Path) -> Path:
            other = Path(moved(str(path), [(str(root), str(tree))]))
            return other if other.exists() else Path(path)

        cflags = (*moved_flags(self.options.cflags, there), f"-fmacro-prefix-map={tree}={root}")
        target = self.with_options(cflags=cflags)
        return dataclasses.replace(
            target, path=there(self.path), others=(*map(there, self.others),)
        )

    def plain(self) -> Self:
        """With no sanitizer, even of those that its flags ask for."""
        cflags = self.options.cflags
        if any(flag.startswith("-fsanitize=") for flag in cflags):
            cflags += ("-fno-sanitize=all",)
        return self.with_options(sanitize="none", cflags=cflags, faults=False)

    def _sanitized(self) -> dict[str, Self]:
        """One for each build that its sanitizers need, by its name; the preferred one first."""
        first, *others = _linkable(self.options.sanitize)
        named = {self.name: first} | {f"{self.name}.{each}": each for each in others}
        return {name: self.with_options(sanitize=each) for name, each in named.items()}

    def replay_command_for(self, builds: Sequence[Target]) -> ReplayCommand:
        """It builds them again, since the campaign's copy would still fail after a fix."""
        by_name = self._sanitized() | {f"{self.name}.plain": self.plain()}
        rebuilding = {
            str(each.path): by_name[each.path.name].replay_command()
            for each in builds
            if each.path.name in by_name and each.path.parent.name == "target"
        }
        return ReplayCommand(self.replay_command(), rebuilding)

    @contextlib.contextmanager
    def built(self, busy: Callable[[str], None]) -> Iterator[Target]:
        first = next(iter(self._sanitized().values()))
        with first.builds(busy, lambda _: None, only_one=True) as (only,):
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
            cache = cache or BuildCache(cleanup.enter_context(scratch_folder()), users_cache())
            build = functools.partial(self._build, self._sources(cache, note), cache)
            (name, first), *others = self._sanitized().items()
            has_hooks = self.options.faults or first.options.sanitize != "none"
            aside = cleanup.enter_context(ThreadPoolExecutor(1))
            plain = None
            if not only_one and first.options.sanitize != "none":
                last_flags = ["-fno-sanitize=all", f"-D{variable_table.SEARCH_MACRO}"]
                plain = aside.submit(
                    build, f"{self.name}.plain", "none", last_flags, lambda _: None
                )
            builds = [build(name, first.options.sanitize, HOOK_FLAGS * has_hooks, busy)]
            builds += (build(name, each.options.sanitize, (), busy) for name, each in others)
            try:
                builds[:0] = [plain.result()] if plain else []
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
