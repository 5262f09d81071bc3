"""Makes the paths among a compiler's flags mean the same in any folder."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

_FOLDER_FLAGS = ("-I", "-L", "-B", "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot")
_FILE_FLAGS = ("-include", "-imacros")  # these also look along the include path
_JOINED = re.compile(f"(--sysroot=|{'|'.join(_FOLDER_FLAGS)})(.+)", re.DOTALL)
_JOINED_FILE = re.compile(rf"(@|-f[\w-]+list=|{'|'.join(_FILE_FLAGS)}|(?!-))(.+)", re.DOTALL)


def anchored_flags(words: Sequence[str]) -> Iterator[str]:
    return moved_flags(words, lambda name: Path(name).absolute())


def moved_flags(words: Sequence[str], move: Callable[[str], Path]) -> Iterator[str]:
    """With each path as `move` gives it."""

    def folder(name: str) -> str:
        """A name that starts with = is under the compiler's sysroot."""
        return name if name.startswith("=") else str(move(name))

    for before, word in zip(["", *words], words, strict=False):
        if before in _FOLDER_FLAGS:
            yield folder(word)
        elif word in _FOLDER_FLAGS or before in ("-D", "-U", "-x", "-l"):
            yield word
        elif match := _JOINED.fullmatch(word):
            yield match[1] + folder(match[2])
        elif (match := _JOINED_FILE.fullmatch(word)) and os.path.isfile(match[2]):  # noqa: PTH113
            yield f"{match[1]}{move(match[2])}"
        else:
            yield word
