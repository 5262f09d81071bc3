"""Chooses the conditions that an explanation gives."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from fairwing.binary.source_facts import plain_name
from fairwing.model.causes import Condition
from fairwing.model.program import Location
from fairwing.source.excerpts import Excerpts
from fairwing.triage.causes.arguments import ChangedCall
from fairwing.triage.causes.leads import Lead, Witness
from fairwing.triage.causes.wording import Wording
from fairwing.triage.group.diagnosis import Diagnosis

MOST_CONDITIONS = 3


class _Timed(NamedTuple):
    time: float  # in the failing run
    condition: Condition


class Conditions:
    def __init__(
        self,
        diagnosis: Diagnosis,
        keywords: Sequence[Lead],
        change_in_call: Callable[[bytes], ChangedCall | None],
        excerpts: Excerpts,
    ) -> None:
        """`keywords` are the single bytes that fail with only one value."""
        self._failed_at, self._keywords = diagnosis.location, keywords
        self._change_in_call, self._excerpts = change_in_call, excerpts
        # The functions out to the one at fault, and its caller, unless that is the harness.
        near = diagnosis.stack[:-1][: len(diagnosis.callers) + 2]
        self._near = {_function_of(each) for each in near}

    def of(self, leads: Sequence[Lead]) -> list[Condition]:
        """Each at a place of its own, the earliest first."""
        chosen: dict[Location | None, _Timed] = {}
        for each in self._candidates(leads):
            chosen.setdefault(each.condition.location, each)
            if len(chosen) == MOST_CONDITIONS:
                break
        return [each.condition for each in sorted(chosen.values(), key=lambda each: each.time)]

    def _candidates(self, leads: Sequence[Lead]) -> Iterator[_Timed]:
        """A check belongs where a value is first seen, or else where it is last used."""
        best, *others = leads
        yield (first := self._condition(best, best.telling))
        if not first.condition.location or _function_of(first.condition.location) not in self._near:
            for lead in leads:
                if uses := [at for at in lead.seen_at if _function_of(at.location) in self._near]:
                    yield self._condition(lead, uses[-1:])
                    break
        for lead in filter(_is_telling, others):
            if lead.sweep.nearness.gets_there or not best.sweep.nearness.gets_there:
                yield self._condition(lead, lead.telling)

    def _condition(self, lead: Lead, witnesses: Sequence[Witness]) -> _Timed:
        """At the first of them whose operand has a name, or else at the first."""
        wording = Wording(lead, self._change_in_call(lead.passing), self._excerpts)
        if not witnesses:
            place = lead.branch or self._failed_at
            return _Timed(math.inf, Condition(place, wording.of_field(lead.branch)))
        for witness in witnesses:
            if text := wording.of_value(witness):
                return _Timed(witness.time, Condition(witness.location, text))
        first = witnesses[0]
        if (
            first.is_score
            and not lead.sweep.is_range
            and len(keyword := self._keyword_at(first)) > 1
        ):
            return _Timed(
                first.time, Condition(first.location, wording.of_keyword(keyword, first.location))
            )
        return _Timed(first.time, Condition(first.location, wording.of_field(first.location)))

    def _keyword_at(self, witness: Witness) -> list[int]:
        """The offsets of all the bytes that one comparison of text wants."""
        same = (at for at in self._keywords if at.telling and at.telling[0].site == witness.site)
        return sorted({offset for each in same for offset in each.sweep.field.offsets})


def _function_of(place: Location) -> tuple[str, str]:
    """A stack names it in full, and the site table without its scope or parameters."""
    return place.file, plain_name(place.function).partition("(")[0].rpartition("::")[2]


def _is_telling(lead: Lead) -> bool:
    """A lone value at a site that sees many, such as the index of a search, is chance."""
    is_seen_alone = any(not each.is_shared for each in lead.witnesses)
    is_near_range = lead.sweep.is_range and lead.sweep.nearness.gets_there
    return is_seen_alone or bool(lead.branch) or is_near_range
