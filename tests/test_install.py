"""Installed outside the checkout, with nothing of it on the path."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from support import ROOT, harness

MAGIC = harness('if (STARTS("BUG!")) abort();')


def install(python, *packages):
    subprocess.run([python, "-m", "venv", "--without-pip", "env"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", "env/bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", *packages], check=True)


def check_c():
    Path("magic.c").write_text(MAGIC)
    command = ["env/bin/fairwing", "fuzz", "magic.c", "--stop-on-finding", "--runs", "500000"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "'BUG!' (4 bytes)" in result.stdout) == (1, True), result.stderr
    subprocess.run(["env/bin/fairwing", "report"], check=True)


def test_an_install_from_git_finds_a_bug():
    install(sys.executable, "--no-deps", f"git+{ROOT.as_uri()}")
    # The other test installs the dependencies. A plain path does not bring the editable install.
    (packages,) = Path("env").glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    check_c()


def test_the_wheel_also_serves_a_newer_python():
    subprocess.run([sys.executable, "-m", "build", "--outdir", "dist", ROOT], check=True)
    install(os.environ["FAIRWING_TEST_PYTHON"], next(Path("dist").glob("*.whl")), "pytest")
    check_c()
    chosen = "not cpythons and (behaviour or solved and not automaton or features or grouped or lone_str)"
    tests = [
        ROOT / f"tests/python/test_{name}.py"
        for name in ("python_behaviour", "python_puzzles", "python_findings", "typed")
    ]
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("PYTEST")
    }
    subprocess.run(
        ["env/bin/python", "-m", "pytest", "-q", "--basetemp=inner", "-k", chosen, *tests],
        env=environment,
        check=True,
    )
