"""findings/<id>/: the inputs and the report of each finding, and its row in the database."""

import base64
import dataclasses
import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairwing.errors import SetupError
from fairwing.model.causes import Cause, Condition, Explanation
from fairwing.model.findings import Finding, Growth, Signature
from fairwing.model.listing import by_cause, cause_id
from fairwing.model.program import Location
from fairwing.model.ways import Way
from fairwing.store.corpus_files import name_of
from fairwing.store.folder import Folder
from fairwing.text import inert

_MOST_QUOTED_BYTES = 64 << 10
MAX_VARIANTS = 64
_WAY = "way.json"

_HEADER = re.compile(r"(\w+): (.*)\n(?:at (.*):(\d+) in (.*)\n)?")


@dataclass
class Record:
    id: str
    kind: str
    summary: str
    location: Location | None
    signature: Signature | None  # None: not known until its input next fails
    count: int = 1
    reproduces: str = "never"  # until it has been confirmed
    pending: bool = True  # confirming and shrinking are not finished
    fixed: bool = False
    callers: tuple[Location, ...] = ()
    has_text: bool = False  # True: its signature names each line by its text
    stack_ids: tuple[str, ...] = ()  # that it has an input for
    conditions: dict[str, Any] = field(default_factory=dict)  # that it last failed under
    became: str | None = None  # the finding that its inputs now fail as
    growth: Growth | None = None
    build: str | None = None  # that shows it, unless that is the campaign's first
    arguments: str | None = None
    doubt: str | None = None
    way: Way | None = None  # in a file beside its input, and not in the database
    explanation: Explanation | None = None
    explained_code: str = ""  # on which one was last sought for its input; as in `conditions`


def _record_from(row: dict[str, Any]) -> Record:
    record = Record(**row)
    record.location = record.location and Location(*record.location)
    record.callers = tuple(Location(*place) for place in record.callers)
    record.stack_ids = tuple(record.stack_ids)
    if record.growth:
        spans, copies, rate = record.growth
        record.growth = Growth(tuple(spans), copies, rate)
    if record.explanation:
        stored = Explanation(*record.explanation)
        conditions = [Condition(at and Location(*at), text) for at, text in stored.conditions]
        record.explanation = stored._replace(conditions=conditions)
    record.signature = row["signature"] and Signature(*map(tuple, row["signature"]))
    return record


def way_of(input_path: Path) -> Way | None:
    """That the finding needs, if this is one of a finding's inputs."""
    home = input_path.parent.parent if input_path.parent.name == "variants" else input_path.parent
    if not ((path := home / _WAY).is_file() and (home / "original").is_file()):
        return None
    try:
        return Way.from_json(json.loads(path.read_bytes()))
    except (ValueError, TypeError, KeyError):
        raise SetupError(
            f"{path} is damaged. Restore it, or delete its folder to forget the finding"
        ) from None


def _in_base64(path: Path) -> str | None:
    is_small = path.is_file() and path.stat().st_size <= _MOST_QUOTED_BYTES
    return base64.b64encode(path.read_bytes()).decode() if is_small else None


