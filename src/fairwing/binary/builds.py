"""Compares what two builds of one target contain."""

import collections
from collections.abc import Iterator
from typing import NamedTuple

from fairwing.abi import site_format
from fairwing.abi.source_table import is_system
from fairwing.binary.program import Program
from fairwing.model.program import Location

_GATES = ("equality", "switch", "region")  # the optimiser gives an order any constant that it likes
# Two builds of real libraries differ by a comparison here and there, such as with a loop's bound.
# Chance passes two bytes, or one small number.
_LEAST_NEIGHBOURS, _NEIGHBOURING_LINES, _LEAST_MAGIC = 3, 2, 1 << 12


Constant = int | str | None


class _Contents(NamedTuple):
    lines: set[tuple[str, int]]
    gates: set[tuple[Location, Constant]]
    cases: set[tuple[Location, Constant]]  # of switches


def _contents_of(program: Program) -> _Contents:
    contents = _Contents(set(), set(), set())
    for module in program.modules:
        for record in site_format.decode(module.site_table):
            # Without folders, since each build may have a copy of the sources.
            places = [Location(file.rpartition("/")[2], *rest) for file, *rest in record["places"]]
            contents.lines.update(place[:2] for place in places)
            for kind, at, _, constant in record["sites"]:
                # A system's header is mostly inlined, and each build folds other parts of it.
                if kind in _GATES and at is not None and not is_system(record["places"][at][0]):
                    gates = contents.cases if kind == "switch" else contents.gates
                    gates.add((places[at], constant))
    return contents


def _is_beyond_chance(constant: Constant) -> bool:
    if isinstance(constant, str):
        return len(constant) > 2
    if constant is None or abs(constant) < _LEAST_MAGIC:
        return False
    spelled = constant.to_bytes(64, "little", signed=True)
    return sum(byte not in (0, 255) for byte in spelled) > 1


def gates_only_in(build: Program, other: Program) -> Iterator[Location]:
    """Comparisons that a search of the `other` would not lead any input through."""
    ours, theirs = _contents_of(build), _contents_of(other)
    compared = theirs.gates | theirs.cases
    known = {constant for _, constant in compared}
    # The optimiser drops a switch's idle cases, and may put a table in the place of its small ones.
    switches = {at for at, _ in theirs.cases}
    gates = {at for at in ours.cases if at[0] not in switches and _is_beyond_chance(at[1])}
    gates |= ours.gates
    counts = [collections.Counter(at[:2] for at, _ in each) for each in (gates, compared)]
    # It joins a function's comparisons into a switch, on one of their lines.
    in_functions = {(at.file, at.function, constant) for at, constant in compared}
    strangers = collections.Counter(
        at[:2]
        for at, constant in gates
        if at[:2] not in theirs.lines and (at.file, at.function, constant) not in in_functions
    )
    for place, constant in sorted(gates, key=lambda gate: gate[0]):
        near = range(place.line, place.line + _NEIGHBOURING_LINES + 1)
        is_new = constant not in known and _is_beyond_chance(constant)
        is_new = is_new and counts[0][place[:2]] > counts[1][place[:2]]  # else it was only reworded
        # A condition of several lines may be folded into its first.
        is_first = place[:2] in strangers and not counts[0][place.file, place.line - 1]
        neighbours = sum(strangers[place.file, line] for line in near) if is_first else 0
        if is_new or neighbours >= _LEAST_NEIGHBOURS:
            yield place
