"""A change to the sources, and the way to the code that a run aims at."""

import enum
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class FileChange(NamedTuple):
    name: str  # from the root of the repository
    path: str  # absolute, with no links
    lines: frozenset[int] | None  # that are new or differ; None: the whole file is new
    gaps: frozenset[int] = frozenset()  # lines that code was deleted just before

    @property
    def is_python(self) -> bool:
        return self.path.endswith(".py")


class Nearness(enum.IntEnum):
    """Of a target to a change. It decides only how much time the target has."""

    UNRELATED = 0  # as far as can be told
    MAY_REACH = 1
    REACHES = 2


class Route(NamedTuple):
    """Part of the graph of edges: the goals, and what leads to them. The keys are nodes."""

    goals: Sequence[int] = ()
    counters: Mapping[int, Sequence[int]] = {}  # the slots of which one is hit if it runs
    before: Mapping[int, Sequence[int]] = {}  # the nodes that branch to it, or call it
    guards: Mapping[int, Sequence[int]] = {}  # the slots of the comparisons that decide on it
    sites: Sequence[int] = ()  # the slots of the comparisons and records on the goals' own lines
    hints: Sequence[bytes] = ()  # the words of the goals' source, in lower case
    missing: Sequence[str] = ()  # places of --focus that this target lacks


class ChangedLines(NamedTuple):
    """What one target, or several, made of a change."""

    reached: Mapping[str, Mapping[int, bool]]  # by file, for the changed lines that hold code
    absent: frozenset[str] = frozenset()  # files with changed code, which no build has

    def joined(self, other: "ChangedLines") -> "ChangedLines":
        reached = {name: dict(lines) for name, lines in self.reached.items()}
        for name, lines in other.reached.items():
            ours = reached.setdefault(name, {})
            ours |= {line: ours.get(line, False) or is_run for line, is_run in lines.items()}
        return ChangedLines(reached, self.absent & other.absent)

    def summary(self) -> dict[str, Any]:
        """As in the JSON of a status."""
        count = sum(map(len, self.reached.values()))
        unreached = [
            {"file": name, "line": line}
            for name, lines in sorted(self.reached.items())
            for line in sorted(lines)
            if not lines[line]
        ]
        summary = {"lines": count, "reached": count - len(unreached), "unreached": unreached}
        return summary | ({"absent": sorted(self.absent)} if self.absent else {})
