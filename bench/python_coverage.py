"""What a corpus covers of a Python package, by coverage.py. Run as a module, it does the replay."""

import contextlib
import json
import runpy
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

from bench.coverage import Branches
from bench.workspace import BENCH, BenchError

_TIMEOUT_SECONDS = 5


class _Hang(BaseException):
    pass


def script_for(target: str) -> Path:
    for package in ("atheris", "coverage", target):
        if not find_spec(package):
            raise BenchError(f"{package} is missing. Install it with: pip install '.[bench]'")
    return BENCH / "harnesses" / "python" / f"{target}_harness.py"


def covered_branches(target: str, inputs: Iterable[Path]) -> Branches:
    replay = subprocess.run(
        [sys.executable, "-m", __name__, target],
        input=json.dumps(list(map(str, inputs))),
        cwd=BENCH.parent,
        capture_output=True,
        text=True,
    )
    if replay.returncode:
        raise BenchError(f"The replay on {target} failed: {replay.stderr[-1000:]}")
    return Branches(*json.loads(replay.stdout.splitlines()[-1]))


def _raise_hang(*_: object) -> None:
    raise _Hang


def _replay(target: str, paths: list[str]) -> list[int]:
    import coverage

    script, spec = script_for(target), find_spec(target)
    assert spec and spec.origin
    folder = Path(spec.origin).parent
    measured = coverage.Coverage(
        data_file=None, branch=True, include=f"{folder}/*", cover_pylib=True
    )
    measured.start()
    sys.modules["atheris"] = mock.MagicMock()  # its instrumentation would change the branches
    parse, hangs = runpy.run_path(str(script))["parse"], 0
    signal.signal(signal.SIGALRM, _raise_hang)
    for path in paths:
        signal.alarm(_TIMEOUT_SECONDS)
        try:
            parse(Path(path).read_bytes())
        except _Hang:
            hangs += 1
        signal.alarm(0)
    measured.stop()
    with tempfile.NamedTemporaryFile() as report, contextlib.redirect_stdout(sys.stderr):
        measured.json_report(outfile=report.name)
        files = json.load(report)["files"]
    taken = {
        (name, *arc): key == "executed_branches"
        for name, file in files.items()
        for key in ("executed_branches", "missing_branches")
        for arc in file[key]
    }
    bitmap = sum(1 << bit for bit, arc in enumerate(sorted(taken)) if taken[arc])
    return [bitmap.bit_count(), len(taken), bitmap, hangs]


if __name__ == "__main__":
    print(json.dumps(_replay(sys.argv[1], json.load(sys.stdin))))
