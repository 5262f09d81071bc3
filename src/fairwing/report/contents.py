"""Gathers from the folder of a campaign or a project all that its report shows."""

import collections
import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fairwing.analysis.blockers import Reached, distance_of, rank_blockers
from fairwing.analysis.quoting import quoted
from fairwing.binary.graph import Graph
from fairwing.model.findings import Finding
from fairwing.model.listing import grouped
from fairwing.model.program import Blocker, Location, ModuleKind
from fairwing.model.replay_command import ReplayCommand
from fairwing.report.constants import Constants, String, Table
from fairwing.report.lines import FileCoverage, Lines
from fairwing.report.sources import SourceFiles
from fairwing.source.ownership import Ownership
from fairwing.store.campaigns import Campaigns
from fairwing.store.coverage import Coverage, read_coverage
from fairwing.store.finding_files import FindingFiles
from fairwing.store.folder import DEFAULT_PARENT, Folder

_BLOCKERS = 25
_SHOWN_BYTES = 1024  # of an input
_SHOWN_REPORT_BYTES = 32 << 10
_NO_COVERAGE = (
    "This campaign has saved no coverage yet, so there are no lines, blockers or constant data. "
    "Run fairwing fuzz on it for long enough to load its corpus."
)


class Sample(NamedTuple):
    """The start of an input."""

    path: Path | None
    size: int
    data: bytes
    mask: bytes = b""


class ShownFinding(NamedTuple):
    finding: Finding
    report: str
    sample: Sample | None
    replay: str


class ShownBlocker(NamedTuple):
    blocker: Blocker
    sample: Sample | None
    target: str


class Unreachable(NamedTuple):
    """A function that no target can run."""

    location: Location
    lines: int


class Contents:
    def __init__(
        self,
        campaigns: Campaigns,
        replay_line: Callable[[Finding, ReplayCommand], str],
        own_roots: Sequence[str] = (),
    ) -> None:
        """Without `own_roots`, the user's own code is what it was for the last run."""
        self._campaigns, folders = campaigns, campaigns.folders

        def facts(name: str) -> list[Any]:
            return [fact for each in folders if (fact := each.database.fact(name))]

        self._own = Ownership(own_roots or {*itertools.chain(*facts("own"))})
        is_default = campaigns.path.name == DEFAULT_PARENT.name
        self.name = (campaigns.path.parent if is_default else campaigns.path).name
        self.status = campaigns.status()
        self.targets = campaigns.statuses() if campaigns.is_project else {}
        self.history: list[list[float]] = (
            [] if campaigns.is_project else next(iter(facts("history")), [])
        )
        self.stages: dict[str, collections.Counter[str]] = {}
        for name, totals in (item for each in facts("stages") for item in each.items()):
            self.stages.setdefault(name, collections.Counter()).update(totals)
        self.advice = [
            self._about(each, text)
            for each in folders
            for text in each.database.fact("advice") or ()
        ]
        self.sources = SourceFiles(max(facts("began"), default=None))
        self._list_findings(replay_line)
        # What is missing, and why.
        self.omissions = [f"{name} is broken: {why}" for name, why in campaigns.broken.items()]
        self.blockers: list[ShownBlocker] = []
        self.tables: list[Table] = []
        self.strings: list[String] = []
        self._lines = Lines(lambda path: self._own.distance(path) < 2)
        self._constants = Constants()
        for folder in folders:
            self._add_target(folder)
        self._choose_what_to_show()
        # The status has them as of the end of a run, and for the code that it was told is own.
        self.own_lines = (not own_roots and self.status.lines) or self._count_own_lines()

    def _list_findings(self, replay_line: Callable[[Finding, ReplayCommand], str]) -> None:
        shown = {
            finding.id: ShownFinding(
                finding,
                _text_of(finding.report),
                _sample_of(finding.input),
                replay_line(finding, command) if (command := folder.replay_command()) else "",
            )
            for finding, folder in self._campaigns.findings()
        }
        findings = [each.finding for each in shown.values()]
        groups = grouped(each for each in findings if each.fixed or not each.doubt)
        self.causes = [[shown[each.id] for each in group] for group in groups]
        self.doubted = [shown[each.id] for each in findings if each.doubt and not each.fixed]
        sizes = [len(group) for group in groups if not group[0].fixed]
        self.open_count, self.cause_count = sum(sizes), len(sizes)

    def _about(self, folder: Folder, text: str) -> str:
        return f"{folder.path.name}: {text}" if self._campaigns.is_project else text

    def _add_target(self, folder: Folder) -> None:
        if not (coverage := read_coverage(folder.database)):
            self.omissions.append(self._about(folder, _NO_COVERAGE))
            return
        graph, features = Graph(coverage.table_sets), coverage.features
        hits = _hit_counts(folder, coverage)
        # Failing and rejected inputs have hit edges that the corpus lacks.
        counts = {slot: hits.get(slot, 1) for slot in features.slots.tolist()}
        self._lines.add(graph, graph.totals(counts))
        reached = Reached(features, hits, FindingFiles(folder).failing_places())
        blockers = rank_blockers(graph, reached, _BLOCKERS, self._own)
        masks: dict[str, Any] = folder.database.fact("masks") or {}
        remedies: dict[str, str] = folder.database.fact("remedies") or {}
        blockers = [each._replace(remedy=remedies.get(each.key, "")) for each in quoted(blockers)]
        name = self._campaigns.name_of(folder)
        self.blockers += [
            ShownBlocker(each, _closest(folder, coverage, each, masks.get(each.key)), name)
            for each in blockers
        ]
        distances = [distance_of(each, self._own) for each in graph.functions]
        nearest = min(distances, default=0)
        shown = [each for each, at in zip(graph.functions, distances, strict=True) if at == nearest]
        self._constants.add(coverage.table_sets, shown, features)
        self.omissions += [self._about(folder, text) for text in _omissions_of(graph)]

    def _count_own_lines(self) -> dict[str, int] | None:
        own = [file for path, file in self.files.items() if not self._own.distance(path)]
        total = sum(len(file.hits) for file in own)
        return {"reached": sum(file.reached for file in own), "total": total} if total else None

    def _choose_what_to_show(self) -> None:
        files, distance = dict(sorted(self._lines.files.items())), self._own.distance
        reached = [path for path, file in files.items() if file.reached]
        nearest = self._own.nearest(reached)
        self.files = {path: file for path, file in files.items() if distance(path) <= nearest}
        self.other_files = sum(path not in self.files for path in reached)  # not the user's own
        if strays := [path for path in reached if path not in self.files and distance(path) == 1]:
            self.omissions.append(
                f"Lines outside your own code are left out, such as those of {strays[0]}. To have "
                "them, give each of your folders with --own."
            )
        self.unreachable = [
            Unreachable(Location(path, each.line, each.name), len(each.lines))
            for path, file in self.files.items()
            for each in file.functions.values()
            if not each.is_within_reach
        ]
        self.unreachable.sort(key=lambda each: -each.lines)
        self.tables, self.strings = self._constants.ranked()
        if self._campaigns.is_project:
            self.blockers = _in_every_target(self.blockers, files)[:_BLOCKERS]


