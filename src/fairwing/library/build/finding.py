"""Finds out how a checkout is built, by the surest way that it offers."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType

from fairwing.abi.source_table import read_source
from fairwing.errors import SetupError
from fairwing.library.build import cmake, layout, make, meson
from fairwing.library.build.database import find_database, read_database
from fairwing.library.build.project import Project
from fairwing.library.build.workshop import Workshop
from fairwing.source.ownership import project_folder

_SYSTEMS = (cmake, meson, make)
_MOST_CAUSE_CHARACTERS = 300
_ADVICE = "To be sure of them, give the folder of a compile_commands.json with --build"


def root_here() -> Path:
    """The current folder if it is a project by itself, and else its repository."""
    for name in (*cmake.FILES, *meson.FILES):
        if re.search(rb"(?im)^\s*project\s*\(", read_source(name)):
            return Path.cwd()
    return project_folder()


def _systems_of(folder: Path) -> list[ModuleType]:
    return [each for each in _SYSTEMS if any((folder / name).exists() for name in each.FILES)]


def _top_of_build(root: Path) -> Path:
    """Some repositories keep their one project in a folder."""
    names = () if _systems_of(root) else (name for each in _SYSTEMS for name in each.FILES)
    files = (at for name in names for at in root.glob(f"[!.]*/{name}"))
    folders = {each.parent for each in files if not layout.is_aside(each, root)}
    tops = [
        each for each in folders if not layout.is_made_by_tool(at.name for at in each.iterdir())
    ]
    return tops[0] if len(tops) == 1 else root


def has_build_system(root: Path) -> bool:
    return bool(_systems_of(_top_of_build(root)))


def root_of(path: Path) -> Path:
    """The top folder of the project that a file is in."""
    parents = path.resolve().parents
    if root_here() in parents:
        return root_here()
    described = [at for at in parents if _systems_of(at)]
    return next((at for at in parents if (at / ".git").exists()), (described or [parents[0]])[-1])


def flags_of(source: Path, given: Path | None) -> tuple[str, ...]:
    """That a compile_commands.json has for it."""
    database = find_database(root_of(source), given)
    units = read_database(database) if database else []
    return next((each.flags for each in units if each.source.samefile(source)), ())


def find_build(
    root: Path, files: Sequence[Path], given: Path | None, note: Callable[[str], None]
) -> Project:
    if database := find_database(root, given):
        project = layout.sorted_out(read_database(database), root, files)
        if project.units:
            return project
        if given:
            raise SetupError(
                f"{database} lists no source of a library that is still there; make it again"
            )
    errors, top = [], _top_of_build(root)
    for system in _systems_of(top):
        try:
            configured: Project = system.configure(
                Workshop(root, files, system.__name__.rpartition(".")[2], top)
            )
        except SetupError as error:
            errors.append(error)
            continue
        if configured.units:
            headers = configured.headers or layout.public_headers(root, files, configured.units)
            return configured._replace(headers=headers)
    if errors:
        cause = " ".join(str(errors[0]).split())[:_MOST_CAUSE_CHARACTERS]
        note(f"the sources and flags are guessed. {_ADVICE}. Here, {cause}")
    return layout.guessed(root, files)


def nearby(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
