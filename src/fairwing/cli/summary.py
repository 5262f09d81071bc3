"""How totals and findings are shown, as text and as JSON."""

import dataclasses
import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fairwing import terminal
from fairwing.model.causes import Cause, name_of_bytes
from fairwing.model.findings import Finding, Status
from fairwing.model.listing import grouped
from fairwing.model.program import Blocker, Location
from fairwing.model.replay_command import ReplayCommand
from fairwing.store.campaigns import Listed

_MOST_COLUMNS = 400  # of a call; the report has the rest
_MOST_UNREACHED_FILES = 20
_MOST_REASONS, _MOST_NAMES = 6, 3  # of functions that were not tested, and for each reason
_MOST_CAUSES = 10  # that a run's summary shows in full
_MOST_DOUBTED = 10
_REPRODUCES = {
    "sometimes": "it fails only sometimes, so it was not shrunk",
    "with-history": "it does not fail alone, only after the other inputs of its sequence",
    "never": "it has not yet failed again when run alone; the report is from the first time",
}


def status_json(status: Status) -> dict[str, Any]:
    return {name: value for name, value in dataclasses.asdict(status).items() if value is not None}


def finding_json(finding: Finding) -> dict[str, Any]:
    return dataclasses.asdict(finding) | {
        "location": finding.location and finding.location._asdict(),
        "callers": [caller._asdict() for caller in finding.callers],
        "growth": finding.growth and finding.growth._asdict(),
        "cause": finding.cause and _cause_json(finding.cause),
    }


def _cause_json(cause: Cause) -> dict[str, Any]:
    fields = {name: value for name, value in vars(cause).items() if name != "marks"}
    conditions = [{"location": at and at._asdict(), "text": text} for at, text in cause.conditions]
    return fields | {"conditions": conditions}


def nearby(path: str | Path) -> str:
    """Relative, if the path is under the current folder."""
    relative = os.path.relpath(path)
    return str(path) if relative.startswith(("..", "-")) else relative


def place(location: Location) -> str:
    return terminal.one_line(f"{nearby(location.file)}:{location.line} in {location.function}")


def clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def headline(finding: Finding) -> str:
    return terminal.one_line(f"{finding.kind} {finding.id}: {finding.summary}")


