"""Looks now and then at what blocks the search, and measures what the report says of it."""

from fairwing.abi.abilities import switched_off
from fairwing.analysis.blockers import Reached, rank_blockers
from fairwing.analysis.own_lines import own_lines
from fairwing.analysis.placed_changes import PlacedChanges
from fairwing.analysis.quoting import quoted
from fairwing.binary.graph import Graph
from fairwing.campaign.advice import LEAST_EXECUTIONS, advice_on_checksums, advice_on_run
from fairwing.campaign.blind_spots import RunCoverage, Shallowness, shallowness_of
from fairwing.engine.engine import Engine
from fairwing.model.batches import Failure, Job
from fairwing.model.features import Goal, Guide
from fairwing.model.program import Blocker
from fairwing.options.values import Rare
from fairwing.source.ownership import Ownership
from fairwing.store.finding_files import FindingFiles
from fairwing.store.folder import Folder
from fairwing.triage.blockers.examining import Examining
from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.replayer import Replayer
from fairwing.triage.triage import Triage

_MASKED_BLOCKERS = 10
_SUMMARY_BLOCKERS = 3
_MOST_SHALLOW_EDGES = 200  # with more, a project is spared the ranking; a guess
_LEAST_MASK_PROBES, _MASK_PROBES = 100, 3 * 256 + 1
_CHEAP_MASK_SECONDS = 0.25  # that all the masks may take, however short the run; a guess
_MAX_MASKED_BYTES = 1 << 16

_SECONDS_PER_EDGE = 25e-6  # of ranking, as measured on SQLite
_LEAST_SECONDS = 0.002
_RANKING_SHARE = 1 / 200  # of the run, at most; the last one before the budget ends may take more
_LAST_RANKING_SHARE = 1 / 20
_LAST_RANKING_AT = 0.85  # of the budget
_HURRIED_SECONDS = 1.1  # for ranking after Ctrl-C
_MOST_SECONDS = 10.0
_SHORT_RUN_SECONDS = 120
_EXAMINING_SECONDS, _EXAMINING_SHARE = 1.5, 1 / 50  # of the run, on top of those; both are guesses


