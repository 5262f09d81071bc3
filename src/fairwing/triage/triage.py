"""Turns the failures of a campaign into findings: save, group, confirm, shrink."""

import collections
import itertools
import time
from collections.abc import Callable, Iterator

from fairwing.model import Failure, Finding
from fairwing.store.finding_files import FindingFiles, Record
from fairwing.store.folder import Folder
from fairwing.triage.diagnosis import Diagnosis, same_hang
from fairwing.triage.replayer import Replayer
from fairwing.triage.report import KILLED
from fairwing.triage.shrink import fails_like, reduce, shrink

_CONFIRMATIONS = 5
_SHRINK_SECONDS = 8.0  # for one finding
_SHRINK_SECONDS_FOR_LIMITS = 2.0  # where each attempt that succeeds runs up to a limit
_MAX_SUSPECTS = 8  # waiting at once; more of them are mostly the same hang again
_HISTORY_ENTRIES = 2000

GROWTH_NOTE = (
    "the target's memory grows from one input to the next, and no one input is to blame; "
    "the worker is restarted whenever it reaches the limit"
)

Task = Iterator[None]  # yields after each execution, so that fuzzing can go on in between


class Triage:
    def __init__(
        self,
        folder: Folder,
        replayer: Replayer,
        history: Callable[[], list[bytes]],
        announce: Callable[[Finding], None],
        note: Callable[[str], None],
    ) -> None:
        """`history` gives inputs that the campaign has run, oldest first."""
        self._database = folder.database
        self._replayer = replayer
        self._history = history
        self._announce = announce
        self._note = note
        self.files = FindingFiles(folder)
        self.failed: set[str] = set()  # ids of the findings that failed in this run
        self.slow_inputs: list[bytes] = []  # that passed the time limit but do finish
        self.seconds = 0.0
        self._tasks: collections.deque[Task] = collections.deque()
        self._suspects_waiting = 0
        self._suspicions: collections.Counter[str] = collections.Counter()

    @property
    def has_work(self) -> bool:
        return bool(self._tasks)

    def work(self) -> None:
        """One execution's worth."""
        began = time.monotonic()
        task = self._tasks[0]
        if next(task, self) is self:
            self._tasks.remove(task)
        self.seconds += time.monotonic() - began

    def recheck(self, record: Record) -> None:
        """Replays a finding of an earlier run."""
        attempts = _CONFIRMATIONS if record.reproduces == "sometimes" else 1
        inputs = self.files.inputs(record)
        result = next(filter(None, (self._replayer.replay(inputs) for _ in range(attempts))), None)
        if self._replayer.was_abandoned():
            return
        if result and not record.signature and result[1].id == record.id:
            record.signature = result[1].signature  # recovered from its folder
        fails = result and self._file(inputs[result[0]], result[1]).id == record.id
        if not fails and record.reproduces != "never":
            record.fixed, record.pending = True, False
            self._note(f"{record.id} is fixed: {record.summary}")
        elif record.pending:
            self._tasks.append(self._confirm_and_shrink(record))

    def resume_suspects(self) -> None:
        for data, details in self._database.suspects():
            self._suspect(Failure(data, *details))

    def record(self, failure: Failure) -> None:
        diagnosis = self._replayer.diagnoser.diagnose(failure)
        report = diagnosis.report
        # These may be no fault of the input: a busy machine, slow growth, or a kill from outside.
        is_doubtful = report.kind in ("timeout", "oom", "leak") or report.error == KILLED
        known = self._known(diagnosis)
        if not is_doubtful or (known and known.id in self.failed):
            self._file(failure.data, diagnosis).count += failure.times * report.times - 1
            return
        # What has been cleared before is looked at ever less often.
        self._suspicions[diagnosis.id] += 1
        if (
            self._suspicions[diagnosis.id].bit_count() == 1
            and self._suspects_waiting < _MAX_SUSPECTS
        ):
            self.put_off(failure)
            self._suspect(failure)

    def put_off(self, failure: Failure) -> None:
        """Stores a failure for this run or the next to examine."""
        self._database.add_suspect(failure.data, failure[1:])
        self._database.commit()

    def _suspect(self, failure: Failure) -> None:
        self._suspects_waiting += 1
        self._tasks.appendleft(self._examine(failure))

    def _known(self, diagnosis: Diagnosis) -> Record | None:
        records = self.files.records
        hangs = (
            each for each in records.values() if same_hang(each.signature, diagnosis.signature)
        )
        return records.get(diagnosis.id) or next(hangs, None)

    def _file(self, data: bytes, diagnosis: Diagnosis) -> Record:
        record, report = self._known(diagnosis), diagnosis.report
        if record and not record.fixed:
            record.count += 1
            record.location = record.location if record.id in self.failed else diagnosis.location
            if (
                record.reproduces != "always"
                and not record.pending
                and record.count.bit_count() == 1
            ):
                self._tasks.append(self._try_better_input(record, data))
        else:  # new, or back after a fix, in which case the stored input no longer shows it
            key, count = (record.id, record.count + 1) if record else (diagnosis.id, 1)
            record = Record(
                key, report.kind, report.summary, diagnosis.location, diagnosis.signature, count
            )
            self.files.add(record, data, self._replayer.diagnoser.readable(report))
            self._announce(self.files.finding(record))
            self._tasks.append(self._confirm_and_shrink(record))
        self.failed.add(record.id)
        return record

    def _examine(self, failure: Failure) -> Task:
        first = self._replayer.diagnoser.diagnose(failure)
        inputs = [failure.data]
        is_hang = first.report.kind == "timeout"
        result = self._replayer.replay(
            inputs, self._replayer.confirming_seconds if is_hang else None
        )
        if not result and first.report.kind == "leak":  # checks are rationed, and may come late
            yield
            inputs = self._history()[-_HISTORY_ENTRIES:]
            result = self._replayer.replay(inputs)
        if self._replayer.was_abandoned():
            return
        if result:
            index, diagnosis = result
            if is_hang and diagnosis.report.kind == "timeout":  # the loop is in what both share
                pairs = zip(first.signature, diagnosis.signature, strict=False)
                shared = [a for a, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)]
                diagnosis = diagnosis._replace(signature=shared)
            self._file(inputs[index], diagnosis)
        elif first.report.kind == "oom":
            self._note(GROWTH_NOTE)
        elif is_hang:
            self.slow_inputs.append(failure.data)
        self._suspects_waiting -= 1
        self._database.remove_suspect(failure.data)

    def _try_better_input(self, record: Record, data: bytes) -> Task:
        """The first input of a finding did not always fail alone, but a later one may."""
        for _ in range(_CONFIRMATIONS):
            if record.reproduces == "always" or not fails_like(
                self._replayer, [data], record.signature
            ):
                return
            yield
        self.files.write_input(record, data)
        record.reproduces, record.pending = "always", True
        yield from self._confirm_and_shrink(record)

    def _confirm_and_shrink(self, record: Record) -> Task:
        data = self.files.inputs(record)[-1]
        is_limit = record.kind in ("timeout", "oom")  # `_examine` has reproduced it once already
        failures = attempts = int(is_limit)
        while attempts < (1 if is_limit else _CONFIRMATIONS):
            attempts += 1
            failures += fails_like(self._replayer, [data], record.signature)
            yield
        if failures:
            record.reproduces = "always" if failures == attempts else "sometimes"
        else:
            yield from self._find_history(record, data)
        if record.reproduces == "always":
            seconds = _SHRINK_SECONDS_FOR_LIMITS if is_limit else _SHRINK_SECONDS
            shrunk, deadline = data, self.seconds + seconds
            for shrunk in shrink(self._replayer, data, record.signature):  # noqa: B007
                yield
                if self.seconds > deadline:
                    break
            self._keep_shrunk(record, data, shrunk)
        record.pending = self._replayer.was_abandoned()

    def _keep_shrunk(self, record: Record, data: bytes, shrunk: bytes) -> None:
        if shrunk != data and fails_like(self._replayer, [shrunk], record.signature):
            self.files.write_input(record, shrunk)

    def _find_history(self, record: Record, data: bytes) -> Task:
        """State left by earlier inputs may be the cause. The corpus has an input for each path."""

        def fails_after(earlier: list[bytes]) -> bool:
            return fails_like(self._replayer, [*earlier, data], record.signature)

        history = self._history()[-_HISTORY_ENTRIES:]
        candidates = (history, history[::-1], [data] * _HISTORY_ENTRIES)
        earlier = next(filter(fails_after, candidates), None)
        if earlier is None:
            return
        deadline = self.seconds + _SHRINK_SECONDS
        for earlier in reduce(earlier, fails_after):  # noqa: B007, B020
            yield
            if self.seconds > deadline:
                break
        if earlier:
            self.files.write_sequence(record, [*earlier, data])
        record.reproduces = "with-history" if earlier else "sometimes"
