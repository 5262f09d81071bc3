"""One run of a project: build its targets, give them turns, and gather what came of it."""

import contextlib
import dataclasses
import difflib
import sqlite3
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from fairwing import launch
from fairwing.campaign.campaign import CampaignResult, Progress
from fairwing.campaign.turns import SliceSource
from fairwing.compiler.cache import BuildCache
from fairwing.errors import STOPPED_TOO_SOON, SetupError
from fairwing.model.findings import Finding, Status
from fairwing.options import FuzzOptions
from fairwing.project.anchoring import anchored
from fairwing.project.description import (
    Described,
    Description,
    changed_targets,
    find_project,
    harnesses_in,
    layered,
)
from fairwing.project.discovery import discover
from fairwing.project.homes import settle
from fairwing.project.member import Member
from fairwing.project.scheduler import ProjectScheduler, Terms
from fairwing.store.campaigns import ProjectFolder, opened, total_of
from fairwing.store.folder import DEFAULT_PARENT
from fairwing.targets.recognise import kind_of, recognise
from fairwing.targets.target import Target
from fairwing.triage.lifecycle.ignoring import note_on_unmatched
from fairwing.worker.pool import available_cores

_PROGRESS_SECONDS = 0.5


class ProjectRun(NamedTuple):
    folder: Path
    results: dict[str, CampaignResult]  # by target
    errors: dict[str, Exception]
    interrupted: bool
    untested: Sequence[str] = ()  # the targets that the interruption came too soon for

    @property
    def failed(self) -> frozenset[str]:
        return frozenset().union(*(each.failed for each in self.results.values()))


def project_named(
    paths: Sequence[Path], options: FuzzOptions, note: Callable[[str], None]
) -> Description | None:
    """None if the words of the command name one target."""
    if options.program or len(paths) > 1:
        return None
    if not paths:
        return find_project() or discover(options.build, note)
    is_folder = paths[0].is_dir() and not (paths[0] / "__init__.py").exists()
    return harnesses_in(paths[0], note) if is_folder else None


def run_project(
    description: Description, given: FuzzOptions, observer: launch.RunObserver
) -> ProjectRun:
    """`given` are the options of the command."""
    given = anchored(given, description.home, observer.note)
    with contextlib.chdir(description.home):
        return _Project(description, given, observer).run()


