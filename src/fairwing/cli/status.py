"""fairwing status"""

from pathlib import Path
from typing import Annotated

import typer

from fairwing import terminal
from fairwing.cli import summary
from fairwing.cli.options import Json
from fairwing.project.results import usual_folder
from fairwing.store.campaigns import opened

Campaign = Annotated[
    Path | None,
    typer.Argument(
        metavar="[DIR]",
        help="The folder of a campaign or a project; else the project's, or what is in .fairwing/.",
        callback=lambda given: given or usual_folder(),
    ),
]


def status(directory: Campaign = None, as_json: Json = False) -> None:
    """Show the totals of a campaign or a project, also while it runs."""
    with opened(directory) as campaigns:
        totals, statuses = campaigns.status(), campaigns.statuses()
    if not as_json:
        if campaigns.is_project:
            summary.show_targets(statuses, dict.fromkeys(campaigns.broken, "broken"))
        summary.show_status(totals)
        return
    shown = summary.status_json(totals)
    if campaigns.is_project:
        shown["targets"] = {name: summary.status_json(each) for name, each in statuses.items()}
        shown["broken"] = campaigns.broken
    terminal.print_json(shown)
