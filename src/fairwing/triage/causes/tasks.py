"""Keeps each finding's explanation up to date."""

from collections.abc import Callable

from fairwing.model.lengths import Structure
from fairwing.store.finding_files import Record
from fairwing.triage.causes.explaining import explain
from fairwing.triage.causes.lab import Experiment
from fairwing.triage.lifecycle.filing import Filing


class Explaining:
    def __init__(self, filing: Filing, structure_of: Callable[[bytes], Structure]) -> None:
        self._filing, self._files, self._structure_of = filing, filing.files, structure_of

    def outdated(self) -> list[Record]:
        """Those of earlier runs that want a new one. One for other code is dropped at once."""
        for record in self._files.records.values():
            if record.explained_code != record.conditions.get("code"):
                self._files.forget_explanation(record)
        return [each for each in self._files.records.values() if self._is_wanted(each)]

    def _is_wanted(self, record: Record) -> bool:
        is_sure = record.reproduces == "always" and not record.pending
        is_live = record.id in self._filing.failed & self._filing.counting
        # Its growth says all that there is of a slow input. A failure that needs a way to run,
        # such as an injected fault, is not the input's doing alone.
        return is_sure and is_live and not (record.explained_code or record.growth or record.way)

    def explain(self, record: Record) -> Experiment[None]:
        if not self._is_wanted(record) or not record.signature:
            return
        replayer, data = self._filing.builds.of(record.build), self._files.inputs(record)[-1]
        checksums = self._structure_of(data).checksums
        explained = yield from explain(replayer, data, record.signature, checksums)
        if replayer.was_abandoned() or data != self._files.inputs(record)[-1]:
            return
        record.explained_code = record.conditions["code"]
        # Another build may have a sanitizer that this one lacks.
        if explained and not self._filing.builds.replay([explained.passing]):
            self._files.write_explanation(record, *explained)
