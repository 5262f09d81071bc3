"""Cuts a change into the parts that a difference can be put down to."""

import difflib
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fairwing.abi import source_table
from fairwing.abi.protocol import C
from fairwing.analysis.placed_changes import PlacedChanges
from fairwing.binary.graph import Graph
from fairwing.model.changes import FileChange
from fairwing.model.features import Goal
from fairwing.model.findings import id_of
from fairwing.source.outline import SOURCE_SUFFIXES, outline_of

_BITS = 64  # in a result's `changes`
_MOST_HUNKS = 256  # past this, each file is one; a guess


class Hunk(NamedTuple):
    """Changed lines that follow one another."""

    change: FileChange  # with those alone
    line: int  # the first that holds code
    function: str
    name: str  # which survives edits elsewhere


class Hunks:
    """Those that a build has code for. Where there are many, neighbours share a bit."""

    def __init__(self, graph: Graph, changes: Sequence[FileChange]) -> None:
        self.graph = graph
        parts = [part for change in changes for part in _parts_of(change)]
        placed = [
            (part, nodes)
            for part in (parts if len(parts) <= _MOST_HUNKS else changes)
            if (nodes := PlacedChanges(graph, [part]).goals)
        ]
        self._by_bit: dict[int, list[Hunk]] = {}
        watched: set[tuple[int, int]] = set()
        for number, (part, nodes) in enumerate(placed):
            bit = number * _BITS // max(_BITS, len(placed))
            self._by_bit.setdefault(bit, []).append(_hunk_of(part))
            watched.update((slot, bit) for node in nodes for slot in graph.counters(node))
        pairs = np.array(sorted(watched)[: C.FW_MAX_WATCHED], np.uint32).reshape(-1, 2)
        self.watched = Goal(pairs[:, 0], pairs[:, 1].astype(np.uint16))

    def among(self, bits: int) -> list[Hunk]:
        return [hunk for bit, hunks in self._by_bit.items() if bits >> bit & 1 for hunk in hunks]


def _parts_of(change: FileChange) -> Iterator[FileChange]:
    if change.lines is None:
        yield change
        return
    numbered = enumerate(sorted(change.lines | change.gaps))
    for _, run in itertools.groupby(numbered, lambda pair: pair[1] - pair[0]):
        lines = {line for _, line in run}
        yield change._replace(lines=change.lines & lines, gaps=change.gaps & lines)


def _hunk_of(part: FileChange) -> Hunk:
    outline = outline_of(part.path)
    lines = sorted(outline.code if part.lines is None else part.lines | part.gaps) or [1]
    line = min(next((at for at in lines if at in outline.code), lines[0]), len(outline.text) or 1)
    around = [each for each in outline.functions if line in each[0]]
    function = min(min(around, key=lambda each: len(each[0]))[1], default="") if around else ""
    text = ["".join(outline.text[at - 1].split()) for at in lines if at <= len(outline.text)]
    return Hunk(part, line, function, f"{part.name} {function} {id_of(text)}")


def changes_between(theirs: Path, ours: Path) -> Iterator[FileChange]:
    """Of the sources that two folders both have, or of two files."""
    others = sorted(theirs.rglob("*")) if theirs.is_dir() else [theirs]
    for other in (each for each in others if each.name.endswith(SOURCE_SUFFIXES)):
        if not (path := ours / other.relative_to(theirs)).is_file():
            continue
        before, now = (source_table.read_source(str(at)).splitlines() for at in (other, path))
        edits = [] if before == now else difflib.SequenceMatcher(None, before, now).get_opcodes()
        lines = {at + 1 for tag, *_, a, b in edits if tag != "equal" for at in range(a, b)}
        gaps = {start + 1 for tag, *_, start, _ in edits if tag == "delete"}
        if lines or gaps:
            name = str(path.relative_to(ours.parent))
            yield FileChange(name, os.path.realpath(path), frozenset(lines), frozenset(gaps))
