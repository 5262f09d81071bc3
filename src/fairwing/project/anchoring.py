"""Keeps the meaning of a command's paths, though a project runs in the folder of its file."""

import dataclasses
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fairwing.options import FuzzOptions
from fairwing.options.compiler_flags import anchored_flags
from fairwing.options.values import ASSIGNMENT


def anchored(options: FuzzOptions, home: Path, note: Callable[[str], None]) -> FuzzOptions:
    """From the current folder to `home`. What may or may not be a path gets a note."""
    if home == Path.cwd():
        return options
    changes = {name: _absolute(getattr(options, name)) for name in options.given}
    changes |= {
        "cflags": (*anchored_flags(options.cflags),),
        "focus": (*map(_place, options.focus),),
    }
    for name, words in (
        ("--cflags", changes["cflags"]),
        ("--env", map(ASSIGNMENT.show, options.env)),
    ):
        for word in words:
            if path := _relative_path_in(word):
                note(
                    f"{name} {word} is read in the project's folder, {home}. If {path} is meant "
                    f"to be the one here, write {Path(path).absolute()}"
                )
    return dataclasses.replace(options, **changes)


def _absolute(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_absolute, value))
    return value.absolute() if isinstance(value, Path) else value


def _place(place: str) -> str:
    """Any other is a function or the end of a path, which mean the same everywhere."""
    return str(Path(place).absolute()) if ".." in Path(place).parts else place


def _relative_path_in(word: str) -> str | None:
    """Such as in -Wl,-rpath,lib or DATA=tables."""
    parts = (part.removeprefix("-L") for part in re.split(r"[=,:\"]", word)[1:])
    return next((at for at in parts if not at.startswith("/") and os.path.exists(at)), None)  # noqa: PTH110
