"""Finds out by experiment whether a sequence of C or C++ calls fails by the library's fault.

It is the library's if the same calls, with the same numbers, pass on other bytes.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from fairwing.library import doubts
from fairwing.library.api.model import Role
from fairwing.library.steps import Step, contents_at, contents_of_calls, escaped, with_only
from fairwing.model.sequences import HEAD_BYTES, head_of
from fairwing.targets.library import BuiltLibrary
from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.parse.report import STOP
from fairwing.triage.replayer import Replayer

_PASSING_SECONDS = 1.0
# Guesses. A try costs a few milliseconds if it passes, and some tens if it fails.
_MOST_CUTS, _MOST_BUFFERS, _MOST_FAILURES, _DONORS, _EDITS, _SAMPLES = 24, 2, 3, 6, 8, 2


class _Run(NamedTuple):
    data: bytes
    steps: Sequence[Step]
    symptom: doubts.Symptom
    diagnosis: Diagnosis

    @property
    def calls(self) -> list[Step]:
        """Those that the input has."""
        return [each for each in self.steps if each.end]


class Experiment:
    def __init__(
        self,
        replayer: Replayer,
        library: BuiltLibrary,
        diagnosis: Diagnosis,
        corpus: Callable[[], Sequence[bytes]],
    ) -> None:
        self._replayer, self._library, self._corpus = replayer, library, corpus
        self._diagnosis, self._kind = diagnosis, diagnosis.report.kind
        self._public = {each.name for each in library.learnt.api.functions}

    def verdict(self, data: bytes) -> tuple[str | None, bytes, Diagnosis | None]:
        """The doubt, the input with only the calls that it needs, and how that fails."""
        if not (run := self._run_of(data, self._diagnosis) or self._failing(data)):
            return doubts.ONLY_AFTER_OTHERS, data, None
        if not (doubt := self._plain_doubt(run)):
            if self._kind not in ("timeout", "oom"):  # where each try would take seconds
                run = self._with_plain_numbers(self._with_fewest_calls(run))
            doubt = self._plain_doubt(run) or doubts.doubt_of_fewest(run.steps, run.symptom)
            examples = self._library.learnt.examples
            doubt = doubt or doubts.doubt_of_order(run.steps, run.symptom, examples)
            doubt = doubt or self._doubt_of_length(run) or self._doubt_of_samples(run)
        if not (doubt or doubts.needs_no_witness(run.steps, run.symptom) or self._has_witness(run)):
            doubt = doubts.NO_WITNESS
        return doubt, run.data, run.diagnosis

    def _doubt_of_length(self, run: _Run) -> str | None:
        """A function that reads past even an empty string does not take it for one."""
        for step, slot, value in doubts.overrun_texts(run.steps, run.symptom):
            emptied = _replaced(run.data, value.start, value.end, b"")
            if self._replayer.try_alone(emptied, _PASSING_SECONDS)[0]:
                return f"{step.call.name} may need a certain number of bytes in `{slot.name}`"
        return None

    def _doubt_of_samples(self, run: _Run) -> str | None:
        """The project's own files do not crash the calls that it means them for."""
        values = (
            at
            for step in run.calls
            for slot, at in zip(step.call.slots, step.values, strict=True)
            if slot.has_contents
        )
        value = max(values, key=lambda each: each.end - each.start, default=None)
        samples = self._library.learnt.examples.samples if value else []
        samples = [at for at in samples if value and at == contents_at(run.data, value)] or samples[
            :_SAMPLES
        ]
        for sample in samples if self._kind not in ("timeout", "oom") else ():
            if value and self._failing(
                _replaced(run.data, value.start, value.end, escaped(sample))
            ):
                return "the same calls fail on the project's own sample files"
        return None

    def _plain_doubt(self, run: _Run) -> str | None:
        return doubts.plain_doubt(run.steps, run.symptom, self._public)

    def _failing(self, data: bytes) -> _Run | None:
        result = self._replayer.replay_in_haste([data], self._replayer.limits.confirming)
        if not result or not result.diagnosis.signature.matches(self._diagnosis.signature):
            return None
        return self._run_of(data, result.diagnosis)

    def _run_of(self, data: bytes, diagnosis: Diagnosis) -> _Run | None:
        """None unless it was a replay, since the search tells of no steps."""
        report, place = diagnosis.report, diagnosis.location
        if not report.account.steps:
            return None
        text = self._replayer.diagnoser.readable(report)
        symptom = doubts.Symptom(
            report.kind,
            report.error,
            text,
            place.function if place else "",
            report.is_null,
            report.error == STOP,
        )
        return _Run(data, report.account.steps, symptom, diagnosis)

    def _with_fewest_calls(self, run: _Run) -> _Run:
        def only(calls: Sequence[Step]) -> _Run | None:
            return self._failing(with_only(self._library.learnt.api, run.calls, calls, run.data))

        if len(needed := _feeding(run.steps, doubts.failing_step(run.steps, run.symptom))) < len(
            run.calls
        ):
            run = only(needed) or run
        place = len(run.calls)
        for _ in range(_MOST_CUTS):
            if (place := min(place, len(run.calls)) - 1) < 0:
                break
            if run.calls[place].has_succeeded is not None and len(run.calls) > 1:
                run = only(run.calls[:place] + run.calls[place + 1 :]) or run
        for at in (each.start + HEAD_BYTES for each in run.calls if each.turns > 1):
            run = self._failing(_replaced(run.data, at, at + 1, b"\0")) or run
        return run

    def _with_plain_numbers(self, run: _Run) -> _Run:
        unusual = [
            (slot, value)
            for step in run.calls
            for slot, value in zip(step.call.slots, step.values, strict=True)
            if doubts.is_unusual(slot, value)
        ]
        unusual.sort(key=lambda each: -each[1].start)  # contents that go move what follows them
        for slot, value in unusual[:_MOST_CUTS]:
            named = [number for _, number in slot.constants[:1]]
            for number in (*named, 0, *[1] * (slot.role is Role.NUMBER)):
                plain = (number % 256**slot.width).to_bytes(slot.width, "little")[
                    : value.end - value.start
                ]
                if plainer := self._failing(_replaced(run.data, value.start, value.end, plain)):
                    run = plainer
                    break
        return run

    def _has_witness(self, run: _Run) -> bool:
        failing = doubts.failing_step(run.steps, run.symptom)
        buffers = [
            (step, place)
            for step in run.calls[::-1]
            for place, slot in enumerate(step.call.slots)
            if slot.has_contents
        ]
        for step, place in buffers[:_MOST_BUFFERS]:
            value, failures = step.values[place], 0
            for contents in filter(
                None, dict.fromkeys(self._other_contents(run, step, place, failing))
            ):
                other = _replaced(run.data, value.start, value.end, contents)
                diagnosis, account = self._replayer.try_alone(other, _PASSING_SECONDS)
                if not diagnosis and _makes_same_calls(run, account.steps, failing):
                    if self._kind != "leak" or not self._failing(other):
                        return True
                    failures += 1
                if (failures := failures + bool(diagnosis)) >= _MOST_FAILURES:
                    break  # these bytes do not decide it
        return False

    def _other_contents(self, run: _Run, step: Step, place: int, failing: Step) -> Iterator[bytes]:
        """As they stand in an input."""
        value = step.values[place]
        own, head = (
            run.data[value.start : value.end],
            head_of(failing.call.key if failing.end else step.call.key),
        )
        alike = (each for each in self._corpus()[::-1] if head in each)
        donors = (at for each in alike for at in contents_of_calls(each, step.call, place))
        known = step.call.slots[place].texts or self._library.learnt.examples.samples
        # In turn, since a few failures end the search.
        kinds = (
            [*itertools.islice(donors, _DONORS)],
            [*map(escaped, known[:_DONORS])],
            [b"a", own[: len(own) // 2], own[:-1]],
        )
        yield from (at for each in itertools.zip_longest(*kinds, fillvalue=b"") for at in each)
        for at in range(len(own) - 1, -1, -max(1, len(own) // _EDITS)):
            yield _replaced(own, at, at + 1, bytes([own[at] ^ 1]))


def _makes_same_calls(run: _Run, steps: Sequence[Step], failing: Step) -> bool:
    """A call that is refused early says little of one that is not."""
    calls = [each for each in steps if each.end][: len(run.calls)]
    if [each.call for each in calls] != [each.call for each in run.calls]:
        return False
    is_simple = all(each is failing or each.call.makes for each in run.calls)
    may_fail = failing.call.takes_contents and is_simple
    return all(
        now.has_succeeded or (may_fail if then is failing else not then.has_succeeded)
        for then, now in zip(run.calls, calls, strict=True)
    )


def _replaced(data: bytes, start: int, end: int, new: bytes) -> bytes:
    return data[:start] + new + data[end:]


def _feeding(steps: Sequence[Step], failing: Step) -> list[Step]:
    """The calls that have made the failing one's objects, or have been given any of them."""
    names, kept = set(failing.objects), []
    for step in steps[::-1]:
        made = {step.name_of(at) for at in range(len(step.values) + 1)}
        if step is failing or (step.number < failing.number and names & {*made, *step.objects}):
            names.update(step.objects)
            kept += [step] * bool(step.end)
    return kept[::-1]
