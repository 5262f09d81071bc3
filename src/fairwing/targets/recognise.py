"""What the words of a TARGET name, and the options that go with it."""

import contextlib
import dataclasses
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from fairwing import installation
from fairwing.compiler import build
from fairwing.errors import SetupError
from fairwing.model.target import PythonCode, Target
from fairwing.options import TargetOptions
from fairwing.symbols.elf import Build, build_of, check_target
from fairwing.targets.sidecars import Sidecars, sidecars_of

_SOURCE_SUFFIXES = build.C_SUFFIXES + build.CXX_SUFFIXES
_NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_PYTHON = re.compile(rf"(.+\.py)(?::({_NAME}))?|({_NAME}):({_NAME})", re.DOTALL)


def added_search_path() -> tuple[str, ...]:
    """What this process imports from, and a fresh interpreter would not."""
    paths = dict.fromkeys(str(Path(each).absolute()) for each in sys.path)
    own = tuple(f"{prefix}/lib" for prefix in (sys.prefix, sys.base_prefix))
    return tuple(path for path in paths if not path.startswith(own) and path != str(Path.cwd()))


def is_source(path: Path) -> bool:
    return path.suffix in _SOURCE_SUFFIXES


def _find_program(word: str) -> Path | None:
    found = word if "/" in word else shutil.which(word) or word
    return Path(found) if Path(found).is_file() else None


def names_program(words: Sequence[str]) -> bool:
    """Whether the words after -- are a whole program. Otherwise -- only ends the options."""
    if any("@@" in word for word in words[1:]):
        return True
    if (
        words
        and Path(words[0]).exists()
        and (Path(words[0]).is_dir() or not os.access(words[0], os.X_OK))
    ):
        return False  # an input or a source, even if a command has its name
    path = _find_program(words[0]) if words and not _PYTHON.fullmatch(words[0]) else None
    if not path or is_source(path) or not os.access(path, os.X_OK):
        return False
    if (kind := build_of(path)) is Build.NOT_ELF:
        with path.open("rb") as file:
            return file.read(2) == b"#!"
    return kind is not Build.HARNESS


def split_target(paths: list[Path], settings: TargetOptions) -> tuple["Named", list[Path]]:
    """A target is one program, or all the sources that come first. The rest are inputs."""
    count = 0 if settings.program else 1
    if len(paths) <= count:
        order = "the input before --" if settings.program else "the target, and then the input"
        raise SetupError(f"give {order}")
    buildable = _SOURCE_SUFFIXES + build.LINKED_SUFFIXES
    while (
        count
        and is_source(paths[0])
        and count < len(paths) - 1
        and paths[count].suffix in buildable
    ):
        count += 1
    return Named(paths[:count], settings), paths[count:]


