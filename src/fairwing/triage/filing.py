"""Puts each failure under its finding, and makes the finding if it is the first."""

import dataclasses
from collections.abc import Callable, Collection
from typing import Any

from fairwing.credentials import stand_ins
from fairwing.model.findings import Finding, id_of
from fairwing.store.finding_files import MAX_VARIANTS, FindingFiles, Record
from fairwing.targets.sanitizer_options import users_own
from fairwing.targets.target import Target
from fairwing.triage.builds import Builds
from fairwing.triage.diagnosis import Diagnoser, Diagnosis
from fairwing.triage.ignoring import Ignoring


def conditions_of(target: Target) -> dict[str, Any]:
    """The options that can hide a bug without fixing it."""
    return {
        "timeout_seconds": target.options.timeout,
        "memory_bytes": target.options.memory,
        "sanitizer_options": users_own(target.users_environment),
        "liberties": target.anchored_options.words(["writable", "network", "unconfined"]),
        "secret_sizes": {
            name: len(value) for name, value in stand_ins(target.confinement.secrets).items()
        },
    }


class Filing:
    def __init__(
        self,
        files: FindingFiles,
        builds: Builds,
        ignored: Collection[str],
        announce: Callable[[Finding], None],
        known: Collection[str] = (),
    ) -> None:
        self.files, self.builds, self._announce = files, builds, announce
        self.ignoring = Ignoring(ignored, files.records, known)
        self.failed: set[str] = set()  # ids of the findings that failed in this run
        self.counting: frozenset[str] = frozenset()  # the same, less the ignored ones
        self._stacks_seen: set[tuple[str, str]] = set()  # in this run, each with its finding

    def _diagnoser_of(self, diagnosis: Diagnosis) -> Diagnoser:
        return self.builds.of(diagnosis.build).diagnoser

    def known(self, diagnosis: Diagnosis) -> Record | None:
        records = self.files.records.values()
        signature = diagnosis.signature
        matching = [
            each for each in records if each.signature and each.signature.matches(signature)
        ]
        if matching:
            return next((each for each in matching if each.id in self.failed), matching[0])
        unsigned = [each for each in records if not each.signature]
        ids = self.all_ids(diagnosis) if unsigned else set()
        return next((each for each in unsigned if each.id in ids), None)

    def all_ids(self, diagnosis: Diagnosis) -> set[str]:
        return diagnosis.signature.ids | self._diagnoser_of(diagnosis).earlier_ids(diagnosis.report)

    def file(self, data: bytes, diagnosis: Diagnosis) -> tuple[Record, bool]:
        """Also whether `data` has become its input, and so is to be confirmed and shrunk."""
        record = self.known(diagnosis)
        if record and not record.fixed and not record.became:
            self.count(record, diagnosis, data)
            return record, False
        if record:  # it is back, and its stored inputs no longer show it
            self.files.replace_input(record, data)
            record.reproduces, record.pending = "never", True
            self.describe(record, diagnosis)
        else:
            record = self._add(data, diagnosis)
        self.count(record, diagnosis, None)
        finding = self.files.finding(record)
        self._announce(dataclasses.replace(finding, ignored=self.ignoring.covers(record)))
        return record, True

    def _add(self, data: bytes, diagnosis: Diagnosis) -> Record:
        key, report = diagnosis.id, diagnosis.report
        while key in self.files.records:  # a stored finding has kept it for another signature
            key = id_of([key])
        record = Record(
            key, report.kind, report.summary, diagnosis.location, diagnosis.signature, 0
        )
        record.callers, record.stack_ids = diagnosis.callers, (diagnosis.stack_id,)
        record.has_text, record.arguments = diagnosis.has_text, report.account.source or None
        self.files.add(record, data, self._diagnoser_of(diagnosis).readable(report))
        return record

    def count(self, record: Record, diagnosis: Diagnosis, data: bytes | None) -> None:
        """One more failure of it. `data` is kept if its stack is new."""
        record.count += 1
        record.fixed, record.became = False, None
        if not record.signature:
            record.signature, record.has_text = diagnosis.signature, diagnosis.has_text
        elif record.signature.matches(diagnosis.signature):
            record.signature = record.signature.joined(diagnosis.signature)
        if diagnosis.stack_id not in record.stack_ids and len(record.stack_ids) <= MAX_VARIANTS:
            record.stack_ids += (diagnosis.stack_id,)
            if data is not None:
                self.files.add_variant(record, data)
        if (record.id, diagnosis.stack_id) not in self._stacks_seen:
            self._stacks_seen.add((record.id, diagnosis.stack_id))
            self._note_failure(record, diagnosis)

    def _note_failure(self, record: Record, diagnosis: Diagnosis) -> None:
        replayer = self.builds.of(diagnosis.build)
        record.conditions = conditions_of(replayer.target)
        if record.id not in self.failed:
            record.build = None if replayer is self.builds.first else str(replayer.target.path)
        if self.ignoring.wants_earlier_ids:
            earlier = replayer.diagnoser.earlier_ids(diagnosis.report)
            self.ignoring.add_earlier_ids(record, earlier)
        self.failed.add(record.id)
        records = self.files.records
        self.counting = frozenset(
            key for key in self.failed if not self.ignoring.covers(records[key])
        )

    def describe(self, record: Record, diagnosis: Diagnosis) -> None:
        """By what its input does."""
        report = diagnosis.report
        record.summary, record.location = report.summary, diagnosis.location
        record.callers, record.arguments = diagnosis.callers, report.account.source or None
        self.files.write_report(record, self._diagnoser_of(diagnosis).readable(report))
