"""Quotes the source, as one line and without comments."""

import functools
import re
from collections.abc import Callable

from fairwing.abi.source_table import read_source

_MOST_CHARACTERS, _MOST_LINES = 140, 5  # of a statement
_KEYWORD = re.compile(r"\b(if|elif|while|for|switch|match|except|case|assert)\b")
_CONTINUED = re.compile(r"(&&|\|\||[(,?]|\band|\bor|\\)\s*$")
TEXT_LITERAL = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_C_COMMENT = re.compile(rf"({TEXT_LITERAL})|/\*.*?(?:\*/|$)|//.*")
_PYTHON_COMMENT = re.compile(rf"({TEXT_LITERAL})|#.*")


def shortened(text: str) -> str:
    return text[:_MOST_CHARACTERS] + ("..." if len(text) > _MOST_CHARACTERS else "")


class Excerpts:
    def __init__(self) -> None:
        self._lines: Callable[[str], list[str]] = functools.cache(
            lambda path: [at.decode(errors="replace") for at in read_source(path).splitlines()]
        )

    def text(self, file: str, first: int, last: int | None = None) -> str:
        lines = self._lines(file)[max(0, first - 1) : max(0, first if last is None else last)]
        comment = _PYTHON_COMMENT if file.endswith(".py") else _C_COMMENT
        return " ".join(" ".join(comment.sub(r"\1", line) for line in lines).split())

    def statement_at(self, file: str, line: int) -> str:
        """The whole of it, if it takes several lines."""
        first = last = line
        while first > max(1, line - _MOST_LINES):
            text, before = self.text(file, first), self.text(file, first - 1)
            goes_on = _CONTINUED.search(before) or text.startswith(("&&", "||", "and ", "or "))
            if _KEYWORD.search(text) or not goes_on:
                break
            first -= 1
        while last < first + _MOST_LINES:
            if (text := self.text(file, first, last)).count("(") <= text.count(")"):
                break
            last += 1
        return shortened(self.text(file, first, last).removeprefix("} ").rstrip("{: "))
