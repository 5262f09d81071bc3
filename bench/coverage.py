"""What a corpus covers, by llvm-cov, from a replay on the neutral build."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.build import harness_path
from bench.programs import LLVM_COV, LLVM_PROFDATA, require, run
from bench.workspace import DEFAULT_WORKSPACE, BenchError, Workspace

COVERAGE_PROGRAMS = (LLVM_COV, LLVM_PROFDATA)


@dataclass(frozen=True)
class Branches:
    count: int  # llvm-cov's own total
    total: int
    bitmap: int  # a bit for each side of each condition; comparable within one neutral build
    failed_inputs: int  # crashed or hung in the replay, and so added nothing


@dataclass(frozen=True)
class SourceCoverage:
    branches: int
    lines: frozenset[tuple[str, int]]  # (path in the source tree, line)
    functions: frozenset[str]


def source_coverage(
    target: str, *corpus: Path, work: Workspace = DEFAULT_WORKSPACE
) -> SourceCoverage:
    """The lines and functions that the given files, or folders of files, cover together."""
    require(COVERAGE_PROGRAMS)
    harness = harness_path(target, "coverage", work)
    with _replayed(harness, input_files(*corpus)) as (profile, _):
        lcov = _export(harness, profile, "-format=lcov")
        branches = _count(harness, profile)
    lines, functions, file = set(), set(), ""
    for record in lcov.splitlines():
        kind, _, value = record.partition(":")
        first, _, second = value.partition(",")
        if kind == "SF":
            file = os.path.relpath(value, work.source(target))
        elif kind == "DA" and second != "0":
            lines.add((file, int(first)))
        elif kind == "FNDA" and first != "0":
            functions.add(second.rpartition(":")[2])  # static functions come as FILE:NAME
    return SourceCoverage(branches, frozenset(lines), frozenset(functions))


def input_files(*paths: Path) -> list[Path]:
    """Files as they are, and the files directly inside folders."""
    files = []
    for path in paths:
        files += sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
    return files


def covered_branches(harness: Path, inputs: Iterable[Path]) -> Branches:
    with _replayed(harness, inputs) as (profile, failed):
        report = json.loads(_export(harness, profile, "-skip-expansions"))["data"][0]
    totals = report["totals"]["branches"]
    return Branches(totals["covered"], totals["count"], branch_bitmap(report["functions"]), failed)


def count_branches(harness: Path, inputs: Iterable[Path]) -> int:
    """As `covered_branches(...).count`, but quicker."""
    with _replayed(harness, inputs) as (profile, _):
        return _count(harness, profile)


def branch_bitmap(functions: list[dict[str, Any]]) -> int:
    """Number the branches of llvm-cov's function records, and set the bits of those taken."""
    taken: dict[tuple[str, int, int, int, int], bool] = {}
    for function in functions:
        # Keyed by place, not name: a header's inline function appears once for each includer.
        line, column = function["regions"][0][:2]
        for index, branch in enumerate(function["branches"]):
            for side, count in enumerate(branch[4:6]):
                key = (function["filenames"][0], line, column, index, side)
                taken[key] = taken.get(key, False) or count > 0
    return sum(1 << bit for bit, key in enumerate(sorted(taken)) if taken[key])


@contextmanager
def _replayed(harness: Path, inputs: Iterable[Path]) -> Iterator[tuple[Path, int]]:
    """Yield the merged profile, and the number of inputs that failed."""
    with tempfile.TemporaryDirectory(prefix="bench-coverage-") as name:
        folder = Path(name)
        replay = subprocess.run(
            [harness],
            input=b"".join(os.fsencode(path) + b"\n" for path in inputs),
            env={**os.environ, "LLVM_PROFILE_FILE": str(folder / "%m.profraw")},
            capture_output=True,
        )
        if replay.returncode != 0:
            raise BenchError(f"{harness} failed: {replay.stderr[-500:].decode(errors='replace')}")
        profile = folder / "merged.profdata"
        run([LLVM_PROFDATA, "merge", "-o", profile, *folder.glob("*.profraw")])
        yield profile, int(replay.stdout.split()[-1])


def _count(harness: Path, profile: Path) -> int:
    report = json.loads(_export(harness, profile, "-summary-only"))["data"][0]
    return int(report["totals"]["branches"]["covered"])


def _export(harness: Path, profile: Path, option: str) -> str:
    return run([LLVM_COV, "export", harness, f"-instr-profile={profile}", "-j=1", option])
