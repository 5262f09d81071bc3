"""Real packages' own tests, with probes and without."""

import json
import shutil
import sys
import tarfile
from pathlib import Path

from bench.checks.scratch import scratch_folder
from bench.programs import run
from bench.tables import markdown
from bench.workspace import BenchError, Workspace

# The package, its version, the folder that it is imported from, and tests that need no network.
_SUITES = (
    ("lark", "1.2.2", ".", "tests/__main__.py"),
    ("jinja2", "3.1.4", "src", "tests --ignore-glob=*async*"),  # those need trio
    ("attrs", "24.2.0", "src", "tests --ignore-glob=*pyright* --ignore-glob=*packaging*"),
)
# pytest would load the tests itself to rewrite their assertions, and they would get no probes.
_OPTIONS = "--assert=plain --capture=sys -p no:cacheprovider -p no:faulthandler"
_RUNNER = """
import json, sys

def target(data):
    import pytest
    package, output, *arguments = json.loads(data)
    outcomes = {}

    class Recorder:
        def pytest_collectreport(self, report):
            if not report.passed:
                outcomes[report.nodeid] = report.outcome

        def pytest_runtest_logreport(self, report):
            if report.when == "call" or not report.passed:
                outcomes[report.nodeid] = report.outcome

    pytest.main(arguments, [Recorder()])
    loader = type(sys.modules[package].__loader__)
    with open(output, "w") as file:
        json.dump([loader.__module__.startswith("fairwing"), outcomes], file)

if __name__ == "__main__":
    target(sys.argv[1])
"""


def fidelity(work: Workspace) -> str:
    """Each test of a package ends the same way inside a worker as in plain Python."""
    rows, differences = [], []
    for package, version, root, tests in _SUITES:
        with scratch_folder(work, "fidelity") as folder:
            archive = download(work, package, version)
            plain, ours = (
                _outcomes(archive, folder, package, root, tests, in_worker)
                for in_worker in (False, True)
            )
        differing = [
            f"{package} {test}: {ours.get(test, 'absent')}, not {plain.get(test, 'absent')}"
            for test in sorted(plain | ours)
            if plain.get(test) != ours.get(test)
        ]
        passed = sum(outcome == "passed" for outcome in plain.values())
        rows.append([package, version, f"{len(plain):,}", f"{passed:,}", f"{len(differing):,}"])
        differences += differing
    table = markdown(["Package", "version", "tests", "pass without probes", "differences"], rows)
    return "\n\n".join(filter(None, [table, "\n".join(differences)]))


def download(work: Workspace, package: str, version: str) -> Path:
    archive = work.root / "downloads" / f"{package}-{version}.tar.gz"
    if not archive.exists():
        options = ["--no-deps", "--no-binary", package, "--dest", str(archive.parent)]
        run([sys.executable, "-m", "pip", "download", *options, f"{package}=={version}"])
    return archive


def _outcomes(
    archive: Path, folder: Path, package: str, root: str, tests: str, in_worker: bool
) -> dict[str, str]:
    """By test. Each run gets a fresh tree at the same path, since tests leave files behind."""
    tree = folder / archive.name.removesuffix(".tar.gz")
    shutil.rmtree(tree, ignore_errors=True)
    with tarfile.open(archive) as contents:
        contents.extractall(folder, filter="data")
    runner, request, output = (tree / f"fidelity.{end}" for end in ("py", "input", "json"))
    runner.write_text(_RUNNER)
    request.write_text(json.dumps([package, str(output), *f"{_OPTIONS} {tests}".split()]))
    environment = {
        "PYTHONPATH": str(tree / root),
        "PYTHONHASHSEED": "0",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "XDG_CACHE_HOME": str(folder / "cache"),
    }
    replay = ["fairwing", "replay", f"{runner}:target", str(request), "--timeout=30m"]
    run(replay if in_worker else [runner, request.read_text()], cwd=tree, env=environment)
    has_probes, outcomes = json.loads(output.read_text())
    if has_probes != in_worker or "passed" not in outcomes.values():
        raise BenchError(f"The tests of {package} did not run as they were meant to.")
    return dict(outcomes)
