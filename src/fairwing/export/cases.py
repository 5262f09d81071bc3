"""What a campaign knows that a test needs, and the files that the tests go in."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from fairwing.errors import SetupError
from fairwing.model.findings import Finding
from fairwing.options import TargetOptions
from fairwing.store.finding_files import FindingFiles
from fairwing.store.folder import Folder

MARK = "Written by `fairwing export`"
TEMPLATES = Path(__file__).with_name("templates")
_USUAL_SECONDS = 2.0  # which a finding has passed, if no --timeout was given


class Case(NamedTuple):
    finding: Finding
    runs: list[list[bytes]]  # each fails in a process of its own; the shrunk one is first
    report: str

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

    @property
    def hang_seconds(self) -> float:
        """Well under what the input was seen to take, since a test has no probes to slow it."""
        return self.options.timeout or _USUAL_SECONDS / 2


def suite_of(folder: Folder, name: str) -> Suite:
    if not (command := folder.database.fact("replay")):
        raise SetupError(f"{folder.path} does not say what its target is; run fairwing fuzz on it")
    written: dict[str, list[str]] = {}
    words = command[2:]
    while match := re.fullmatch(r"--([\w-]+)=(.*)", words[0], re.DOTALL):
        written.setdefault(match[1].replace("-", "_"), []).append(match[2])
        words = words[1:]
    files = FindingFiles(folder)
    cases = [
        Case(files.finding(each), files.all_inputs(each), files.read_report(each))
        for each in files.listed()
    ]
    return Suite(
        re.sub(r"\W", "_", name, flags=re.ASCII),
        words,
        TargetOptions.parse(written),
        folder.database.fact("target") or "",
        folder.database.fact("recipe"),
        cases,
    )


class Output:
    """Nothing is written until all is known, and no file of the user's is ever replaced."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.files = folder.resolve(), dict[str, bytes]()

    def relative(self, path: str | Path) -> str:
        return os.path.relpath(path, self.folder)

    def add_text(self, name: str, text: str) -> None:
        self.files[name] = os.fsencode(text)

    def add_input(self, suite: Suite, case: Case, number: int, data: bytes) -> str:
        self.files[name := f"inputs/{suite.name}/{case.name}-{number}"] = data
        return name

    def write(self) -> None:
        for name in self.files:
            path = self.folder / name
            is_ours = name.startswith("inputs/") or not path.exists()
            if not is_ours and MARK.encode() not in path.read_bytes()[:300]:
                raise SetupError(f"{path} is not from an earlier export; give -o another folder")
        for name, data in self.files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