class FindingFiles:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.records: dict[str, Record] = {}
        self._saved: dict[str, Record] = {}
        rows = folder.database.findings()
        for key, row in rows.items():
            # Deleting its folder is how a user forgets a finding.
            if (folder.findings / key / "original").is_file():
                self.records[key] = _record_from(row)
        for report in sorted(folder.findings.glob("*/report.txt")):
            if report.parent.name not in rows and report.with_name("original").is_file():
                self._recover(report.parent.name, report.read_text(errors="replace"))
        for record in self.records.values():
            record.way = way_of(self._home(record) / "original")

    def _recover(self, key: str, report: str) -> None:
        """The database was lost, or the campaign was killed before it could write the row."""
        if header := _HEADER.match(report):
            kind, summary, file, line, function = header.groups()
            location = Location(file, int(line), function) if file else None
            self.records[key] = Record(key, kind, summary, location, signature=None)

    def _home(self, record: Record) -> Path:
        return self._folder.findings / record.id

    def _write(self, record: Record, path: Path, data: bytes) -> None:
        """The database hears of it first, so that a kill in between is not taken for damage."""
        database = self._folder.database
        if (known := self._known_inputs(record)) is None:
            paths = filter(Path.is_file, self._home(record).rglob("*"))
            known = [name_of(at.read_bytes()) for at in paths if at.name != "report.txt"]
        database.set_fact(f"inputs of {record.id}", sorted({*known, name_of(data)}))
        database.commit()
        self._folder.write(path, data, lasts=True)

    def _known_inputs(self, record: Record) -> list[str] | None:
        """The hash of each that it has ever had."""
        known: list[str] | None = self._folder.database.fact(f"inputs of {record.id}")
        return known

    def damaged_inputs(self, record: Record) -> list[Path]:
        """Those that are not as they were written, as after a power cut."""
        home, known = self._home(record), self._known_inputs(record)
        paths = {home / "original", *self._shown_paths(record), *self._variants(record)}
        if known is None:  # its report was written at the same time, and is never empty
            is_suspect = not self.read_report(record).strip("\0")
            return sorted(at for at in paths if is_suspect and not any(at.read_bytes()))
        return sorted(at for at in paths if name_of(at.read_bytes()) not in known)

    def add(self, record: Record, data: bytes, report: str) -> None:
        home = self._home(record)
        home.mkdir(parents=True, exist_ok=True)
        self._write_way(record)  # first, or after a kill the input would seem to be fixed
        self._write(record, home / "original", data)
        self._write(record, home / "input", data)
        self.write_report(record, report)
        self.records[record.id] = record
        self.save()
        self._folder.database.commit()

    def _write_way(self, record: Record) -> None:
        if record.way:
            text = json.dumps(record.way.as_json(), indent=1)
            self._folder.write(self._home(record) / _WAY, text.encode(), lasts=True)

    def write_report(self, record: Record, report: str) -> None:
        self._write_way(record)
        header = f"{record.kind}: {record.summary}\n"
        if record.location:
            header += "at {}:{} in {}\n".format(*record.location)
        header += "".join("from {}:{} in {}\n".format(*place) for place in record.callers)
        if record.growth:
            header += f"{record.growth.sentence(record.kind)}\n"
        if record.arguments:
            header += f"\n{record.arguments}\n"
        text = inert(f"{header}\n{report}").encode()
        self._folder.write(self._home(record) / "report.txt", text)

    def renew_header(self, record: Record) -> None:
        rest = self.read_report(record).partition("\n\n")[2]
        self.write_report(record, rest.removeprefix(f"{inert(record.arguments or '')}\n\n"))

    def read_report(self, record: Record) -> str:
        path = self._home(record) / "report.txt"
        return path.read_text(errors="replace") if path.is_file() else ""

    def write_input(self, record: Record, data: bytes) -> None:
        self.forget_explanation(record)
        self._write(record, self._home(record) / "input", data)

    def write_explanation(self, record: Record, explanation: Explanation, passing: bytes) -> None:
        self._folder.write(self._home(record) / "passing", passing)
        record.explanation = explanation

    def forget_explanation(self, record: Record) -> None:
        record.explanation, record.explained_code = None, ""
        (self._home(record) / "passing").unlink(missing_ok=True)

    def _cause(self, record: Record) -> Cause | None:
        passing = self._home(record) / "passing"
        if not record.explanation or record.fixed or not passing.is_file():
            return None
        spans, conditions, marks, change = record.explanation
        offsets = tuple(offset for span in spans for offset in range(*span))
        return Cause(cause_id(record.id), offsets, passing, (*conditions,), change, (*marks,))

    def replace_input(self, record: Record, data: bytes) -> None:
        """With one that is not a shrunk form of it, so the earlier one is kept too."""
        self.add_variant(record, self.inputs(record)[-1], evicts_input=True)
        self.write_input(record, data)

    def add_variant(
        self, record: Record, data: bytes, evicts_input: bool = False, most: int = MAX_VARIANTS
    ) -> bool:
        """False if the finding has these bytes. They are not written if it has `most` already."""
        home = self._home(record)
        kept = [home / "variants" / name_of(data), home / "original"]
        kept += [] if evicts_input else [home / "input"]
        is_new = not any(path.is_file() and path.read_bytes() == data for path in kept)
        if is_new and len(self._variants(record)) < most:
            (home / "variants").mkdir(exist_ok=True)
            self._write(record, kept[0], data)
        return is_new

    def _variants(self, record: Record) -> list[Path]:
        return sorted(filter(Path.is_file, (self._home(record) / "variants").glob("*")))

    def write_sequence(self, record: Record, inputs: Sequence[bytes]) -> None:
        home = self._home(record) / "sequence"
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        for number, data in enumerate(inputs):
            self._write(record, home / f"{number:04}", data)

    def _sequence(self, record: Record) -> Path | None:
        path = self._home(record) / "sequence"
        return path if record.reproduces == "with-history" and path.is_dir() else None

    def _shown_paths(self, record: Record) -> list[Path]:
        if (sequence := self._sequence(record)) and (paths := sorted(sequence.iterdir())):
            return paths
        path = self._home(record) / "input"
        return [path if path.is_file() else path.with_name("original")]

    def inputs(self, record: Record) -> list[bytes]:
        """What to run, in order, to reproduce it."""
        return [path.read_bytes() for path in self._shown_paths(record)]

    def input_paths(self, record: Record) -> list[list[Path]]:
        """Those, and then the original and each variant alone, if they differ."""
        runs = {tuple(self.inputs(record)): self._shown_paths(record)}
        for path in (self._home(record) / "original", *self._variants(record)):
            runs.setdefault((path.read_bytes(),), [path])
        return list(runs.values())

    def all_inputs(self, record: Record) -> list[list[bytes]]:
        return [[path.read_bytes() for path in run] for run in self.input_paths(record)]

    def save(self) -> None:
        for record in self.records.values():
            if self._saved.get(record.id) != record:
                self._saved[record.id] = dataclasses.replace(record)
                row = dataclasses.asdict(dataclasses.replace(record, way=None))
                del row["way"]
                self._folder.database.set_finding(record.id, row)

    def listed(self) -> list[Record]:
        """Without those that are listed under what they have become."""
        return [record for record in self.records.values() if record.became not in self.records]

    def failing_places(self) -> list[Location]:
        live = (record for record in self.listed() if not record.fixed)
        return [at for record in live for at in (record.location, *record.callers) if at]

    def finding(self, record: Record) -> Finding:
        home, name = self._home(record), self._folder.target_name()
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
            sequence=self._sequence(record),
            fixed=record.fixed,
            variants=tuple(self._variants(record)),
            callers=record.callers,
            targets=(name,),
            formerly=tuple(key for key, each in self.records.items() if each.became == record.id),
            growth=record.growth,
            build=Path(record.build) if record.build else None,
            arguments=record.arguments,
            ignored=record.id in (self._folder.database.fact("ignored") or ()),
            input_base64=_in_base64(home / "input"),
            doubt=record.doubt,
            cause=self._cause(record),
        )

    def findings(self) -> list[Finding]:
        return by_cause([self.finding(record) for record in self.listed()])
