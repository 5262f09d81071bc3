"""Keeps the meaning of a command's paths, though a project runs in the folder of its file."""

import dataclasses
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from fairwing.options import FuzzOptions
from fairwing.options.values import ASSIGNMENT

_FOLDER_FLAGS = ("-I", "-L", "-B", "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot")
_FILE_FLAGS = ("-include", "-imacros")  # these also look along the include path
_JOINED = re.compile(f"(--sysroot=|{'|'.join(_FOLDER_FLAGS)})(.+)", re.DOTALL)
_JOINED_FILE = re.compile(rf"(@|-f[\w-]+list=|{'|'.join(_FILE_FLAGS)}|(?!-))(.+)", re.DOTALL)


def anchored(options: FuzzOptions, home: Path, note: Callable[[str], None]) -> FuzzOptions:
    """From the current folder to `home`. What may or may not be a path gets a note."""
    if home == Path.cwd():
        return options
    changes = {name: _absolute(getattr(options, name)) for name in options.given}
    changes |= {"cflags": (*_flags(options.cflags),), "focus": (*map(_place, options.focus),)}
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


def _flags(words: Sequence[str]) -> Iterator[str]:
    for before, word in zip(["", *words], words, strict=False):
        if before in _FOLDER_FLAGS:
            yield _folder(word)
        elif word in _FOLDER_FLAGS or before in ("-D", "-U", "-x", "-l"):
            yield word
        elif match := _JOINED.fullmatch(word):
            yield match[1] + _folder(match[2])
        elif (match := _JOINED_FILE.fullmatch(word)) and os.path.isfile(match[2]):  # noqa: PTH113
            yield f"{match[1]}{Path(match[2]).absolute()}"
        else:
            yield word


def _folder(name: str) -> str:
    """A name that starts with = is under the compiler's sysroot."""
    return name if name.startswith("=") else str(Path(name).absolute())


def _place(place: str) -> str:
    """Any other is a function or the end of a path, which mean the same everywhere."""
    return str(Path(place).absolute()) if ".." in Path(place).parts else place


def _relative_path_in(word: str) -> str | None:
    """Such as in -Wl,-rpath,lib or DATA=tables."""
    parts = (part.removeprefix("-L") for part in re.split(r"[=,:\"]", word)[1:])
    return next((at for at in parts if not at.startswith("/") and os.path.exists(at)), None)  # noqa: PTH110
