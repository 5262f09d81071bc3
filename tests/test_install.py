"""Installed outside the checkout, with nothing of it on the path."""

import contextlib
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import ROOT, commit, findings, fuzz, harness

from fairwing import installation
from fairwing.errors import SetupError

MAGIC = harness('if (STARTS("BUG!")) abort();')
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
# What depends on the version of Python: its syntax, its objects, its imports and its tracebacks.
FOR_A_NEWER_PYTHON = [
    "behaviour and not (cpythons or construct or cache)",
    "construct and match",
    "solved and (expression or frozen_keyword)",
    "features or grouped or lone_str",
]


def wheel_from_git():
    """By way of the source distribution and a git URL, so that one build shows both to work."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needs = project["build-system"]["requires"]
    subprocess.run([*PIP, "install", "--no-compile", "--target=tools", *needs], check=True)
    environment = os.environ | {"PYTHONPATH": str(Path("tools").absolute())}
    build = [sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir=dist", ROOT]
    subprocess.run(build, env=environment, check=True)
    subprocess.run(["tar", "-xf", *Path("dist").glob("*.tar.gz")], check=True)
    (source,) = Path.cwd().glob("fairwing-*")
    with contextlib.chdir(source):
        commit()
    options = ["--no-deps", "--no-build-isolation"]
    # Optimising takes most of a build's time, and every other test has an optimised runtime.
    options.append("--config-settings=cmake.define.CMAKE_C_FLAGS_RELEASE=-O0")
    if sys.version_info >= (3, 12):  # its wheel would be for itself alone
        options.append(f"--config-settings=wheel.py-api=cp3{sys.version_info.minor}")
    url = f"git+{source.as_uri()}"
    subprocess.run([*PIP, "wheel", *options, "--wheel-dir=dist", url], env=environment, check=True)
    return next(Path("dist").glob("*.whl"))


def test_a_wheel_from_git_finds_bugs_under_a_newer_python():
    wheel = wheel_from_git()
    python = os.environ["FAIRWING_TEST_PYTHON"]
    subprocess.run([python, "-m", "venv", "--without-pip", "env"], check=True)
    install = [*PIP, "--python=env/bin/python", "install", "--no-compile"]
    subprocess.run([*install, wheel, "pytest"], check=True)

    Path("magic.c").write_text(MAGIC)
    command = ["env/bin/fairwing", "fuzz", "magic.c", "--stop-on-finding", "--seed=1"]
    result = subprocess.run([*command, "--runs=500000"], capture_output=True, text=True)
    assert (result.returncode, "'BUG!' (4 bytes)" in result.stdout) == (1, True), result.stderr
    subprocess.run(["env/bin/fairwing", "report"], check=True)

    chosen = " or ".join(f"({words})" for words in FOR_A_NEWER_PYTHON)
    tests = [
        ROOT / f"tests/python/test_{name}.py"
        for name in ("python_behaviour", "python_puzzles", "python_findings", "typed")
    ]
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("PYTEST")
    }
    inner = ["env/bin/python", "-m", "pytest", "-q", "--basetemp=inner", "-k", chosen, *tests]
    subprocess.run(inner, env=environment, check=True)


def test_a_free_threaded_python_is_refused_with_the_fix(monkeypatch):
    monkeypatch.setattr(sys, "abiflags", "t")
    with pytest.raises(SetupError, match=r"free-threaded.* under an ordinary Python"):
        installation.python_probes()


def test_the_manuals_first_examples_find_their_bug_at_once():
    manual = (ROOT / "docs/python.md").read_text()
    for text, name in re.findall(r"```python\n(# (\S+)\n.*?)```", manual, re.DOTALL):
        Path(name).write_text(text)
    options = ["--stop-on-finding", "--allow=OverflowError"]
    fuzz("test_orders.py::test_price", *options, runs=2000, expect=1)
    assert findings()[0]["summary"] == "ZeroDivisionError: division by zero"
