"""Keeps account of which changed lines a run has reached, and how near it is to the rest."""

import array
import base64
from collections.abc import Iterator, Sequence

from fairwing.abi import source_table
from fairwing.analysis.blockers import Reached
from fairwing.analysis.placed_changes import PlacedChanges
from fairwing.binary import elf
from fairwing.binary.graph import Graph
from fairwing.engine.engine import Engine
from fairwing.model.changes import ChangedLines, FileChange, Nearness
from fairwing.model.findings import Finding


class ChangeWatch:
    def __init__(self, engine: Engine, changes: Sequence[FileChange]) -> None:
        self._engine, self._changes = engine, changes
        self._graph = Graph([])
        self._placed = PlacedChanges(self._graph, ())

    def _totals(self) -> tuple[list[int], list[int]]:
        """By node: of the corpus, and with the inputs that failed or were rejected."""
        modules, features = self._engine.results.features()
        if (table_sets := [each.tables for each in modules]) != self._graph.table_sets:
            self._graph = Graph(table_sets)
            self._placed = PlacedChanges(self._graph, self._changes)
        every = Reached(features, self._engine.results.edges_hit())
        return Reached(features).totals(self._graph), every.totals(self._graph)

    def nearness(self) -> Nearness:
        kept, every = self._totals()
        return self._placed.nearness(kept, every)

    def account(self, findings: Sequence[Finding]) -> ChangedLines:
        kept, every = self._totals()
        places = (at for each in findings for at in (each.location, *each.callers) if at)
        return self._placed.account(kept, every, places)

    def notes(self) -> Iterator[str]:
        if not (self._placed.goals or self._engine.plan.options.is_one_of_many):
            yield "the target has loaded no changed line to aim at, so all of it is searched"
        # Lines mean nothing in a build that is older than the change.
        for tables in self._graph.table_sets:
            for record in elf.source_records(tables.module.path) if tables.site_table else ():
                change = self._placed.built_paths.get(record.get("file", ""))
                if change and "lines" in record and (text := source_table.read_source(change.path)):
                    built = array.array("I", base64.b64decode(record["lines"]))
                    if built != source_table.hash_lines(text):
                        yield (
                            f"{tables.module.path.name} was built from another version of "
                            f"{change.name}, so the wrong lines may be aimed at. Build it again"
                        )
