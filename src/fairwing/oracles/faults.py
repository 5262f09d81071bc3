"""Makes one allocation, read or write fail, and sees whether the code bears it."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fairwing.abi.protocol import C
from fairwing.binary.symbolizer import Frame
from fairwing.compiler.cache import digests
from fairwing.model.batches import Failure
from fairwing.model.ways import Fault, Injection, Way
from fairwing.oracles.oracle import Context, Oracle, Suspect
from fairwing.source.ownership import GENERATED, is_library
from fairwing.targets.target import Target
from fairwing.triage.parse.frames import HARNESS
from fairwing.triage.parse.report import STOP
from fairwing.triage.replayer import LEAK_CHECK_IS_BROKEN
from fairwing.worker.checking.samples import Packed
from fairwing.worker.checking.screening import Made

_LISTING = Injection(lists_calls=True)
_TRANSFERS = ("read", "pread", "recv", "fread", "fgets", "write", "pwrite", "send", "fwrite")
# A context gets a fault in this many inputs, and then in ever fewer, since what follows a failed
# call depends on the input. Both are guesses.
_FIRST_INPUTS = 8
_MOST_OCCURRENCES = 8  # of one context that a replay tries, beside its last


class _Context(NamedTuple):
    """A call, and the few calls that lead to it."""

    key: int
    name: str
    frames: Sequence[Frame]  # innermost first


class _Trial(NamedTuple):
    context: _Context
    occurrence: int
    lasts: bool

    @property
    def injection(self) -> Injection:
        context, occurrence, lasts = self
        return Injection(fault_lasts=lasts, fault_occurrence=occurrence, fault_context=context.key)


class Faults(Oracle):
    def __init__(self, build: Target, context: Context) -> None:
        super().__init__(context)
        self._build = self._runner(build)
        # LeakSanitizer is believed only in a process that was not forked.
        self._unforked = self._runner(build, forks=False)
        self._checks_leaks = True
        self._contexts: dict[int, _Context | None] = {}  # None: it is spared
        self._inputs: Counter[int] = Counter()  # that have come to each context
        self._failures: Counter[tuple[int, bool]] = Counter()  # by context, and whether it lasts

    def _screen(self, made: Made) -> Iterator[Suspect]:
        for data in made.kept:
            for trial, failure in self._screened(data):
                if self._is_due(self._build.diagnoser.diagnose(failure).signature):
                    yield data, Way("faults", self._fault_of(trial))

    def _worth_examining(self, inputs: Sequence[bytes]) -> Iterable[int]:
        return (at for at, data in enumerate(inputs) if next(self._screened(data), None))

    def _screened(self, data: bytes) -> Iterator[tuple[_Trial, Failure]]:
        """What fails of the trials that are due."""
        trials = []
        for context, count in self._calls_of(data, is_afresh=False):
            self._inputs[context.key] += 1
            if (turn := self._inputs[context.key]) <= _FIRST_INPUTS or turn.bit_count() <= 2:
                occurrence = (count - 1, turn // 2 % count)[turn % 2]  # the last, or each in turn
                ways = (at for at in (False, True) if self._failures[context.key, at] < 2)
                trials += [_Trial(context, occurrence, lasts) for lasts in ways]
        packed = self._build.packed([data])
        for start in range(0, len(trials), C.FW_MAX_INJECTIONS):
            some = trials[start : start + C.FW_MAX_INJECTIONS]
            steps = np.repeat(packed.steps, len(some), axis=0)
            steps[:, 3] = range(len(some))
            self._build.checks_leaks = self._checks_leaks
            injections = [each.injection for each in some]
            results = self._build.run_all(Packed(packed.data, steps), injections, len(some))
            for trial, failure in ((some[at], each) for at, each in results.failures.items()):
                self._failures[trial.context.key, trial.lasts] += 1
                if self._is_bug(trial, failure):
                    yield trial, failure

    def _examine(self, data: bytes, way: Way) -> Failure | None:
        for trial in self._trials_for(data, way.fault):
            self._build.checks_leaks = self._unforked.checks_leaks = self._checks_leaks
            failure = self._build.run(data, trial.injection, is_patient=True).failure
            if failure and self._build.diagnoser.diagnose(failure).report.kind == "leak":
                failure = self._unforked.run(data, trial.injection, is_patient=True).failure
            if failure and self._is_bug(trial, failure):
                return failure._replace(way=Way("faults", self._fault_of(trial)))
        return None

    def _trials_for(self, data: bytes, fault: Fault | None) -> Iterator[_Trial]:
        calls = self._calls_of(data, is_afresh=True)
        for context, count in self._nearest(calls, fault) if fault else calls:
            known = [fault.occurrence] if fault and fault.occurrence < count else []
            occurrences = dict.fromkeys([*known, *range(count)[:_MOST_OCCURRENCES], count - 1])
            lasting = [fault.lasts] if fault else [False, True]
            yield from (_Trial(context, *at) for at in itertools.product(occurrences, lasting))

    def _nearest(
        self, calls: list[tuple[_Context, int]], fault: Fault
    ) -> list[tuple[_Context, int]]:
        """An edit may have moved the call, and the finding is fixed only if it is borne there."""
        faults = [self._fault_of(_Trial(context, 0, False)) for context, _ in calls]
        likenesses = [
            [each.lines == fault.lines for each in faults],
            [each.lines[0] == fault.lines[0] for each in faults],
        ]
        if fault.build != self._digest:
            likenesses += [
                [each.function == fault.function for each in faults],
                [True] * len(calls),
            ]
        return [*itertools.compress(calls, next(filter(any, likenesses), []))]

    def _calls_of(self, data: bytes, is_afresh: bool) -> list[tuple[_Context, int]]:
        """Each context that may get a fault, and how often the input comes to it."""
        self._build.checks_leaks = False
        if self._build.run(data, _LISTING, is_afresh, is_patient=is_afresh).failure:
            return []
        calls = self._build.calls()
        keys, firsts, counts = np.unique(calls["context"], return_index=True, return_counts=True)
        listed = []
        for first, key, count in sorted(zip(firsts, keys.tolist(), counts.tolist(), strict=True)):
            if key not in self._contexts:
                path, call = str(self._build.target.path), calls[first]
                frames = self._build.frames.of(
                    [(path, at) for at in call["callers"].tolist() if at]
                )
                context = _Context(key, call["name"].decode(errors="replace"), frames)
                self._contexts[key] = context if frames and self._is_tested(frames[0]) else None
            listed += [(known, count)] if (known := self._contexts[key]) else []
        return listed

    def _is_tested(self, frame: Frame) -> bool:
        """A harness need not bear a fault, and nor need code that the user did not write."""
        is_harness = frame.function == HARNESS or frame.file == self._harness_file
        return bool(frame.line) and not is_harness and not is_library(frame.file)

    @functools.cached_property
    def _harness_file(self) -> str | None:
        """None if the code under test is in it too."""
        places = [at for each in self._build.graph.functions for at in each.record["places"]]
        file = next((file for file, _, function in places if function == HARNESS), None)
        return file if any(at != file and not is_library(at) for at, *_ in places) else None

    def _is_bug(self, trial: _Trial, failure: Failure) -> bool:
        """Code may give up when a call fails, or wait for memory to come back."""
        if LEAK_CHECK_IS_BROKEN in failure.output:
            self._checks_leaks = False
            return False
        report = self._build.diagnoser.diagnose(failure).report
        if report.kind == "timeout":
            return not trial.lasts or trial.context.name in _TRANSFERS
        if report.error == STOP:  # it is on purpose if whoever met the failure is still running
            near = [at for at in trial.context.frames if GENERATED not in at.file]
            callers = {at.function for at in near if at is near[0] or at.function != HARNESS}
            return callers.isdisjoint(at.function for at in self._build.frames.of(report.stack))
        return report.kind != "exit"

    @functools.cached_property
    def _digest(self) -> str:
        return "".join(digests([self._build.target.path]))[:16]

    def _fault_of(self, trial: _Trial) -> Fault:
        (_, name, frames), occurrence, lasts = trial
        facts = [self._build.facts.of(each) for each in frames]
        place = f"{Path(frames[0].file).name}:{frames[0].line}"
        lines = tuple(each.line for each in facts)
        return Fault(name, place, lines, facts[0].function, occurrence, lasts, self._digest)