class Named:
    """Checked when made, so that a malformed option is reported before anything is built."""

    def __init__(self, paths: list[Path], settings: TargetOptions) -> None:
        self.paths, self._settings = paths, settings
        self.from_sources = any(map(is_source, paths))
        self.identity_suffix = ""  # what tells it from other targets in the same file
        if settings.program:
            target = self._program()
        elif not paths:
            raise SetupError("give a target: sources, a harness, FILE.py:FUNCTION, or -- PROGRAM")
        elif match := _PYTHON.fullmatch(str(paths[0])):
            target = self._python(match[1] or match[3], match[2] or match[4])
        else:
            target = self._harness()
        self._refuse_misplaced(target)
        self._flags = list(settings.cflags)
        stem = target.path.with_suffix("") if self.from_sources or target.python else target.path
        self.sidecars = sidecars_of(stem) if target.path.is_file() else Sidecars()
        self._target = self._with_limits(target)

    def _program(self) -> Target:
        word, *arguments = self._settings.program
        if self.paths:
            raise SetupError(f"give either {self.paths[0]} or a program after --, not both")
        if not (path := _find_program(word)):
            raise SetupError(f"the program {word} does not exist; give its path")
        self.paths, self.name = [path], path.name
        suffix = self._settings.suffix
        return Target(path, arguments=tuple(arguments), is_program=True, input_suffix=suffix)

    def _python(self, source: str, function: str | None) -> Target:
        installation.python_probes()
        settings, is_file = self._settings, source.endswith(".py")
        if is_file:
            self._must_exist(Path(source))
        self.name = ".".join(filter(None, [Path(source).stem if is_file else source, function]))
        self.identity_suffix = f":{function}" if function else ""
        code = PythonCode(
            str(Path(source).absolute()) if is_file else source,
            function,
            (*settings.search_path, str(Path.cwd())),
            *(_listed(each) for each in (settings.allow, settings.include, settings.exclude)),
        )
        self.paths = [Path(source), *self.paths[1:]]
        return Target(Path(source), python=code)

    def _harness(self) -> Target:
        for path in self.paths:
            self._must_exist(path)
        self.name = self.paths[0].stem if self.from_sources else self.paths[0].name
        return Target(self.paths[0])

    @staticmethod
    def _must_exist(path: Path) -> None:
        if not path.is_file():
            what = "is a folder" if path.is_dir() else "does not exist"
            raise SetupError(
                f"the target {path} {what}; give a harness, its source files, or FILE.py:FUNCTION"
            )

    def _refuse_misplaced(self, target: Target) -> None:
        settings, paths = self._settings, self.paths
        what = "Python code" if target.python else "a built harness"
        if len(paths) > 1 and (target.python or not self.from_sources):
            raise SetupError(
                f"{paths[1]} follows {what}, which "
                "takes no arguments; give seeds with --seeds, and a whole program after --"
            )
        if not self.from_sources and (settings.cflags or settings.differs("sanitize")):
            raise SetupError(
                f"--cflags and --sanitize are for sources, and {paths[0]} is "
                f"{'Python code' if target.python else 'already built'}; "
                "pass those flags to fairwing-cc"
            )
        if not target.python and (settings.allow or settings.include or settings.exclude):
            raise SetupError(
                "--allow, --include and --exclude are for Python code; to leave C or C++ out, set "
                "FAIRWING_EXCLUDE for the build"
            )
        if settings.suffix and not target.reads_file:
            raise SetupError("--suffix is for the file that @@ stands for, and there is no @@")

    def _with_limits(self, target: Target) -> Target:
        """What the user says wins over NAME.options."""
        settings = self._settings = self._settings.with_flags(self.sidecars.numbers)
        environment = dict(assignment.split("=", 1) for assignment in settings.env)
        for name, options in self.sidecars.sanitizer_options.items():
            users = environment.get(name, os.environ.get(name))
            environment[name] = f"{options}:{users}" if users else options
        return dataclasses.replace(
            target,
            environment=environment,
            timeout_seconds=settings.timeout,
            memory_bytes=settings.memory,
            only_ascii=settings.only_ascii,
        )

    @contextlib.contextmanager
    def built(self, busy: Callable[[str], None]) -> Iterator[Target]:
        """A harness built from sources lasts until the block ends."""
        target = self._target
        if target.python:
            yield target
            return
        with contextlib.ExitStack() as cleanup:
            path = target.path
            if self.from_sources:
                scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fairwing-"))
                path = Path(scratch, self.name)
                sources = [str(source) for source in self.paths]
                build.build_harness(sources, str(path), self._flags, self._settings.sanitize, busy)
            check_target(path, target.is_program)
            # A program may act on the name that it is called by.
            path = path.absolute() if target.is_program else path.resolve()
            yield dataclasses.replace(target, path=path)

    def replay_command(self, target: Target) -> list[str]:
        """The inputs go at the end, or before -- if there is one."""
        settings, command = self._settings, ["fairwing", "replay"]
        command += [f"--env={name}={value}" for name, value in target.environment.items()]
        if target.python and settings.search_path:
            command.append(f"--env=PYTHONPATH={':'.join(settings.search_path)}")
        command += settings.words(["timeout", "memory", "allow", "include", "exclude", "suffix"])
        if target.is_program:
            return [*command, "--", str(target.path), *target.arguments]
        source = target.python.source if target.python else str(target.path)
        return [*command, source + self.identity_suffix]


def _listed(options: Sequence[str]) -> tuple[str, ...]:
    return tuple(name.strip() for option in options for name in option.split(",") if name.strip())
