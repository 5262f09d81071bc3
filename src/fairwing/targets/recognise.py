"""Which target the words of a command name."""

import dataclasses
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from fairwing.binary.elf import Build, build_of
from fairwing.compiler.build import LINKED_SUFFIXES
from fairwing.errors import SetupError
from fairwing.options import TargetOptions
from fairwing.targets import function, python
from fairwing.targets.harness import Harness
from fairwing.targets.library import Library, is_header
from fairwing.targets.package import PackageTarget
from fairwing.targets.program import WholeProgram, find_program
from fairwing.targets.pytest_test import PytestTarget
from fairwing.targets.sidecars import sidecars_of
from fairwing.targets.sources import SOURCE_SUFFIXES, Sources, is_source
from fairwing.targets.target import Target

# Each is asked in turn. The last takes any file.
KINDS: list[type[Target]] = [
    WholeProgram,
    PytestTarget,
    function.FunctionTarget,
    PackageTarget,
    python.PythonTarget,
    Library,
    Sources,
    Harness,
]


def kind_of(paths: Sequence[Path], options: TargetOptions) -> Target:
    target = next(filter(None, (kind.recognise(paths, options) for kind in KINDS)), None)
    if not target:
        raise SetupError(
            "give a target: sources, a harness, FILE:FUNCTION, or -- PROGRAM. For several, write "
            "a fairwing.toml"
        )
    return target


def recognise(paths: Sequence[Path], options: TargetOptions) -> Target:
    """Checks the options, and adds those in the files beside it. Nothing is built yet."""
    target = kind_of(paths, options)
    target.refuse_misplaced_options()
    if not target.path.is_file():
        return target
    sidecars = sidecars_of(target.sidecar_stem)
    target = dataclasses.replace(
        target, options=target.options.with_flags(sidecars.numbers), sidecars=sidecars
    )
    users = target.users_environment  # these come last, and so win
    return target.with_variables(
        {
            name: f"{ours}:{users[name]}" if users.get(name) else ours
            for name, ours in sidecars.sanitizer_options.items()
        }
    )


def _is_linked(path: Path) -> bool:
    is_code = path.suffix in SOURCE_SUFFIXES + LINKED_SUFFIXES or ".so" in path.suffixes
    return is_code or is_header(path)


def split_target(paths: list[Path], options: TargetOptions) -> tuple[Target, list[Path]]:
    """A target is one program, or all the sources that come first. The rest are inputs."""
    count = 0 if options.program else 1
    if len(paths) <= count:
        order = "the input before --" if options.program else "the target, and then the input"
        raise SetupError(f"give {order}")
    if count:
        linked = [paths[0], *itertools.takewhile(_is_linked, paths[1:-1])]
        is_function = function.PATTERN.fullmatch(str(paths[0]))
        if (
            is_function
            or is_header(paths[0])
            or (_is_linked(paths[0]) and any(map(is_source, linked)))
        ):
            count = len(linked)
    return recognise(paths[:count], options), paths[count:]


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
    path = find_program(words[0]) if words and not python.PATTERN.fullmatch(words[0]) else None
    if not path or is_source(path) or not os.access(path, os.X_OK):
        return False
    if (kind := build_of(path)) is Build.NOT_ELF:
        with path.open("rb") as file:
            return file.read(2) == b"#!"
    return kind is not Build.HARNESS
