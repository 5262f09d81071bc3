"""Tells a new bug from the known one whose id it has, as when both trip one assertion."""

import os
from collections.abc import Mapping, Sequence

from fairwing.model.changes import FileChange
from fairwing.model.findings import Known
from fairwing.store.corpus_files import name_of
from fairwing.store.folder import Folder
from fairwing.triage.builds import Builds
from fairwing.triage.group.diagnosis import Diagnosis

# Whether these fail depends on the machine, or on the inputs before.
_UNSTEADY = ("timeout", "oom", "leak")


class Novelty:
    def __init__(
        self,
        folder: Folder,
        builds: Builds,
        known: Mapping[str, Known],
        changes: Sequence[FileChange],
    ) -> None:
        self._database, self._name, self._builds = folder.database, folder.target_name(), builds
        self.known, self._changes = known, {each.path: each for each in changes}
        self._passed = folder.database.entry_names()  # each passed when it was written

    def has_passed_before(self, data: bytes, diagnosis: Diagnosis) -> bool:
        """True only once for an input, since from now on it is known to fail."""
        report = diagnosis.report
        # An input that fails in these ways can be in the corpus all the same.
        is_telling = not (report.kind in _UNSTEADY or report.way or report.may_be_kept)
        if (name := name_of(data)) not in self._passed or not is_telling:
            return False
        self._passed.remove(name)
        self._database.update_entries("", (), [name])
        return True

    def changed_place(self, diagnosis: Diagnosis) -> str | None:
        if diagnosis.report.kind == "difference":  # its id changes with the text of the change
            return None
        for place in filter(None, (diagnosis.location, *diagnosis.callers)):
            change = self._changes.get(os.path.realpath(place.file))
            if change and (change.lines is None or place.line in change.lines):
                return f"{change.name}:{place.line}"
        return None

    def is_gone(self, key: str, diagnosis: Diagnosis) -> bool:
        """Whether none of the inputs that the baseline has for this id fails so any more."""
        known = self.known.get(key)
        if not known or not known.inputs or diagnosis.report.kind in _UNSTEADY:
            return False
        if known.targets and self._name not in known.targets:  # they are another harness's
            return False
        replayer = self._builds.showing(diagnosis)
        for data in known.inputs:
            result = replayer.replay([data], replayer.limits.confirming)
            if result and result.diagnosis.signature.matches(diagnosis.signature):
                return False
        return not replayer.was_abandoned()
