"""Chooses the conditions that an explanation gives."""

import math
from collections.abc import Callable, Sequence

from fairwing.model.causes import Condition
from fairwing.model.program import Location
from fairwing.source.excerpts import Excerpts
from fairwing.triage.causes.arguments import ChangedArgument
from fairwing.triage.causes.leads import Lead
from fairwing.triage.causes.wording import Wording

MOST_CONDITIONS = 3


class Conditions:
    def __init__(
        self,
        failed_at: Location | None,
        keywords: Sequence[Lead],
        argument_of: Callable[[Lead], ChangedArgument | None],
        excerpts: Excerpts,
    ) -> None:
        """`keywords` are the single bytes that fail with only one value."""
        self._failed_at, self._keywords = failed_at, keywords
        self._argument_of, self._excerpts = argument_of, excerpts

    def of(self, leads: Sequence[Lead]) -> list[Condition]:
        """One for each of the best leads that is seen at a place of its own, the earliest first."""
        best, *others = leads
        if best.sweep.nearness.gets_there:
            others = [each for each in others if each.sweep.nearness.gets_there]
        timed: dict[Location | None, tuple[float, Condition]] = {}
        for lead in [best, *filter(_is_telling, others)]:
            time, condition = self._condition(lead)
            timed.setdefault(condition.location, (time, condition))
        chosen = [*timed.values()][:MOST_CONDITIONS]
        return [condition for _, condition in sorted(chosen, key=lambda pair: pair[0])]

    def _condition(self, lead: Lead) -> tuple[float, Condition]:
        wording = Wording(lead, self._argument_of(lead), self._excerpts)
        if not lead.witnesses:
            return math.inf, Condition(
                lead.branch or self._failed_at, wording.of_field(lead.branch)
            )
        for witness in lead.telling:
            if text := wording.of_value(witness):
                return witness.time, Condition(witness.location, text)
        first, keyword = lead.telling[0], self._keyword_of(lead)
        place = first.location
        text = wording.of_keyword(keyword, place) if keyword[1:] else wording.of_field(place)
        return first.time, Condition(place, text)

    def _keyword_of(self, lead: Lead) -> list[int]:
        """The offsets of all the bytes that the same comparison of text wants."""
        first = lead.telling[0]
        if not first.is_score or lead.sweep.is_range:
            return []
        same = (
            at for at in self._keywords if any(each.site == first.site for each in at.telling[:1])
        )
        return sorted({offset for each in same for offset in each.sweep.field.offsets})


def _is_telling(lead: Lead) -> bool:
    """A lone value at a site that sees many, such as the index of a search, is chance."""
    is_seen_alone = any(not each.is_shared for each in lead.witnesses)
    is_near_range = lead.sweep.is_range and lead.sweep.nearness.gets_there
    return is_seen_alone or bool(lead.branch) or is_near_range
