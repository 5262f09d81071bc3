"""Keeps account of which changed lines a run has reached, and whether it could reach any."""

import array
import base64
from collections.abc import Iterator, Sequence

from fairwing.abi import source_table
from fairwing.engine.engine import Engine
from fairwing.model.changes import ChangedLines, FileChange
from fairwing.model.findings import Finding
from fairwing.symbols import elf
from fairwing.symbols.blockers import Reached
from fairwing.symbols.changes import PlacedChanges
from fairwing.symbols.graph import Graph
from fairwing.symbols.reach import Reach


class ChangeWatch:
    def __init__(self, engine: Engine, changes: Sequence[FileChange]) -> None:
        self._engine, self._changes = engine, changes
        self._graph = Graph([])
        self._placed = PlacedChanges(self._graph, ())

    def _totals(self) -> list[int]:
        """Failing inputs count too, though the corpus has none."""
        modules, features = self._engine.results.features()
        if (charts := [each.chart for each in modules]) != self._graph.charts:
            self._graph = Graph(charts)
            self._placed = PlacedChanges(self._graph, self._changes)
        return Reached(features, self._engine.results.edges_hit()).totals(self._graph)

    def is_within_reach(self) -> bool:
        totals = self._totals()
        return self._placed.is_within(Reach(self._graph, totals, (at.path for at in self._changes)))

    def account(self, findings: Sequence[Finding]) -> ChangedLines:
        totals = self._totals()
        places = (at for each in findings for at in (each.location, *each.callers) if at)
        return self._placed.account(totals, places)

    def notes(self) -> Iterator[str]:
        """Lines mean nothing in a build that is older than the change."""
        for chart in self._graph.charts:
            for record in elf.source_records(chart.module.path) if chart.site_table else ():
                change = self._placed.built_paths.get(record.get("file", ""))
                if change and "lines" in record and (text := source_table.read_source(change.path)):
                    built = array.array("I", base64.b64decode(record["lines"]))
                    if built != source_table.hash_lines(text):
                        yield (
                            f"{chart.module.path.name} was built from another version of "
                            f"{change.name}, so the wrong lines may be aimed at. Build it again"
                        )
