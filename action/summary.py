"""Writes a run's results as a job summary and as annotations, in which outside text stays text."""

import html
import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

_VERDICTS = {"0": "no new failure", "1": "the target failed"}
_MOST_ROWS, _MOST_CHARACTERS = 50, 300  # a summary may have 1 MiB


def code(text: object) -> str:
    """Markdown is still read between inline tags, so all punctuation becomes an entity."""
    shown = (at if at.isprintable() else ascii(at)[1:-1] for at in str(text)[:_MOST_CHARACTERS])
    safe = (at if at.isalnum() or at == " " else f"&#{ord(at)};" for at in "".join(shown))
    return f"<code>{''.join(safe)}</code>"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if rows:
        yield ""
        for row in (header, ["---"] * len(header), *rows[:_MOST_ROWS]):
            yield f"| {' | '.join(row)} |"
    if len(rows) > _MOST_ROWS:
        yield f"\nThere are {len(rows) - _MOST_ROWS:,} more."


def _place(finding: dict[str, Any], result: dict[str, Any] | None) -> tuple[str, int]:
    if not result:  # SARIF leaves a known finding out
        location = finding["location"] or {"file": finding["input"], "line": 1}
        return os.path.relpath(location["file"]), location["line"]
    physical = result["locations"][0]["physicalLocation"]
    line = physical.get("region", {}).get("startLine", 1)
    return unquote(physical["artifactLocation"]["uri"]), line


def markdown(status: dict[str, Any], findings: Sequence[tuple[Any, Any]]) -> Iterator[str]:
    rows = [
        [
            f"{'known' if each['ignored'] else '**new**'} {html.escape(each['kind'])}",
            *map(code, [each["id"], each["summary"], "{}:{}".format(*_place(each, result))]),
            code(", ".join(each["targets"])),
        ]
        for each, result in sorted(findings, key=lambda pair: pair[0]["ignored"])
    ]
    yield from table(["Finding", "Id", "Error", "Place", "Targets"], rows)
    broken = [[code(name), code(why)] for name, why in status.get("broken", {}).items()]
    yield from table(["Broken target", "Why"], broken)
    if changes := status.get("changes"):
        yield f"\nInputs reached {changes['reached']:,} of {changes['lines']:,} changed lines."
        files: dict[str, list[str]] = {}
        for each in changes["unreached"]:
            files.setdefault(each["file"], []).append(str(each["line"]))
        rows = [[code(file), code(" ".join(lines))] for file, lines in files.items()]
        rows += [[code(file), "no target has this file"] for file in changes.get("absent", ())]
        yield from table(["Not reached", "Lines"], rows)
    rows = [
        [code(name), *(f"{each[key]:,.0f}" for key in ("seconds", "executions", "edges"))]
        for name, each in status.get("targets", {}).items()
    ]
    yield from table(["Target", "Seconds in all runs", "Executions", "Edges"], rows)


def annotation(finding: dict[str, Any], result: dict[str, Any]) -> str:
    def escaped(text: str, more: str = "") -> str:
        special = (at if at.isprintable() or at in "\r\n" else "?" for at in text)
        return "".join(f"%{ord(at):02X}" if at in f"%\r\n{more}" else at for at in special)

    file, line = _place(finding, result)
    title = f"Fairwing {finding['kind']} {finding['id']}"
    properties = f"file={escaped(file, ':,')},line={line},title={escaped(title, ':,')}"
    return f"::error {properties}::{escaped(finding['summary'])}"


def main(results: Path, exit_status: str) -> None:
    lines = [f"## Fairwing: {_VERDICTS.get(exit_status, 'the run is broken; see the log')}"]
    if (results / "findings.sarif").exists():
        status, listed, sarif = (
            json.loads((results / name).read_bytes())
            for name in ("status.json", "findings.json", "findings.sarif")
        )
        live = [each for each in listed["findings"] if not each["fixed"]]
        by_id = {
            at["partialFingerprints"]["fairwingId/v1"]: at for at in sarif["runs"][0]["results"]
        }
        findings = [(each, by_id.get(each["id"])) for each in live]
        lines += markdown(status, findings)
        for finding, result in findings:
            if result:
                print(annotation(finding, result))
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as summary:
        summary.write("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
