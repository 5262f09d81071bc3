"""How totals and findings are shown, as text and as JSON."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairwing.cli import terminal
from fairwing.model import Finding, Location, Status

_REPRODUCES = {
    "sometimes": "it fails only sometimes, so it was not shrunk",
    "with-history": "it does not fail alone, only after the other inputs of its sequence",
    "never": "it has not failed again when run alone; the report is from the first time",
}


def status_json(status: Status) -> dict[str, Any]:
    return {name: value for name, value in dataclasses.asdict(status).items() if value is not None}


def finding_json(finding: Finding) -> dict[str, Any]:
    location = finding.location._asdict() if finding.location else None
    return dataclasses.asdict(finding) | {"location": location}


def nearby(path: str | Path) -> str:
    """Relative, if the path is under the current folder."""
    relative = os.path.relpath(path)
    return str(path) if relative.startswith(("..", "-")) else relative


def place(location: Location) -> str:
    return terminal.one_line(f"{nearby(location.file)}:{location.line} in {location.function}")


def headline(finding: Finding) -> str:
    return terminal.one_line(f"{finding.kind} {finding.id}: {finding.summary}")


def show_status(status: Status) -> None:
    rate = status.executions / status.seconds if status.seconds else 0
    unstable = status.unstable_edges / status.edges if status.edges else 0
    rows = {
        "executions": f"{status.executions:,} in {status.seconds:,.1f} s ({rate:,.0f} a second)",
        "edges": f"{status.edges:,} of {status.edges_total:,} ({unstable:.1%} unstable)",
        "data features": f"{status.data_features:,}",
        "corpus": f"{status.corpus:,} entries, after {status.refined:,} refinements",
        "findings": f"{status.findings:,}",
    }
    for stage, shares in (status.shadow or {}).items():
        rows[stage] = (
            "{masked:.1%} of masked mutants kept their target, {plain:.1%} of plain ones".format(
                **shares
            )
        )
    for name, value in rows.items():
        terminal.result(f"{name:<14} {value}")


def show_finding(finding: Finding, replay_command: Sequence[str]) -> None:
    terminal.result()
    if finding.fixed:
        terminal.result(f"fixed: {headline(finding)}", "green")
        return
    terminal.result(headline(finding), "red")
    rows = {}
    if finding.location:
        rows["at"] = place(finding.location)
        rows["source"] = _source_line(finding.location)
    if finding.input.is_file():
        data = finding.input.read_bytes()
        rows["input"] = f"{terminal.preview(data)} ({len(data):,} bytes)"
    rows["seen"] = "once" if finding.count == 1 else f"{finding.count:,} times"
    rows["note"] = _REPRODUCES.get(finding.reproduces, "")
    rows["report"] = nearby(finding.report)
    if replay_command:
        *command, target = replay_command
        inputs = nearby(finding.sequence or finding.input)
        rows["replay"] = terminal.command_line([*command, nearby(target), inputs])
    for name, value in rows.items():
        if value:
            terminal.result(f"  {name:<7} {terminal.one_line(value)}")


def _source_line(location: Location) -> str:
    try:
        path = Path(location.file)
        line = path.read_bytes().splitlines()[location.line - 1] if path.is_file() else b""
    except (OSError, IndexError):
        return ""
    return line.decode(errors="replace").strip()[:200]
