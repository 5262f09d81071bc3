"""Looks now and then at what blocks the search, and at the end for what is plainly wrong."""

import math

from fairwing.engine.engine import Engine
from fairwing.model.batches import Job
from fairwing.model.features import Features, Goal
from fairwing.model.program import Blocker
from fairwing.options.values import Rare
from fairwing.search.masks import find_mask
from fairwing.search.stages.stability import Stability
from fairwing.store.folder import Folder
from fairwing.symbols.blockers import rank_blockers
from fairwing.symbols.graph import Graph

_MASKED_BLOCKERS = 10
_SUMMARY_BLOCKERS = 3
_MASK_PROBES = 3 * 256 + 1
_MAX_MASKED_BYTES = 1 << 16

_SECONDS_PER_EDGE = 25e-6  # of ranking, as measured on SQLite
_LEAST_SECONDS = 0.002
_SURVEY_SHARE = 1 / 200  # of the run, at most; the last one before the budget ends may take more
_LAST_SURVEY_SHARE = 1 / 20
_LAST_SURVEY_AT = 0.85  # of the budget
_HURRIED_SECONDS = 1.1  # for ranking after Ctrl-C
_MOST_SECONDS = 10.0
_SHORT_RUN_SECONDS = 120

_SLOW_PER_SECOND = 100  # executions of one worker
_UNSTABLE_SHARE = 0.1
_REJECTED_SHARE = 0.5
_LEAST_EXECUTIONS = 1000  # before a share means anything


