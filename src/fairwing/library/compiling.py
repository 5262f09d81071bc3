"""Builds a library's units and its dispatcher into one harness."""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fairwing import installation
from fairwing.compiler.build import build_harness, is_cxx, object_of, sanitizing_flags
from fairwing.compiler.cache import BuildCache, name_for
from fairwing.errors import SetupError
from fairwing.library.build.finding import nearby
from fairwing.library.build.project import Project, Unit
from fairwing.library.learning import Learnt, learn
from fairwing.library.reading import headers
from fairwing.library.symbols import read_symbols, run_tool
from fairwing.source.ownership import GENERATED


class LibraryBuilder:
    """Its builds may be made side by side. The first to have its objects learns the API."""

    def __init__(
        self,
        project: Project,
        files: Sequence[Path],
        linked: Sequence[Path],
        harness: Sequence[Unit],
        cflags: Sequence[str],
        objects: BuildCache | None,
        note: Callable[[str], None],
    ) -> None:
        """`linked` are objects and libraries. `objects` outlasts the run, if it is given.

        With a `harness` of the project's own, there is no dispatcher.
        """
        self._harness = harness
        self._project, self._files, self._linked = project, files, [*map(str, linked)]
        self._cflags, self._objects, self._note = cflags, objects, note
        self._lock, self._learnt = threading.Lock(), list[Learnt]()
        self._broken: dict[Path, SetupError] = {}
        self._cxx = project.is_cxx
        self._flags = [*project.flags_for_users(self._cxx), *cflags]
        self._headers = [] if harness else self._usable_headers()

    def _usable_headers(self) -> list[Path]:
        try:
            return headers.usable(self._project.headers, self._cxx, self._flags, self._note)
        except SetupError:
            if self._cxx or self._project.units:
                raise
            self._cxx = True  # with no source to tell by
            return self._usable_headers()

    def build(
        self,
        name: str,
        sanitizers: str,
        last_flags: Sequence[str],
        cache: BuildCache,
        busy: Callable[[str], None],
    ) -> tuple[Path, Learnt | None]:
        flags = [*sanitizing_flags(sanitizers), *self._cflags, *last_flags]
        compiled = functools.partial(self._object_of, flags, self._objects or cache, busy)
        pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        try:
            objects = [*filter(None, pool.map(compiled, self._project.units))]
        finally:
            pool.shutdown(cancel_futures=True)
        programs = read_symbols(objects).programs  # whose `main` a macro has hidden
        objects = [each for each in objects if each not in programs]
        if self._broken and not objects:
            raise next(iter(self._broken.values()))
        if self._harness:
            first = [
                object_of(nearby(at.source), [*at.flags, "-w", *flags], cache, busy)
                for at in self._harness
            ]
        else:
            first = [self._dispatcher(objects, flags, self._objects or cache, busy)]
        # From an archive the linker takes only what is needed.
        archive = cache.made(
            f"{name_for(objects)}.a",
            lambda path: run_tool("ar", "rcsT", path, *objects),
            is_reusable=False,
        )
        linked = [*first, archive, *self._linked]
        linked += [] if self._harness else [installation.runtime_file("libfairwing-calls.a")]
        link_flags = ["-Wl,--as-needed", *self._project.link_flags, *self._cflags, *last_flags]
        cxx = self._cxx or any(
            is_cxx(each.source.name) for each in (*self._project.units, *self._harness)
        )
        try:
            path = build_harness(linked, name, link_flags, sanitizers, cache, links_as_cxx=cxx)
        except SetupError as error:
            causes = "".join(f"\n{each}" for each in [*self._broken.values()][:1])
            raise SetupError(
                f"{error}{causes}\nGive any library that it needs, as in --cflags=-lz"
            ) from None
        return Path(path).resolve(), next(iter(self._learnt), None)

    def _dispatcher(
        self,
        objects: Sequence[str],
        flags: Sequence[str],
        cache: BuildCache,
        busy: Callable[[str], None],
    ) -> str:
        with self._lock:
            if not self._learnt:
                busy("reading the API")
                self._learnt.append(self._learn(objects))
        text = os.fsencode(self._learnt[0].dispatcher)
        name = f"{name_for(text)}/calls{GENERATED}{'.cc' if self._cxx else '.c'}"
        source = cache.made(name, lambda path: Path(path).write_bytes(text))
        busy("building the calls")
        # The last is so that a stack shows which call has failed.
        own_flags = [*self._flags, *flags, "-w", "-fno-optimize-sibling-calls"]
        return object_of(source, own_flags, cache, lambda _: None)

    def _object_of(
        self, flags: Sequence[str], cache: BuildCache, busy: Callable[[str], None], unit: Unit
    ) -> str | None:
        try:
            return object_of(nearby(unit.source), [*unit.flags, "-w", *flags], cache, busy)
        except SetupError as error:
            if not self._project.is_guessed:
                raise
            self._broken[unit.source] = error  # it may be for another system
            return None

    def _learn(self, objects: Sequence[str]) -> Learnt:
        if self._broken:
            names = ", ".join(map(nearby, sorted(self._broken)))
            self._note(
                f"these do not compile with the flags that were guessed, and are left out: {names}"
            )
        project, symbols = self._project, read_symbols([*objects, *self._linked])
        units = {each.source for each in project.units}
        return learn(
            self._headers,
            self._cxx,
            self._flags,
            symbols,
            self._files,
            units,
            project.root,
            self._note,
        )