class Blockers:
    def __init__(
        self, engine: Engine, folder: Folder, findings: FindingFiles, are_shown: bool
    ) -> None:
        """`are_shown` in the summary."""
        self._are_shown = are_shown
        self._engine, self._database, self._findings = engine, folder.database, findings
        self._own = Ownership(self._database.fact("own") or ())
        self._blockers: list[Blocker] = []
        # By blocker: an input and its mask, in hex, and the slot and score that the mask keeps.
        self._masks: dict[str, list[object]] = self._database.fact("masks") or {}
        self._masks_changed = self._has_had_last = False
        self._last_seconds = self._next_look = 0.0
        self._kept_graph: Graph | None = None
        self._last: tuple[Graph, Reached] | None = None  # of the ranking at the end

    @property
    def _cost(self) -> float:
        return _LEAST_SECONDS + _SECONDS_PER_EDGE * self._engine.program.edge_count

    def attend(self) -> None:
        """Goes by the search's own clock, so that a run which has to repeat does."""
        engine, seconds = self._engine, self._engine.seconds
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
        is_last = used > _LAST_RANKING_AT and not self._has_had_last
        is_due = seconds > max(2 * self._last_seconds, cost / _RANKING_SHARE)
        if cost > _MOST_SECONDS or not (
            is_due or (is_last and cost < _LAST_RANKING_SHARE * seconds)
        ):
            return
        self._last_seconds, self._has_had_last = seconds, used > _LAST_RANKING_AT
        graph, _ = self._rank()
        # A graph is large, so only a short run keeps one, for the ranking at its end.
        self._kept_graph = graph if is_last and seconds < _SHORT_RUN_SECONDS else None
        # The probes would be inputs that no custom mutator made.
        may_probe = not engine.results.snapshot().has_custom_mutator
        if may_probe and engine.plan.options.rare is not Rare.OFF:
            engine.submit("probes", self._find_masks(self._blockers))

    def _coverage(self) -> tuple[Graph, Reached]:
        results = self._engine.results
        modules, features = results.features()
        table_sets, graph = [each.tables for each in modules], self._kept_graph
        if not graph or graph.table_sets != table_sets:
            graph = Graph(table_sets)
        return graph, Reached(features, results.edges_hit(), self._findings.failing_places())

    def _rank(self) -> tuple[Graph, Reached]:
        graph, reached = self._coverage()
        changes = self._engine.plan.options.changes
        goals = PlacedChanges(graph, changes).goals if changes else ()
        self._blockers = rank_blockers(graph, reached, _MASKED_BLOCKERS, self._own, goals)
        return graph, reached

    def _find_masks(self, blockers: list[Blocker]) -> Job[None]:
        engine, masks = self._engine, {}
        deadline = engine.seconds + max(_CHEAP_MASK_SECONDS, _RANKING_SHARE * engine.seconds)
        for blocker in blockers:
            entry = engine.results.holder(blocker.slot)
            if not entry or len(entry.data) > _MAX_MASKED_BYTES:
                continue
            data, known = entry.data, self._masks.get(blocker.key)
            score = max(blocker.score, entry.score)
            if not known or known[0] != data.hex() or known[2] != [blocker.slot, score]:
                affordable = int(_RANKING_SHARE * engine.seconds / entry.execution_seconds)
                probes = min(_MASK_PROBES, max(_LEAST_MASK_PROBES, affordable))
                if engine.seconds + _LEAST_MASK_PROBES * entry.execution_seconds > deadline:
                    continue
                goal = Goal.single(blocker.slot, score)
                mask = yield from engine.mask(data, goal, probes)
                known = [data.hex(), mask.tobytes().hex(), [blocker.slot, score]]
            masks[blocker.key] = known
            self._masks, self._masks_changed = self._masks | masks, True
        self._masks = masks

    def _save_masks(self) -> None:
        if self._masks_changed:
            self._masks_changed = False
            self._database.set_fact("masks", self._masks)

    def _has_time_at_end(self) -> bool:
        return self._cost < (_HURRIED_SECONDS if self._engine.budget.interrupted else _MOST_SECONDS)

    def _rank_at_end(self) -> tuple[Graph, Reached] | None:
        """None if that is not worth its time."""
        engine = self._engine
        is_small = engine.results.snapshot().edges <= _MOST_SHALLOW_EDGES
        if not self._has_time_at_end() or not (
            self._are_shown or is_small or engine.hints.functions
        ):
            return None
        if not self._last or self._last[1].failures != self._findings.failing_places():
            self._last = self._rank()
            self._kept_graph = self._last[0]
        return self._last

    def examine(self, replayer: Replayer, triage: Triage) -> None:
        """Tries what moves each of the first. `replayer` has the build that was searched."""
        engine, run = self._engine, self._engine.results.snapshot()
        # A shorter run has not searched, and may be meant only to replay its inputs.
        if engine.budget.executions_used < LEAST_EXECUTIONS or not (ranked := self._rank_at_end()):
            return
        holders = ((each, engine.results.holder(each.slot)) for each in self._blockers)
        closest = [(blocker, holder.data) for blocker, holder in holders if holder]

        def failed(failure: Failure, diagnosis: Diagnosis) -> None:
            if not triage.filing.known(diagnosis):
                triage.record(failure)

        may_mutate = not run.has_custom_mutator and not engine.plan.options.only_ascii
        checksums = engine.results.structure_of(b"").checksums
        examining = Examining(replayer, checksums, failed, may_mutate, engine.plan.options.max_len)
        seconds = _EXAMINING_SECONDS + _EXAMINING_SHARE * engine.seconds
        if closest:
            remedies = examining.remedies(closest, engine.results.inputs(), ranked[0], seconds)
            self._database.set_fact("remedies", {blocker.key: text for blocker, text in remedies})

    def conclude(self) -> tuple[tuple[Blocker, ...], tuple[str, ...], str | None]:
        """The first few, advice, and why the run tested nothing, if its coverage shows that."""
        run = self._engine.results.snapshot()
        advice = advice_on_run(self._engine.plan.target, run)
        advice += advice_on_checksums(self._engine.program, run)
        shallowness = None
        if self._has_time_at_end():
            graph, reached = (ranked := self._rank_at_end()) or self._coverage()
            nodes = reached.nodes(graph)
            self._database.set_fact("lines", own_lines(graph, nodes, self._own))
            shallowness = (
                self._shallowness(graph, nodes) if ranked and not reached.failures else None
            )
        if shallowness and not shallowness.is_certain:
            advice.append(shallowness.reason)
        self._save_masks()
        self._database.set_fact("advice", advice)
        self._database.commit()
        reason = shallowness.reason if shallowness and shallowness.is_certain else None
        remedies = self._database.fact("remedies") or {}
        first = quoted(self._blockers[:_SUMMARY_BLOCKERS])
        return (
            (*(at._replace(remedy=remedies.get(at.key, "")) for at in first),),
            (*advice,),
            reason,
        )

    def _shallowness(self, graph: Graph, nodes: set[int]) -> Shallowness | None:
        engine = self._engine
        has_hooks = any(
            not each.site_table and each.module.edge_count for each in engine.program.modules
        )
        if has_hooks or engine.budget.executions_used < LEAST_EXECUTIONS:
            return None
        if engine.plan.options.guide != Guide.ALL or switched_off():
            return None  # the user has taken away what would show that the input matters
        entries = len(set(engine.results.inputs()))  # a first call may add one for the same input
        files = [at for at in engine.results.loaded_files() if not self._own.distance(str(at))]
        return shallowness_of(
            engine.plan.target, RunCoverage(graph, nodes, self._blockers, entries, files)
        )
