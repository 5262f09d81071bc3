"""A run that keeps a campaign folder: it resumes, saves, and sends failures to triage."""

import contextlib
import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from fairwing.abi import abilities
from fairwing.campaign import offers
from fairwing.campaign.blind_spots import untested, why_input_is_unread
from fairwing.campaign.blocker_watch import Blockers
from fairwing.campaign.change_watch import ChangeWatch
from fairwing.campaign.checkpoint import Checkpoint
from fairwing.campaign.other_side import OtherSide
from fairwing.campaign.overtime import Overtime
from fairwing.campaign.turns import SliceSource, Turns
from fairwing.engine.budget import Budget
from fairwing.engine.engine import Engine, started
from fairwing.engine.plan import Plan
from fairwing.errors import SetupError
from fairwing.model.batches import Failure, Job
from fairwing.model.findings import Finding, Status
from fairwing.model.program import Blocker, Location
from fairwing.store.folder import Folder
from fairwing.store.inputs import Inputs
from fairwing.targets.target import Target
from fairwing.triage.builds import Builds
from fairwing.triage.lifecycle.ignoring import note_on_unmatched
from fairwing.triage.replayer import LEAK_CHECK_IS_BROKEN, Replayer
from fairwing.triage.triage import GROWTH_NOTE, Triage
from fairwing.worker.worker import Abandoned

_CALLS_WERE_CONFINED = "some calls tried to change files or reach outside, and were kept from it"
_SAVE_SECONDS = 1.0  # entries that are replaced sooner than this never reach the disk
_SEED_SCAN_SHARE = 0.02  # of the run, for looking through seed folders that have changed
_TRIAGE_SHARE = 0.05  # of the run
_LEAST_SECONDS_TO_DEFER = 45  # the end of a shorter run leaves no time to confirm a hang


@dataclass(frozen=True)
class Progress:
    status: Status
    budget: Budget
    unloaded: int  # inputs still to be measured
    aim: Callable[[], Location | None]  # the rare branch in hand


class Observer(Protocol):
    def note(self, text: str) -> None: ...
    def found(self, finding: Finding) -> None: ...
    def progress(self, progress: Progress) -> None: ...
    def busy(self, activity: str) -> None:
        """With something other than fuzzing."""


@dataclass(frozen=True)
class CampaignResult:
    status: Status
    findings: list[Finding]
    failed: frozenset[str]  # ids of the findings that failed in this run, less the ignored ones
    interrupted: bool
    blockers: tuple[Blocker, ...] = ()
    advice: tuple[str, ...] = ()
    earlier: Status = field(default_factory=Status)  # before this run
    saved: Mapping[str, Path] = field(default_factory=dict)  # by id, where plain pytest finds it
    last_turn_seconds: float = 0.0  # of a shared budget
    unmatched: frozenset[str] = frozenset()  # what --ignore and --focus gave in vain


def _stamp(target: Target) -> int | None:
    try:
        return target.path.stat().st_mtime_ns
    except OSError:
        return None


