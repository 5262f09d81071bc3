"""Installed outside the checkout, with nothing of it on the path."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, harness


def wheel():
    subprocess.run([sys.executable, "-m", "build", "--outdir", "dist", ROOT], check=True)
    return next(Path("dist").glob("*.whl"))


@pytest.mark.parametrize("package", [wheel, lambda: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_an_installed_fairwing_finds_a_bug(package):
    subprocess.run([sys.executable, "-m", "venv", "env"], check=True)
    subprocess.run(["env/bin/pip", "install", "--quiet", "--no-compile", package()], check=True)
    Path("magic.c").write_text(harness('if (STARTS("BUG!")) abort();'))
    command = ["env/bin/fairwing", "fuzz", "magic.c", "--stop-on-finding", "--runs", "500000"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "'BUG!' (4 bytes)" in result.stdout) == (1, True), result.stderr
