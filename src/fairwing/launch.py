"""One run of a campaign, from its options to its result."""

import contextlib
import dataclasses
import filecmp
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from fairwing.campaign.campaign import Campaign, CampaignResult, Observer
from fairwing.campaign.turns import SliceSource, TimeSlice
from fairwing.credentials import stand_ins
from fairwing.engine.budget import Budget
from fairwing.engine.plan import Plan
from fairwing.errors import STOPPED_TOO_SOON, SetupError
from fairwing.model.replay_command import ReplayCommand
from fairwing.options import FuzzOptions
from fairwing.oracles.choosing import chosen
from fairwing.source.outline import SOURCE_SUFFIXES
from fairwing.source.ownership import own_roots, project_folder
from fairwing.store.baseline import read_baseline
from fairwing.store.dictionary import read_dictionary
from fairwing.store.diffs import changes_in
from fairwing.store.folder import Folder, default_path, identity_of, is_campaign
from fairwing.store.git import changes_since
from fairwing.store.inputs import Inputs
from fairwing.targets.recognise import recognise
from fairwing.targets.target import Target
from fairwing.worker.pool import available_cores


class RunObserver(Observer, Protocol):
    def began(self, name: str, folder: Path) -> None: ...


class Run(NamedTuple):
    result: CampaignResult
    folder: Path
    replay_command: ReplayCommand
    executions: int = 0
    seconds: float = 0.0


def run(
    paths: Sequence[Path],
    options: FuzzOptions,
    observer: RunObserver,
    slices: SliceSource | None = None,
    ready: Sequence[Target] = (),
) -> Run:
    """`ready` are the target's builds, if they have been made."""
    if options.only:
        raise SetupError("--only chooses among the targets of a project, and this is one; drop it")
    named, options = recognise(paths, options), with_files_read(options)
    named_checks = [named.other_build(path) for path in options.check]
    sidecars = named.sidecars
    options = options.with_flags(sidecars.numbers)
    options = _with_slice(options, slices.first) if slices else options
    identity = identity_of(named.path) + named.part
    out = options.out or default_path(named.name, identity)
    seed_paths = [*options.seeds, *filter(None, [sidecars.seeds])]
    seeds = Inputs(seed_paths, note=observer.note, campaign=out)
    first_seeds = seeds.scan()
    dictionaries = dict.fromkeys([*options.dict, *filter(None, [sidecars.dictionary])])
    tokens = [token for path in dictionaries for token in read_dictionary(path, observer.note)]
    own = own_roots(options.own, named.own_places)
    _keep_apart(out, options.seeds)
    if sidecars.found:
        observer.note(f"using {', '.join(map(str, sidecars.found))}")
    for note in sidecars.notes:
        observer.note(note)

    with contextlib.ExitStack() as last, contextlib.ExitStack() as cleanup:
        cluster = None
        if not out.exists() and not options.is_one_of_many:
            last.enter_context(_removing_if_refused(out))
        if options.cluster is not None:
            from fairwing.cluster.connection import connected

            observer.busy("joining the cluster")
            cluster = cleanup.enter_context(connected(options.cluster))
        # A busy folder is refused before the build, and a failed build leaves no folder behind.
        is_there = (out / "corpus").exists()
        folder = cleanup.enter_context(Folder(out, writable=True)) if is_there else None
        checks = [cleanup.enter_context(each.built(observer.busy)) for each in named_checks]
        building = named.builds(observer.busy, observer.note, options.one_build)
        with contextlib.nullcontext(ready) if ready else building as builds:
            folder = folder or cleanup.enter_context(Folder(out, writable=True))
            is_copied = named.is_built_in_scratch
            target, *own_checks = [_keep_in(folder, each) if is_copied else each for each in builds]
        plan = Plan(target, options, Budget.of(options), seeds, first_seeds, tokens)
        plan.checks = _distinct(target, [*own_checks, *checks], observer)
        plan.oracles = cleanup.enter_context(
            chosen(named, plan.builds, observer.busy, observer.note, options.is_one_of_many)
        )
        comparison = plan.oracles.comparison
        if comparison and comparison.changes and options.changes is None:
            plan.options = dataclasses.replace(options, changes=tuple(comparison.changes))
        if folder.damaged_database:
            observer.note(
                f"the database was damaged and is now {folder.damaged_database}; "
                "the corpus and findings are kept, and the totals start again"
            )
        for name, text in target.attachments().items():
            folder.write(folder.path / name, text.encode(errors="replace"))
        replay_command = named.replay_command_for(plan.builds)
        folder.database.set_fact("target", identity)
        folder.database.set_fact("name", out.name if options.is_one_of_many else named.name)
        folder.database.set_fact("is of a project", options.is_one_of_many)
        folder.database.set_fact("recipe", (comparison and comparison.recipe) or named.recipe())
        folder.database.set_fact("replay", replay_command.words)
        folder.database.set_fact("rebuilding", replay_command.rebuilding)
        folder.database.set_fact("folder", str(Path.cwd()))
        folder.database.set_fact("stand-ins", stand_ins(target.confinement.secrets))
        folder.database.set_fact("own", own)
        folder.database.commit()
        observer.began(named.name, folder.path)
        last.enter_context(plan.budget.catching_signals())  # so that no late one costs the verdict
        if not cluster:
            plan.jobs = options.jobs or available_cores()
            plan.repeatable = plan.jobs == 1 and None not in (options.seed, options.runs)
        earlier_seconds = folder.status().seconds
        result = Campaign(plan, folder, observer, slices).run(cluster)
        if not (slices or plan.budget.executions_used or result.failed) and result.interrupted:
            raise SetupError(STOPPED_TOO_SOON)
        seconds = folder.status().seconds - earlier_seconds
        return Run(result, folder.path, replay_command, plan.budget.executions_used, seconds)


