"""Guesses from the source how a function is reached that nothing calls by name.

`handler->on_tag = read_tag;` makes each `->on_tag(` a caller. A row of a table, such as
`{"sum", do_sum}`, has no such name, but an input that reaches the next row is one word away.
"""

import functools
import re
from collections.abc import Iterator

from fairwing.abi.source_table import read_source
from fairwing.binary.graph import Function, Graph
from fairwing.binary.source_facts import short_name
from fairwing.source.ownership import is_library

# All are guesses.
_NEAR_ROWS = 4  # on each side
_MOST_MENTIONS, _MOST_CALLS = 8, 20  # of one name; more calls than this say nothing
_NAME = re.compile(r"[A-Za-z_]\w{2,}")
_COMMENT = re.compile(r"\s*(\*|/\*|//|#)")


class Pointers:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.text: list[str] = []  # of the lines that name the functions asked about

    @functools.cached_property
    def _sources(self) -> dict[str, str]:
        files = {at[0] for each in self._graph.functions for at in each.record["places"][-1:]}
        return {at: read_source(at).decode("latin-1") for at in sorted(files) if not is_library(at)}

    def _matches(self, name: str, pattern: str, most: int) -> list[tuple[str, int]]:
        """Files and offsets. The name comes first in the pattern, which makes the search fast."""
        search = re.compile(re.escape(name) + pattern).finditer
        found = [(file, at.start()) for file, text in self._sources.items() for at in search(text)]
        return found if len(found) <= most else []

    def nodes_before(self, function: Function) -> list[int]:
        symbol = function.record["name"]
        names = (short_name(at[2]) for at in reversed(function.record["places"]))
        if not (name := next((each for each in names if each and each in symbol), "")):
            return []
        members, rows = {name}, list[str]()  # a virtual method is called by its own name
        named = rf"(?<!\w{re.escape(name)})\b(?!\s*\()"
        for file, offset in self._matches(name, named, _MOST_MENTIONS):
            text, reach = self._sources[file], 200 * _NEAR_ROWS
            before = text[max(0, offset - reach) : offset].split("\n")[-_NEAR_ROWS - 1 :]
            after = text[offset : offset + reach].split("\n")[: _NEAR_ROWS + 1]
            if not _COMMENT.match(line := before[-1] + after[0]):
                self.text.append(line)
                members.update(_NAME.findall(line))
                rows += _NAME.findall(" ".join(before + after))
        others = (each for row in rows if row != name for each in self._graph.named(row))
        nodes = self._calls_of(members) or (at.first_node + at.record["entry"] for at in others)
        return sorted(set(nodes))

    def _calls_of(self, members: set[str]) -> list[int]:
        lines = set(self._lines_that_call(members))
        by_file = self._graph.nodes_by_line({file for file, _ in lines}.__contains__)
        return [node for file, line in lines for node in by_file.get(file, {}).get(line, ())]

    def _lines_that_call(self, members: set[str]) -> Iterator[tuple[str, int]]:
        for name in members:
            call = rf"(?<=[.>]{re.escape(name)})\)?\s*\("
            for file, offset in self._matches(name, call, _MOST_CALLS):
                yield file, self._sources[file].count("\n", 0, offset) + 1
