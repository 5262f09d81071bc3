"""Two jobs against one, and what the driver of a cluster pays for each node."""

import contextlib
import os
import statistics
import time
from dataclasses import replace

from bench.build import build, harness_path
from bench.checks.scratch import scratch_folder
from bench.coverage import count_branches, input_files
from bench.engines import ENGINES, Engine, Setup
from bench.seeds import seed_folder
from bench.supervisor import Supervisor
from bench.tables import markdown
from bench.workspace import Workspace
from fairwing.campaign.campaign import Campaign
from fairwing.cli.progress import PlainLines
from fairwing.engine.budget import Budget
from fairwing.engine.plan import Plan
from fairwing.store.folder import Folder
from fairwing.store.inputs import Inputs
from fairwing.targets.harness import Harness

_SECONDS = 30
_TRIALS = 3


def _with(name: str, *options: str) -> Engine:
    return replace(ENGINES[name], options=options)


def jobs(work: Workspace) -> str:
    """libxml2 for 30 s from the tiny seed: medians of three trials, and the range of branches."""
    teams = {
        "fairwing, one job on one core": [_with("fairwing")],
        "fairwing --jobs 2": [_with("fairwing", "--jobs", "2")],
        "libfuzzer -fork=2": [_with("libfuzzer", "-fork=2", "-ignore_crashes=1")],
        # Two secondaries: a main instance would spend its time on the deterministic stages.
        "aflpp, two instances": [_with("aflpp", "-S", name) for name in ("default", "other")],
    }
    build(work, ["libxml2"], ["fairwing", "libfuzzer", "aflpp"])
    neutral, seeds = harness_path("libxml2", "coverage", work), seed_folder("libxml2", "cold", work)
    cores, results = sorted(os.sched_getaffinity(0))[:2], {name: [] for name in teams}  # type: ignore[var-annotated]
    for trial in range(_TRIALS):
        for name, team in teams.items():
            os.sched_setaffinity(0, cores[:1] if "one core" in name else cores)
            with scratch_folder(work, "jobs") as folder, contextlib.ExitStack() as cleanup:
                setup = Setup(
                    neutral.parent.parent, seeds, None, folder / "out", folder / "log", _SECONDS
                )
                team[0].prepare(setup)
                running = [
                    Supervisor(each, setup, 10 * trial + n) for n, each in enumerate(team, 1)
                ]
                for supervisor in running:
                    cleanup.callback(supervisor.close)
                running[0].run_until(_SECONDS)
                cleanup.close()
                corpora = [*setup.out.glob("corpus"), *setup.out.glob("*/queue")]
                executions = team[0].tally(setup).executions if name.startswith("fairwing") else 0
                results[name].append(
                    (count_branches(neutral, input_files(seeds, *corpora)), executions)
                )
    base = statistics.median(executions for _, executions in next(iter(results.values())))
    rows = []
    for name, trials in results.items():
        branches, counts = zip(*trials, strict=True)
        speed = f"{statistics.median(counts) / base:.2f}x" if any(counts) else ""
        rows.append(
            [name, f"{statistics.median(branches):,} ({min(branches):,}-{max(branches):,})", speed]
        )
    return markdown(["Engine", "branches", "executions"], rows)


def exchange(work: Workspace) -> str:
    """SQLite for 30 s: Python's CPU time for a batch, and the driver's for an exchange."""
    from fairwing.cluster.connection import connected

    target, rows = Harness(harness_path("sqlite", "fairwing", work)), []
    for is_cluster in (False, True):
        with scratch_folder(work, "exchange") as path, contextlib.ExitStack() as cleanup:
            fuzz = cleanup.enter_context(connected("local")) if is_cluster else None
            seeds = Inputs([seed_folder("sqlite", "cold", work)])
            plan = Plan(target, budget=Budget(30), seeds=seeds, first_seeds=seeds.scan())
            campaign = Campaign(
                plan, cleanup.enter_context(Folder(path, writable=True)), PlainLines()
            )
            began = time.process_time()
            campaign.run(fuzz)
            seconds, engine = time.process_time() - began, campaign.engine
        count = round(engine.seconds / 0.5) if is_cluster else engine.results.snapshot().batches
        size = f"{2 * 8 * engine.program.edge_count / 1000:,.0f} KB" if is_cluster else ""
        rows.append(
            [
                "exchange" if is_cluster else "batch",
                f"{count:,}",
                f"{1000 * seconds / count:.2f}",
                size,
            ]
        )
    return markdown(["Step", "count", "ms each, with its finds", "hit counts, both ways"], rows)