class Campaign:
    engine: Engine
    triage: Triage
    _checkpoint: Checkpoint
    _blockers: Blockers
    _builds: Builds

    def __init__(
        self, plan: Plan, folder: Folder, observer: Observer, slices: SliceSource | None = None
    ) -> None:
        self._plan, self._budget, self._slices = plan, plan.budget, slices
        self._turns: Turns | None = None
        self._overtime, self._is_replaying = Overtime(plan.budget), False
        self._folder, self._observer = folder, observer
        self._stamps = [(build, _stamp(build)) for build in plan.builds]
        self._noted: set[str] = set()
        self._failed_seeds: set[bytes] = set()
        self._earlier = folder.status()
        self._next_save = self._next_seed_scan = 0.0
        self._focus_awaited, self._is_loading = False, True
        self._changes: ChangeWatch | None = None
        self._other_side: OtherSide | None = None

    def run(self, fuzz: Callable[[Engine, Folder], None] | None = None) -> CampaignResult:
        plan, budget, folder = self._plan, self._budget, self._folder
        with contextlib.ExitStack() as cleanup:
            cleanup.enter_context(budget.catching_signals())
            self._observer.busy("starting the target")
            budget.begin()
            try:
                self.engine = engine = cleanup.enter_context(started(plan, self))
            except Abandoned:
                return CampaignResult(folder.status(), [], frozenset(), interrupted=True)
            replayers = [cleanup.enter_context(self._replayer(build)) for build in plan.builds]
            self._builds = Builds(replayers, engine.oracles)
            self.triage = Triage(
                folder,
                self._builds,
                engine.results.inputs,
                plan.options.ignore,
                self._observer.found,
                self.note,
                engine.results.structure_of,
                plan.options.known or {},
                plan.options.changes or (),
            )
            self._note_blind_spots()
            self._checkpoint = Checkpoint(folder, engine, self.triage.files)
            self._blockers = Blockers(engine, folder, self.triage.files, not self._slices)
            folder.set_changed_lines(None)
            if plan.options.changes is not None:
                self._changes = ChangeWatch(engine, plan.options.changes)
            if self._slices:
                self._turns = Turns(self._slices, engine, self._show_progress)
            try:
                self._recheck_findings()
                engine.run(self._load())
                self._attend_to_triage()
                self._is_loading = False
                self._look_at_changes()
                if not self.is_over():
                    self._begin_other_side(cleanup)
                    fuzz(engine, folder) if fuzz else engine.fuzz()
            except Abandoned:
                pass
            except SetupError:
                with contextlib.suppress(SetupError):  # it may be the disk that is full
                    self._checkpoint.save(final=True)
                raise
            return self._finish()

    def _begin_other_side(self, cleanup: contextlib.ExitStack) -> None:
        comparison = self._plan.oracles.comparison
        if comparison and "otherside" not in abilities.switched_off():
            with self._budget.stopped():
                self._other_side = cleanup.enter_context(OtherSide(self.engine, comparison.theirs))

    def _replayer(self, build: Target) -> Replayer:
        registry = self.engine.registries[build.path]
        return Replayer(build, self._must_abandon_triage, registry, self.engine.limits)

    def _must_abandon_triage(self) -> bool:
        """The time limit never keeps it from finding out whether the run is green."""
        is_cut = not self._is_replaying and self._overtime.is_late() and self.triage.is_polishing
        return self._budget.interrupted or is_cut

    def _recheck_findings(self) -> None:
        self._overtime.begin_replaying()
        self._is_replaying = True
        self.triage.resume(self._observer.busy, self._overtime.is_late)
        self._is_replaying = False
        self._overtime.begin_search()
        self._budget.begin()  # a stored hang alone can take seconds

    def _look_at_changes(self) -> None:
        """Only now have the stored inputs shown which modules they load."""
        if self._changes and not self.is_over():
            with self._budget.stopped():
                if self._turns:
                    self._turns.nearness = self._changes.nearness()
                self._account_for_changes()
                for note in self._changes.notes():
                    self.note(note)

    def _account_for_changes(self) -> None:
        if self._changes:
            failed = [
                at for at in self.triage.files.findings() if at.id in self.triage.filing.failed
            ]
            self._folder.set_changed_lines(self._changes.account(failed))

    def _note_blind_spots(self) -> None:
        builds = self._plan.builds
        for build in [at for at in builds if not at.is_plain] or self._plan.checks or builds:
            for note in build.blind_spots():
                self.note(note)

    def _finish(self) -> CampaignResult:
        budget, triage = self._budget, self.triage
        last_turn_seconds = self._turns.seconds if self._turns else 0.0
        self._overtime.begin_finishing()
        self._note_oddities()
        self._checkpoint.save(final=True)
        with contextlib.suppress(Abandoned):
            if not budget.interrupted:
                self._examine_blockers()
                self._look_again()
            self._finish_triage()
            triage.file_unexplained()
            self._finish_triage()
        if triage.waiting and not budget.interrupted:
            self.note(
                "the time is up, so some failures are still to be confirmed, shrunk or explained "
                f"({triage.waiting:,} in all). The next run takes them up"
            )
        unmatched = self._settle_ignored()
        self._account_for_changes()
        status = dataclasses.replace(self._checkpoint.save(), changes=self._folder.status().changes)
        blockers, advice, shallowness = (
            self._blockers.conclude() if self._checkpoint.corpus_is_measured else ((), (), None)
        )
        self._refuse_if_untested(shallowness)
        status = dataclasses.replace(status, lines=self._folder.status().lines)
        findings, failed = triage.files.findings(), self._failed()
        to_save = [each for each in findings if each.id in failed]
        saved = offers.save(to_save, self.engine.hints, self._plan.target.case, self.note)
        return CampaignResult(
            status,
            findings,
            failed,
            budget.interrupted,
            blockers,
            (*advice, *self.engine.hints.advice),
            self._earlier,
            saved,
            last_turn_seconds,
            unmatched,
        )

    def _settle_ignored(self) -> frozenset[str]:
        """Returns the ids that match nothing."""
        ignoring, records = self.triage.filing.ignoring, self.triage.files.records
        ignored = [key for key, record in records.items() if ignoring.covers(record)]
        self._folder.database.set_fact("ignored", ignored)
        for note in ignoring.notes():
            self.note(note)
        for key in () if self._plan.options.is_one_of_many else sorted(ignoring.unmatched()):
            self.note(note_on_unmatched(key, records, "campaign"))
        return ignoring.unmatched().union(self.engine.missing_focus)

    def _finish_triage(self) -> None:
        triage = self.triage
        triage.take_up_hangs()
        while triage.has_work and not self._budget.interrupted:
            if self._overtime.is_late() and (self._failed() or not triage.has_suspects):
                return
            self._observer.busy(
                f"confirming, shrinking and explaining findings: {triage.waiting:,} left"
            )
            triage.work()

    def _examine_blockers(self) -> None:
        """Ahead of the last of triage, since an experiment may fail too."""
        if self._checkpoint.corpus_is_measured and not self._has_enough():
            self._observer.busy("examining blockers")
            self._blockers.examine(self._builds.of(self._plan.target.path), self.triage)

    def _look_again(self) -> None:
        """At what the search had no time to be sure of."""
        run, triage = self.engine.results.snapshot(), self.triage
        for data in run.unfinished:
            triage.record(Failure(data, "time", 0, ""))
        for suspect in () if self._failed() else self.engine.last_suspects():
            triage.record(suspect)
        if run.has_skipped_leak_checks and not self._failed():
            self._observer.busy("checking the corpus for leaks")
            triage.look_for_leaks()
        if not self._failed() and run.entries:
            self._observer.busy("checking the corpus")
            triage.look_with_full_reserves()

    def _refuse_if_untested(self, shallowness: str | None) -> None:
        executions, run = self._budget.executions_used, self.engine.results.snapshot()
        if not executions and (self._budget.interrupted or self.triage.files.records):
            return  # a project may have given it an earlier turn, or it was only to replay
        reason = self.engine.staleness.problem or shallowness
        error = untested(self._plan.target, run, executions, reason)
        records = self.triage.files.records
        has_found = any(not records[key].doubt for key in self.triage.filing.failed)
        functions = self._folder.status().functions
        if functions and not functions["reached"] and not error:
            name, why = functions["untested"][0].values()
            error = SetupError(f"nothing was tested: no call succeeded. For {name}, {why}")
        comparison = self._plan.oracles.comparison
        if comparison and not comparison.has_compared and not error:
            problem = f"nothing was compared: {comparison.why_nothing_was_compared}"
            error = None if self._plan.options.is_one_of_many else SetupError(problem)
            if not error:
                self.note(problem)
        if error and not (has_found or self._failed()):
            raise error

    def _failed(self) -> frozenset[str]:
        return self.triage.filing.counting

    def is_over(self) -> bool:
        return self._budget.is_spent() or self._has_enough()

    def _has_enough(self) -> bool:
        return self._plan.options.stop_on_finding and bool(self._failed())

    def note(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self._observer.note(text)

    def _load(self) -> Job[None]:
        """Features hold for one build, so every run measures the stored inputs again."""
        engine, plan = self.engine, self._plan
        yield from engine.first_call()
        stored = Inputs([self._folder.corpus]).scan()
        yield from engine.measure(stored, self._checkpoint.files.note_present)
        self._checkpoint.note_measured()
        yield from engine.measure(plan.first_seeds)
        yield from engine.measure(
            offers.seeds(engine.hints, plan.first_seeds, plan.options.max_len)
        )
        for seeds in plan.target.seed_rounds(plan.first_seeds, self._failed_seeds.__contains__):
            yield from engine.measure(seeds)
        engine.limits.fit_to_seeds(plan.repeatable)
        if self._turns:
            self._turns.note_loaded()
        is_own_focus = plan.options.focus and not plan.options.is_one_of_many
        if is_own_focus and not engine.results.snapshot().facts.focus_is_reached:
            self._focus_awaited = True
            places = " or ".join(plan.options.focus)
            self.note(f"nothing reaches {places} yet; aiming at the way there")

    def failed(self, failure: Failure) -> None:
        if self._is_loading:
            self._failed_seeds.add(failure.data)
        if LEAK_CHECK_IS_BROKEN in failure.output:
            for replayer in self._builds:
                replayer.checks_leaks = False
            self.engine.stop_checking_leaks()
            self.note("leaks cannot be checked here: LeakSanitizer needs to use ptrace")
        elif changed := [build for build, stamp in self._stamps if _stamp(build) != stamp]:
            if not failure.way:
                self.triage.put_off(failure)
            raise SetupError(
                f"{changed[0].path} was rebuilt or removed during the run, so a failure "
                "cannot be examined. Everything is saved; run the same command again"
            )
        else:
            self.triage.record(failure)

    def _attend_to_triage(self) -> None:
        budget, triage, engine = self._budget, self.triage, self.engine
        if budget.seconds < _LEAST_SECONDS_TO_DEFER:
            triage.take_up_hangs()
        elif not triage.has_work:
            triage.take_up_hangs(_TRIAGE_SHARE * budget.elapsed - triage.seconds)
        while triage.has_work and not budget.is_spent():
            # Among the seeds, a suspect may be set-up that each of them would wait for.
            is_urgent = triage.is_behind or (triage.has_suspects and self._is_loading)
            if not is_urgent and triage.seconds >= _TRIAGE_SHARE * budget.elapsed:
                break
            began = triage.seconds
            with contextlib.suppress(Abandoned):
                triage.work()
            budget.triage_seconds += triage.seconds - began if self._plan.jobs == 1 else 0
        while triage.slow_inputs:
            engine.submit("probes", engine.retry_slow(triage.slow_inputs.pop()))

    def attend(self) -> None:
        budget = self._budget
        self._attend_to_triage()
        if self._checkpoint.corpus_is_measured:
            self._blockers.attend()
        if self._other_side:
            self._other_side.take_turn_if_due()
        if self._turns:
            self._turns.attend()
        if budget.elapsed < self._next_save:
            return
        self._show_progress()
        self._note_oddities()
        if self._checkpoint.corpus_is_measured and budget.elapsed > self._next_seed_scan:
            self._take_new_seeds()

    def _show_progress(self) -> None:
        """And saves it."""
        self._next_save = self._budget.elapsed + _SAVE_SECONDS
        status = self._checkpoint.save()
        self._observer.progress(Progress(status, self._budget, self.engine.unloaded, self._aim))

    def _aim(self) -> Location | None:
        edge = self.engine.results.snapshot().facts.aimed_edge
        return None if edge is None else self.engine.program.place_of(edge)

    def _note_oddities(self) -> None:
        run = self.engine.results.snapshot()
        for topic, note in self.engine.results.take_notes().items():
            # Inputs chose those paths and hosts, so to allow them would be bad advice.
            is_by_input = self._plan.target.has_calls and topic != "withheld"
            self.note(_CALLS_WERE_CONFINED if is_by_input else note)
        if self._focus_awaited and run.facts.focus_is_reached:
            self.note(f"{' or '.join(self._plan.options.focus)} is reached; masks now aim at it")
        if run.busy_library:
            self.note(
                f"the target spends much of its time in {run.busy_library}, which has no probes, "
                "so nothing there guides the search. If it is yours, build it with CC=fairwing-cc"
            )
        if run.has_grown:
            self.note(GROWTH_NOTE)
        if run.has_failed_to_start:
            self.note(
                "the target sometimes dies at start-up, before any input, and is started again; "
                "old sanitizers do that where addresses are highly randomised"
            )
        if reason := why_input_is_unread(self._plan.target, run):
            self.note(reason)

    def _take_new_seeds(self) -> None:
        began = self._budget.elapsed
        try:
            sources = self._plan.seeds.scan() if self._plan.seeds.have_changed() else []
        except SetupError as error:
            self.note(str(error))
            return
        self._next_seed_scan = began + (self._budget.elapsed - began) / _SEED_SCAN_SHARE
        if sources:
            self.engine.submit("seeds", self.engine.measure(sources))
