"""findings/<id>/: the inputs and the report of each finding, and its row in the database."""

import dataclasses
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from fairwing.model import Finding, Location
from fairwing.store.folder import Folder

_HEADER = re.compile(r"(\w+): (.*)\n(?:at (.*):(\d+) in (.*)\n)?")


@dataclass
class Record:
    id: str
    kind: str
    summary: str
    location: Location | None
    signature: list[str]
    count: int = 1
    reproduces: str = "never"  # until it has been confirmed
    pending: bool = True  # confirming and shrinking are not finished
    fixed: bool = False


class FindingFiles:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.records: dict[str, Record] = {}
        self._saved: dict[str, Record] = {}
        rows = folder.database.findings()
        for key, fields in rows.items():
            # Deleting its folder is how a user forgets a finding.
            if (folder.findings / key / "original").is_file():
                fields["location"] = fields["location"] and Location(*fields["location"])
                self.records[key] = Record(**fields)
        for report in sorted(folder.findings.glob("*/report.txt")):
            if report.parent.name not in rows and report.with_name("original").is_file():
                self._recover(report.parent.name, report.read_text(errors="replace"))

    def _recover(self, key: str, report: str) -> None:
        """The database was lost, or the campaign was killed before it could write the row."""
        if header := _HEADER.match(report):
            kind, summary, file, line, function = header.groups()
            location = Location(file, int(line), function) if file else None
            self.records[key] = Record(key, kind, summary, location, signature=[])

    def add(self, record: Record, data: bytes, report: str) -> None:
        home = self._folder.findings / record.id
        home.mkdir(parents=True, exist_ok=True)
        self._folder.write(home / "original", data)
        self._folder.write(home / "input", data)
        self.write_report(record, report)
        self.records[record.id] = record
        self.save()
        self._folder.database.commit()

    def write_report(self, record: Record, report: str) -> None:
        header = f"{record.kind}: {record.summary}\n"
        if record.location:
            header += "at {}:{} in {}\n".format(*record.location)
        text = f"{header}\n{report}".encode(errors="backslashreplace")
        self._folder.write(self._folder.findings / record.id / "report.txt", text)

    def write_input(self, record: Record, data: bytes) -> None:
        self._folder.write(self._folder.findings / record.id / "input", data)

    def write_sequence(self, record: Record, inputs: Sequence[bytes]) -> None:
        home = self._folder.findings / record.id / "sequence"
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        for number, data in enumerate(inputs):
            self._folder.write(home / f"{number:04}", data)

    def inputs(self, record: Record) -> list[bytes]:
        """What to run, in order, to reproduce it."""
        finding = self.finding(record)
        if finding.sequence:
            return [path.read_bytes() for path in sorted(finding.sequence.iterdir())]
        return [(finding.input if finding.input.is_file() else finding.original).read_bytes()]

    def save(self) -> None:
        for record in self.records.values():
            if self._saved.get(record.id) != record:
                self._saved[record.id] = dataclasses.replace(record)
                self._folder.database.set_finding(record.id, dataclasses.asdict(record))

    def finding(self, record: Record) -> Finding:
        home = self._folder.findings / record.id
        has_sequence = record.reproduces == "with-history" and (home / "sequence").is_dir()
        return Finding(
            id=record.id,
            kind=record.kind,
            summary=record.summary,
            location=record.location,
            count=record.count,
            reproduces=record.reproduces,
            input=home / "input",
            original=home / "original",
            report=home / "report.txt",
            sequence=home / "sequence" if has_sequence else None,
            fixed=record.fixed,
        )

    def findings(self) -> list[Finding]:
        return [self.finding(record) for record in self.records.values()]
