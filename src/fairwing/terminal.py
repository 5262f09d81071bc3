"""Everything that Fairwing prints passes through here, so that outside text stays text."""

import json
import os
import select
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

from fairwing.text import inert

_STYLES = {"bold": "1", "red": "1;31", "green": "32", "yellow": "33", "fixed": "1;37;41"}
_PREVIEW_BYTES = 60

_closed: list[TextIO] = []


def one_line(text: object) -> str:
    return inert(str(text)).replace("\n", "\\n")


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def has_colour(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def styled(text: str, style: str, stream: TextIO) -> str:
    text = inert(text)
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if style and has_colour(stream) else text


def _print(text: str, stream: TextIO) -> None:
    """A reader that has gone, as head does, changes neither the run nor its exit status."""
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        _closed.append(stream)
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def has_lost_reader() -> bool:
    watcher = select.poll()
    for stream in (sys.stdout, sys.stderr):
        watcher.register(stream, select.POLLERR)
    return bool(_closed or watcher.poll(0))


def result(text: str = "", style: str = "") -> None:
    _print(styled(text, style, sys.stdout), sys.stdout)


def line(text: str, style: str = "") -> None:
    result(one_line(text), style)


def remark(text: str, style: str = "") -> None:
    _print(styled(text, style, sys.stderr), sys.stderr)


def note(text: str) -> None:
    remark(f"note: {one_line(text)}", "yellow")


def print_json(value: Any) -> None:
    _print(json.dumps(value, indent=2, default=str), sys.stdout)


def preview(data: bytes) -> str:
    return repr(data[:_PREVIEW_BYTES])[1:] + ("..." if len(data) > _PREVIEW_BYTES else "")


def command_line(words: Iterable[object]) -> str:
    """For pasting into a shell."""
    return " ".join(_quote(str(word)) for word in words)


def _quote(word: str) -> str:
    if one_line(word) == word:
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"
