"""fairwing findings"""

from importlib import metadata
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from fairwing import terminal
from fairwing.cli import summary
from fairwing.cli.options import Json
from fairwing.cli.status import Campaign
from fairwing.errors import SetupError
from fairwing.model.findings import Finding
from fairwing.store.finding_files import FindingFiles
from fairwing.store.folder import Folder, only_campaign


def findings(
    directory: Campaign = None,
    as_json: Json = False,
    sarif: Annotated[bool, typer.Option("--sarif", help="Print SARIF 2.1.0.")] = False,
) -> None:
    """List a campaign's findings."""
    if as_json and sarif:
        raise SetupError("choose one of --json and --sarif")
    with Folder(directory or only_campaign(), writable=False) as folder:
        found = FindingFiles(folder).findings()
        replay_command = folder.database.fact("replay") or []
    if as_json:
        terminal.print_json({"findings": [summary.finding_json(finding) for finding in found]})
    elif sarif:
        terminal.print_json(_sarif([finding for finding in found if not finding.fixed]))
    else:
        terminal.result(f"{len(found)} finding{'' if len(found) == 1 else 's'}")
        for finding in found:
            summary.show_finding(finding, replay_command)


def _sarif(found: list[Finding]) -> dict[str, Any]:
    rules = [{"id": kind} for kind in sorted({finding.kind for finding in found})]
    driver = {"name": "Fairwing", "version": metadata.version("fairwing"), "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": [_result(finding) for finding in found]}],
    }


def _result(finding: Finding) -> dict[str, Any]:
    location = finding.location
    # Code scanning services drop a result that has no location, so fall back on the input.
    path = Path(summary.nearby(location.file if location else finding.input))
    uri = path.as_uri() if path.is_absolute() else quote(bytes(path))
    physical: dict[str, Any] = {"artifactLocation": {"uri": uri}}
    if location:
        physical["region"] = {"startLine": location.line}
    # Brackets would make a link of the target's text.
    text = finding.summary.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {
        "ruleId": finding.kind,
        "level": "error",
        "message": {"text": text},
        "locations": [{"physicalLocation": physical}],
        "partialFingerprints": {"fairwingId/v1": finding.id},
        "occurrenceCount": finding.count,
        "properties": {"input": str(finding.input), "reproduces": finding.reproduces},
    }
