"""Whether planted bugs can be set off, and are not set off from the start."""

import os
import subprocess
import tempfile
from pathlib import Path

from bench.build import build, harness_path
from bench.coverage import input_files
from bench.flavours import variant_for
from bench.planted import PLANTED
from bench.planted.bug import Bug
from bench.seeds import seed_folder, targets_with
from bench.tables import markdown
from bench.workspace import BenchError, Workspace

_HEADER = ["Target", "Bugs", "Proved", "Seeds", "Bugs that seeds set off", "Seeds that crash"]


def witnesses(work: Workspace) -> str:
    """Whether each witness sets off its own bug alone, crashing once, and no seed sets off any."""
    return "\n\n".join(_witnesses_of(start, work) for start in ("triggers", "overflows"))


def _witnesses_of(start: str, work: Workspace) -> str:
    flavour, targets = "libfuzzer" + variant_for(start), targets_with(start)
    build(work, targets, [flavour])
    rows, problems = [], []
    for target in targets:
        harness = harness_path(target, flavour, work)
        bugs = [bug for bug in PLANTED[start] if bug.target == target]
        unproved = [bug.name for bug in bugs if not _is_proved(harness, bug)]
        seeds = input_files(seed_folder(target, start, work))
        with tempfile.TemporaryDirectory() as name:
            crashes = sum(_crashes(harness, seed, Path(name)) for seed in seeds)
            early = _set_off(Path(name))
        problems += [f"The witness of {bug} does not prove it." for bug in unproved]
        problems += [f"A seed sets off {bug}." for bug in early]
        counts = len(bugs), len(bugs) - len(unproved), len(seeds), len(early), crashes
        rows.append([target, *map(str, counts)])
    table = markdown(_HEADER, rows)
    if problems:
        raise BenchError("\n".join([table, "", *problems]))
    return table


def _is_proved(harness: Path, bug: Bug) -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        witness = folder / "witness"
        witness.write_bytes(bug.witness)
        # The second run goes on to the input's end, and so shows any other bug on its way.
        crashes = [_crashes(harness, witness, folder) for _ in range(2)]
        return crashes == [True, False] and _set_off(folder) == [bug.name]


def _crashes(harness: Path, file: Path, folder: Path) -> bool:
    env = {**os.environ, "ASAN_OPTIONS": "symbolize=0:detect_leaks=0"}
    command = [str(harness), "-timeout=10", str(file)]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True).returncode != 0


def _set_off(folder: Path) -> list[str]:
    return sorted(path.name.removeprefix("bug-") for path in folder.glob("bug-*"))
