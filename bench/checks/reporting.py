"""The report on a real campaign."""

import os

from bench.build import harness_path
from bench.checks.scratch import scratch_folder, timed
from bench.coverage import source_coverage
from bench.seeds import seed_folder
from bench.tables import markdown
from bench.workspace import Workspace


def report(work: Workspace) -> str:
    """After 60 s on SQLite: the report's cost, and whether llvm-cov agrees with its lines."""
    harness, seeds = harness_path("sqlite", "fairwing", work), seed_folder("sqlite", "cold", work)
    with scratch_folder(work, "report") as folder:
        out, page, lcov = folder / "out", folder / "report.html", folder / "lines.info"
        timed(["fairwing", "fuzz", harness, "--out", out, "--seeds", seeds, "--time", "60"])
        seconds = timed(["fairwing", "report", out, "-o", page, "--lcov", lcov])
        theirs, size = (
            source_coverage("sqlite", out / "corpus", work=work).lines,
            page.stat().st_size,
        )
        ours, file = set(), ""
        for record in lcov.read_text().splitlines():
            kind, _, value = record.partition(":")
            if kind == "SF":
                file = os.path.relpath(value, work.source("sqlite"))
            elif kind == "DA" and not value.endswith(",0") and not file.startswith(".."):
                ours.add((file, int(value.partition(",")[0])))
    row = [
        "sqlite",
        f"{seconds:.1f}",
        f"{size / 1e6:.1f}",
        f"{len(ours):,}",
        f"{len(ours & theirs) / len(ours):.1%}",
    ]
    return markdown(["Target", "seconds", "MB", "lines called covered", "llvm-cov agrees"], [row])
