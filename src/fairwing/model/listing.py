"""The order in which findings are shown: by cause, and the most serious first."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Sequence

from fairwing.model.findings import Finding, id_of

# Each is matched against the start of "KIND SUMMARY". None stands for all that match no other.
_MOST_SERIOUS_FIRST = (
    r"crash [\w-]+ \(write",
    r"crash [\w-]*(double-free|bad-free|use-after-)",
    r"crash [\w-]+ \(read",
    r"uninitialised ",
    r"crash (?!undefined behaviour)",
    None,
    r"crash undefined behaviour",
    r"oom ",
    r"leak ",
    r"timeout ",
)


def _rank(finding: Finding) -> tuple[bool, bool, bool, int]:
    text = f"{finding.kind} {finding.summary}"
    pattern = next((at for at in _MOST_SERIOUS_FIRST if at and re.match(at, text)), None)
    return finding.fixed, bool(finding.doubt), finding.ignored, _MOST_SERIOUS_FIRST.index(pattern)


def by_cause(findings: Sequence[Finding]) -> list[Finding]:
    """Given the oldest first. Those of one cause come together, with the oldest's id for it."""
    groups: list[list[Finding]] = []
    for finding in findings:
        related = [each for each in groups if any(_are_related(finding, at) for at in each)]
        if not related:
            groups.append([finding])
            continue
        related[0] += [*itertools.chain(*related[1:]), finding]
        groups = [each for each in groups if not any(each is at for at in related[1:])]
    ordered = [sorted(_with_one_id(group), key=_rank) for group in groups]
    return [*itertools.chain(*sorted(ordered, key=lambda group: _rank(group[0])))]


def _are_related(one: Finding, other: Finding) -> bool:
    if not one.cause or not other.cause or bool(one.doubt) != bool(other.doubt):
        return False
    return not set(one.cause.marks).isdisjoint(other.cause.marks)


def _with_one_id(group: Sequence[Finding]) -> Iterable[Finding]:
    key = cause_id(group[0].id)
    for each in group:
        yield dataclasses.replace(
            each, cause=each.cause and dataclasses.replace(each.cause, id=key)
        )


def cause_id(finding_id: str) -> str:
    return id_of(["cause", finding_id])


def grouped(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Of those that `by_cause` has ordered. One with no cause is a group of its own."""
    groups = itertools.groupby(findings, lambda each: each.cause.id if each.cause else each.id)
    return [list(group) for _, group in groups]
