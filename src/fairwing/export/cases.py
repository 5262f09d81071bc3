"""What a campaign knows that a test needs."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fairwing.credentials import stand_in
from fairwing.errors import SetupError
from fairwing.model.findings import Finding, id_of
from fairwing.model.ways import Way
from fairwing.options import TargetOptions
from fairwing.store.finding_files import FindingFiles
from fairwing.store.folder import Folder

_GUESSED_SECRET_BYTES = 16  # in a campaign that has not recorded the size
_USUAL_SECONDS = 2.0  # which a finding has passed, if no --timeout was given


class Case(NamedTuple):
    finding: Finding
    runs: list[list[bytes]]  # each fails in a process of its own; the shrunk one is first
    report: str
    way: Way | None = None

    @property
    def name(self) -> str:
        return f"{self.finding.kind}_{self.finding.id}"

    @property
    def inputs(self) -> list[bytes]:
        return [data for run in self.runs for data in run]


class Suite(NamedTuple):
    """Of one target."""

    name: str  # an identifier
    words: list[str]  # that name the target, as for `replay`
    options: TargetOptions
    identity: str
    recipe: dict[str, Any] | None
    cases: list[Case]
    stand_ins: Mapping[str, str] = {}  # for the credentials that it was given, by variable
    folder: Path = Path()  # that the target ran in

    def stamp(self, case: Case) -> str:
        """In a comment beside its test, by which a later export knows these inputs."""
        return f"inputs {id_of([self.name, case.name, *map(bytes.hex, case.inputs)])}"

    def renamed(self, reason: str) -> "Suite":
        """For when its name is taken."""
        return self._replace(name=f"{self.name}_{id_of([reason])[:6]}")

    @property
    def hang_seconds(self) -> float:
        """Well under what the input was seen to take, since a test has no probes to slow it."""
        return self.options.timeout or _USUAL_SECONDS / 2


def suites_of(folders: Iterable[tuple[str, Folder]]) -> list[Suite]:
    """Each has a name of its own, and some findings."""
    suites: dict[str, Suite] = {}
    for name, folder in folders:
        suite = _suite_of(folder, re.sub(r"\W", "_", name, flags=re.ASCII))
        if suite.name in suites or not name.isascii():
            suite = suite.renamed(name)
        suites[suite.name] = suite
    return [suite for suite in suites.values() if suite.cases]


def _suite_of(folder: Folder, name: str) -> Suite:
    if not (command := folder.replay_command()):
        raise SetupError(f"{folder.path} does not say what its target is; run fairwing fuzz on it")
    written = command.written_options
    variables, known = written.get("env", []), folder.database.fact("stand-ins") or {}
    stand_ins = {
        each: known.get(each) or stand_in(each, _GUESSED_SECRET_BYTES)
        for each in variables
        if "=" not in each
    }
    written["env"] = [each for each in variables if "=" in each]
    written.pop("writable", None)  # an import for a test's sake need keep nothing
    files = FindingFiles(folder)
    for record in files.listed():
        if damaged := files.damaged_inputs(record):
            raise SetupError(
                f"{damaged[0]} is not what was saved, so its test would prove nothing. Restore it, "
                "or delete its folder to forget the finding"
            )
    cases = [
        # What an oracle needs is known only of the input that is shown.
        Case(
            files.finding(each),
            files.all_inputs(each)[: 1 if each.way else None],
            files.read_report(each),
            each.way,
        )
        for each in files.listed()
    ]
    identity, recipe = folder.database.fact("target") or "", folder.database.fact("recipe")
    options, words = TargetOptions.parse(written), list(command.target)
    return Suite(name, words, options, identity, recipe, cases, stand_ins, _ran_in(folder, recipe))


def _ran_in(folder: Folder, recipe: dict[str, Any] | None) -> Path:
    """The current folder if the project has moved, or the campaign does not say."""
    then = folder.database.fact("folder") or (recipe or {}).get("folder")
    return Path(then) if then and Path(then).is_dir() else Path.cwd()
