"""Gives each blocker the words of its condition."""

import re
from collections.abc import Iterable

from fairwing.model.program import Blocker, Location
from fairwing.source.excerpts import Excerpts

_NEAR_LINES = 5  # between the head of a loop and its switch
_NAMED_CONSTANT = re.compile(r"(?:^case|==) (?:\w+(?:::|\.))*(\w*[A-Z]\w*)\b(?![(.\[:]|->)")


def quoted(blockers: Iterable[Blocker]) -> list[Blocker]:
    excerpts = Excerpts()
    return [
        _quoted(each._replace(location=_place_of(each, excerpts)), excerpts) for each in blockers
    ]


def _quoted(blocker: Blocker, excerpts: Excerpts) -> Blocker:
    condition, label = excerpts.statement_at(*blocker.location[:2]), _label_of(blocker, excerpts)
    names = _NAMED_CONSTANT.findall(label or condition)
    if isinstance(blocker.wanted, int) and any(not name[0].isdigit() for name in names):
        blocker = blocker._replace(wanted=None)  # its name says more than its value
    if label:
        condition += f" ... {label}" + (f" and {blocker.others} more" if blocker.others else "")
    return blocker._replace(condition=condition)


def _place_of(blocker: Blocker, excerpts: Excerpts) -> Location:
    """The optimiser may make one switch of a loop's test and the switch inside it."""
    place = blocker.location
    lines = range(place.line, place.line + _NEAR_LINES * (blocker.comparison == "switch"))
    switches = (at for at in lines if "switch" in excerpts.text(place.file, at))
    return place._replace(line=next(switches, place.line))


def _label_of(blocker: Blocker, excerpts: Excerpts) -> str:
    """The case of a switch, or the handler, that is never taken."""
    place, beyond = blocker.location, blocker.leads_to
    if not beyond or beyond.file != place.file:
        return ""
    pattern, first = r"\b(except[^:]*):", max(place.line, beyond.line - 1)
    if "switch" in excerpts.text(place.file, place.line):
        pattern, first = r"\b(case (?:'.'|[^:;]|::)+|default):", place.line
    return "".join(re.findall(pattern, excerpts.text(place.file, first, beyond.line))[-1:])
