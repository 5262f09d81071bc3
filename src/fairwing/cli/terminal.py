"""Everything that Fairwing prints passes through here, so that outside text stays text."""

import json
import os
import shlex
import sys
from collections.abc import Iterable
from typing import Any, TextIO

from fairwing.text import inert

_STYLES = {"bold": "1", "red": "1;31", "green": "32", "yellow": "33", "fixed": "1;37;41"}
_PREVIEW_BYTES = 60


def one_line(text: object) -> str:
    return inert(str(text)).replace("\n", "\\n")


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def has_colour(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def styled(text: str, style: str, stream: TextIO) -> str:
    text = inert(text)
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if style and has_colour(stream) else text


def result(text: str = "", style: str = "") -> None:
    print(styled(text, style, sys.stdout), flush=True)


def remark(text: str, style: str = "") -> None:
    print(styled(text, style, sys.stderr), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def preview(data: bytes) -> str:
    return repr(data[:_PREVIEW_BYTES])[1:] + ("..." if len(data) > _PREVIEW_BYTES else "")


def command_line(words: Iterable[object]) -> str:
    """For pasting into a shell."""
    return " ".join(_quote(str(word)) for word in words)


def _quote(word: str) -> str:
    if one_line(word) == word:
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"