class _Project:
    def __init__(
        self, description: Description, given: FuzzOptions, observer: launch.RunObserver
    ) -> None:
        self._description, self._given, self._observer = description, given, observer
        self._all = launch.with_files_read(layered(description.options, given))
        if self._all.cluster is not None:
            raise SetupError("--cluster fuzzes one target; name that target, or use --jobs")
        self._targets = self._chosen(given.only or self._all.only)
        self._changed = changed_targets(description, self._all.changes or ())
        self._out = (self._all.out or DEFAULT_PARENT).absolute()
        self._jobs = self._all.jobs or available_cores()
        self._errors: dict[str, Exception] = {}
        self._members: list[Member] = []
        self._announced: set[str] = set()  # notes, and ids of findings
        self._next_progress = 0.0
        self._summed = self._distinct = 0  # findings, when they were last counted

    def _chosen(self, only: Sequence[str]) -> dict[str, Described]:
        targets = self._description.targets
        for name in only:
            if name not in targets:
                close = difflib.get_close_matches(name, targets, 1)
                advice = (
                    f"did you mean {close[0]}?" if close else f"name one of {', '.join(targets)}"
                )
                raise SetupError(f"--only {name} is no target of this project; {advice}")
        return {name: each for name, each in targets.items() if not only or name in only}

    def run(self) -> ProjectRun:
        with ProjectFolder(self._out) as folder:
            folder.record(self._targets, {})  # so that `status` knows the folder during the builds
            prepared = self._prepare_all(BuildCache(folder.builds))
            folder.record(self._targets, self._errors)
            named = {at: recognise(self._targets[at].words, prepared[at][0]) for at in prepared}
            for note in settle(self._out, named, self._description.targets):
                self._observer.note(note)
            self._observer.began(f"{len(prepared)} target{'s' * (len(prepared) != 1)}", self._out)
            interrupted = self._give_turns(prepared) if prepared else False
            self._errors |= {each.name: each.error for each in self._members if each.error}
            folder.record(self._targets, self._errors)
        results = {each.name: each.result for each in self._members if each.result}
        self._note_unmatched(results)
        idle = (at.name for at in self._members if not (at.spent_executions or at.error))
        run = ProjectRun(
            self._out, results, self._errors, interrupted, [*idle] if interrupted else []
        )
        if len(run.untested) == len(self._targets) and not run.failed:
            raise SetupError(STOPPED_TOO_SOON)
        return run

    def _prepare_all(self, cache: BuildCache) -> dict[str, tuple[FuzzOptions, Sequence[Target]]]:
        prepared, self._unused = {}, set(self._all.given)
        # Each target makes its two builds side by side.
        pool = ThreadPoolExecutor(-(-available_cores() // 2))
        try:
            futures = {name: pool.submit(self._prepare, name, cache) for name in self._targets}
            for name, future in futures.items():
                try:
                    prepared[name] = future.result()
                except SetupError as error:
                    self._errors[name] = error
                    self._observer.note(f"{name} is broken, and the rest go on")
        finally:
            pool.shutdown(cancel_futures=True)
        if not self._errors and not self._all.only:
            cache.drop_unused()
        for name in sorted(self._unused) if prepared else ():
            self._observer.note(f"none of these targets has any use for the option {name}")
        return prepared

    def _prepare(self, name: str, cache: BuildCache) -> tuple[FuzzOptions, Sequence[Target]]:
        words, own, error = self._targets[name]
        if error:
            raise error
        options = layered(layered(self._description.options, own), self._given)
        # What is set for all may suit only some, as `allow` suits only Python.
        kind = kind_of(words, options)
        unsuited = {at for at in options.given - own.given if not kind.takes(at)}
        self._unused &= unsuited
        options = dataclasses.replace(
            options,
            **{at: getattr(FuzzOptions, at) for at in unsuited},
            out=self._out / name,
            only=(),
            time=own.time,
            is_one_of_many=True,
            changes=self._all.changes,
            known=self._all.known,
        )
        with recognise(words, options).builds(
            self._observer.busy,
            lambda text: self._observer.note(f"{name}: {text}"),
            options.one_build,
            cache,
        ) as builds:
            return options, builds

    def _give_turns(self, prepared: dict[str, tuple[FuzzOptions, Sequence[Target]]]) -> bool:
        """Returns whether it was interrupted."""
        for name, (options, builds) in prepared.items():
            self._add_member(name, options, builds)
        terms = Terms(self._all.time, self._jobs, stops_on_finding=self._all.stop_on_finding)
        self._scheduler = ProjectScheduler(self._members, terms, self)
        self._observer.busy("starting the targets")
        self._scheduler.run()
        return self._scheduler.budget.interrupted

    def _add_member(self, name: str, options: FuzzOptions, builds: Sequence[Target]) -> None:
        def start(observer: launch.RunObserver, slices: SliceSource) -> launch.Run:
            rest = dataclasses.replace(options, jobs=slices.first.jobs)
            return launch.run(self._targets[name].words, rest, observer, slices, builds)

        self._members.append(Member(name, start, name in self._changed))

    def told(self, member: Member, news: str | Finding | Status) -> None:
        if isinstance(news, str):
            if (text := f"{member.name}: {news}") not in self._announced:  # it may start again
                self._announced.add(text)
                self._observer.note(text)
        elif isinstance(news, Status):
            self._show_progress()
        elif news.id not in self._announced:
            self._announced.add(news.id)
            self._observer.found(news)

    def _show_progress(self) -> None:
        budget = self._scheduler.budget
        if budget.elapsed >= self._next_progress:
            self._next_progress = budget.elapsed + _PROGRESS_SECONDS
            totals = total_of([each.status for each in self._members if each.status])
            totals = dataclasses.replace(totals, findings=self._distinct_findings(totals.findings))
            budget.executions_used = sum(each.executions for each in self._members)
            self._observer.progress(Progress(totals, budget, 0, lambda: None))

    def _distinct_findings(self, summed: int) -> int:
        """A bug that several targets reach counts once, as it will in the summary."""
        if summed != self._summed:
            # A campaign may be making its folder just now.
            with (
                contextlib.suppress(SetupError, OSError, sqlite3.Error),
                opened(self._out) as every,
            ):
                self._summed, self._distinct = summed, every.status().findings
        return self._distinct

    def _note_unmatched(self, results: dict[str, CampaignResult]) -> None:
        ids = {finding.id for each in results.values() for finding in each.findings}
        for key in self._all.ignore:
            if not self._all.only and all(key in each.unmatched for each in results.values()):
                self._observer.note(note_on_unmatched(key, ids, "project"))
        for place in self._all.focus if results else ():
            if all(place in each.unmatched for each in results.values()):
                self._observer.note(f"--focus {place} is in none of these targets; check its name")
        for name, result in results.items():
            own = self._targets[name].options
            for word in sorted(result.unmatched.intersection([*own.ignore, *own.focus])):
                self._observer.note(f"{name}: {word} matches nothing in this target")
