"""Turns the failures of a campaign into findings, in steps between which fuzzing goes on."""

import collections
import itertools
import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence

from fairwing.model.batches import Failure
from fairwing.model.changes import FileChange
from fairwing.model.findings import Finding, Known, Signature
from fairwing.model.lengths import NO_STRUCTURE, Structure
from fairwing.store.finding_files import FindingFiles, Record
from fairwing.store.folder import Folder
from fairwing.triage.builds import Builds
from fairwing.triage.causes.tasks import Explaining
from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.lifecycle.agenda import Agenda, Phase, Task
from fairwing.triage.lifecycle.confirming import HISTORY_ENTRIES, Confirming
from fairwing.triage.lifecycle.filing import Filing
from fairwing.triage.lifecycle.novelty import Novelty
from fairwing.triage.lifecycle.recheck import Recheck
from fairwing.triage.parse.report import KILLED
from fairwing.triage.replayer import Replayer

# With more than this waiting, the search waits too, so that the end of a run is never far off.
_MAX_SUSPECTS = 16
_HANG_REPLAYS = 4  # about what confirming one costs, with the patience for set-up

# Of a suspect, in the order of the campaign format. The rest hold for one run.
_STORED = "limit", "wait_status", "output", "ending", "times"
GROWTH_NOTE = (
    "the target's memory grows from one input to the next, and no one input is to blame; "
    "the worker is restarted whenever it reaches the limit"
)


UNEXPLAINED_NOTE = (
    "the build without sanitizers has failed on an input that passes in a new process, and no "
    "sanitizer objects to the inputs before it; something may be corrupting its memory"
)


def _is_crash(diagnosis: Diagnosis) -> bool:
    report = diagnosis.report
    return report.kind not in ("timeout", "oom", "leak") and report.error != KILLED


