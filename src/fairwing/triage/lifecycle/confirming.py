"""Finds out whether a finding reproduces, and shrinks its input."""

from collections.abc import Callable, Generator, Iterator
from typing import TypeVar

from fairwing.model.findings import Growth, Signature
from fairwing.model.lengths import Framed, Structure
from fairwing.store.finding_files import Record
from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.lifecycle.agenda import Phase, Task
from fairwing.triage.lifecycle.filing import Filing
from fairwing.triage.replayer import Replayer
from fairwing.triage.shrink.cutting import reduce
from fairwing.triage.shrink.growth import measure_growth
from fairwing.triage.shrink.repeats import repeats_in
from fairwing.triage.shrink.shrink import fails_like, shrink

HISTORY_ENTRIES = 2000
_REPEATED_BYTES, _LEAST_REPEATS = 1 << 18, 16  # of an input that is tried as its own history
_CONFIRMATIONS = 5
_SHRINK_SECONDS = 8.0  # for one finding, and shared by all that wait
_LEAST_SHRINK_SECONDS = 1.0
_SHRINK_SECONDS_FOR_LIMITS = 2.0  # where each attempt that succeeds runs up to a limit
_SHRINK_SECONDS_FOR_DOUBTS = 0.1  # there may be many, and none decides the verdict
# On a busy machine that time stretches by up to this factor, until there have been some attempts.
_STRETCH, _LEAST_ATTEMPTS = 4, 64
# The least rises that stand out from noise: in seconds, and as a part of the limit of memory.
_LEAST_SECONDS, _LEAST_MEMORY_SHARE = 0.03, 1 / 32

Items = TypeVar("Items")


class Confirming:
    def __init__(
        self,
        filing: Filing,
        history: Callable[[], list[bytes]],
        seconds: Callable[[], float],
        structure_of: Callable[[bytes], Structure],
        waiting: Callable[[], int],
    ) -> None:
        """`seconds` is the time that tasks have had so far, and `waiting` how many are left."""
        self._filing, self._files, self._waiting = filing, filing.files, waiting
        self._history, self._seconds, self._structure_of = history, seconds, structure_of

    def _replayer(self, record: Record) -> Replayer:
        return self._filing.builds.showing(record)

    def _fails(self, record: Record, inputs: list[bytes]) -> Diagnosis | None:
        return record.signature and fails_like(self._replayer(record), inputs, record.signature)

    def try_better_input(self, record: Record, data: bytes) -> Task:
        """The first input of a finding did not always fail alone, but a later one may."""
        for _ in range(_CONFIRMATIONS):
            if record.reproduces == "always" or not self._fails(record, [data]):
                return
            yield None
        self._files.replace_input(record, data)
        record.reproduces, record.pending = "always", True
        yield from self.confirm_and_shrink(record)

    def confirm_and_shrink(self, record: Record) -> Task:
        data = self._files.inputs(record)[-1]
        is_limit = record.kind in ("timeout", "oom")  # it has been reproduced once already
        failures = attempts = int(is_limit)
        while attempts < (1 if is_limit or record.doubt or record.way else _CONFIRMATIONS):
            attempts += 1
            if diagnosis := self._fails(record, [data]):
                failures += 1
                if failures == 1:  # without what earlier inputs printed
                    self._filing.describe(record, diagnosis)
            yield None
        if failures:
            record.reproduces = "always" if failures == attempts else "sometimes"
        elif not record.way:
            yield Phase.SHRINKING
            yield from self._find_history(record, data)
        if failures == attempts and record.signature and not (record.doubt and is_limit):
            yield Phase.SHRINKING
            yield from self._shrink(record, record.signature, data, is_limit)
        record.pending = self._replayer(record).was_abandoned()

    def _shrink(self, record: Record, signature: Signature, data: bytes, is_limit: bool) -> Task:
        structure = self._structure_of(data)
        if is_limit:
            record.growth = yield from self._growth(record, data, structure)
            self._files.renew_header(record)  # the shrunk input may never fail alike
        # With fewer copies it would pass its limit only just, and not on another machine.
        kept = repeats_in(data) if record.growth else ()
        steps = shrink(
            self._replayer(record),
            data,
            signature,
            structure,
            kept,
            bool(record.arguments),
            lambda diagnosis: bool(record.doubt or not diagnosis.report.account.doubt),
        )
        seconds = max(_LEAST_SHRINK_SECONDS, _SHRINK_SECONDS / max(1, self._waiting()))
        seconds = _SHRINK_SECONDS_FOR_LIMITS if is_limit else seconds
        seconds = _SHRINK_SECONDS_FOR_DOUBTS if record.doubt else seconds
        shrunk = yield from self._within(seconds, data, steps)
        # The attempts that passed have also shown which of its output is not the failure's own.
        is_worth_replaying = shrunk != data or record.growth or not is_limit
        if is_worth_replaying and (diagnosis := self._fails(record, [shrunk])):
            self._files.write_input(record, shrunk)
            self._filing.describe(record, diagnosis)

    def _growth(
        self, record: Record, data: bytes, structure: Structure
    ) -> Generator[None, None, Growth | None]:
        replayer = self._replayer(record)
        cost, least = replayer.seconds_of, _LEAST_SECONDS
        if record.kind == "oom":
            cost = replayer.peak_bytes_of
            least = _LEAST_MEMORY_SHARE * replayer.target.options.memory
        framed, checksums = Framed(data, structure.lengths), structure.checksums
        return measure_growth(framed, repeats_in(data), lambda each: cost(each, checksums), least)

    def _within(
        self, seconds: float, best: Items, steps: Iterator[Items]
    ) -> Generator[None, None, Items]:
        began = self._seconds()
        for attempts, best in enumerate(steps):  # noqa: B007
            yield
            if self._seconds() - began > seconds * (_STRETCH if attempts < _LEAST_ATTEMPTS else 1):
                break
        return best

    def _find_history(self, record: Record, data: bytes) -> Task:
        """State left by earlier inputs may be the cause. The corpus has an input for each path."""

        def fails_after(earlier: list[bytes]) -> bool:
            return bool(self._fails(record, [*earlier, data]))

        history = self._history()[-HISTORY_ENTRIES:]
        repeats = min(HISTORY_ENTRIES, max(_LEAST_REPEATS, _REPEATED_BYTES // (len(data) + 1)))
        candidates = (history, history[::-1], [data] * repeats)
        if (earlier := next(filter(fails_after, candidates), None)) is None:
            return
        earlier = yield from self._within(_SHRINK_SECONDS, earlier, reduce(earlier, fails_after))
        if diagnosis := self._fails(record, [*earlier, data]):
            record.arguments = diagnosis.report.account.source or None
        if earlier:
            self._files.write_sequence(record, [*earlier, data])
        record.reproduces = "with-history" if earlier else "sometimes"
        if len(earlier) == 1:  # it may be the one that fails, and only have been noticed late
            yield from self.try_better_input(record, earlier[0])
