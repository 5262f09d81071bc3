"""Explains one finding: the bytes that matter, the nearest input that passes, and conditions."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairwing.binary.graph import Graph
from fairwing.model.causes import Condition, Explanation, spans_of
from fairwing.model.checksums import Checksum
from fairwing.model.findings import Signature, id_of
from fairwing.model.observations import Observation
from fairwing.model.program import Location
from fairwing.source.excerpts import Excerpts
from fairwing.triage.causes.deciding import Deciding
from fairwing.triage.causes.fields import Length, drawn_integers
from fairwing.triage.causes.lab import Experiment, Lab
from fairwing.triage.causes.mask import bytes_that_matter
from fairwing.triage.causes.separating import Separating, Witness
from fairwing.triage.causes.sweeps import Bound, Sweep
from fairwing.triage.causes.wording import Wording, change_of, changed_argument
from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.parse.report import STOP
from fairwing.triage.replayer import Replayer
from fairwing.worker.limits.time_limits import SHRINKING_SECONDS

_MOST_CONDITIONS = 3


class Explained(NamedTuple):
    explanation: Explanation
    passing: bytes


class _Lead(NamedTuple):
    """A field that decides, and where the code sees it."""

    sweep: Sweep
    bound: Bound
    witnesses: list[Witness]
    place: Location | None

    @property
    def passing(self) -> bytes:
        return self.sweep.trials[self.sweep.nearest_beyond(self.bound)].data


def explain(
    replayer: Replayer, data: bytes, signature: Signature, checksums: Sequence[Checksum] = ()
) -> Experiment[Explained | None]:
    """None if the evidence is weak."""
    kind = signature.core[0]
    seconds = SHRINKING_SECONDS if kind == "timeout" else replayer.limits.confirming

    def observe(neighbour: bytes) -> tuple[Observation, Signature | None]:
        seen, diagnosis = replayer.observe(neighbour, seconds, checksums, kind == "leak")
        return seen, diagnosis.signature if diagnosis else None

    failing, diagnosis = replayer.observe(data, seconds, checksums, kind == "leak")
    if not diagnosis or not diagnosis.signature.matches(signature):
        return None
    lab = Lab(observe, failing, signature, [*_edges_through_stack(replayer.graph, diagnosis)])
    return (yield from _Explainer(replayer, lab, diagnosis).explain())


def _edges_through_stack(graph: Graph, diagnosis: Diagnosis) -> Iterator[set[int]]:
    """No run survives an abort or a raise, so there the branch before it stands in for it."""
    stack, report = diagnosis.stack, diagnosis.report
    is_stop = report.error == STOP or report.kind == "exit" or report.is_raised
    at_fault = (diagnosis.location, *diagnosis.callers)[-1]
    if is_stop and at_fault in stack:
        stack = stack[stack.index(at_fault) :]
    by_line = graph.nodes_by_line({at.file for at in stack}.__contains__)
    for place in dict.fromkeys(stack):
        nodes = by_line.get(place.file, {}).get(place.line, [])
        if is_stop and place == stack[0]:
            nodes = nodes + [before for node in nodes for before in graph.predecessors(node)]
        yield {slot for node in nodes for slot in graph.counters(node)}


class _Explainer:
    def __init__(self, replayer: Replayer, lab: Lab, diagnosis: Diagnosis) -> None:
        self._replayer, self._lab, self._diagnosis = replayer, lab, diagnosis
        self._excerpts = Excerpts()

    def explain(self) -> Experiment[Explained | None]:
        lab, diagnosis = self._lab, self._diagnosis
        layout = diagnosis.report.account.layout
        drawn = [*drawn_integers(lab.failing.data, layout)] if layout else []
        deciding = Deciding(lab, drawn, may_stray=bool(diagnosis.access))
        spans = yield from bytes_that_matter(lab)
        sketches = yield from deciding.sketches(spans)
        # Where a slow input begins to count as a hang says nothing of the code.
        is_hang = diagnosis.report.kind == "timeout"
        sweeps = sketches[:_MOST_CONDITIONS] if is_hang else (yield from deciding.refined(sketches))
        separating = Separating(lab, self._replayer.graph)
        leads = [self._lead(separating, each, each.bound) for each in sweeps if each.bound]
        leads = [each for each in leads if not self._replayer.replay([each.passing])]
        if not leads or not separating.is_repeatable:
            return None
        best = leads[0]
        if best.sweep.nearness.gets_there:
            leads = [each for each in leads if each.sweep.nearness.gets_there]
        offsets = itertools.chain(*itertools.starmap(range, spans), best.sweep.field.offsets)
        explanation = Explanation(
            spans_of(offsets),
            self._conditions(leads, sketches, separating),
            self._marks(best),
            change_of(best.sweep.field, best.sweep.nearest_beyond(best.bound)),
            self._call_of(best.passing),
        )
        return Explained(explanation, best.passing)

    def _lead(self, separating: Separating, sweep: Sweep, bound: Bound) -> _Lead:
        witnesses = sorted(separating.witnesses(sweep, bound), key=lambda at: at.is_shared)
        place = witnesses[0].location if witnesses else separating.branch(sweep, bound)
        return _Lead(sweep, bound, witnesses, place)

    def _call_of(self, data: bytes) -> str | None:
        return self._replayer.call_of(data) if self._diagnosis.report.account.source else None

    def _conditions(
        self, leads: Sequence[_Lead], sketches: Sequence[Sweep], separating: Separating
    ) -> list[Condition]:
        timed: dict[Location | None, tuple[float, Condition]] = {}
        for lead in leads:
            argument = changed_argument(
                self._diagnosis.report.account.source, self._call_of(lead.passing) or ""
            )
            wording = Wording(lead.sweep, argument, self._excerpts)
            named = ((at, text) for at in lead.witnesses if (text := wording.of_value(at)))
            witness, text = next(named, (next(iter(lead.witnesses), None), None))
            place = witness.location if witness else lead.place
            if not text and witness and witness.is_score and len(lead.sweep.same) == 1:
                offsets = [
                    at
                    for each in sketches
                    if each.bound and len(each.same) == 1
                    if any(
                        other.site == witness.site
                        for other in separating.witnesses(each, each.bound)[:1]
                    )
                    for at in each.field.offsets
                ]
                text = wording.of_keyword(offsets, place) if len(offsets) > 1 else None
            condition = Condition(
                place or self._diagnosis.location, text or wording.of_field(place)
            )
            timed.setdefault(place, (witness.time if witness else np.inf, condition))
        chosen = [*timed.values()][:_MOST_CONDITIONS]
        return [condition for _, condition in sorted(chosen, key=lambda pair: pair[0])]

    def _marks(self, lead: _Lead) -> list[str]:
        if not lead.sweep.nearness.gets_there or not lead.witnesses:
            return []
        first = lead.witnesses[0]
        place = first.location
        site = [place.function, self._excerpts.text(place.file, place.line), str(first.is_high)]
        location = self._diagnosis.location
        ties = [self._diagnosis.block or (location.function if location else "")]
        if not isinstance(lead.sweep.field, Length):
            ties.append(str(lead.bound.passing))
        return [id_of([*site, tie]) for tie in ties]
