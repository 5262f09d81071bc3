"""Whether each bug gets one finding, and each finding one bug."""

import collections
import contextlib
from collections.abc import Iterator
from pathlib import Path

from bench.checks.scratch import scratch_folder
from bench.grouping import tuned, tuned_hard, unseen
from bench.programs import CLANG, run
from bench.tables import markdown
from bench.workspace import BENCH, BenchError, Workspace
from fairwing.model.findings import Signature
from fairwing.options import TargetOptions
from fairwing.targets.recognise import recognise
from fairwing.triage.replayer import Replayer

Witnesses = dict[str, list[bytes]]  # by bug
Ids = dict[str, set[str]]  # of the findings that each bug's inputs fall under

_HEADER = ["Target", "Bugs", "Inputs", "Findings", "Bugs that share one", "Bugs that are split"]


def grouping(work: Workspace) -> str:
    """The bugs of bench/grouping under ASan and UBSan: those it was tuned on, then the rest."""
    sets = tuned_hard.WITNESSES | tuned.WITNESSES, unseen.WITNESSES
    return "\n\n".join(_table(work, programs) for programs in sets)


def _table(work: Workspace, programs: dict[str, Witnesses]) -> str:
    rows, unsteady = [], []
    with scratch_folder(work, "grouping") as folder:
        for name, witnesses in programs.items():
            builds = []
            for label, target in _builds(BENCH / "grouping" / "programs" / name, folder):
                builds.append(_group(target, witnesses, folder))
                rows.append(_row(label, witnesses, builds[-1]))
            unsteady += [bug for bug in witnesses if builds[0][bug] != builds[-1][bug]]
    return f"{markdown(_HEADER, rows)}\n\nIds that depend on -O: {', '.join(unsteady) or 'none'}"


def _builds(source: Path, folder: Path) -> Iterator[tuple[str, Path]]:
    if source.suffix == ".py":
        yield source.name, Path(f"{source}:target")
        return
    compiler = "fairwing-cc" if source.suffix == ".c" else "fairwing-c++"
    for level in ("-O0", "-O2"):
        output = folder / f"{source.stem}{level}"
        command = [compiler, level, "-fsanitize=address,undefined", str(source), "-o", str(output)]
        run(command, env={"FAIRWING_CC": CLANG})
        yield f"{source.name} {level}", output


def _group(path: Path, witnesses: Witnesses, folder: Path) -> Ids:
    """As a campaign would that met the inputs in this order."""
    findings: dict[str, Signature] = {}
    ids: Ids = {bug: set() for bug in witnesses}
    named = recognise([path], TargetOptions())
    with contextlib.chdir(folder), named.built(print) as target, Replayer(target) as replayer:
        for bug, data in [(name, each) for name in witnesses for each in witnesses[name]]:
            if not (result := replayer.replay_in_haste([data], replayer.limits.replay)):
                raise BenchError(f"An input of {bug} does not fail in {path}.")
            signature = result.diagnosis.signature
            key = next((key for key in findings if findings[key].matches(signature)), signature.id)
            findings[key] = findings.get(key, signature).joined(signature)
            ids[bug].add(key)
    return ids


def _row(label: str, witnesses: Witnesses, ids: Ids) -> list[str]:
    bugs_of = collections.Counter(key for keys in ids.values() for key in keys)
    shared = [bug for bug, keys in ids.items() if any(bugs_of[key] > 1 for key in keys)]
    split = [bug for bug, keys in ids.items() if len(keys) > 1]
    counts = len(witnesses), sum(map(len, witnesses.values())), len(bugs_of)
    return [label, *map(str, counts), ", ".join(shared) or "none", ", ".join(split) or "none"]
