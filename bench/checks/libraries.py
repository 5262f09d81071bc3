"""Whole libraries from their headers, against a hand-written harness for each."""

import json
import os
import statistics
import sys
from pathlib import Path
from typing import Any, NamedTuple

from bench.checks.scratch import on_each_core, scratch_folder, status_of, timed
from bench.programs import CLANG, resolve, run
from bench.sources import prepare_source
from bench.tables import markdown
from bench.targets import Target
from bench.workspace import BENCH, Workspace
from fairwing.library.build import layout
from fairwing.library.build.finding import find_build
from fairwing.library.reading.examples import samples_among

_SECONDS, _TRIALS = 60, int(os.environ.get("LIBRARY_TRIALS", "3"))
# Debian's source package, and the harness.
_TUNED = {
    "zlib": "zlib.c",
    "libpng1.6": "libpng.c",
    "cjson": "cjson.c",
    "tinyxml2": "tinyxml2.cc",
    "lcms2": "lcms.c",
    "libxml2": "libxml2.c",
}
_OTHERS = {
    "sqlite3": "sqlite.c",
    "libjsoncpp": "jsoncpp.cc",
    "muparser": "muparser.cc",
    "libwebp": "libwebp.c",
}


class _Trial(NamedTuple):
    package: str
    has_harness: bool
    number: int


def libraries(work: Workspace) -> str:
    """Lines that ten libraries reach in 60 s on one core, from their headers and with a harness."""
    packages = _TUNED | _OTHERS
    os.environ["FAIRWING_CC"] = CLANG  # here too, or each project would be configured twice
    trees = {at: prepare_source(work, Target(f"{at}-checkout", at, "", "")) for at in packages}
    plan = [_Trial(at, has, n) for n in range(_TRIALS) for at in packages for has in (False, True)]
    with scratch_folder(work, "libraries") as folder:
        outcomes = on_each_core(
            lambda at: _fuzz(at, trees[at.package], packages[at.package], folder), plan
        )
    by_trial = dict(zip(plan, outcomes, strict=True))
    return "\n\n".join(_table(group, by_trial) for group in (_TUNED, _OTHERS))


def _fuzz(trial: _Trial, tree: Path, harness: str, folder: Path) -> dict[str, Any]:
    """Both are built by the project's own build, and have its own sample files as seeds."""
    files, out = layout.files_of(tree), folder / "-".join(map(str, trial))
    headers = find_build(tree, files, None, lambda text: None).headers
    # One that the build makes is named as if it were in the checkout.
    words: list[str | Path] = [at if at.is_relative_to(tree) else at.name for at in headers]
    if trial.has_harness:
        (seeds := out.with_name(f"{out.name}-seeds")).mkdir()
        for number, sample in enumerate([b"a", *samples_among(files)]):
            (seeds / str(number)).write_bytes(sample)
        words = [BENCH / "harnesses" / harness, words[0], "--seeds", seeds, f"--cflags=-I{tree}"]
    command = [*resolve(["fairwing"]), "fuzz", *words, "--out", out, "--time", f"{_SECONDS}s"]
    timed(["env", "-C", tree, *command, "--seed", str(trial.number)], (0, 1))
    findings = json.loads(run(["fairwing", "findings", out, "--json"]))["findings"]
    (folder.parent / f"{out.name}.json").write_text(json.dumps(findings, indent=1))  # to be read
    status = status_of(out)
    print(out.name, status["lines"]["reached"], "lines", file=sys.stderr)
    return status | {"doubted": sum(bool(each["doubt"]) for each in findings)}


def _table(group: dict[str, str], outcomes: dict[_Trial, dict[str, Any]]) -> str:
    rows, ratios = [], []
    for package in group:
        own, theirs = (
            [each for at, each in outcomes.items() if at[:2] == (package, has)]
            for has in (False, True)
        )
        lines = [statistics.median(at["lines"]["reached"] for at in each) for each in (own, theirs)]
        called = statistics.median(each["functions"]["reached"] for each in own)
        ratios.append(lines[0] / lines[1])
        counts = (statistics.median(each[key] for each in own) for key in ("findings", "doubted"))
        rows.append(
            [
                package,
                *(f"{each:,.0f}" for each in lines),
                f"{ratios[-1]:.2f}",
                f"{called:.0f} of {own[0]['functions']['total']}",
                *(f"{each:.0f}" for each in counts),
            ]
        )
    rows.append(["geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}", "", "", ""])
    return markdown(
        ["Library", "headers", "harness", "ratio", "functions", "findings", "doubted"], rows
    )
