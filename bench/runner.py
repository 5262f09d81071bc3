"""Running a plan of trials, one on each core at a time."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from multiprocessing.queues import SimpleQueue
from pathlib import Path

from bench import results
from bench.build import build
from bench.coverage import COVERAGE_PROGRAMS
from bench.engines import Engine
from bench.flavours import variant_for
from bench.programs import require
from bench.results import Result, Trial
from bench.schedule import check_same_settings, unfinished
from bench.seeds import seed_folder
from bench.targets import TARGETS
from bench.trial import run_trial
from bench.workspace import BenchError, Workspace


@dataclass(frozen=True)
class Failure:
    trial: Trial
    message: str


def run_plan(
    work: Workspace,
    name: str,
    plan: list[Trial],
    engines: list[Engine],
    cores: list[int],
    timeline: bool,
) -> Iterator[Result | Failure]:
    """Run the trials that have no result yet, and yield each as it ends."""
    available = os.sched_getaffinity(0)
    if len(set(cores)) < len(cores) or not available.issuperset(cores):
        raise BenchError(f"--cores must name different cores from {sorted(available)}.")
    folder = work.results(name)
    finished = results.load(folder)
    check_same_settings(engines, finished)
    pending = unfinished(plan, finished)
    if not pending:
        return

    require([*COVERAGE_PROGRAMS, *(program for engine in engines for program in engine.programs)])
    for target, start in {(trial.target, trial.start) for trial in pending}:
        seed_folder(target, start, work)
    targets = sorted({trial.target for trial in pending} & set(TARGETS))
    variant = variant_for(pending[0].start)
    flavours = [flavour for engine in engines for flavour in engine.flavours(variant)]
    build(work, targets, ["coverage", *flavours])

    # Processes, not threads: reading one trial's coverage must not delay another's deadline.
    context = multiprocessing.get_context("fork")
    free_cores: SimpleQueue[int] = context.SimpleQueue()
    for core in cores:
        free_cores.put(core)
    attempt = _Attempt(work, folder, {engine.name: engine for engine in engines}, timeline)
    with context.Pool(len(cores), _take_core, (free_cores,)) as pool:
        yield from pool.imap_unordered(attempt, pending)


def _take_core(free_cores: "SimpleQueue[int]") -> None:
    """Pin this process, and so the engines and replays that it starts."""
    os.sched_setaffinity(0, {free_cores.get()})
    # The parent answers Ctrl-C by sending SIGTERM, and unwinding then stops the engine.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, _unwind)


def _unwind(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second one would cut the clean-up short
    sys.exit(1)


@dataclass(frozen=True)
class _Attempt:
    work: Workspace
    folder: Path
    engines: Mapping[str, Engine]
    timeline: bool

    def __call__(self, trial: Trial) -> Result | Failure:
        engine = self.engines[trial.engine]
        try:
            result = run_trial(self.work, self.folder, trial, engine, self.timeline)
        except BenchError as error:
            return Failure(trial, str(error))
        results.save(self.folder, result)
        return result
