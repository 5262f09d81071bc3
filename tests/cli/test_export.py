"""Exported tests fail before the fix and pass after it, with no Fairwing to import."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

from support import BIN, fairwing, findings, fuzz, harness, run, seeds, write

from fairwing.export.cases import Case, Suite
from fairwing.export.output import Output
from fairwing.export.python import export_python
from fairwing.options import TargetOptions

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
    raise ValueError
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
FUZZED = "bugs.py:typed", "suite/t.py:Machine"
# Their tests need only inputs, so a campaign is spared. The first input of each passes.
GIVEN = "bugs.py:text bugs.py:exits suite/t.py::test_given suite/t.py::test_marked[a] script.py"


def export_given():
    output, options = Output(Path("exported")), TargetOptions.parse({"allow": ["ValueError"]})
    for number, word in enumerate(GIVEN.split()):
        kind = "exit" if "exits" in word else "exception"
        finding = SimpleNamespace(kind=kind, id=number, summary="", arguments=None, doubt=None)
        case = Case(finding, [[b""], [b"abcdefgh" * 30]], "")
        assert not list(export_python(Suite(f"g{number}", [word], options, "", None, [case]), output))  # fmt: skip
    output.write()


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
    tables = (f'[targets.t{n}]\ntarget = "{at}"\n' for n, at in enumerate(FUZZED))
    write(bugs_py=BUGS, script_py=SCRIPT, fairwing_toml="".join(tables))
    options = "--allow=ValueError", "--include=bugs", "--seeds", seeds(b"abc"), "--jobs=2"
    fairwing("fuzz", "--runs=60", "--seed=1", *options, expect=1)
    assert "wrote 2 tests" in fairwing("export", "-o", "exported").stdout
    export_given()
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
    body += "\nif (size == 4) sink = cbrt(*data) * ONE * TWO * (SLIP ? 1e30 : 1);"
    Path("include").mkdir()
    Path("include/slip.h").write_text("#define SLIP 1")
    write(
        h_c=harness(body, "#include <math.h>"),
        one_h="#define ONE sizeof(WORDS)",
        CMakeLists_txt="cmake_minimum_required(VERSION 3.20)\nproject(mine C)\nenable_testing()\nadd_subdirectory(exported)",
    )
    flags = "--cflags=-isystem include -include slip.h -include one.h -D_GNU_SOURCE= -D TWO=2"
    flags += " -D 'WORDS=\"a \\\\b\"' -L include -l m -Xlinker -z -Xlinker now -O0"
    inputs = seeds(b"a", b"ab", b"abc", b"abcd")
    fuzz("h.c", flags, "--one-build", "--seeds", inputs, runs=5, expect=1)
    said = fairwing("replay", "out/target/h", "out", expect=1).stdout
    assert len(findings()) == 4 and all(each["id"] in said for each in findings())
    assert "cannot" not in fairwing("export", "out", "-o", "exported").stderr
    assert "4 tests failed out of 4" in ctest()
    Path("include/slip.h").write_text("#define SLIP 0")
    assert "100% tests passed" in ctest()
    environment = {"PATH": f"{BIN}:{os.environ['PATH']}"}
    said = run("cmake", "-G", "Ninja", "-S", "exported", "-B", "alone", env=environment | {"CC": "", "CXX": ""})  # fmt: skip
    assert "The C compiler identification is Clang" in said.stdout
    assert "not from an earlier export" in fairwing("export", "out", "-o", ".", expect=2).stderr