def _in_every_target(
    blockers: list[ShownBlocker], files: dict[str, FileCoverage]
) -> list[ShownBlocker]:
    """Once each, and without those that another target gets past."""
    distinct: dict[object, ShownBlocker] = {}
    for each in sorted(blockers, key=lambda at: (bool(at.blocker.follows), -at.blocker.behind)):
        location, beyond = each.blocker.location, each.blocker.leads_to
        if not (beyond and files[beyond.file].hits.get(beyond.line)):
            distinct.setdefault((location, beyond), each)
    return list(distinct.values())


def _omissions_of(graph: Graph) -> Iterator[str]:
    for table_set in graph.table_sets:
        name, kind = table_set.module.path.name, table_set.module.kind
        own = [each for each in graph.functions if each.tables is table_set]
        if kind in (ModuleKind.BLOCKS, ModuleKind.COUNTERS):
            yield (
                f"{name} has the compiler's own coverage hooks, which give no lines, blockers "
                "or constant data. Build it with fairwing-cc and a clang with a shared libLLVM."
            )
        elif own and not any(each.record["places"] for each in own):
            yield (
                f"{name} has no debug information, so it has no lines or blockers. Build it "
                "without -g0."
            )
        # Every module has this variable, so it is missing only where all symbols are.
        if (
            own
            and kind is ModuleKind.PROBES
            and "__fairwing_module" not in dict(table_set.variables)
        ):
            yield f"{name} is stripped, so its tables cannot be shown."


def _hit_counts(folder: Folder, coverage: Coverage) -> dict[int, int]:
    counts: dict[int, int] = {}
    for key, first in coverage.first_edges.items():
        stored = np.frombuffer(folder.database.hit_counts(key) or b"", "<u8")
        counts |= {first + at: int(stored[at]) for at in stored.nonzero()[0].tolist()}
    return counts


def _closest(folder: Folder, coverage: Coverage, blocker: Blocker, masked: Any) -> Sample | None:
    features = coverage.features
    holder = int(features.holders[features.slots.searchsorted(blocker.slot)])
    latest = _sample_of(folder.corpus / coverage.names.get(holder, ""))
    if masked and (not latest or masked[2] == [blocker.slot, blocker.score]):
        data, mask = map(bytes.fromhex, masked[:2])
        is_latest = latest and data.startswith(latest.data) and len(data) == latest.size
        return Sample(
            latest.path if latest and is_latest else None, len(data), data[:_SHOWN_BYTES], mask
        )
    return latest


def _sample_of(path: Path) -> Sample | None:
    with contextlib.suppress(OSError), path.open("rb") as file:  # a running campaign removes some
        return Sample(path, path.stat().st_size, file.read(_SHOWN_BYTES))
    return None


def _text_of(path: Path) -> str:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(_SHOWN_REPORT_BYTES).decode(errors="replace")
    return ""