class Survey:
    def __init__(self, engine: Engine, folder: Folder) -> None:
        self._engine, self._database = engine, folder.database
        self._blockers: list[Blocker] = []
        # By blocker: an input and its mask, in hex, and the slot and score that the mask keeps.
        self._masks: dict[str, list[object]] = self._database.fact("masks") or {}
        self._masks_changed = self._has_had_last = False
        self._last_seconds = self._next_look = 0.0
        self._kept_graph: Graph | None = None

    @property
    def _cost(self) -> float:
        return _LEAST_SECONDS + _SECONDS_PER_EDGE * self._engine.program.edge_count

    def attend(self) -> None:
        """Goes by the search's own clock, so that a run which has to repeat does."""
        engine, seconds = self._engine, self._engine.search.seconds
        if seconds < self._next_look:
            return
        self._next_look = seconds * 1.02
        self._save_masks()
        cost, budget = self._cost, engine.budget
        used = (
            budget.executions_used / budget.executions
            if engine.plan.repeatable
            else budget.share_used
        )
        is_last = used > _LAST_SURVEY_AT and not self._has_had_last
        is_due = seconds > max(2 * self._last_seconds, cost / _SURVEY_SHARE)
        if cost > _MOST_SECONDS or not (
            is_due or (is_last and cost < _LAST_SURVEY_SHARE * seconds)
        ):
            return
        self._last_seconds, self._has_had_last = seconds, used > _LAST_SURVEY_AT
        graph, _ = self._rank()
        # A graph is large, so only a short run keeps one, for the ranking at its end.
        self._kept_graph = graph if is_last and seconds < _SHORT_RUN_SECONDS else None
        # The probes would be inputs that no custom mutator made.
        if (
            engine.plan.options.rare is not Rare.OFF
            and not engine.search.state.subject.has_custom_mutator
        ):
            engine.search.submitted.append(("probes", self._find_masks(self._blockers)))

    def _rank(self) -> tuple[Graph, Features]:
        engine = self._engine
        with engine.lock:
            modules = list(engine.program.modules)
            features = engine.search.state.corpus.features(each.edge_slots for each in modules)
        charts, graph = [each.chart for each in modules], self._kept_graph
        if not graph or graph.charts != charts:
            graph = Graph(charts)
        self._blockers = rank_blockers(graph, features, _MASKED_BLOCKERS)
        return graph, features

    def _find_masks(self, blockers: list[Blocker]) -> Job[None]:
        search, masks = self._engine.search, {}
        for blocker in blockers:
            entry = search.state.corpus.holder(blocker.slot)
            if not entry or len(entry.data) > _MAX_MASKED_BYTES:
                continue
            data, known = entry.data, self._masks.get(blocker.key)
            score = max(blocker.score, search.state.corpus.mark(blocker.slot))
            if not known or known[0] != data.hex() or known[2] != [blocker.slot, score]:
                affordable = int(_SURVEY_SHARE * search.seconds / entry.execution_seconds)
                probes = min(_MASK_PROBES, max(100, affordable))
                goal = Goal.single(blocker.slot, score)
                mask = yield from find_mask(data, goal, search.state.chance, probes)
                known = [data.hex(), mask.tobytes().hex(), [blocker.slot, score]]
            masks[blocker.key] = known
            self._masks, self._masks_changed = self._masks | masks, True
        self._masks = masks

    def _save_masks(self) -> None:
        if self._masks_changed:
            self._masks_changed = False
            self._database.set_fact("masks", self._masks)

    def conclude(self) -> tuple[tuple[Blocker, ...], tuple[str, ...]]:
        advice = self._advice()
        if self._cost < (_HURRIED_SECONDS if self._engine.budget.interrupted else _MOST_SECONDS):
            advice += self._advice_on_reach(*self._rank())
        self._save_masks()
        self._database.set_fact("advice", advice)
        self._database.commit()
        return tuple(self._blockers[:_SUMMARY_BLOCKERS]), tuple(advice)

    def _advice(self) -> list[str]:
        engine, advice = self._engine, []
        search = engine.search
        executions = sum(found.executions for found in search.totals.values())
        # Of the batches in which nothing failed, since one hang would outweigh all the rest.
        rate = (
            engine.sound_executions / engine.sound_seconds if engine.sound_seconds > 1 else math.inf
        )
        if rate < _SLOW_PER_SECOND:
            advice.append(
                f"The target is very slow: {rate:,.0f} executions a second. Do its set-up once, "
                "outside the harness; take out sleeps and file access; or lower --max-len"
            )
        unstable = len(search.state.stage(Stability).unstable_edges)
        if unstable > max(1, _UNSTABLE_SHARE * search.state.corpus.edge_count):
            advice.append(
                f"{unstable:,} of {search.state.corpus.edge_count:,} edges are "
                "unstable: one input does not always reach them. Reset the target's state for each "
                "input, and fix its random seeds and clocks"
            )
        if executions > _LEAST_EXECUTIONS and engine.rejected > _REJECTED_SHARE * executions:
            share = min(1, engine.rejected / executions)
            advice.append(engine.plan.target.advice_on_rejections(share))
        return advice

    def _advice_on_reach(self, graph: Graph, features: Features) -> list[str]:
        engine = self._engine
        has_hooks = any(
            not each.site_table and each.module.edge_count for each in engine.program.modules
        )
        if has_hooks or engine.budget.executions_used < _LEAST_EXECUTIONS:
            return []
        target = engine.plan.target
        totals = graph.totals(dict.fromkeys(features.slots.tolist(), 1))
        nodes = [node for node, count in enumerate(totals) if count]
        names = {place.function for node in nodes for place in graph.places(node)}
        if not names or not target.is_only_harness(names):
            return []
        called = {name for node in nodes for name in graph.calls(node)}
        if outside := target.uninstrumented(name for name in called if not graph.defines(name)):
            return [
                f"There is no coverage past the harness: {outside[0]} is not instrumented. Build "
                "the code under test with fairwing-cc too"
            ]
        if any(
            not target.is_only_harness({*names, *blocker.functions}) for blocker in self._blockers
        ):
            return [
                "There is no coverage past the harness: it returns before it calls the code under "
                "test. Look at the first blocker, and give it --seeds that pass"
            ]
        return []
