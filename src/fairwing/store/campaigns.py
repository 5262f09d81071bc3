"""A folder that holds a campaign for each target, and what they come to together."""

import contextlib
import dataclasses
import functools
import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fairwing.errors import SetupError
from fairwing.model.changes import ChangedLines
from fairwing.model.findings import Finding, Signature, Status
from fairwing.model.listing import by_cause
from fairwing.store.finding_files import FindingFiles
from fairwing.store.folder import (
    DEFAULT_PARENT,
    Folder,
    is_campaign,
    lines_of,
    locked,
    only_campaign,
    write_whole,
)

_RECORD = ".project.json"
_SUMMED = (
    *("executions", "seconds", "edges", "edges_total", "data_features"),
    *("corpus", "refined", "findings", "unstable_edges"),
)


class ProjectFolder(contextlib.ExitStack):
    """Opened to write."""

    def __init__(self, path: Path) -> None:
        if is_campaign(path):
            raise SetupError(
                f"{path} is one target's campaign, and cannot hold others; choose another --out"
            )
        self._path, self.builds = path, path / ".builds"
        super().__init__()
        self.callback(os.close, locked(path))

    def record(self, tried: Collection[str], errors: Mapping[str, Exception]) -> None:
        text = json.dumps({"targets": [*tried], "broken": {at: str(errors[at]) for at in errors}})
        write_whole(self._path / _RECORD, text.encode(), str(self._path / ".partial"))


class Listed(NamedTuple):
    finding: Finding
    folder: Folder  # whose input and report it shows


class Campaigns:
    """One campaign, or all those of a project, opened to read."""

    def __init__(self, path: Path, folders: Sequence[Folder], is_project: bool) -> None:
        self.path, self.folders, self.is_project = path, folders, is_project
        self.broken: dict[str, str] = {}  # why, by target
        self._latest: Collection[str] = [each.path.name for each in folders]  # of the last run
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads((path / _RECORD).read_bytes())
            self.broken, self._latest = record["broken"], record["targets"]

    def name_of(self, folder: Folder) -> str:
        return folder.path.name if self.is_project else folder.target_name()

    def statuses(self) -> dict[str, Status]:
        return {
            self.name_of(each): dataclasses.replace(
                each.status(), findings=sum(not at.doubt for at in FindingFiles(each).listed())
            )
            for each in self.folders
        }

    def status(self) -> Status:
        statuses = list(self.statuses().values())
        if not self.is_project:
            return statuses[0]
        lines = self.changed_lines()
        return dataclasses.replace(
            total_of(statuses),
            findings=sum(not each.finding.doubt for each in self.findings()),
            changes=lines and lines.summary(),
            lines=lines_of(self.folders),
            functions=_joined([each.functions for each in statuses if each.functions]),
        )

    def changed_lines(self) -> ChangedLines | None:
        """A line is reached if any target of the last run has reached it."""
        latest = (at for at in self.folders if at.path.name in self._latest)
        stored = (at.changed_lines() for at in latest if at.path.name not in self.broken)
        lines = list(filter(None, stored))
        return functools.reduce(ChangedLines.joined, lines) if lines else None

    def findings(self) -> list[Listed]:
        """A bug that several targets reach is listed once, and those of one cause together."""
        groups: list[list[tuple[Listed, Signature | None]]] = []
        for folder in self.folders:
            files, others = FindingFiles(folder), groups.copy()
            for record in files.listed():
                finding = dataclasses.replace(
                    files.finding(record), targets=(self.name_of(folder),)
                )
                same = (at for at in others if _is_same(finding, record.signature, at))
                if (group := next(same, None)) is None:
                    groups.append(group := [])
                group.append((Listed(finding, folder), record.signature))
        merged = [_merged([listed for listed, _ in group]) for group in groups]
        folders = {finding.id: folder for finding, folder in merged}
        return [Listed(at, folders[at.id]) for at in by_cause([each.finding for each in merged])]


def _joined(accounts: Sequence[dict[str, Any]]) -> dict[str, Any] | None:
    sums = {key: sum(each[key] for each in accounts) for key in ("reached", "total")}
    untested = [at for each in accounts for at in each["untested"]]
    return {**sums, "untested": untested} if accounts else None


def _is_same(
    finding: Finding, signature: Signature | None, group: list[tuple[Listed, Signature | None]]
) -> bool:
    return any(
        finding.id == other.finding.id or (signature and theirs and signature.matches(theirs))
        for other, theirs in group
    )


def _merged(group: Sequence[Listed]) -> Listed:
    """As the target shows it in which it still fails most surely."""
    best = min(
        group,
        key=lambda at: (
            at.finding.fixed,
            bool(at.finding.doubt),
            at.finding.reproduces != "always",
        ),
    )
    every = [each.finding for each in group]
    live = [each for each in every if each.fixed == best.finding.fixed]
    ids = dict.fromkeys(key for each in every for key in (each.id, *each.formerly))
    finding = dataclasses.replace(
        best.finding,
        count=sum(each.count for each in every),
        targets=tuple(dict.fromkeys(name for each in live for name in each.targets)),
        formerly=tuple(key for key in ids if key != best.finding.id),
        ignored=all(each.ignored for each in live),
    )
    return Listed(finding, best.folder)


def total_of(statuses: Sequence[Status]) -> Status:
    totals = {name: sum(getattr(each, name) for each in statuses) for name in _SUMMED}
    return Status(**totals | {"seconds": round(totals["seconds"], 3)})  # type: ignore[arg-type]


def campaigns_under(path: Path) -> list[Path]:
    return sorted(filter(is_campaign, path.iterdir())) if path.is_dir() else []


def holds_campaigns(path: Path) -> bool:
    return is_campaign(path) or (path.is_dir() and (path / _RECORD).exists())


def campaign_in(path: Path, name: str) -> Path:
    """The folder itself, or that of the target of this name in a project's."""
    if found := next(filter(is_campaign, [path, path / name]), None):
        return found
    listing = ", ".join(map(str, campaigns_under(path)))
    raise SetupError(f"{path} holds a project; name this target's campaign among: {listing}")


@contextlib.contextmanager
def opened(path: Path | None) -> Iterator[Campaigns]:
    """With no path, the project or the only campaign in the default folder."""
    if path is None:
        path = DEFAULT_PARENT if (DEFAULT_PARENT / _RECORD).exists() else only_campaign()
    paths = [] if is_campaign(path) else campaigns_under(path)
    is_project = bool(paths) or (path / _RECORD).exists()
    with contextlib.ExitStack() as cleanup:
        folders = [
            cleanup.enter_context(Folder(each, writable=False))
            for each in (paths if is_project else [path])
        ]
        yield Campaigns(path.resolve(), folders, is_project)
