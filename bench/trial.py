"""One trial: fuzz until the deadline, then measure the saved corpus."""

import shutil
import time
from contextlib import closing
from pathlib import Path

from bench import python_coverage
from bench.build import HARNESS
from bench.coverage import count_branches, covered_branches, input_files
from bench.engines import Engine, Fairwing, Setup
from bench.flavours import variant_for
from bench.removed.choice import removed_checks
from bench.removed.judge import judge_in
from bench.results import Result, Trial
from bench.seeds import dictionary_path
from bench.snapshots import Snapshots
from bench.supervisor import Supervisor
from bench.targets import PYTHON_TARGETS, TARGETS
from bench.workspace import Workspace

# Fractions of the trial's length. Coverage grows with the logarithm of time, so most are early.
SNAPSHOT_FRACTIONS = (1 / 60, 1 / 30, 1 / 15, 1 / 8, 1 / 4, 1 / 2, 3 / 4)


def run_trial(
    work: Workspace, results: Path, trial: Trial, engine: Engine, timeline: bool
) -> Result:
    """The builds and seeds must exist. Every process runs on the caller's cores."""
    folder = trial.folder(results)
    shutil.rmtree(folder, ignore_errors=True)  # what an interrupted attempt left
    is_python = trial.target in PYTHON_TARGETS
    neutral = work.build(trial.target, "coverage") / HARNESS
    setup = Setup(
        builds=neutral.parent.parent,
        seeds=work.seeds(trial.target, trial.start),
        dictionary=dictionary_path(trial.target, trial.start),
        out=folder / "out",
        log=folder / "log.txt",
        seconds=trial.seconds,
        variant=variant_for(trial.start),
        arguments=() if is_python else tuple(TARGETS[trial.target].arguments.split()),
        script=python_coverage.script_for(trial.target) if is_python else None,
    )
    engine.prepare(setup)
    snapshots = Snapshots(engine.corpus(setup), folder / "snapshots")

    began = time.time()
    with closing(Supervisor(engine, setup, trial.number)) as supervisor:
        for fraction in SNAPSHOT_FRACTIONS if timeline else ():
            supervisor.run_until(fraction * trial.seconds)
            snapshots.take(fraction * trial.seconds)
        supervisor.finish()

    tally = engine.tally(setup)
    # Only some engines copy the seeds into their corpus, so they are replayed for all.
    seeds = input_files(setup.seeds)
    corpus = input_files(engine.corpus(setup))
    if is_python:
        branches, timeline = python_coverage.covered_branches(trial.target, seeds + corpus), False
    else:
        branches = covered_branches(neutral, seeds + corpus)
    points = [
        (seconds, count_branches(neutral, seeds + files))
        for seconds, files in ([(0.0, []), *snapshots.taken] if timeline else [])
    ]
    shutil.rmtree(folder / "snapshots")
    has_campaign = isinstance(engine, Fairwing)
    return Result(
        trial=trial,
        branches=branches.count,
        executions=tally.executions,
        corpus=len(corpus),
        corpus_bytes=sum(path.stat().st_size for path in corpus),
        crashes=tally.crashes,
        restarts=supervisor.restarts,
        branches_total=branches.total,
        failed_in_replay=branches.failed_inputs,
        settings=engine.settings,
        timeline=[*points, (trial.seconds, branches.count)] if timeline else [],
        campaign_cpu_seconds=supervisor.cpu_seconds if has_campaign else None,
        campaign_peak_rss_mb=supervisor.peak_rss_mb if has_campaign else None,
        bugs=_set_off(work, trial, engine.failing_inputs(setup), began),
        bitmap=branches.bitmap,
    )


def _set_off(work: Workspace, trial: Trial, files: list[Path], began: float) -> dict[str, float]:
    if trial.start != "removed":
        return {}
    seconds = {file: min(file.stat().st_mtime - began, trial.seconds) for file in files}
    removed = removed_checks(work, TARGETS[trial.target])
    with judge_in(work.removed(trial.target)) as judge:
        credits = judge.credits(sorted(files, key=seconds.__getitem__), removed)
    return {name: seconds[file] for name, file in credits.items()}
