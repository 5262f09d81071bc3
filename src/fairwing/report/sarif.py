"""Findings as SARIF 2.1.0, in the form that GitHub's code scanning reads."""

import contextlib
import os
import re
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fairwing.model.findings import Finding
from fairwing.model.program import Location
from fairwing.source.ownership import is_library

_RULES = {
    "crash": ("Crash", "A sanitizer reported an error, or the target died of a signal."),
    "timeout": ("Timeout", "An input ran past the time limit, and past a longer one as well."),
    "oom": ("Out of memory", "One input made the target pass its limit of memory."),
    "leak": ("Memory leak", "LeakSanitizer found memory that nothing points to any more."),
    "exit": ("Exit", "The code under test ended the process while it was handling an input."),
    "exception": ("Uncaught exception", "Python code raised an exception that is not allowed."),
    "difference": ("Different result", "Another version gives another result for the same input."),
    "uninitialised": ("Uninitialised memory", "Memory that was never written decides a result."),
    "result": ("Wrong result", "A result breaks its annotation, or does not survive a round trip."),
}
_HELP = (
    "Run `fairwing findings` on the campaign for the input and a command that replays it, or "
    "`fairwing export` for a test. `--ignore` with the finding's id accepts it."
)
_MOST_FRAMES, _MOST_REPORT_BYTES = 50, 128 << 10
_NATIVE_FRAME = re.compile(
    r"^ *#(\d+) (?:0x\w+ )?(?:in )?(.+?) (/.+?):(\d+)(?::\d+)?(?: \(.*)?$", re.M
)
_PYTHON_FRAME = re.compile(r'^  File "(.+)", line (\d+),? in (.+)$', re.MULTILINE)


def sarif_of(findings: Sequence[Finding], root: Path) -> dict[str, Any]:
    """Paths are relative to `root`, which should be that of the repository.

    Ignored and doubted findings are left out, since GitHub keeps a suppressed alert open.
    """
    live = [
        finding for finding in findings if not (finding.fixed or finding.ignored or finding.doubt)
    ]
    rules = [_rule(kind) for kind in sorted({finding.kind for finding in live})]
    driver = {"name": "Fairwing", "version": metadata.version("fairwing"), "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": [_result(at, root) for at in live]}],
    }


def _rule(kind: str) -> dict[str, Any]:
    short, full = _RULES.get(kind, (kind, kind))
    return {
        "id": kind,
        "shortDescription": {"text": short},
        "fullDescription": {"text": full},
        "help": {"text": f"{full} {_HELP}"},
        "defaultConfiguration": {"level": "error"},
    }


def _message(text: str) -> dict[str, str]:
    """Brackets would make a link of the target's text, and braces a placeholder."""
    escaped = re.sub(r"[\\\[\]]", r"\\\g<0>", text.encode(errors="backslashreplace").decode())
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", escaped) or "(no message)"}


def _result(finding: Finding, root: Path) -> dict[str, Any]:
    stack = _stack_of(finding)
    places = [*filter(None, [finding.location]), *finding.callers, *stack]
    # An alert is shown only on a file of the repository, and is dropped if it has no location.
    own = (at for at in places if _inside(at.file, root) and not is_library(at.file))
    primary = next(own, places[0] if places else Location(str(finding.input), 0, ""))
    conditions = finding.cause.conditions if finding.cause else ()
    result: dict[str, Any] = {
        "ruleId": finding.kind,
        "level": "error",
        "message": _message("\n".join([finding.summary, *(f"It {at.text}." for at in conditions)])),
        "locations": [_location(primary, root)],
        # GitHub's uploader adds a hash of the line, and warns if one is there already.
        "partialFingerprints": {"fairwingId/v1": finding.id},
        "occurrenceCount": max(1, finding.count),
        "properties": {
            "input": str(finding.input),
            "reproduces": finding.reproduces,
            "targets": finding.targets,
        },
    }
    if cause := finding.cause:
        result["properties"]["cause"] = {"id": cause.id, "passing": str(cause.passing)}
        result["relatedLocations"] = [
            _location(place, root) | {"id": number, "message": _message(text)}
            for number, (place, text) in enumerate(conditions)
            if place
        ]
    if frames := [{"location": _location(at, root)} for at in stack[:_MOST_FRAMES]]:
        result["stacks"] = [{"frames": frames}]
        result["codeFlows"] = [{"threadFlows": [{"locations": frames[::-1]}]}]  # as GitHub shows it
    return result


def _inside(file: str, root: Path) -> Path | None:
    path = Path(os.path.realpath(file))
    return path.relative_to(root) if path.is_relative_to(root) else None


def _location(place: Location, root: Path) -> dict[str, Any]:
    inside = _inside(place.file, root)
    uri = quote(bytes(inside)) if inside else Path(place.file).absolute().as_uri()
    physical: dict[str, Any] = {"artifactLocation": {"uri": uri}}
    if place.line:
        physical["region"] = {"startLine": place.line}
    named = {"message": _message(place.function)} if place.function else {}
    return {"physicalLocation": physical, **named}


def _stack_of(finding: Finding) -> list[Location]:
    """Innermost first. A report may go on to other stacks, such as where a block was freed."""
    report = ""
    with contextlib.suppress(OSError), finding.report.open(errors="replace") as file:
        report = file.read(_MOST_REPORT_BYTES)
    if frames := _PYTHON_FRAME.findall(report.rpartition("Traceback (most recent call last)")[2]):
        stack = [Location(file, int(line), function) for file, line, function in frames]
        return stack if "most recent call first" in report else stack[::-1]
    stack, last = [], -1
    for number, function, file, line in _NATIVE_FRAME.findall(report):
        if int(number) < last:
            break
        stack.append(Location(file, int(line), function))
        last = int(number)
    return stack
