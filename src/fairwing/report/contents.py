"""Gathers from a campaign folder all that its report shows."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fairwing.model.findings import Finding
from fairwing.model.program import Blocker, ModuleKind
from fairwing.report.constants import String, Table, constant_data
from fairwing.report.sources import FileCoverage, SourceFiles, line_coverage
from fairwing.store.coverage import Coverage, read_coverage
from fairwing.store.finding_files import FindingFiles
from fairwing.store.folder import Folder
from fairwing.symbols.blockers import distance_of, rank_blockers
from fairwing.symbols.graph import Graph
from fairwing.symbols.ownership import Ownership

_BLOCKERS = 25
_SHOWN_BYTES = 1024  # of an input
_SHOWN_REPORT_BYTES = 32 << 10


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


class Contents:
    def __init__(
        self, folder: Folder, replay_line: Callable[[Finding], str], own_roots: Sequence[str] = ()
    ) -> None:
        """Without `own_roots`, the user's own code is what it was for the last run."""
        self._folder, database = folder, folder.database
        self._own = Ownership(own_roots or database.fact("own") or ())
        self.name: str = folder.path.name
        self.status = folder.status()
        self.history: list[list[float]] = database.fact("history") or []
        self.stages: dict[str, dict[str, int]] = database.fact("stages") or {}
        self.advice: list[str] = database.fact("advice") or []
        self.sources = SourceFiles(database.fact("began"))
        self.findings = [
            ShownFinding(each, _text_of(each.report), _sample_of(each.input), replay_line(each))
            for each in FindingFiles(folder).findings()
        ]
        self.omissions: list[str] = []  # what is missing, and why
        self.files: dict[str, FileCoverage] = {}
        self.other_files = 0  # that inputs have reached, and are not the user's own
        self.blockers: list[ShownBlocker] = []
        self.tables: list[Table] = []
        self.strings: list[String] = []
        if coverage := read_coverage(database):
            self._add_coverage(coverage)
        else:
            self.omissions.append(
                "This campaign has saved no coverage yet, so there are no lines, blockers or "
                "constant data. Run fairwing fuzz on it for long enough to load its corpus."
            )

    def _add_coverage(self, coverage: Coverage) -> None:
        graph, features = Graph(coverage.charts), coverage.features
        files, distance = line_coverage(graph, self._hit_counts(coverage)), self._own.distance
        reached = [path for path, file in files.items() if file.reached]
        nearest = self._own.nearest(reached)
        self.files = {path: file for path, file in files.items() if distance(path) <= nearest}
        self.other_files = sum(path not in self.files for path in reached)
        if strays := [path for path in reached if path not in self.files and distance(path) == 1]:
            self.omissions.append(
                f"Lines outside your own code are left out, such as those of {strays[0]}. To have "
                "them, give each of your folders with --own."
            )
        masks: dict[str, Any] = self._folder.database.fact("masks") or {}
        self.blockers = [
            ShownBlocker(each, self._closest(coverage, each, masks.get(each.key)))
            for each in rank_blockers(graph, features, _BLOCKERS, self._own)
        ]
        shown = [each for each in graph.functions if distance_of(each, self._own) <= nearest]
        self.tables, self.strings = constant_data(coverage.charts, shown, features)
        for chart in coverage.charts:
            name, kind = chart.module.path.name, chart.module.kind
            own = [each for each in graph.functions if each.chart is chart]
            if kind in (ModuleKind.BLOCKS, ModuleKind.COUNTERS):
                self.omissions.append(
                    f"{name} has the compiler's own coverage hooks, which give no lines, blockers "
                    "or constant data. Build it with fairwing-cc and a clang with a shared libLLVM."
                )
            elif own and not any(each.record["places"] for each in own):
                self.omissions.append(
                    f"{name} has no debug information, so it has no lines or blockers. Build it "
                    "without -g0."
                )
            # Every module has this variable, so it is missing only where all symbols are.
            if (
                own
                and kind is ModuleKind.PROBES
                and "__fairwing_module" not in dict(chart.variables)
            ):
                self.omissions.append(f"{name} is stripped, so its tables cannot be shown.")

    def _hit_counts(self, coverage: Coverage) -> dict[int, int]:
        """For the edges of the corpus. Failing and rejected inputs have hit others."""
        counts = dict.fromkeys(coverage.features.slots.tolist(), 1)
        for key, first in coverage.first_edges.items():
            stored = np.frombuffer(self._folder.database.hit_counts(key) or b"", "<u8")
            for number in stored.nonzero()[0].tolist():
                if first + number in counts:
                    counts[first + number] = int(stored[number])
        return counts

    def _closest(self, coverage: Coverage, blocker: Blocker, masked: Any) -> Sample | None:
        features = coverage.features
        holder = int(features.holders[features.slots.searchsorted(blocker.slot)])
        latest = _sample_of(self._folder.corpus / coverage.names.get(holder, ""))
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
