"""The text of the user's own code, with which of its lines have run."""

import functools
import re
from collections.abc import Callable, Collection, Iterator

from fairwing.abi.source_table import read_source
from fairwing.binary.graph import Graph
from fairwing.model.program import Location
from fairwing.source.ownership import Ownership

_MOST_CHARACTERS, _MOST_LINES = 140, 5  # of a condition
_KEYWORD = re.compile(r"\b(if|elif|while|for|switch|match|except|case|assert)\b")
_CONTINUED = re.compile(r"(&&|\|\||[(,?]|\band|\bor|\\)\s*$")
_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|/\*.*?\*/|\s//\s.*|\s#\s.*""")


def shortened(text: str) -> str:
    return text[:_MOST_CHARACTERS] + ("..." if len(text) > _MOST_CHARACTERS else "")


class OwnSources:
    def __init__(self, graph: Graph, has_run: Collection[int], own: Ownership) -> None:
        """`has_run` are nodes."""
        self._graph, self._has_run, self._own = graph, has_run, own
        self._lines: Callable[[str], list[str]] = functools.cache(
            lambda path: [at.decode(errors="replace") for at in read_source(path).splitlines()]
        )

    def text(self, file: str, first: int, last: int | None = None) -> str:
        """As one line, without comments."""
        lines = self._lines(file)[max(0, first - 1) : max(0, first if last is None else last)]
        return " ".join(" ".join(_COMMENT.sub(r"\1", line) for line in lines).split())

    def condition_at(self, file: str, line: int) -> str:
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

    def mentions(self, pattern: str, name: str) -> Iterator[tuple[str, int, re.Match[str]]]:
        for file in self._files:
            for number, line in enumerate(self._lines(file), 1):
                if name in line and (match := re.search(pattern, line)):
                    yield file, number, match

    def is_in_idle_function(self, place: Location) -> bool:
        return (place.file, place.function) not in self._functions_run

    @functools.cached_property
    def places(self) -> dict[tuple[str, int], tuple[Location, bool]]:
        """Each with whether it has run."""
        places: dict[tuple[str, int], tuple[Location, bool]] = {}
        for node in range(len(self._graph.owners)):
            for file, line, function in self._graph.raw_places(node):
                if not self._own.distance(file) and not places.get((file, line), (0, 0))[1]:
                    places[file, line] = Location(file, line, function), node in self._has_run
        return places

    @functools.cached_property
    def _functions_run(self) -> set[tuple[str, str]]:
        return {(at.file, at.function) for at, has_run in self.places.values() if has_run}

    @functools.cached_property
    def _files(self) -> list[str]:
        return sorted({file for file, _ in self.places})