class Triage:
    def __init__(
        self,
        folder: Folder,
        builds: Builds,
        history: Callable[[], list[bytes]],
        ignored: Collection[str],
        announce: Callable[[Finding], None],
        note: Callable[[str], None],
        structure_of: Callable[[bytes], Structure] = lambda data: NO_STRUCTURE,
        known: Mapping[str, Known] = {},
        changes: Sequence[FileChange] = (),
    ) -> None:
        """`history` gives inputs that the campaign has run, oldest first."""
        self._database, self._builds = folder.database, builds
        self._history, self._note = history, note
        self.files = FindingFiles(folder)
        self.filing = Filing(
            self.files, builds, ignored, announce, Novelty(folder, builds, known, changes), history
        )
        self._confirming = Confirming(
            self.filing, history, lambda: self.seconds, structure_of, lambda: self.waiting
        )
        self._explaining = Explaining(self.filing, structure_of)
        self.slow_inputs: list[bytes] = []  # that passed the time limit but do finish
        self.seconds, self._is_in_task = 0.0, False
        self._agenda = Agenda()
        self._suspects: collections.deque[Failure] = collections.deque()
        self._hangs: dict[Signature, Failure] = {}  # suspects that wait, one of each kind
        self._unexplained: Failure | None = None  # the first that only a plain build has had
        self._cleared: collections.Counter[Signature] = collections.Counter()
        # What a misuse of memory turned out to be in a clean process, by how it looked at first.
        self._settled: dict[tuple[Signature, Signature], Record] = {}

    @property
    def has_work(self) -> bool:
        return bool(self._agenda or self._suspects)

    @property
    def waiting(self) -> int:
        return self._agenda.waiting + len(self._suspects)

    @property
    def is_polishing(self) -> bool:
        """Whether what it is doing can no longer change the verdict."""
        return self._is_in_task or bool(self.filing.counting)

    @property
    def has_suspects(self) -> bool:
        return bool(self._suspects)

    @property
    def is_behind(self) -> bool:
        return len(self._suspects) > _MAX_SUSPECTS

    def work(self) -> None:
        """One suspect, or one execution's worth of a task."""
        began = time.monotonic()
        if self._suspects:
            suspect = self._suspects.popleft()
            self._put_to_oracle(suspect) if suspect.way else self._examine(suspect)
        else:
            self._is_in_task = True
            try:
                self._agenda.step()
            finally:
                self._is_in_task = False
        self.seconds += time.monotonic() - began

    def resume(self, busy: Callable[[str], None], is_late: Callable[[], bool]) -> None:
        """Replays the findings of earlier runs, and takes up what those left unfinished."""
        for record in Recheck(self.filing, self._file, self._note).run(busy, is_late):
            self._take_up(record, self._confirming.confirm_and_shrink(record))
        for record in self._explaining.outdated():
            self._agenda.add(self._explaining.explain(record), Phase.EXPLAINING)
        for data, values in self._database.suspects():
            self._suspects.append(Failure(data, **dict(zip(_STORED, values, strict=False))))

    def record(self, failure: Failure) -> None:
        if failure.way:  # an oracle's suspect is not stored, as the next run will meet it again
            self._suspects.append(failure)
            return
        diagnosis = self._builds.of(failure.build).diagnoser.diagnose(failure)
        report = diagnosis.report
        # These may be no fault of the input: a slow one, slow growth, or a kill from outside.
        # Without a sanitizer, any failure may come of memory that an earlier input corrupted.
        is_doubtful = not _is_crash(diagnosis) or self._builds.is_unchecked(failure.build)
        if is_doubtful and not self._count_if_known(failure, diagnosis):
            self._suspect(failure, diagnosis)
        elif not is_doubtful:
            self._file_as_in_clean_process(failure, diagnosis).count += (
                failure.times * report.times - 1
            )

    def _suspect(self, failure: Failure, diagnosis: Diagnosis) -> None:
        """To confirm a hang takes seconds, so it waits for spare ones if the run has failed."""
        may_wait = self.filing.counting or self._builds.first.limits.is_hasty
        if diagnosis.report.kind != "timeout" or not may_wait:
            self._suspects.append(failure)
        elif self._hangs.setdefault(diagnosis.signature, failure) is not failure:
            return
        self.put_off(failure)

    def take_up_hangs(self, spare_seconds: float = math.inf) -> None:
        seconds = _HANG_REPLAYS * self._builds.first.limits.confirming
        while self._hangs and (spare_seconds := spare_seconds - seconds) > 0:
            self._suspects.append(self._hangs.pop(next(iter(self._hangs))))

    def put_off(self, failure: Failure) -> None:
        """Stores a failure for this run or the next to examine."""
        self._database.add_suspect(failure.data, [getattr(failure, at) for at in _STORED])
        self._database.commit()

    def look_for_leaks(self) -> None:
        """In the whole corpus, for when the search has had to skip some checks."""
        for replayer in self._builds:
            if not self._builds.is_unchecked(replayer.target.path):
                self._look_for_leaks_in(replayer)

    def look_with_full_reserves(self) -> None:
        """At the corpus. The search gives ASan less memory with which to notice a late use."""
        for replayer in self._builds:
            if (sanitizers := replayer.target.sanitizers()) and "address" in sanitizers.names:
                checks_leaks, replayer.checks_leaks = replayer.checks_leaks, False
                inputs = self._history()
                result = replayer.replay_in_haste(inputs, replayer.limits.confirming)
                replayer.checks_leaks = checks_leaks
                if result and _is_crash(result.diagnosis):
                    self._file(inputs[result.position], result.diagnosis)

    def file_unexplained(self) -> None:
        """At the end. A run in which a build has crashed is not green for want of a culprit."""
        if (failure := self._unexplained) and not self.filing.failed:
            self._file(failure.data, self._builds.of(failure.build).diagnoser.diagnose(failure))

    def _look_for_leaks_in(self, replayer: Replayer) -> None:
        inputs = self._history()
        while inputs and replayer.checks_leaks and replayer.leak_in(inputs):
            if not (result := replayer.replay(inputs, replayer.limits.confirming)):
                return
            record = self._file(inputs[result.position], result.diagnosis)
            if record.id in self.filing.counting:
                return  # the verdict is in, and most of the rest would be this one again
            inputs = inputs[result.position + 1 :]

    def _count_if_known(self, failure: Failure, diagnosis: Diagnosis) -> bool:
        record = self.filing.known(diagnosis)
        if not record or record.id not in self.filing.failed:
            return False
        # The input that a leak is noticed after need not be the one that leaked.
        self.filing.count(record, diagnosis, None if record.kind == "leak" else failure.data)
        record.count += failure.times - 1
        return True

    def _file_as_in_clean_process(self, failure: Failure, diagnosis: Diagnosis) -> Record:
        """A wild index may land in what any earlier input left, which says nothing of the bug."""
        access = diagnosis.access
        if not access or access.id == diagnosis.id or self.filing.known(diagnosis):
            return self._file(failure.data, diagnosis)
        if record := self._settled.get((access, diagnosis.signature)):
            self.filing.count(record, diagnosis._replace(signature=access), failure.data)
            return record
        self.put_off(failure)
        result = self._builds.of(failure.build).replay([failure.data])
        is_alike = result and result.diagnosis.access == access
        record = self._file(failure.data, result.diagnosis if result and is_alike else diagnosis)
        self._settled[access, diagnosis.signature] = record
        self._database.remove_suspect(failure.data)
        return record

    def _file(self, data: bytes, diagnosis: Diagnosis) -> Record:
        record, is_new_input = self.filing.file(data, diagnosis)
        if is_new_input:
            self._take_up(record, self._confirming.confirm_and_shrink(record))
        elif record.reproduces != "always" and not record.pending and record.count.bit_count() == 1:
            self._take_up(record, self._confirming.try_better_input(record, data))
        return record

    def _take_up(self, record: Record, confirming: Task) -> None:
        task = itertools.chain(confirming, [Phase.EXPLAINING], self._explaining.explain(record))
        self._agenda.add(task, Phase.DOUBTED if record.doubt else Phase.CONFIRMING)

    def _put_to_oracle(self, suspect: Failure) -> None:
        replayer = self._builds.showing(suspect)
        if result := replayer.replay([suspect.data], replayer.limits.confirming):
            self._file(suspect.data, result.diagnosis)

    def _examine(self, failure: Failure) -> None:
        replayer = self._builds.of(failure.build)
        first = replayer.diagnoser.diagnose(failure)
        if not self._count_if_known(failure, first):
            self._cleared[first.signature] += 1
            # What is costly and seldom pays is done ever less often for one kind of suspect.
            is_worth_more = self._cleared[first.signature].bit_count() == 1
            inputs, kind = [failure.data], first.report.kind
            if not failure.data:  # as the first call, it has had all the time that set-up gets
                replayer.known_hangs.append(first.signature)
            result = self._builds.replay(inputs)
            if not result and kind == "leak" and is_worth_more:  # its check may have come late
                result = replayer.replay(inputs := self._history()[-HISTORY_ENTRIES:])
            if replayer.was_abandoned():
                return
            if result:
                self._file(inputs[result.position], result.diagnosis)
            elif kind == "oom":
                self._note(GROWTH_NOTE)
            elif kind == "timeout" and is_worth_more and not replayer.limits.is_hasty:
                self.slow_inputs.append(failure.data)
            elif self._builds.is_unchecked(failure.build) and _is_crash(first):
                self._unexplained = self._unexplained or failure
                if not replayer.target.has_calls:  # where misuse is to be expected
                    self._note(UNEXPLAINED_NOTE)
        self._database.remove_suspect(failure.data)
