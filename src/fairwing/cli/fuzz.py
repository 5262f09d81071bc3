"""fairwing fuzz"""

from pathlib import Path
from typing import Annotated

import typer

from fairwing import launch, terminal
from fairwing.cli import summary
from fairwing.cli.options import paths_argument, takes_options
from fairwing.cli.progress import watching
from fairwing.options import FuzzOptions


@takes_options
def fuzz(
    options: FuzzOptions,
    target: Annotated[
        list[Path] | None,
        paths_argument(
            "TARGET",
            "Sources, a built harness, FILE.py:FUNCTION, FILE.py::TEST or an Atheris script.",
        ),
    ] = None,
) -> None:
    """Fuzz a target, and keep going past what it finds."""
    with watching() as view:
        result, folder, replay_command = launch.run(target or [], options, view)
    summary.show_status(result.status)
    summary.show_obstacles(result.blockers, result.advice, folder)
    for finding in result.findings:
        summary.show_finding(finding, replay_command)
    for path in result.saved.values():
        shown = terminal.one_line(summary.nearby(path))
        terminal.result(f"\nSaved as {shown}. Commit it, and plain pytest replays it.")
    raise typer.Exit(1 if result.failed else 0)
