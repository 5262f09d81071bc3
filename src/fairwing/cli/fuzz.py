"""fairwing fuzz"""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from fairwing import launch, terminal
from fairwing.campaign.campaign import CampaignResult
from fairwing.cli import summary
from fairwing.cli.options import paths_argument, takes_options
from fairwing.cli.watching import watching
from fairwing.errors import SetupError
from fairwing.options import FuzzOptions
from fairwing.project.running import ProjectRun, project_named, run_project
from fairwing.store.campaigns import opened


@takes_options
def fuzz(
    options: FuzzOptions,
    target: Annotated[
        list[Path] | None,
        paths_argument(
            "[TARGET]...",
            "Sources, FILE.c:FUNCTION, a built harness or a folder of them, FILE.py:FUNCTION, "
            "FILE.py::TEST or an Atheris script. With none, the targets of fairwing.toml.",
        ),
    ] = None,
) -> None:
    """Fuzz a target or a project, and keep going past what it finds."""
    run: launch.Run | ProjectRun
    with watching() as view:
        if project := project_named(target or [], options, view.note):
            run = run_project(project, options, view)
        else:
            run = launch.run(target or [], options, view)
    # A second Ctrl-C cuts the summary short, and must not change the verdict.
    with contextlib.suppress(KeyboardInterrupt):
        _sum_up_project(run) if isinstance(run, ProjectRun) else _sum_up(run)
    raise typer.Exit(_exit_status(run))


def _exit_status(run: launch.Run | ProjectRun) -> int:
    if isinstance(run, launch.Run):
        return 1 if run.result.failed else 0
    if run.errors:
        return 2 if all(isinstance(each, SetupError) for each in run.errors.values()) else 3
    return 1 if run.failed else 2 if run.untested else 0


def _sum_up(run: launch.Run) -> None:
    result = run.result
    summary.show_status(result.status)
    summary.show_obstacles(result.blockers, result.advice, run.folder)
    commands = {finding.id: run.replay_command for finding in result.findings}
    summary.show_by_cause(result.findings, commands)
    _show_saved(result)


def _sum_up_project(run: ProjectRun) -> None:
    remarks = dict.fromkeys(run.errors, "broken") | dict.fromkeys(run.untested, "not tested")
    advice = [f"{name}: {text}" for name, result in run.results.items() for text in result.advice]
    with opened(run.folder) as campaigns:
        summary.show_targets(campaigns.statuses(), remarks)
        summary.show_status(campaigns.status())
        summary.show_obstacles((), advice, run.folder)
        summary.show_findings(campaigns.findings(), names_targets=True)
    for result in run.results.values():
        _show_saved(result)
    for name, error in run.errors.items():
        terminal.remark(f"\nfairwing: {terminal.one_line(name)} is broken: {error}")
    if run.untested:
        names = terminal.one_line(", ".join(run.untested))
        terminal.remark(f"\nfairwing: nothing was tested in {names} before the run was interrupted")


def _show_saved(result: CampaignResult) -> None:
    for path in result.saved.values():
        shown = terminal.one_line(summary.nearby(path))
        terminal.result(f"\nSaved as {shown}. Commit it, and plain pytest replays it.")
