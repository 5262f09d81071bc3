"""Finds out by experiment whether a sequence of C or C++ calls fails by the library's fault.

It is the library's if the same calls, with the same numbers, pass on other bytes.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence

from fairwing.library import doubts
from fairwing.library.api.model import Role
from fairwing.library.steps import (
    Step,
    Value,
    are_of,
    contents_at,
    contents_of_calls,
    escaped,
    with_only,
)
from fairwing.model.sequences import HEAD_BYTES, head_of
from fairwing.targets.library import BuiltLibrary
from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.parse.report import STOP
from fairwing.triage.replayer import Replayer

_PASSING_SECONDS = 1.0
# Guesses. A try costs a few milliseconds if it passes, and some tens if it fails.
_MOST_CUTS, _MOST_BUFFERS, _MOST_FAILURES, _DONORS, _EDITS, _SAMPLES = 24, 4, 3, 6, 8, 2


class _Run(doubts.Case):
    """One that has failed."""

    def __init__(self, data: bytes, diagnosis: Diagnosis, text: str) -> None:
        report, function = (
            diagnosis.report,
            diagnosis.location.function if diagnosis.location else "",
        )
        symptom = doubts.Symptom(
            report.kind, report.error, text, function, report.is_null, report.error == STOP
        )
        super().__init__(report.account.steps, symptom)
        self.data, self.diagnosis = data, diagnosis

    def with_value(self, value: Value, new: bytes) -> bytes:
        return self.data[: value.start] + new + self.data[value.end :]

    def buffers(self) -> list[tuple[Step, int]]:
        """Each with the place of its slot. The longest is first."""
        found = [
            (step, at)
            for step in self.calls[::-1]
            for at, slot in enumerate(step.call.slots)
            if slot.has_contents
        ]
        return sorted(found, key=lambda at: at[0].values[at[1]].start - at[0].values[at[1]].end)


class Experiment:
    def __init__(
        self,
        replayer: Replayer,
        library: BuiltLibrary,
        diagnosis: Diagnosis,
        corpus: Callable[[], Sequence[bytes]],
    ) -> None:
        self._replayer, self._diagnosis, self._corpus = replayer, diagnosis, corpus
        self._api, self._examples = library.learnt.api, library.learnt.examples
        self._public = {each.name for each in self._api.functions}
        self._is_slow = diagnosis.report.kind in ("timeout", "oom")  # each failure takes seconds

    def verdict(self, data: bytes) -> tuple[str | None, bytes, Diagnosis | None]:
        """The doubt, the input with only the calls that it needs, and how that fails."""
        if not (run := self._run_of(data, self._diagnosis) or self._failing(data)):
            return doubts.ONLY_AFTER_OTHERS, data, None
        if not (doubt := run.plain_doubt(self._public)):
            run = run if self._is_slow else self._with_plain_numbers(self._with_fewest_calls(run))
            doubt = run.plain_doubt(self._public) or run.doubt_of_fewest(self._examples)
            doubt = doubt or self._doubt_of_length(run)
            if not (doubt or run.needs_no_witness()):
                doubt = self._doubt_of_samples(run) if self._has_witness(run) else doubts.NO_WITNESS
        return doubt, run.data, run.diagnosis

    def _failing(self, data: bytes) -> _Run | None:
        result = self._replayer.replay_in_haste([data], self._replayer.limits.confirming)
        if not result or not result.diagnosis.signature.matches(self._diagnosis.signature):
            return None
        return self._run_of(data, result.diagnosis)

    def _run_of(self, data: bytes, diagnosis: Diagnosis) -> _Run | None:
        """None unless it was a replay of these bytes, since the search tells of no steps."""
        if not are_of(diagnosis.report.account.steps, data):
            return None
        return _Run(data, diagnosis, self._replayer.diagnoser.readable(diagnosis.report))

    def _with_fewest_calls(self, run: _Run) -> _Run:
        def only(calls: Sequence[Step]) -> _Run | None:
            return self._failing(with_only(self._api, run.calls, calls, run.data))

        if len(needed := _feeding(run.steps, run.failing)) < len(run.calls):
            run = only(needed) or run
        place = len(run.calls)
        for _ in range(_MOST_CUTS):
            if (place := min(place, len(run.calls)) - 1) < 0:
                break
            if run.calls[place].has_succeeded is not None and len(run.calls) > 1:
                run = only(run.calls[:place] + run.calls[place + 1 :]) or run
        for at in [each.start + HEAD_BYTES for each in run.calls if each.turns > 1]:
            run = self._failing(run.with_value(Value(0, 0, at, at + 1), b"\0")) or run
        return run

    def _with_plain_numbers(self, run: _Run) -> _Run:
        unusual = [each[1:] for each in run.arguments() if doubts.is_unusual(*each[1:])]
        unusual.sort(key=lambda each: -each[1].start)  # contents that go move what follows them
        for slot, value in unusual[:_MOST_CUTS]:
            named = [number for _, number in slot.constants[:1]]
            for number in (*named, 0, *[1] * (slot.role is Role.NUMBER)):
                plain = (number % 256**slot.width).to_bytes(slot.width, "little")
                if plainer := self._failing(
                    run.with_value(value, plain[: value.end - value.start])
                ):
                    run = plainer
                    break
        return run

    def _doubt_of_length(self, run: _Run) -> str | None:
        """A function that reads past even an empty string does not take it for one."""
        for step, slot, value in run.overrun_texts():
            if self._replayer.try_alone(run.with_value(value, b""), _PASSING_SECONDS)[0]:
                return f"{step.call.name} may need a certain number of bytes in `{slot.name}`"
        return None

    def _doubt_of_samples(self, run: _Run) -> str | None:
        """The project's own files do not crash the calls that it means them for."""
        step, place = run.buffers()[0]
        value, samples = step.values[place], self._examples.samples
        own = [each for each in samples if each == contents_at(run.data, value)]
        for sample in () if self._is_slow else own or samples[:_SAMPLES]:
            if self._failing(run.with_value(value, escaped(sample))):
                return "the same calls fail on the project's own sample files"
        return None

    def _has_witness(self, run: _Run) -> bool:
        for step, place in run.buffers()[:_MOST_BUFFERS]:
            failures = 0
            for contents in filter(None, dict.fromkeys(self._other_contents(run, step, place))):
                other = run.with_value(step.values[place], contents)
                diagnosis, account = self._replayer.try_alone(other, _PASSING_SECONDS)
                if not diagnosis and not _makes_same_calls(run, account.steps):
                    continue
                if not diagnosis and not (run.symptom.kind == "leak" and self._failing(other)):
                    return True
                if (failures := failures + 1) == _MOST_FAILURES:
                    break  # these bytes do not decide it
        return False

    def _other_contents(self, run: _Run, step: Step, place: int) -> Iterator[bytes]:
        """As they stand in an input. The kinds take turns, since a few failures end the search."""
        value = step.values[place]
        own, head = (
            run.data[value.start : value.end],
            head_of((run.failing if run.failing.end else step).call.key),
        )
        alike = (each for each in self._corpus()[::-1] if head in each)
        donors = (at for each in alike for at in contents_of_calls(each, step.call, place))
        known = step.call.slots[place].texts or self._examples.samples
        kinds = (
            [b"a", own[: len(own) // 2], own[:-1]],
            [*itertools.islice(donors, _DONORS)],
            [*map(escaped, known[:_DONORS])],
        )
        yield from (at for each in itertools.zip_longest(*kinds, fillvalue=b"") for at in each)
        for at in range(len(own) - 1, -1, -max(1, len(own) // _EDITS)):
            yield own[:at] + bytes([own[at] ^ 1]) + own[at + 1 :]


def _makes_same_calls(run: _Run, steps: Sequence[Step]) -> bool:
    """A call that is refused early says little of one that is not."""
    calls, failing = [each for each in steps if each.end][: len(run.calls)], run.failing
    if [each.call for each in calls] != [each.call for each in run.calls]:
        return False
    is_simple = all(each is failing or each.call.makes for each in run.calls)
    may_fail = failing.call.takes_contents and is_simple
    return all(
        now.has_succeeded or (may_fail if then is failing else not then.has_succeeded)
        for then, now in zip(run.calls, calls, strict=True)
    )


def _feeding(steps: Sequence[Step], failing: Step) -> list[Step]:
    """The calls that have made the failing one's objects, or have been given any of them."""
    names, kept = set(failing.objects), []
    for step in steps[::-1]:
        made = {step.name_of(at) for at in range(len(step.values) + 1)}
        if step is failing or (step.number < failing.number and names & {*made, *step.objects}):
            names.update(step.objects)
            kept += [step] * bool(step.end)
    return kept[::-1]
