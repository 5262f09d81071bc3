"""Bugs, and the totals of the campaign that found them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fairwing.model.causes import Cause
from fairwing.model.program import Location


class Signature(NamedTuple):
    """What the failures of one bug have in common."""

    core: tuple[str, ...]  # the kind, the error, and lines; the same in each of them
    # What each shows only some of, such as the functions of a recursion; the best name first.
    # Failures that have any must share one. An empty one adds nothing to the id.
    marks: tuple[str, ...] = ()

    def matches(self, other: "Signature") -> bool:
        return self.core == other.core and (
            not self.marks or not other.marks or not set(self.marks).isdisjoint(other.marks)
        )

    def joined(self, other: "Signature") -> "Signature":
        return Signature(self.core, tuple(dict.fromkeys(self.marks + other.marks)))

    @property
    def id(self) -> str:
        return id_of([*self.core, *filter(None, self.marks[:1])])

    @property
    def ids(self) -> set[str]:
        """All that another campaign may have called it, according to what it saw first."""
        return {id_of(self.core), *(id_of((*self.core, mark)) for mark in self.marks if mark)}


def id_of(parts: Sequence[str]) -> str:
    return hashlib.sha1("\n".join(parts).encode(errors="backslashreplace")).hexdigest()[:12]


class Growth(NamedTuple):
    """How the time or the memory of a finding follows what its input repeats."""

    spans: tuple[str, ...]  # each byte as the character of that number
    copies: int  # of the most repeated
    rate: str  # linear, quadratic, cubic or steeper

    def sentence(self, kind: str) -> str:
        spans = " and ".join(ascii(span) for span in self.spans)
        rate = "worse than cubic" if self.rate == "steeper" else self.rate
        cost = "time" if kind == "timeout" else "memory"
        return f"{cost} is {rate} in the copies of {spans}; the input has {self.copies:,}"


@dataclass(frozen=True)
class Finding:
    """Failures that share a signature. The fields are those of the JSON."""

    id: str
    kind: str
    summary: str
    location: Location | None
    count: int
    reproduces: str
    input: Path
    original: Path
    report: Path
    sequence: Path | None = None  # a folder of inputs that fail when run in order
    fixed: bool = False  # it used to reproduce, and all its inputs passed when the last run began
    variants: tuple[Path, ...] = ()  # other inputs of it, most with another stack
    callers: tuple[Location, ...] = ()  # where `location` is in a helper, out to the line at fault
    targets: tuple[str, ...] = ()
    formerly: tuple[str, ...] = ()  # ids of findings whose inputs have come to fail as this one
    growth: Growth | None = None
    build: Path | None = None  # that shows it, unless that is the campaign's first
    arguments: str | None = None  # of a typed or Hypothesis target: the call, as Python source
    ignored: bool = False  # by --ignore or --baseline, in the last run
    input_base64: str | None = None  # unless it is large, so that a baseline stands by itself
    doubt: str | None = None  # why the fault may be the caller's; then it does not fail the run
    cause: Cause | None = None

    @property
    def at_fault(self) -> Location | None:
        return (self.location, *self.callers)[-1]


class Known(NamedTuple):
    """What a baseline has of one finding."""

    inputs: tuple[bytes, ...] = ()  # each failed by itself; none if that is not known
    targets: tuple[str, ...] = ()


@dataclass(frozen=True)
class Status:
    """Totals over all runs of a campaign. The fields are those of the JSON."""

    executions: int = 0
    seconds: float = 0.0
    edges: int = 0
    edges_total: int = 0
    data_features: int = 0
    corpus: int = 0
    refined: int = 0
    findings: int = 0
    unstable_edges: int = 0
    shadow: dict[str, dict[str, float]] | None = None
    changes: dict[str, Any] | None = None  # if the last run aimed at some
    lines: dict[str, int] | None = None  # of the user's own code, as of the last run's end
    functions: dict[str, Any] | None = None  # of an API or a package
