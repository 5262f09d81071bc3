"""Carries what a run has achieved into the campaign folder."""

import dataclasses
import hashlib
import time
from typing import Any

import numpy as np

from fairwing.credentials import stand_ins
from fairwing.engine.engine import Engine
from fairwing.model.findings import Status
from fairwing.model.program import ModuleKind
from fairwing.model.sequences import account_of_functions
from fairwing.store.corpus_files import CorpusFiles
from fairwing.store.coverage import CoverageWriter
from fairwing.store.dictionary import format_dictionary, read_learned
from fairwing.store.finding_files import FindingFiles
from fairwing.store.folder import Folder

# Between saves of hit counts and coverage. They are large, and a few seconds change little.
_FIRST_BULK_SECONDS, _BULK_SECONDS = 2.0, 10.0
_HISTORY_POINTS = 400


class Checkpoint:
    def __init__(self, folder: Folder, engine: Engine, findings: FindingFiles) -> None:
        self._folder, self._database = folder, folder.database
        self._engine, self._findings = engine, findings
        self._earlier = folder.status()
        self._earlier_stages = self._database.fact("stages") or {}
        self._history: list[list[float]] = self._database.fact("history") or []
        self._owners: dict[str, list[str]] = self._database.fact("builds") or {}  # by module
        self._database.set_fact("began", time.time())
        self._coverage = CoverageWriter(self._database)
        self._restored: set[str] = set()
        self._tokens_saved = 0
        self._bulk_due = _FIRST_BULK_SECONDS
        # A file is removed only if Fairwing wrote it in this context. Any other may matter for
        # reasons that this run cannot see: a person added it, or it holds another build's features.
        self._context = _context_of(engine)
        removable = self._database.entries_written_in(self._context)
        self.files = CorpusFiles(folder.corpus, folder.write, removable)
        self.corpus_is_measured = False
        self._restore_hit_counts()
        if folder.tokens.is_file() and not engine.plan.repeatable:
            engine.results.add_tokens(read_learned(folder.tokens))

    def note_measured(self) -> None:
        """The stored entries have all been run."""
        self.corpus_is_measured = True
        if self._earlier.executions:  # these were counted when they first happened
            self._engine.results.reset_totals()
        self.save()  # ties entries to their files, before any is replaced

    def _restore_hit_counts(self) -> None:
        """For the modules that have appeared since the last call."""
        results = self._engine.results
        for key in results.builds().keys() - self._restored:
            if counts := self._database.hit_counts(key):
                results.add_hit_counts({key: np.frombuffer(counts, "<u8")})
            self._restored.add(key)

    def _status(self) -> Status:
        engine, earlier, run = self._engine, self._earlier, self._engine.results.snapshot()
        status = Status(
            executions=earlier.executions + engine.budget.executions_used,
            seconds=round(
                earlier.seconds + engine.budget.elapsed - engine.budget.triage_seconds, 3
            ),
            edges=run.edges,
            edges_total=engine.program.edge_count,
            data_features=run.data_features,
            corpus=self.files.count,
            refined=earlier.refined + run.refinements,
            findings=sum(not each.doubt for each in self._findings.listed()),
            unstable_edges=run.facts.unstable_edges,
            shadow=run.facts.shadow or earlier.shadow,
            functions=self._functions() or earlier.functions,
        )
        if self.corpus_is_measured:
            return status
        # The files that have not been run yet still hold what they held.
        return dataclasses.replace(
            status,
            edges=min(max(status.edges, earlier.edges), status.edges_total),
            data_features=max(status.data_features, earlier.data_features),
        )

    def _functions(self) -> dict[str, Any] | None:
        if not (functions := self._engine.hints.functions) or not self.corpus_is_measured:
            return None
        return account_of_functions(functions, *self._engine.results.call_counts(len(functions)))

    def save(self, final: bool = False) -> Status:
        engine = self._engine
        self._restore_hit_counts()
        status = self._status()  # first, so that it claims nothing which the files will lack
        changes = engine.results.take_changes()
        self._database.update_entries(self._context, *self.files.apply(changes))
        status = dataclasses.replace(status, corpus=self.files.count)
        self._findings.save()
        self._folder.set_status(status)
        self._add_to_history(status, final)
        if final or engine.budget.elapsed > self._bulk_due:
            self._bulk_due = engine.budget.elapsed + _BULK_SECONDS
            self._save_hit_counts()
            self._save_picture()
        self._database.commit()
        return status

    def _add_to_history(self, status: Status, final: bool) -> None:
        history = self._history
        if final or not history or status.seconds > history[-1][0] * (1 + 1 / _HISTORY_POINTS):
            history.append([status.seconds, status.executions, status.edges, status.data_features])
        if len(history) > _HISTORY_POINTS:
            del history[1:-1:2]

    def _save_hit_counts(self) -> None:
        """Those of a plugin that is not loaded stay. Those of a rebuilt module mean nothing."""
        program, results = self._engine.program, self._engine.results
        builds, owners = results.builds(), dict(self._owners)
        for each in program.modules:
            keys = [
                key
                for key, at in builds.items()
                if 0 <= at.start - each.edge_slots.start < each.module.edge_count
            ]
            owners[f"{each.module.kind:d} {each.module.path}"] = keys
        before, now = (
            {key for keys in each.values() for key in keys} for each in (self._owners, owners)
        )
        self._database.forget_hit_counts(before - now)
        self._database.set_hit_counts(
            {key: each.astype("<u8").tobytes() for key, each in results.hit_counts().items()}
        )
        self._owners = owners
        self._database.set_fact("builds", owners)

    def _save_picture(self) -> None:
        self._database.set_fact("history", self._history)
        if not self.corpus_is_measured:
            return
        results, stages = self._engine.results, dict(self._earlier_stages)
        for name, totals in results.snapshot().stages.items():
            before = stages.get(name, {})
            stages[name] = {key: count + before.get(key, 0) for key, count in totals.items()}
        self._database.set_fact("stages", stages)
        modules, features = results.features()
        firsts = {key: at.start for key, at in results.builds().items()}
        self._coverage.write([each.tables for each in modules], features, self.files.names, firsts)
        if len(tokens := results.tokens()) > self._tokens_saved:
            self._tokens_saved = len(tokens)
            text = format_dictionary(tokens, self._engine.plan.tokens)
            self._folder.write(self._folder.tokens, text)


def _context_of(engine: Engine) -> str:
    """All that decides an input's features."""
    target = engine.plan.target
    variables = target.variables | stand_ins(target.confinement.secrets)
    conditions: list[object] = [int(engine.plan.options.guide), sorted(variables.items())]
    conditions += target.conditions()
    builds = [
        each.build_id
        for each in engine.program.modules
        if each.module.kind is not ModuleKind.COMPARISONS
    ]
    if not builds:  # hooks show themselves only once they run
        builds = [str(target.path.stat().st_mtime_ns)]
    return hashlib.sha1(" ".join([repr(tuple(conditions)), *builds]).encode()).hexdigest()[:16]
