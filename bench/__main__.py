"""The command line: `python -m bench build`, `run`, `report` and `check`."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from bench import results, tables
from bench.build import build
from bench.checks import (
    causes,
    changes,
    confinement,
    costs,
    fidelity,
    gates,
    grouping,
    libraries,
    library_bugs,
    masks,
    mechanisms,
    overtime,
    packages,
    parallel,
    parser_speed,
    projects,
    reporting,
    sharing,
    signatures,
    small,
    soak,
    typed,
)
from bench.engines import ENGINES, parse_engines
from bench.experiment import experiments
from bench.removed.tables import set_off
from bench.report import write_report
from bench.results import Result
from bench.runner import Failure, run_plan
from bench.schedule import interleave
from bench.seeds import STARTS, targets_with
from bench.targets import PYTHON_TARGETS, TARGETS, target_named
from bench.workspace import DEFAULT_ROOT, BenchError, Workspace

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

Work = Annotated[Path, typer.Option(help="Folder for downloads, builds and results.")]
Name = Annotated[str, typer.Option(help="Name of the set of results.")]
Targets = Annotated[str, typer.Option(help=f"all, or some of: {', '.join(TARGETS)}.")]
_CHECKS = {
    check.__name__: check
    for check in (
        small.empty,
        small.puzzles,
        gates.gates,
        mechanisms.mechanisms,
        small.shrink,
        small.seeds,
        overtime.overtime,
        masks.shadow,
        masks.attlist,
        soak.soak,
        costs.probes,
        costs.sanitized,
        costs.compiling,
        confinement.confinement,
        confinement.confined_campaigns,
        projects.projects,
        fidelity.fidelity,
        typed.typed,
        typed.text,
        typed.suites,
        packages.past_bugs,
        packages.current_packages,
        grouping.grouping,
        causes.causes,
        causes.held_out_causes,
        reporting.report,
        parallel.jobs,
        parallel.exchange,
        changes.changes,
        changes.reached,
        sharing.sharing,
        sharing.switching,
        signatures.signatures,
        libraries.libraries,
        library_bugs.library_bugs,
        parser_speed.parser_speed,
    )
}
# They pin what they time.
_UNPINNED_CHECKS: tuple[str, ...] = (
    "jobs",
    "projects",
    "probes",
    "sanitized",
    "changes",
    "sharing",
    "signatures",
    "libraries",
    "library_bugs",
    "past_bugs",
    "current_packages",
    "gates",
    "mechanisms",
)
_ENGINES_HELP = f"Some of: {', '.join(ENGINES)}; or ENGINE:LABEL:VAR=value,VAR2=value."


@app.command("build")
def build_command(
    targets: Targets = "all",
    flavours: str = "aflpp,libfuzzer,coverage,fairwing",
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Compile everything again.")] = False,
    relink: Annotated[bool, typer.Option("--relink", help="Redo only harness and link.")] = False,
    work: Work = DEFAULT_ROOT,
) -> None:
    """Download and build what is missing or stale."""
    names = _targets(targets, everything=targets_with("cold"))
    build(Workspace(work), names, flavours.split(","), rebuild=rebuild, relink=relink)


@app.command("run")
def run_command(
    name: Name,
    targets: Targets = "all",
    engines: Annotated[str, typer.Option(help=_ENGINES_HELP)] = "libfuzzer,aflpp,fairwing",
    start: Annotated[str, typer.Option(help=f"One of: {', '.join(STARTS)}.")] = "cold",
    seconds: Annotated[int, typer.Option(min=2)] = 60,
    trials: Annotated[int, typer.Option(min=1)] = 5,
    cores: Annotated[str, typer.Option(help="all, or numbers such as 0,1.")] = "all",
    timeline: Annotated[bool, typer.Option(help="Also measure coverage over time.")] = False,
    work: Work = DEFAULT_ROOT,
) -> None:
    """Run the trials that have no result yet under this name."""
    workspace, chosen = Workspace(work), parse_engines(engines)
    names = _targets(targets, everything=targets_with(start))
    plan = interleave(names, [engine.name for engine in chosen], start, seconds, trials)
    failures = 0
    for outcome in run_plan(workspace, name, plan, chosen, _cores(cores), timeline):
        trial = outcome.trial
        failures += isinstance(outcome, Failure)
        text = f"FAILED: {outcome.message}" if isinstance(outcome, Failure) else _figures(outcome)
        print(f"{trial.target:<8} {trial.engine:<18} #{trial.number} {text}", flush=True)
    for data in experiments(results.load(workspace.results(name))):
        if (data.start, data.seconds) == (start, seconds):
            print(f"\nBranches\n{tables.branches(data)}")
            print(f"\nExecutions a second\n{tables.speed(data)}")
            if table := set_off(data):
                print(f"\nRemoved checks set off\n{table}")
    if failures:
        raise BenchError(f"Failed trials: {failures}. The same command tries them again.")


@app.command("report")
def report_command(
    name: Name,
    out: Annotated[Path | None, typer.Option(help="Folder for report.md and its plots.")] = None,
    work: Work = DEFAULT_ROOT,
) -> None:
    """Print the tables, and write them with the plots (by default beside the results)."""
    folder = Workspace(work).results(name)
    print(write_report(folder, out or folder), end="")
    print(f"Written to {out or folder}", file=sys.stderr)


@app.command("check")
def check_command(
    names: Annotated[list[str], typer.Argument(help=f"Some of: {', '.join(_CHECKS)}.")],
    core: Annotated[int, typer.Option(help="The core that all its processes share.")] = 0,
    work: Work = DEFAULT_ROOT,
) -> None:
    """Measure single properties of Fairwing, and print a table for each."""
    if unknown := [name for name in names if name not in _CHECKS]:
        raise BenchError(f"No check is called {unknown[0]!r}. Choose from: {', '.join(_CHECKS)}.")
    every_core = os.sched_getaffinity(0)
    for name in names:
        os.sched_setaffinity(0, every_core if name in _UNPINNED_CHECKS else {core})
        print(f"{_CHECKS[name].__doc__}\n\n{_CHECKS[name](Workspace(work))}\n", flush=True)


def _targets(text: str, everything: list[str]) -> list[str]:
    names = everything if text == "all" else dict.fromkeys(text.split(","))
    return [name if name in PYTHON_TARGETS else target_named(name).name for name in names]


def _cores(text: str) -> list[int]:
    if text == "all":
        return sorted(os.sched_getaffinity(0))
    if not all(core.isdecimal() for core in text.split(",")):
        raise BenchError(f"--cores takes numbers such as 0,1, not {text!r}.")
    return [int(core) for core in text.split(",")]


def _figures(result: Result) -> str:
    text = (
        f"{result.branches:>6,} branches {result.executions_per_second:>8,.0f} exec/s "
        f"{result.corpus:>6,} files {result.crashes:>3} crashes"
    )
    if result.trial.start == "removed":
        text += f" {len(result.bugs):>3} checks"
    if result.campaign_cpu_seconds is not None:
        share = result.campaign_cpu_seconds / result.trial.seconds
        text += f"  Python {share:.1%}, {result.campaign_peak_rss_mb:.0f} MB"
    return text


if __name__ == "__main__":
    # Unwinding, as for Ctrl-C, is what stops the engines.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="python -m bench")
    except BenchError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
