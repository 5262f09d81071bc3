"""Puts each failure under its finding, and makes the finding if it is the first."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from fairwing.compiler.cache import digests
from fairwing.credentials import stand_ins
from fairwing.model.findings import Finding, id_of
from fairwing.store.corpus_files import name_of
from fairwing.store.finding_files import MAX_VARIANTS, FindingFiles, Record
from fairwing.targets.sanitizer_options import users_own
from fairwing.targets.target import Target
from fairwing.triage.builds import Builds
from fairwing.triage.group.diagnosis import Diagnoser, Diagnosis
from fairwing.triage.lifecycle.doubting import is_worth_judging_again, judge
from fairwing.triage.lifecycle.ignoring import Ignoring
from fairwing.triage.lifecycle.novelty import Novelty

MOST_STACKS = 16  # of one finding, that each keep an input
# Of the failures with one stack, each that is kept comes this much later than the last. That keeps
# half of the causes that doubling would lose; choosing them by their edges keeps no more.
_VARIANT_SPACING = 1.15


def conditions_of(target: Target) -> dict[str, Any]:
    """The options that can hide a bug without fixing it."""
    secrets = target.confinement.secrets
    return {
        "timeout_seconds": target.options.timeout,
        "memory_bytes": target.options.memory,
        "sanitizer_options": users_own(target.users_environment),
        "words": target.words,
        "judging": {at: getattr(target.options, at) for at in ("deliberate", "inverse", "lossy")},
        "cflags": list(target.options.cflags),
        "variables": {
            name: value for name, value in target.variables.items() if name not in secrets
        },
        "liberties": target.anchored_options.words(["writable", "network", "unconfined"]),
        "secret_sizes": {name: len(value) for name, value in stand_ins(secrets).items()},
    }


def code_of(record: Record, *more: Path) -> str:
    """Changes with the files in which the finding fails, and with any `more`."""
    places = filter(None, (record.location, *record.callers))
    paths = [*more, *(Path(place.file) for place in places)]
    return id_of(digests(paths))


class Filing:
    def __init__(
        self,
        files: FindingFiles,
        builds: Builds,
        ignored: Collection[str],
        announce: Callable[[Finding], None],
        novelty: Novelty,
        corpus: Callable[[], list[bytes]] = list,
    ) -> None:
        self._corpus = corpus
        self.files, self.builds, self._announce = files, builds, announce
        self.ignoring, self._novelty = Ignoring(ignored, files.records, novelty.known), novelty
        self._unchecked: set[str] = set()  # ids of open findings that this run could not check
        self.failed: set[str] = set()  # ids of the findings that failed in this run
        self.counting: frozenset[str] = frozenset()  # both, less the ignored and the doubted
        # In this run, by finding and stack: its failures, and the number of the next to be kept.
        self._stacks_seen: Counter[tuple[str, str]] = Counter()
        self._next_variant: Counter[tuple[str, str]] = Counter()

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
        unsigned = (each for each in records if not each.signature)
        return next((each for each in unsigned if each.id in signature.ids), None)

    def file(self, data: bytes, diagnosis: Diagnosis) -> tuple[Record, bool]:
        """Also whether `data` has become its input, and so is to be confirmed and shrunk."""
        record, has_passed = self.known(diagnosis), self._novelty.has_passed_before(data, diagnosis)
        if record and not record.fixed and not record.became:
            if has_passed and record.reproduces == "always" and self.ignoring.covers(record):
                return self._set_apart(record, data, diagnosis), False
            self.count(record, diagnosis, data)
            return record, self._clear_doubt(record, data, diagnosis)
        doubt, judged, shown = judge(self.builds.showing(diagnosis), data, diagnosis, self._corpus)
        if record:  # it is back, and its stored inputs no longer show it
            if record.fixed and self.ignoring.covers(record):
                self.ignoring.renewed[record.id] = "the inputs that it had all pass"
            self.files.replace_input(record, data)
            record.reproduces, record.pending = "never", True
            self.describe(record, diagnosis)
        else:
            record = self._add(data, diagnosis)
            if has_passed and self.ignoring.covers(record):
                self.ignoring.renewed[record.id] = "its input passed in an earlier run"
        record.doubt = doubt
        if judged != data:
            self.files.write_input(record, judged)
        if shown:
            self.describe(record, shown)
        self._count_first(record, diagnosis)
        return record, True

    def _clear_doubt(self, record: Record, data: bytes, diagnosis: Diagnosis) -> bool:
        """If this input shows the finding with none. It then becomes the finding's input."""
        if not record.doubt or not is_worth_judging_again(record.count, diagnosis):
            return False
        doubt, judged, shown = judge(self.builds.showing(diagnosis), data, diagnosis, self._corpus)
        if not doubt:
            self.files.replace_input(record, judged)
            record.doubt, record.reproduces, record.pending = None, "never", True
            self.describe(record, shown or diagnosis)
            self._recount()
            self._announce(self.files.finding(record))
        return not doubt

    def _count_first(self, record: Record, diagnosis: Diagnosis) -> None:
        self.count(record, diagnosis, None)
        finding = self.files.finding(record)
        if not record.doubt:
            self._announce(dataclasses.replace(finding, ignored=self.ignoring.covers(record)))

    def _set_apart(self, known: Record, data: bytes, diagnosis: Diagnosis) -> Record:
        """Under an id of its own. It is not shrunk, which might lead to the known bug."""
        for record in map(self.files.records.__getitem__, self.counting):
            if record.signature and record.signature.matches(diagnosis.signature):
                self.count(record, diagnosis, data)
                return record
        record = self._add(data, diagnosis, id_of([known.id, name_of(data)]))
        record.reproduces, record.pending = known.reproduces, False
        self._count_first(record, diagnosis)
        return record

    def leave_unchecked(self, record: Record) -> None:
        """It is open, so the run is not green."""
        self._unchecked.add(record.id)
        self._recount()

    def _recount(self) -> None:
        records, open_ids = self.files.records, self.failed | self._unchecked
        believed = (at for at in open_ids if not records[at].doubt)
        self.counting = frozenset(at for at in believed if not self.ignoring.covers(records[at]))

    def _add(self, data: bytes, diagnosis: Diagnosis, key: str = "") -> Record:
        key, report = key or diagnosis.id, diagnosis.report
        while key in self.files.records:  # a stored finding has kept it for another signature
            key = id_of([key])
        record = Record(
            key, report.kind, report.summary, diagnosis.location, diagnosis.signature, 0
        )
        record.callers, record.stack_ids = diagnosis.callers, (diagnosis.stack_id,)
        record.has_text, record.arguments = diagnosis.has_text, report.account.source or None
        record.way = diagnosis.report.way
        self.files.add(record, data, self._diagnoser_of(diagnosis).readable(report))
        return record

    def count(self, record: Record, diagnosis: Diagnosis, data: bytes | None) -> None:
        """One more failure of it. `data` is kept if its stack is new, and now and then if not."""
        record.count += 1
        record.fixed, record.became = False, None
        if not record.signature:
            record.signature, record.has_text = diagnosis.signature, diagnosis.has_text
        elif record.signature.matches(diagnosis.signature):
            record.signature = record.signature.joined(diagnosis.signature)
        if diagnosis.stack_id not in record.stack_ids and len(record.stack_ids) <= MOST_STACKS:
            record.stack_ids += (diagnosis.stack_id,)
            if data is not None:
                self.files.add_variant(record, data)
        self._stacks_seen[key := (record.id, diagnosis.stack_id)] += 1
        if (times := self._stacks_seen[key]) == 1:
            self._note_failure(record, diagnosis)
        elif diagnosis.access and data is not None and times >= self._next_variant[key]:
            # A bad access is often far from its cause, so one stack may stand for several.
            is_new = self.files.add_variant(record, data, most=MAX_VARIANTS - MOST_STACKS)
            self._next_variant[key] = int(_VARIANT_SPACING * times) + 1 if is_new else times

    def _note_failure(self, record: Record, diagnosis: Diagnosis) -> None:
        replayer = self.builds.of(diagnosis.build)
        record.conditions = conditions_of(replayer.target)
        record.conditions["code"] = code_of(record, replayer.target.path)
        record.conditions["sources"] = code_of(record)
        if record.id not in self.failed:
            record.build = None if replayer is self.builds.first else str(replayer.target.path)
        if self.ignoring.covers(record) and (reason := self._why_new(record, diagnosis)):
            self.ignoring.renewed[record.id] = reason
        self.failed.add(record.id)
        self._recount()

    def _why_new(self, record: Record, diagnosis: Diagnosis) -> str | None:
        if place := self._novelty.changed_place(diagnosis):
            return f"it fails at {place}, which has changed"
        keys = self.ignoring.names(record) & self._novelty.known.keys()
        is_first = record.id not in self.failed
        if is_first and keys and all(self._novelty.is_gone(key, diagnosis) for key in keys):
            return "the inputs that the baseline has for it all pass"
        return None

    def describe(self, record: Record, diagnosis: Diagnosis) -> None:
        """By what its input does."""
        report = diagnosis.report
        record.summary, record.location = report.summary, diagnosis.location
        record.way = diagnosis.report.way
        record.callers, record.arguments = diagnosis.callers, report.account.source or None
        self.files.write_report(record, self._diagnoser_of(diagnosis).readable(report))
