"""Carries what a run has achieved into the campaign folder."""

import dataclasses
import hashlib

import numpy as np

from fairwing.campaign.budget import Budget
from fairwing.model import Status
from fairwing.search.search import Search
from fairwing.store.corpus_files import CorpusFiles
from fairwing.store.finding_files import FindingFiles
from fairwing.store.folder import Folder
from fairwing.symbols.program import Program
from fairwing.worker.shared import SharedMemory

_HIT_COUNT_SECONDS = 10.0  # they are large, and a few seconds' worth changes no decision


class Ledger:
    def __init__(
        self,
        folder: Folder,
        program: Program,
        shared: SharedMemory,
        search: Search,
        findings: FindingFiles,
        conditions: str,
    ) -> None:
        """`conditions` is whatever besides the build decides an input's features."""
        self._folder = folder
        self._program = program
        self._hits = shared.hits
        self._search = search
        self._findings = findings
        self._earlier = folder.status()
        self._modules_restored = 0
        self._hit_counts_due = _HIT_COUNT_SECONDS
        context = " ".join([conditions, *(each.image.build_id for each in program.modules)])
        self.files = CorpusFiles(folder, hashlib.sha1(context.encode()).hexdigest()[:16])
        self.corpus_is_measured = False
        self.restore_hit_counts()

    def restore_hit_counts(self) -> None:
        """For the modules that have appeared since the last call."""
        for symbols in self._program.modules[self._modules_restored :]:
            if counts := self._folder.database.hit_counts(symbols.image.build_id):
                self._hits[symbols.edge_slots] += np.frombuffer(counts, "<u8")
        self._modules_restored = len(self._program.modules)

    def status(self, budget: Budget) -> Status:
        earlier, corpus, shadow = self._earlier, self._search.corpus, self._search.stages.shadow
        status = Status(
            executions=earlier.executions + budget.executions_used,
            seconds=round(earlier.seconds + budget.elapsed, 3),
            edges=corpus.edge_count,
            edges_total=self._program.edge_count,
            data_features=corpus.data_feature_count,
            corpus=self.files.count,
            refined=earlier.refined + corpus.refinements,
            findings=len(self._findings.records),
            unstable_edges=len(self._search.unstable_edges),
            shadow=(shadow and shadow.averages()) or earlier.shadow,
        )
        if self.corpus_is_measured:
            return status
        # The files that have not been run yet still hold what they held.
        return dataclasses.replace(
            status,
            edges=min(max(status.edges, earlier.edges), status.edges_total),
            data_features=max(status.data_features, earlier.data_features),
        )

    def save(self, budget: Budget, final: bool = False) -> Status:
        self.files.apply(self._search.corpus.take_changes())
        self._findings.save()
        status = self.status(budget)
        self._folder.set_status(status)
        if final or budget.elapsed > self._hit_counts_due:
            self._hit_counts_due = budget.elapsed + _HIT_COUNT_SECONDS
            self._folder.database.set_hit_counts(
                {
                    symbols.image.build_id: self._hits[symbols.edge_slots].astype("<u8").tobytes()
                    for symbols in self._program.modules
                }
            )
        self._folder.database.commit()
        return status
