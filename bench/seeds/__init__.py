"""What a trial starts from: seeds, and for a warm start a dictionary."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from bench.seeds.large_sql import large_sql
from bench.seeds.large_xml import large_xml
from bench.seeds.realistic import REALISTIC, SANITIZED, STRUCTURED
from bench.seeds.tiny import PROGRAMS, PYTHON, TINY
from bench.sources import prepare_source
from bench.targets import target_named
from bench.workspace import BENCH, DEFAULT_WORKSPACE, BenchError, Workspace

LARGE_SEED_BYTES = 64 * 1024
LARGE: dict[str, Callable[[int], bytes]] = {"sqlite": large_sql, "libxml2": large_xml}

# The targets that have each start.
STARTS = {
    "cold": list(TINY),
    "warm": list(REALISTIC),
    "sanitized": list(SANITIZED),
    "large": list(LARGE),
    "structured": list(STRUCTURED),
    "removed": [target for target in SANITIZED if target != "sqlite"],  # it is slow to build
    "program": list(PROGRAMS),
    "python": list(PYTHON),
}


def targets_with(start: str) -> list[str]:
    if start not in STARTS:
        raise BenchError(f"No start is called {start!r}. Choose from: {', '.join(STARTS)}.")
    return STARTS[start]


def seed_folder(target: str, start: str, work: Workspace = DEFAULT_WORKSPACE) -> Path:
    """A folder that holds the seeds and nothing else. It is only ever to be read."""
    if target not in targets_with(start):
        raise BenchError(f"Only these targets have a {start} start: {', '.join(STARTS[start])}.")
    if start in ("cold", "program", "python"):
        seeds = [(TINY | PROGRAMS | PYTHON)[target]]
    elif start == "large":
        seeds = [LARGE[target](LARGE_SEED_BYTES)]
    else:
        seeds = (SANITIZED | STRUCTURED)[target](prepare_source(work, target_named(target)))
    files = {hashlib.sha1(seed).hexdigest(): seed for seed in seeds}
    folder = work.seeds(target, start)
    with work.lock(f"seeds-{target}-{start}"):
        if {path.name: path.read_bytes() for path in folder.glob("*")} != files:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            for name, seed in files.items():
                (folder / name).write_bytes(seed)
    return folder


def dictionary_path(target: str, start: str) -> Path | None:
    has_one = start in ("warm", "sanitized", "removed") and target in REALISTIC
    return BENCH / "dictionaries" / f"{target}.dict" if has_one else None
