"""Reads a compile_commands.json."""

import json
import os
import shlex
from pathlib import Path

from fairwing.errors import SetupError
from fairwing.library.build.project import Unit, kept_flags
from fairwing.store.users_files import read_text

NAME = "compile_commands.json"
_USUAL = (
    ".",
    "build",
    "builddir",
    "_build",
    "out",
    "build*",
    "build/*",
    "out/*",
    "out/build/*",
    "cmake-build-*",
)
_MOST_MEGABYTES = 256


def find_database(root: Path, given: Path | None) -> Path | None:
    if given:
        path = given if given.name == NAME else given / NAME
        if not path.is_file():
            raise SetupError(
                f"--build {given} has no {NAME}. CMake writes one with "
                "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and for make there is `bear -- make`"
            )
        return path
    return next((at for folder in _USUAL for at in sorted(root.glob(f"{folder}/{NAME}"))), None)


def read_database(path: Path) -> list[Unit]:
    """Without the files that are gone."""
    try:
        units = []
        for entry in json.loads(read_text(path, "the list of commands", _MOST_MEGABYTES)):
            folder = path.parent.absolute() / entry["directory"]
            words = entry.get("arguments") or shlex.split(entry["command"])
            units.append(
                Unit(Path(os.path.normpath(folder / entry["file"])), kept_flags(words, folder))
            )
    except (ValueError, KeyError, TypeError) as error:
        raise SetupError(
            f"{os.path.relpath(path)} is no list of commands ({error!r}); make it again"
        ) from None
    return [each for each in units if each.source.is_file()]
