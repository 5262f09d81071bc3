"""fairwing findings"""

from typing import Annotated

import typer

from fairwing import terminal
from fairwing.cli import summary
from fairwing.cli.options import Json
from fairwing.cli.status import Campaign
from fairwing.errors import SetupError
from fairwing.report.sarif import sarif_of
from fairwing.source.ownership import project_folder
from fairwing.store.campaigns import opened


def findings(
    directory: Campaign = None,
    as_json: Json = False,
    sarif: Annotated[bool, typer.Option("--sarif", help="Print SARIF 2.1.0.")] = False,
) -> None:
    """List the findings of a campaign or a project."""
    if as_json and sarif:
        raise SetupError("choose one of --json and --sarif")
    with opened(directory) as campaigns:
        listed = campaigns.findings()
        found = [each.finding for each in listed]
        if as_json:
            terminal.print_json({"findings": [summary.finding_json(each) for each in found]})
        elif sarif:
            terminal.print_json(sarif_of(found, project_folder()))
        else:
            terminal.result(f"{len(found)} finding{'' if len(found) == 1 else 's'}")
            summary.show_findings(listed, campaigns.is_project, is_brief=False)
