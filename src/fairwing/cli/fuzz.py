"""fairwing fuzz"""

from pathlib import Path
from typing import Annotated

import typer

from fairwing.cli import summary
from fairwing.cli.options import option, paths_argument, takes_target
from fairwing.cli.progress import watching
from fairwing.launch import fuzzing
from fairwing.launch.targets import TargetOptions, TargetSettings
from fairwing.model.strategy import Rare


@takes_target
def fuzz(
    shared: TargetSettings,
    target: Annotated[
        list[Path] | None,
        paths_argument(
            "TARGET", "Sources, a built harness, FILE.py:FUNCTION or an Atheris script."
        ),
    ] = None,
    out: Annotated[
        Path | None, option("DIR", "Campaign folder, resumed if it exists; else .fairwing/NAME.")
    ] = None,
    seeds: Annotated[
        list[Path] | None, option("PATH", "A file, folder or zip of inputs. Repeatable.")
    ] = None,
    dictionaries: Annotated[
        list[Path] | None, option("PATH", "A dictionary or folder of tokens. Repeatable.", "--dict")
    ] = None,
    time: Annotated[
        str | None, option("TIME", "End after this long: 90s, 10m, 1h30m.", "--time")
    ] = None,
    runs: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=1 << 61, help="End after N executions.")
    ] = None,
    until_idle: Annotated[
        str | None, option("TIME", "End after this long with no new edge.")
    ] = None,
    stop_on_finding: Annotated[
        bool, typer.Option("--stop-on-finding", help="End at the first finding.")
    ] = False,
    ignore: Annotated[
        list[str] | None, option("ID", "A finding that leaves the exit status alone. Repeatable.")
    ] = None,
    jobs: Annotated[str, option("N", "Workers; auto is one for each core.")] = "1",
    cluster: Annotated[
        str | None, option("ADDRESS", "Run on a Ray cluster; local starts one on loopback.")
    ] = None,
    seed: Annotated[int | None, option("N", "Random seed; with --runs, the run repeats.")] = None,
    max_len: Annotated[
        str | None, option("SIZE", "Inputs grow as needed up to this; else 1M, and 32M at most.")
    ] = None,
    guide: Annotated[
        str, option("LIST", "The signals that decide what is kept.")
    ] = fuzzing.ALL_GUIDES,
    rare: Annotated[Rare, typer.Option(help="How masks aim at rare branches.")] = Rare.MIXED,
    sweep: Annotated[bool, typer.Option("--sweep", help="Run the deterministic stages.")] = False,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Measure how much the masks help.")
    ] = False,
    focus: Annotated[str | None, option("PLACE", "Aim masks at a FUNCTION or FILE:LINE.")] = None,
) -> None:
    """Fuzz a target, and keep going past what it finds."""
    options = TargetOptions(target or [], shared)
    settings = fuzzing.FuzzSettings(
        out=out,
        seeds=seeds or (),
        dictionaries=dictionaries or (),
        time=time,
        runs=runs,
        until_idle=until_idle,
        stop_on_finding=stop_on_finding,
        ignore=ignore or (),
        jobs=jobs,
        cluster=cluster,
        seed=seed,
        max_len=max_len,
        guide=guide,
        rare=rare,
        sweep=sweep,
        shadow=shadow,
        focus=focus,
    )
    with watching() as view:
        result, folder, replay_command = fuzzing.run(options, settings, view)
    summary.show_status(result.status)
    summary.show_obstacles(result.blockers, result.advice, folder)
    for finding in result.findings:
        summary.show_finding(finding, replay_command)
    raise typer.Exit(1 if result.failed else 0)
