"""Exported tests fail before the fix and pass after it, with no Fairwing to import."""

import os
import re
import subprocess
import sys
from pathlib import Path

from support import BIN, fairwing, findings, fuzz, harness, seeds, write

BUGS = """\
import datetime
from dataclasses import dataclass
@dataclass
class Order:
    day: datetime.date
    items: list[int]
def fail(): raise KeyError("BUG")
def typed(order: Order, count: int):
    if order.items: fail()
async def text(line: str):
    if line: fail()
    raise ValueError
def exits(data):
    if data: __import__("os")._exit(0) if "BUG" in fail.__code__.co_consts else None
"""
TESTS = """\
import fairwing, pytest
from hypothesis import assume, given, note, stateful, strategies as st
import bugs
@given(st.decimals(0, 9))
def test_given(tmp_path_factory, number):
    note(number), assume(number), bugs.fail()
@fairwing.fuzz_test
@pytest.mark.parametrize("mode", ["a"])
def test_marked(limit, mode, data: bytes):
    if fairwing.FuzzedDataProvider(data).remaining_bytes() > limit: bugs.fail()
class Machine(stateful.RuleBasedStateMachine):
    @stateful.rule(number=st.integers())
    def step(self, number):
        if number: bugs.fail()
"""
SCRIPT = """\
import atheris, sys
with atheris.instrument_imports(): import bugs
atheris.Setup(sys.argv, lambda data: data and bugs.fail())
atheris.Fuzz()
"""
TARGETS = "bugs.py:typed bugs.py:text bugs.py:exits suite/t.py::test_given suite/t.py::test_marked[a] suite/t.py:Machine script.py"  # fmt: skip


def outcome_without_fairwing():
    hidden = "import sys, pytest; sys.modules['fairwing'] = None; pytest.main(['-q', 'exported'])"
    environment = os.environ | {
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    done = subprocess.run([sys.executable, "-P", "-c", hidden], env=environment, capture_output=True, text=True)  # fmt: skip
    return done.stdout + done.stderr


def test_python():
    Path("suite").mkdir()
    Path("suite/t.py").write_text(TESTS)
    Path("suite/conftest.py").write_text("import pytest\n@pytest.fixture\ndef limit(): return 0")
    tables = (f'[targets.t{n}]\ntarget = "{at}"\n' for n, at in enumerate(TARGETS.split()))
    write(bugs_py=BUGS, script_py=SCRIPT, fairwing_toml="".join(tables))
    options = "--allow=ValueError", "--include=bugs", "--seeds", seeds(b"abc"), "--jobs=2"
    fairwing("fuzz", "--runs=60", "--seed=1", *options, expect=1)
    assert "wrote 7 tests" in fairwing("export", "-o", "exported").stdout
    said = outcome_without_fairwing()
    assert "7 failed" in said and len(re.findall(r"^E +KeyError: 'BUG'", said, re.M)) == 6, said
    write(bugs_py=BUGS.replace('raise KeyError("BUG")', "pass"))
    assert "7 passed" in (said := outcome_without_fairwing()), said


def ctest():
    for command in ("cmake -G Ninja -B build", "cmake --build build", "ctest --test-dir build"):
        environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "CC": "gcc"}
        done = subprocess.run(command.split(), env=environment, capture_output=True, text=True)
        assert command.startswith("ctest") or not done.returncode, done.stdout + done.stderr
    return done.stdout


def test_c_and_the_replay_of_a_campaign():
    body = "if (size == 1) sink = data[SLIP];\nif (size == 2 && SLIP) _exit(0);\nif (size == 3 && SLIP) sink = !strdup(\"a\");"  # fmt: skip
    Path("include").mkdir()
    Path("include/slip.h").write_text("#define SLIP 1")
    write(
        h_c=harness(body, '#include "slip.h"'),
        CMakeLists_txt="cmake_minimum_required(VERSION 3.20)\nproject(mine C)\nenable_testing()\nadd_subdirectory(exported)",
    )
    flags = "--cflags=-I include -O0"
    fuzz("h.c", flags, "--one-build", "--seeds", seeds(b"a", b"ab", b"abc"), runs=4, expect=1)
    said = fairwing("replay", "out/target/h", "out", expect=1).stdout
    assert len(findings()) == 3 and all(each["id"] in said for each in findings())
    assert "cannot" not in fairwing("export", "out", "-o", "exported").stderr
    assert "3 tests failed out of 3" in ctest()
    Path("include/slip.h").write_text("#define SLIP 0")
    assert "100% tests passed" in ctest()
    assert "not from an earlier export" in fairwing("export", "out", "-o", ".", expect=2).stderr
