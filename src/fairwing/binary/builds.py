"""Compares what two builds of one target contain."""

import collections
from collections.abc import Iterator
from typing import NamedTuple

from fairwing.abi import site_format
from fairwing.binary.program import Program
from fairwing.model.program import Location

_GATES = ("equality", "switch", "region")  # the optimiser gives an order any constant that it likes
# Two builds of real libraries differ by a comparison here and there, and chance passes two bytes.
_LEAST_NEIGHBOURS, _NEIGHBOURING_LINES = 3, 2


class _Contents(NamedTuple):
    lines: set[tuple[str, int]]
    gates: set[tuple[Location, int | str | None]]  # with their constants


def _contents_of(program: Program) -> _Contents:
    contents = _Contents(set(), set())
    for module in program.modules:
        for record in site_format.decode(module.site_table):
            # Without folders, since each build may have a copy of the sources.
            places = [(file.rpartition("/")[2], line) for file, line, _ in record["places"]]
            contents.lines.update(places)
            contents.gates.update(
                (Location(places[at][0], *record["places"][at][1:]), constant)
                for kind, at, _, constant in record["sites"]
                # Chance passes any small case, and a plain build may have a table in their place.
                if kind in _GATES and at is not None
                if kind != "switch" or _is_beyond_chance(constant)
            )
    return contents


def _is_beyond_chance(constant: int | str | None) -> bool:
    if isinstance(constant, str):
        return len(constant) > 2
    spelled = (constant or 0).to_bytes(64, "little", signed=True)
    return sum(byte not in (0, 255) for byte in spelled) > 1


def gates_only_in(build: Program, other: Program) -> Iterator[Location]:
    """Comparisons that a search of the `other` would not lead any input through."""
    ours, theirs = _contents_of(build), _contents_of(other)
    known = {constant for _, constant in theirs.gates}
    counts = [collections.Counter(at[:2] for at, _ in each.gates) for each in (ours, theirs)]
    strangers = collections.Counter(at[:2] for at, _ in ours.gates if at[:2] not in theirs.lines)
    for place, constant in sorted(ours.gates, key=lambda gate: gate[0]):
        near = range(place.line, place.line + _NEIGHBOURING_LINES + 1)
        is_new = constant not in known and _is_beyond_chance(constant)
        is_new = is_new and counts[0][place[:2]] > counts[1][place[:2]]  # else it was only reworded
        if is_new or sum(strangers[place.file, line] for line in near) >= _LEAST_NEIGHBOURS:
            yield place