def show_targets(statuses: Mapping[str, Status], remarks: Mapping[str, str]) -> None:
    rows = [["target", "time", "executions", "edges", "findings", ""]]
    for name in sorted({*statuses, *remarks}):
        status = statuses.get(name, Status())
        counts = [f"{at:,}" for at in (status.executions, status.edges, status.findings)]
        rows.append(
            [terminal.one_line(name), clock(status.seconds), *counts, remarks.get(name, "")]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *counts, remark in rows:
        cells = [name.ljust(widths[0]), *map(str.rjust, counts, widths[1:]), remark]
        terminal.result("  ".join(cells).rstrip(), "yellow" if remark else "")
    terminal.result()


def show_status(status: Status) -> None:
    rate = status.executions / status.seconds if status.seconds else 0
    unstable = status.unstable_edges / status.edges if status.edges else 0
    rows = {
        name: f"{at['reached']:,} of {at['total']:,} ({at['reached'] / at['total']:.0%})"
        for name, at in (("lines", status.lines), ("functions", status.functions))
        if at
    }
    rows |= {
        "executions": f"{status.executions:,} in {status.seconds:,.1f} s ({rate:,.0f} a second)",
        "edges": f"{status.edges:,} of {status.edges_total:,} ({unstable:.1%} unstable)",
        "data features": f"{status.data_features:,}",
        "corpus": f"{status.corpus:,} entries, after {status.refined:,} refinements",
        "findings": f"{status.findings:,}",
    }
    for stage, shares in (status.shadow or {}).items():
        masked, plain = shares["masked"], shares["plain"]
        rows[stage] = f"{masked:.1%} of masked mutants kept their target, {plain:.1%} of plain ones"
    for name, value in rows.items():
        terminal.result(f"{name:<14} {value}")
    if status.functions:
        _show_untested(status.functions["untested"])
    if status.changes is not None:
        _show_changes(status.changes)


def _show_untested(untested: Sequence[dict[str, str]]) -> None:
    by_reason: dict[str, list[str]] = {}
    for each in untested:
        by_reason.setdefault(each["why"], []).append(each["name"])
    rows = []
    for why, names in sorted(by_reason.items(), key=lambda item: -len(item[1])):
        more = f" and {extra:,} more" if (extra := len(names[_MOST_NAMES:])) else ""
        rows.append(f"{', '.join(names[:_MOST_NAMES])}{more}: {why}")
    if len(rows) > _MOST_REASONS:
        rows[_MOST_REASONS:] = ["fairwing status --json lists them all"]
    for number, row in enumerate(rows):
        terminal.result(f"{'' if number else 'not tested':<14} {terminal.one_line(row)}")


def _show_changes(changes: dict[str, Any]) -> None:
    reached = f"{changes['reached']:,} of {changes['lines']:,} reached"
    none = "none is in a target" if changes.get("absent") else "none holds code"
    terminal.result(f"{'changed lines':<14} {reached if changes['lines'] else none}")
    unreached = itertools.groupby(changes["unreached"], lambda each: each["file"])
    rows = [f"{file}: {_ranges([at['line'] for at in lines])}" for file, lines in unreached]
    rows += [f"{file}: no target has this file" for file in changes.get("absent", ())]
    if (more := len(rows) - _MOST_UNREACHED_FILES) > 0:
        rows[-more:] = [f"and {more:,} more files, which fairwing status --json lists"]
    for number, row in enumerate(rows):
        terminal.result(f"{'' if number else 'not reached':<14} {terminal.one_line(row)}", "yellow")


def _ranges(lines: Sequence[int]) -> str:
    groups = itertools.groupby(enumerate(lines), lambda pair: pair[1] - pair[0])
    runs = ([line for _, line in group] for _, group in groups)
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def show_obstacles(blockers: Sequence[Blocker], advice: Sequence[str], folder: Path) -> None:
    for number, blocker in enumerate(blockers):
        behind = f"{blocker.behind:,} line{'s' * (blocker.behind != 1)} behind it"
        terminal.result(f"{'' if number else 'blockers':<14} {place(blocker.location)}: {behind}")
        for text in filter(None, [blocker.condition, blocker.remedy]):
            terminal.result(f"{'':<16} {terminal.one_line(text)}")
    if blockers:
        command = terminal.command_line(["fairwing", "report", nearby(folder)])
        terminal.result(f"{'more':<14} {command}")
    for text in advice:
        terminal.result(f"{'advice':<14} {terminal.one_line(text)}", "yellow")


def show_findings(listed: Sequence[Listed], names_targets: bool, is_brief: bool = True) -> None:
    commands = {finding.id: folder.replay_command() for finding, folder in listed}
    show_by_cause([each.finding for each in listed], commands, names_targets, is_brief)


def show_by_cause(
    findings: Sequence[Finding],
    commands: Mapping[str, ReplayCommand | None],
    names_targets: bool = False,
    is_brief: bool = True,
) -> None:
    """The most serious finding of each cause in full. If it `is_brief`, of only the first few."""
    groups = grouped(each for each in findings if not each.doubt)
    most = _MOST_CAUSES if is_brief else len(groups)
    for first, *others in groups[:most]:
        _show_finding(first, commands[first.id], names_targets)
        if others:
            verb = "have" if others[1:] else "has"
            terminal.result(f"  {len(others):,} more probably {verb} this cause:")
        for finding in others:
            _show_related(finding, commands[finding.id], names_targets)
    if groups[most:]:
        terminal.result("\nThe rest, which fairwing findings shows in full:")
    for first, *others in groups[most:]:
        _show_in_one_line(first, indent=2)
        for finding in others:
            _show_in_one_line(finding, indent=4)
    sizes = [len(group) for group in groups if not group[0].fixed]
    if sum(sizes) > len(sizes):
        causes = f"{len(sizes):,} cause{'s' * (len(sizes) > 1)}"
        terminal.result(f"\nThese {sum(sizes):,} findings probably have {causes}.")
    _show_doubted(findings)


def _show_related(finding: Finding, command: ReplayCommand | None, names_targets: bool) -> None:
    _show_in_one_line(finding, indent=4)
    rows = [
        ("targets", ", ".join(finding.targets) if names_targets else ""),
        ("replay", replay_line(finding, command) if command else ""),
    ]
    _show_rows(rows, indent=6)


def _show_in_one_line(finding: Finding, indent: int) -> None:
    state, style = _state_of(finding)
    where = f" at {place(finding.at_fault)}" if finding.at_fault else ""
    terminal.result(f"{'':<{indent}}{state}{headline(finding)}{where}", style)


def _state_of(finding: Finding) -> tuple[str, str]:
    """A word to go before its headline, and a colour."""
    if finding.fixed:
        return "fixed: ", "green"
    return ("known: ", "yellow") if finding.ignored else ("", "red")


def _show_doubted(findings: Sequence[Finding]) -> None:
    """Apart, and in brief."""
    if not (doubted := [each for each in findings if each.doubt and not each.fixed]):
        return
    terminal.result("\nThese may be the caller's fault, so they do not fail the run:", "yellow")
    for finding in doubted[:_MOST_DOUBTED]:
        where = f" at {place(finding.location)}" if finding.location else ""
        terminal.result(f"  {headline(finding)}{where}")
        terminal.result(f"    {terminal.one_line(finding.doubt or '')}")
    if more := len(doubted[_MOST_DOUBTED:]):
        terminal.result(f"  and {more:,} more, which fairwing findings --json lists")


def _show_finding(
    finding: Finding, replay_command: ReplayCommand | None, names_targets: bool
) -> None:
    state, style = _state_of(finding)
    terminal.result(f"\n{state}{headline(finding)}", style)
    if finding.fixed:
        return
    rows: list[tuple[str, str]] = []
    if finding.location:
        rows += [("at", place(finding.location)), ("source", _source_line(finding.location))]
    rows += [("from", place(caller)) for caller in finding.callers]
    if finding.arguments:
        rows += _rows_of("call", finding.arguments.split("\n"))
    elif finding.input.is_file():
        data = finding.input.read_bytes()
        rows.append(("input", f"{terminal.preview(data)} ({len(data):,} bytes)"))
    if finding.cause:
        rows += _cause_rows(finding, finding.cause)
    if finding.growth:
        rows.append(("growth", finding.growth.sentence(finding.kind)))
    seen = "once" if finding.count == 1 else f"{finding.count:,} times"
    if count := len(finding.variants):
        seen += f"; {count} variant{'s are' if count > 1 else ' is'} kept too"
    rows += [
        ("targets", ", ".join(finding.targets) if names_targets else ""),
        ("seen", seen),
        ("was", ", ".join(finding.formerly)),
        ("note", _REPRODUCES.get(finding.reproduces, "")),
        ("report", nearby(finding.report)),
        ("replay", replay_line(finding, replay_command) if replay_command else ""),
    ]
    _show_rows(rows, indent=2)


def _cause_rows(finding: Finding, cause: Cause) -> list[tuple[str, str]]:
    rows = _rows_of("cause", [each.text for each in cause.conditions])
    if cause.bytes and not finding.arguments:
        rows.append(("matter", name_of_bytes(cause.bytes)))
    return [*rows, ("passes", f"{nearby(cause.passing)}, which {cause.change}")]


def _rows_of(name: str, lines: Sequence[str]) -> list[tuple[str, str]]:
    cut = (at[:_MOST_COLUMNS] + "..." * (len(at) > _MOST_COLUMNS) for at in lines)
    return [("" if number else name, line) for number, line in enumerate(cut)]


def _show_rows(rows: Sequence[tuple[str, str]], indent: int) -> None:
    for name, value in rows:
        if value:
            terminal.result(f"{'':<{indent}}{name:<7} {terminal.one_line(value)}")


def replay_line(finding: Finding, command: ReplayCommand) -> str:
    inputs, command = nearby(finding.sequence or finding.input), command.for_build(finding.build)
    start, target = [*command.words[:2], *command.options], command.target
    if target[0] != "--":
        target = [nearby(word) if word.startswith("/") else word for word in target]
        return terminal.command_line([*start, *target, inputs])
    program = os.path.join(".", nearby(target[1]))  # noqa: PTH118 (pathlib drops the dot)
    return terminal.command_line([*start, inputs, "--", program, *target[2:]])


def _source_line(location: Location) -> str:
    try:
        path = Path(location.file)
        line = path.read_bytes().splitlines()[location.line - 1] if path.is_file() else b""
    except (OSError, IndexError):
        return ""
    return line.decode(errors="replace").strip()[:200]
