"""The API of a C or C++ library, from its headers. An input is a sequence of calls."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from fairwing.compiler.cache import BuildCache
from fairwing.library.build import layout
from fairwing.library.build.finding import find_build, flags_of, has_build_system, root_of
from fairwing.library.build.project import Project, Unit
from fairwing.library.build.workshop import folder_for
from fairwing.library.compiling import LibraryBuilder
from fairwing.library.learning import Learnt
from fairwing.library.programs import program_of
from fairwing.library.reading.headers import HEADER_SUFFIXES
from fairwing.library.seeds import Seeds
from fairwing.library.steps import Step, are_of, calls_in, layout_of, offset_of_contents, read_steps
from fairwing.model.messages import Account, TargetHints
from fairwing.model.sequences import HEAD_BYTES, MARK, head_of
from fairwing.options import TargetOptions
from fairwing.store.inputs import Source, in_memory
from fairwing.targets.harness import Harness
from fairwing.targets.sources import Sources
from fairwing.targets.target import Target, must_be_file

_MOST_SAMPLES = 1000  # of the user's, each of which is given to several functions


def is_header(path: Path) -> bool:
    return path.name.endswith(HEADER_SUFFIXES)


@dataclass(frozen=True)
class Library(Sources):
    builder: LibraryBuilder | None = field(default=None, kw_only=True, compare=False)

    @classmethod
    def recognise(cls, paths: Sequence[Path], options: TargetOptions) -> Self | None:
        if not any(map(is_header, paths)):
            return None
        for path in paths:
            if not (is_header(path) and has_build_system(root_of(path))):  # which may make it
                must_be_file(path)
        return cls(paths[0], options, tuple(paths[1:]))

    @property
    def _root(self) -> Path:
        """That of the headers, since a harness may be kept anywhere."""
        return root_of(next(filter(is_header, self.files)))

    @property
    def name(self) -> str:
        is_one_of_many = is_header(self.path) and any(map(is_header, self.others))
        return self._root.name if is_one_of_many else self.path.stem

    @property
    def own_places(self) -> Sequence[Path]:
        if not self._uses_own_build:
            return self.files
        (made := folder_for(self._root)).mkdir(parents=True, exist_ok=True)
        return [*self.files, self._root, made]

    @property
    def own_options(self) -> Collection[str]:
        return {*super().own_options, "build"} - ({"args"} if not self._has_harness else set())

    @functools.cached_property
    def _has_harness(self) -> bool:
        """Then the headers only stand for the library that it is linked with."""
        return any(
            layout.entry_in(at) == layout.HARNESS for at in self.files if layout.is_source(at)
        )

    @property
    def _uses_own_build(self) -> bool:
        return self._has_harness or all(map(is_header, self.files))

    def _harness(self, project: Project) -> list[Unit]:
        sources = [at.resolve() for at in self.files if layout.is_source(at) and self._has_harness]
        return [project.unit_for(each) for each in sources]

    def _project(self, note: Callable[[str], None]) -> tuple[Project, list[Path]]:
        """With all the files of its checkout."""
        named, root = [each.resolve() for each in self.files], self._root
        headers, files = [*filter(is_header, named)], layout.files_of(root)
        if self._uses_own_build:
            project = find_build(root, files, self.options.build, note)
            made = {each.name: each for each in project.headers if not each.is_relative_to(root)}
            headers = [each if each.exists() else made.get(each.name, each) for each in headers]
            for path in headers:
                must_be_file(path)
            return project._replace(headers=headers), files
        folders = dict.fromkeys(at for each in headers for at in layout.include_folders(each, root))
        includes = tuple(f"-I{each}" for each in folders)
        sources = filter(layout.is_source, named)
        units = [Unit(each, flags_of(each, self.options.build) or includes) for each in sources]
        return Project(root, units, headers), files

    @property
    def _linked(self) -> list[Path]:
        return [
            each.resolve()
            for each in self.files
            if not is_header(each) and not layout.is_source(each)
        ]

    def recipe(self) -> dict[str, Any]:
        project, _ = self._project(lambda text: None)
        flags = dict.fromkeys(at for cxx in (False, True) for at in project.flags_for_users(cxx))
        files = [each.source for each in self._harness(project)] or [self.path.resolve()]
        files += *(each.source for each in project.units), *self._linked
        made = folder_for(project.root)
        cflags = [
            *(at for at in flags if str(made) not in at),
            *project.link_flags,
            *self.options.cflags,
        ]
        return super().recipe() | {
            "files": [*map(str, files)],
            "cflags": cflags,
            "is_api": not self._has_harness,
            "cxx": project.is_cxx,
            "generated": project.headers_made_in(made),
        }

    @contextlib.contextmanager
    def builds(
        self,
        busy: Callable[[str], None],
        note: Callable[[str], None],
        only_one: bool,
        cache: BuildCache | None = None,
    ) -> Iterator[Sequence[Target]]:
        busy("finding out how it is built")
        project, files = self._project(note)
        objects = _lasting_cache(project.root, cache) if self._uses_own_build else None
        builder = LibraryBuilder(
            project, files, self._linked, self._harness(project), self.options.cflags, objects, note
        )
        ready = dataclasses.replace(self, builder=builder)
        with Sources.builds(ready, busy, note, only_one, cache) as builds:
            yield builds

    def _build(
        self,
        sources: Sequence[Path],
        cache: BuildCache,
        name: str,
        sanitizers: str,
        last_flags: Sequence[str],
        busy: Callable[[str], None],
    ) -> Harness:
        assert self.builder
        path, learnt = self.builder.build(name, sanitizers, last_flags, cache, busy)
        return (
            BuiltLibrary(path, self.options, learnt=learnt)
            if learnt
            else Harness(path, self.options)
        )


def _lasting_cache(root: Path, shared: BuildCache | None) -> BuildCache:
    """A whole library takes long to build, and each replay and each of its harnesses needs it."""
    folder = folder_for(root) / "objects"
    cache = shared.other(folder) if shared else BuildCache(folder)
    cache.drop_old()
    return cache


@dataclass(frozen=True)
class BuiltLibrary(Harness):
    learnt: Learnt = field(kw_only=True, compare=False, repr=False)

    has_calls = True

    @functools.cached_property
    def _seeds(self) -> Seeds:
        return Seeds(self.learnt.api, self.learnt.examples)

    def hints(self) -> TargetHints:
        return TargetHints(tokens=self._seeds.tokens(), functions=self.learnt.api.functions)

    def seed_rounds(
        self, samples: Sequence[Source], has_failed: Callable[[bytes], bool]
    ) -> Iterator[Sequence[Source]]:
        users = (each.read() for each in samples[:_MOST_SAMPLES])
        plain = [each for each in users if not each.startswith(MARK)]
        for inputs in self._seeds.rounds([*plain, *self.learnt.examples.samples], has_failed):
            yield [in_memory("a seed", each) for each in dict.fromkeys(inputs)]

    def buffer_offsets(self) -> Mapping[bytes, int]:
        calls = (each for each in self.learnt.api.calls if each.takes_contents)
        return {head_of(each.key): offset_of_contents(each) for each in calls}

    def attachments(self) -> Mapping[str, str]:
        return {"rules.txt": self.learnt.rules}

    def steps(self, output: str) -> list[Step]:
        return read_steps(self.learnt.api, output)

    def account(self, output: str, data: bytes) -> Account:
        if not are_of(steps := self.steps(output), data):
            return Account()
        api = self.learnt.api
        return Account(program_of(api, steps, data), layout_of(api, steps, data), steps=steps)

    def is_same_call(self, then: str, now: str | None, data: bytes) -> bool:
        """A fix may well make a call fail, and so leave later ones without their object."""
        heads = {head_of(each.key) for each in self.learnt.api.calls}
        return all(each[:HEAD_BYTES] in heads for each in calls_in(data))
