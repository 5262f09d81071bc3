"""fairwing status"""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from fairwing import terminal
from fairwing.cli import summary
from fairwing.cli.options import Json
from fairwing.store.finding_files import FindingFiles
from fairwing.store.folder import Folder, only_campaign

Campaign = Annotated[
    Path | None,
    typer.Argument(metavar="[DIR]", help="A campaign folder; the one in .fairwing/ if left out."),
]


def status(directory: Campaign = None, as_json: Json = False) -> None:
    """Show a campaign's totals, also while it runs."""
    with Folder(directory or only_campaign(), writable=False) as folder:
        totals = dataclasses.replace(folder.status(), findings=len(FindingFiles(folder).records))
    if as_json:
        terminal.print_json(summary.status_json(totals))
    else:
        summary.show_status(totals)
