"""A stored input keeps its meaning while the target changes, or is known to have lost it."""

import collections
import shutil
import sqlite3
from pathlib import Path

import pytest
from support import ROOT, fairwing, findings, fuzz, run, write

from fairwing.model.calls import is_same_call
from fairwing.options import TargetOptions
from fairwing.python.values import rules
from fairwing.targets.recognise import recognise
from fairwing.triage.replayer import Replayer

RELEASED = ROOT / "tests/python/released_machine"  # a campaign whose inputs number their rules
SAFE = (RELEASED / "machine.txt").read_text()
CALLS = "build() measure(size=3) shut() lock(code=42) wrench() teardown()"
CALL = "\n".join(["state = Safe()", *(f"state.{each}" for each in CALLS.split())])
IDLE_RULES = "".join(f"\n    @rule()\n    def {name}(self): pass\n" for name in ("admire", "knock"))


def key(name):
    return rules.keys_of((name,))[0].to_bytes(rules.KEY_BYTES)


NAMED = b"\xf7fm" + b"\0".join(
    [key("build"), key("measure") + b"\3", key("shut"), key("lock") + b"*", key("wrench")]
)


def replayer_of(target):
    return Replayer(recognise([Path(target)], TargetOptions(include=("machine",))))


def test_a_released_campaign_is_migrated_and_then_outlasts_new_rules():
    shutil.copytree(RELEASED, "out")
    with sqlite3.connect("out/campaign.db") as database:
        database.executescript(Path("out/campaign.sql").read_text())
    for source in (SAFE, SAFE + IDLE_RULES):
        write(machine_py=source)
        fuzz("machine.py:Safe", "--include=machine", runs=1, expect=1)
        (finding,) = findings()
        assert (finding["id"], finding["fixed"], finding["arguments"]) == ("925788974db6", False, CALL)  # fmt: skip
        assert Path(finding["input"]).read_bytes().startswith(NAMED)


def test_any_bytes_choose_each_rule_about_as_often_and_a_new_rule_takes_only_its_share():
    keys = rules.keys_of(("push", "pop", "peek", "pop"))
    before = [rules.ranked(keys, number << 11)[0] for number in range(4000)]
    assert min(collections.Counter(before)[at] for at in range(4)) > 700
    more = [*keys, *rules.keys_of(("new",))]
    assert all(rules.ranked(more, n << 11)[0] in (at, 4) for n, at in enumerate(before))


def test_a_saved_input_still_fails_pytest_once_a_rule_has_a_bundle_and_the_rules_are_inherited():
    source = SAFE.replace("class Safe(", "class Base(").replace(
        "import Rule", "import Bundle, Rule"
    )
    source += """
class Safe(Base):
    keys = Bundle("keys")
    @rule(target=keys)
    def cut(self): return 1
    @rule(key=keys)
    def turn(self, key): pass
Safe.TestCase.settings = __import__("hypothesis").settings(phases=["explicit"])
TestSafe = Safe.TestCase
"""
    write(test_it_py=source)
    Path("fuzz_inputs/test_it/Safe").mkdir(parents=True)
    Path("fuzz_inputs/test_it/Safe/exception-1").write_bytes(NAMED)
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert "state.lock(code=42)" in run("pytest", "-p", "fairwing.pytest_plugin", expect=1, env=env).stdout  # fmt: skip


def test_an_input_outlasts_a_new_rule_that_initializes():
    added = "\n    @initialize(age=st.integers())\n    def age(self, age): pass\n"
    write(machine_py=SAFE + added)
    Path("input").write_bytes(NAMED)
    said = fairwing("replay", "--include=machine", "machine.py:Safe", "input", expect=1).stdout
    assert "state.age(age=0)" in said and "state.lock(code=42)" in said


def test_the_call_of_a_passing_input_tells_a_fix_from_a_change_of_meaning():
    fixed = SAFE.replace("assert not", "_ =").replace("initialize, rule", "initialize, invariant, rule")  # fmt: skip
    write(machine_py=fixed + "\n    @invariant()\n    def holds(self): pass\n")
    with replayer_of("machine.py:Safe") as replayer:
        assert not replayer.replay([NAMED])
        assert is_same_call(CALL, replayer.call_of(NAMED))
        assert not is_same_call(CALL, replayer.call_of(NAMED.replace(b"*", b"+")))
    write(machine_py="from typing import Literal\ndef f(mode: Literal['new', 'a', 'b']): pass")
    with replayer_of("machine.py:f") as replayer:
        assert replayer.call_of(b"\1") == "f(mode='a')"


@pytest.mark.parametrize(
    ("then", "now", "is_same"),
    [
        ("f(it=<A object at 0x7f01>)", "f(it=<A object at 0x7fe2>)", True),
        ("f(data=data(...))\n# took 3 s\n# Draw 1: 5", "f(data=data(...))\n# Draw 1: 5\n# Draw 2: 0", True),
        ("f(data=data(...))\n# Draw 1: 5", "f(data=data(...))\n# Draw 1: 6", False),
        ("state.open()\nstate.teardown()", "keys_0 = state.open()\nstate.teardown()", True),
        ("state.a()\nstate.b()", "state.b()\nstate.a()", False),
        ("f(n=1)", None, False),
        ("f(n=7, word='')", "f(count=7, word='')", True),
        ("f(all=[A(n=7)])", "f(all=[A(n=7, ok=False)])", True),
        ("f(x=0, y=1)", "f(new=0, x=1, y=0)", False),
        ("f(all=[1, 2])", "f(all=[1, 5, 2])", False),
    ],
)  # fmt: skip
def test_calls_are_compared_by_what_the_input_decides(then, now, is_same):
    assert is_same_call(then, now) == is_same
