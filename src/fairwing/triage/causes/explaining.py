"""Explains one finding: the bytes that matter, the nearest input that passes, and conditions."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fairwing.binary.graph import Graph
from fairwing.model.causes import Explanation, spans_of
from fairwing.model.checksums import Checksum
from fairwing.model.findings import Signature
from fairwing.model.observations import Observation
from fairwing.source.excerpts import Excerpts
from fairwing.triage.causes.arguments import ChangedCall, changed_call
from fairwing.triage.causes.conditions import MOST_CONDITIONS, Conditions
from fairwing.triage.causes.deciding import Deciding
from fairwing.triage.causes.lab import Ending, Experiment, Lab
from fairwing.triage.causes.leads import Lead, Leads
from fairwing.triage.causes.marks import marks_of
from fairwing.triage.causes.mask import bytes_that_matter
from fairwing.triage.causes.wording import change_of
from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.parse.report import STOP
from fairwing.triage.replayer import Replayer
from fairwing.worker.limits.time_limits import SHRINKING_SECONDS

_SECONDS = 4.0  # for one finding; most take far fewer, as the budget in runs ends first
_SECONDS_FOR_LIMITS = 1.5  # where each failure runs up to a limit


class Explained(NamedTuple):
    explanation: Explanation
    passing: bytes


def explain(
    replayer: Replayer, data: bytes, signature: Signature, checksums: Sequence[Checksum] = ()
) -> Experiment[Explained | None]:
    """None if the evidence is weak: it does not fail each time, or nothing near it passes."""
    kind = signature.core[0]
    limit = SHRINKING_SECONDS if kind == "timeout" else replayer.limits.confirming

    def diagnosed(neighbour: bytes) -> tuple[Observation, Diagnosis | None]:
        seen, failure = replayer.observe(neighbour, limit, checksums, kind == "leak")
        if not failure:
            return seen, None
        replayer.restart()  # Python outlives an exception, perhaps with a cache half filled
        return seen, replayer.diagnoser.diagnose(failure)

    def observe(neighbour: bytes) -> tuple[Observation, Signature | None]:
        seen, diagnosis = diagnosed(neighbour)
        return seen, diagnosis.signature if diagnosis else None

    replayer.restart()
    failing, diagnosis = diagnosed(data)
    if not diagnosis or not diagnosis.signature.matches(signature):
        return None
    frames = [*_edges_through_stack(replayer.graph, diagnosis)]
    seconds = _SECONDS_FOR_LIMITS if kind in ("timeout", "oom") else _SECONDS
    return (
        yield from _explain(replayer, Lab(observe, failing, signature, frames, seconds), diagnosis)
    )


def _explain(replayer: Replayer, lab: Lab, diagnosis: Diagnosis) -> Experiment[Explained | None]:
    source, excerpts = diagnosis.report.account.source, Excerpts()
    deciding = Deciding(lab, diagnosis)
    spans = yield from bytes_that_matter(lab, lambda trial: trial.ending is Ending.SAME)
    sketches = yield from deciding.sketches(spans)
    if diagnosis.report.kind == "timeout":  # where slow turns into a hang says nothing of the code
        sweeps = sketches[:MOST_CONDITIONS]
    else:
        sweeps = yield from deciding.refined(sketches)

    @functools.cache
    def change_in_call(passing: bytes) -> ChangedCall | None:
        return changed_call(source, replayer.call_of(passing) or "") if source else None

    def is_sound(lead: Lead) -> bool:
        """What passed after other inputs must pass in a clean process too."""
        return bool(not source or change_in_call(lead.passing)) and not replayer.replay(
            [lead.passing]
        )

    finder = Leads(lab, replayer.graph, diagnosis.stack[-1].function if diagnosis.stack else None)
    leads = [lead for lead in map(finder.of, sweeps) if lead and is_sound(lead)]
    if not leads or not finder.is_repeatable:
        return None
    best = leads[0]
    call = change_in_call(best.passing)
    keywords = [*filter(None, (finder.of(each) for each in sketches if not each.is_range))]
    offsets = [*itertools.chain(*itertools.starmap(range, spans), best.sweep.field.offsets)]
    explanation = Explanation(
        spans_of(offsets),
        Conditions(diagnosis, keywords, change_in_call, excerpts).of(leads),
        marks_of(best, offsets, diagnosis, excerpts),
        call.change if call else change_of(best.sweep.field, best.passing_value),
    )
    return Explained(explanation, best.passing)


def _edges_through_stack(graph: Graph, diagnosis: Diagnosis) -> Iterator[set[int]]:
    """For each line. No run survives an abort or a raise, so its branch stands for it."""
    stack, report = diagnosis.stack, diagnosis.report
    is_stop = report.error == STOP or report.kind == "exit" or report.is_raised
    if is_stop and diagnosis.at_fault in stack:
        stack = stack[stack.index(diagnosis.at_fault) :]
    by_line = graph.nodes_by_line({at.file for at in stack}.__contains__)
    for place in dict.fromkeys(stack):
        nodes = by_line.get(place.file, {}).get(place.line, [])
        if is_stop and place == stack[0]:
            nodes = nodes + [before for node in nodes for before in graph.predecessors(node)]
        yield {slot for node in nodes for slot in graph.counters(node)}
