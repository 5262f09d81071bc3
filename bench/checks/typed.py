"""Typed functions and Hypothesis tests, against plain Hypothesis and Atheris."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tarfile
import time
from pathlib import Path

from bench.checks.fidelity import download
from bench.checks.scratch import on_each_core, scratch_folder, status_of
from bench.programs import Command, resolve, run
from bench.tables import markdown
from bench.workspace import BENCH, BenchError, Workspace

_HARNESSES = BENCH / "harnesses"
_BUG_SECONDS, _SEED = 10, 1
# The package, its version, the folder that it is imported from, and its Hypothesis tests.
_SUITES = (
    ("hpack", "4.1.0", "src", "--noconftest tests/test_encode_decode.py tests/test_huffman.py"),
    ("priority", "2.0.0", "src", "test/test_priority.py"),
    ("hyperlink", "21.0.0", "src", "src/hyperlink/test/test_hypothesis.py"),
    ("chardet", "5.2.0", ".", "test.py"),
    ("python-dateutil", "2.9.0.post0", "src", "tests/property"),
    ("ecdsa", "0.19.1", "src", "src/ecdsa/test_malformed_sigs.py src/ecdsa/test_der.py"),
)
_SUITE_SECONDS = 15
_TEXT_TARGETS = """
def of_bytes(data: bytes):
    for part in data.split(b","):
        if part.startswith(b"key="):
            part.partition(b"=")

def of_text(data: str):
    for part in data.split(","):
        if part.startswith("key="):
            part.partition("=")
"""


def _status(command: Command, folder: Path, env: dict[str, str] | None = None) -> int:
    """0, or 1 for a failure of the target."""
    variables = os.environ | (env or {})
    done = subprocess.run(resolve(command), cwd=folder, env=variables, capture_output=True)
    if done.returncode not in (0, 1):
        raise BenchError((done.stdout + done.stderr)[-3000:].decode(errors="replace"))
    return done.returncode


def typed(work: Workspace) -> str:
    """Which of 20 bugs under typed functions and Hypothesis tests each finds in 10 s."""
    with scratch_folder(work, f"typed-{os.getpid()}") as folder:
        shutil.copytree(_HARNESSES / "typed", folder, dirs_exist_ok=True)
        listing = "import witnesses; print(*witnesses.WITNESSES)"
        entries = run([sys.executable, "-c", listing], cwd=folder).split()
        found = {entry: [_fairwing_finds(entry, folder)] for entry in entries}
        for entry, row in found.items():
            for peer in ("hypothesis", "atheris"):
                words = [_HARNESSES / "typed_peers.py", peer, entry, str(_BUG_SECONDS), str(_SEED)]
                row.append(bool(_status([sys.executable, *words], folder, {"PYTHONPATH": "."})))
    rows = [[entry, *("found" * each or "-" for each in row)] for entry, row in found.items()]
    totals = [str(sum(column)) for column in zip(*found.values(), strict=True)]
    return markdown(["Bug", "fairwing", "hypothesis", "atheris"], [*rows, ["all", *totals]])


def _fairwing_finds(entry: str, folder: Path) -> bool:
    out = folder / entry.replace(":", "-")
    options = [f"--out={out}", f"--time={_BUG_SECONDS}", f"--seed={_SEED}", "--stop-on-finding"]
    _status(["fairwing", "fuzz", entry.replace(":", ".py:"), *options], folder)
    return "PlantedBug" in run(["fairwing", "findings", out])


def text(work: Workspace) -> str:
    """Executions a second of a function of one str, against the same function of bytes."""
    rates: dict[str, list[float]] = {"of_bytes": [], "of_text": []}
    with scratch_folder(work, "text") as folder:
        (folder / "t.py").write_text(_TEXT_TARGETS)
        for trial in range(5):
            for name, each in rates.items():
                out = folder / f"{name}-{trial}"
                run(["fairwing", "fuzz", f"t.py:{name}", f"--out={out}", "--time=3"], cwd=folder)
                status = status_of(out)
                each.append(status["executions"] / status["seconds"])
    of_bytes, of_text = map(statistics.median, rates.values())
    return markdown(["bytes", "str"], [[f"{of_bytes:,.0f}", f"{of_text / of_bytes:.2f}x"]])


def suites(work: Workspace) -> str:
    """Real packages' Hypothesis tests under pytest --fuzz, and alone for the same wall time."""

    def measure(suite: tuple[str, str, str, str]) -> list[str]:
        package, version, root, tests = suite
        with scratch_folder(work, f"suites-{package}") as folder:
            with tarfile.open(download(work, package, version)) as archive:
                archive.extractall(folder, filter="data")
            tree, module = folder / f"{package}-{version}", package.removeprefix("python-")
            return [package, *_Suite(tree, module, root, tests).row()]

    rows = on_each_core(measure, _SUITES)
    header = ["Package", "tests", "seconds", "branches: hypothesis", "fairwing"]
    return markdown([*header, "examples a second: hypothesis", "fairwing"], rows)


class _Suite:
    def __init__(self, tree: Path, package: str, root: str, tests: str) -> None:
        self._tree, self._source = tree, f"{root}/{package}"
        self._options = [*tests.split(), "-m", "hypothesis", "--hypothesis-seed=1"]
        self._counts = tree / "counts.json"
        self._env = {"PYTHONPATH": f"{tree / root}:{_HARNESSES}", "BUDGET_FILE": str(self._counts)}

    def _pytest(self, *options: str, before: Command = (), **env: str) -> float:
        """Returns the seconds that it took."""
        began = time.monotonic()
        command = [sys.executable, *before, "-m", "pytest", *self._options, *options]
        _status(command, self._tree, self._env | env)
        return time.monotonic() - began

    def row(self) -> list[str]:
        seconds = self._pytest(f"--fuzz={_SUITE_SECONDS}")
        campaigns = sorted((self._tree / ".fairwing").iterdir())
        our_rate = sum(status_of(each)["executions"] for each in campaigns) / seconds
        plugin = ("-p", "hypothesis_budget")
        without_ours = (*plugin, "-p", "no:fairwing")
        their_seconds = self._pytest(*without_ours, BUDGET_SECONDS=str(seconds))
        their_rate = sum(json.loads(self._counts.read_text()).values()) / their_seconds
        # Coverage would slow either down, so each is measured by running its examples again.
        theirs = self._branches(*without_ours)
        self._counts.write_text("{}")
        for campaign in campaigns:
            self._save_corpus(campaign)
        figures = [len(campaigns), round(seconds), theirs, self._branches(*plugin)]
        return [*map(str, figures), f"{their_rate:,.0f}", f"{our_rate / their_rate:.1f}x"]

    def _save_corpus(self, campaign: Path) -> None:
        """Where plain pytest replays it."""
        stem, _, test = re.sub(r"-.*", "", campaign.name).partition(".")
        (file,) = self._tree.rglob(f"{stem}.py")
        if test.endswith(".runTest"):
            pattern = rf"{test.partition('.')[0]} = (\w+)\.TestCase"
            (test,) = re.findall(pattern, file.read_text())
        saved = file.parent / "fuzz_inputs" / stem / test
        shutil.copytree(campaign / "corpus", saved, dirs_exist_ok=True)

    def _branches(self, *options: str) -> int:
        measure = ["-m", "coverage", "run", "--rcfile=/dev/null", "--branch"]
        self._pytest(*options, before=[*measure, f"--source={self._source}", "--omit=*/test*"])
        report = [sys.executable, "-m", "coverage", "json", "--rcfile=/dev/null", "-o", "-"]
        return int(json.loads(run(report, cwd=self._tree))["totals"]["covered_branches"])