@contextlib.contextmanager
def _removing_if_refused(out: Path) -> Iterator[None]:
    """A target that never ran would be listed among a project's as if it had passed."""
    try:
        yield
    except SetupError:
        if is_campaign(out):
            # Another run may have begun in it since, and then holds its lock.
            with contextlib.suppress(SetupError), Folder(out, writable=True) as folder:
                if not folder.status().executions and not any(folder.findings.iterdir()):
                    shutil.rmtree(out)
        raise


def _with_slice(options: FuzzOptions, first: TimeSlice) -> FuzzOptions:
    """A target's own limits hold over all its runs, if it was closed in between."""
    runs = options.runs and max(1, options.runs - first.spent_executions)
    seconds = options.time and max(0.001, options.time - first.spent_seconds)
    return dataclasses.replace(options, runs=runs, time=seconds)


def with_files_read(options: FuzzOptions) -> FuzzOptions:
    """Those of the change and the baseline, unless that has been done."""
    changes, known = options.changes, options.known
    if changes is None and options.since is not None:
        changes = changes_since(options.since, SOURCE_SUFFIXES)
    elif changes is None and options.diff:
        changes = changes_in(options.diff, project_folder())
    if known is None and options.baseline:
        known = read_baseline(options.baseline)
    return dataclasses.replace(options, changes=changes, known=known)


def _distinct(target: Target, checks: Sequence[Target], observer: Observer) -> list[Target]:
    by_path = {target.path: target}
    for check in checks:
        if by_path.setdefault(check.path, check) is not check:
            observer.note(f"{check.path} is given more than once, and is run only once")
    return list(by_path.values())[1:]


def _keep_apart(out: Path, seeds: Sequence[Path]) -> None:
    for path in seeds:
        if out.resolve().is_relative_to(path.resolve()) and not any(
            part.startswith(".") for part in out.resolve().relative_to(path.resolve()).parts
        ):
            raise SetupError(
                f"the campaign folder {out} is inside the seeds {path}, which are only ever read; "
                "choose another --out"
            )


def _keep_in(folder: Folder, built: Target) -> Target:
    """Findings are replayed with the very build that found them."""
    path = folder.path / "target" / built.path.name
    path.parent.mkdir(exist_ok=True)
    if not (os.access(path, os.X_OK) and filecmp.cmp(path, built.path, shallow=False)):
        folder.write(path, built.path.read_bytes(), mode=0o755)
    return dataclasses.replace(built, path=path)
