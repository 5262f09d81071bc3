"""Functions with typed parameters, and Hypothesis's tests and machines, as targets."""

import os
from pathlib import Path

import pytest
from support import corpus, fairwing, findings, fuzz, run, seeds, write

TYPES = """
    from __future__ import annotations
    import enum
    from dataclasses import dataclass
    from typing import Annotated, Literal, NamedTuple, TypedDict
    import pydantic
    from annotated_types import Gt, MaxLen

    class Speed(enum.Enum):
        POST, COURIER = 1, 2
    class Point(NamedTuple):
        x: float
        y: bool
    class Extras(TypedDict):
        mode: Literal["a", "b"]
    @dataclass
    class Node:
        label: str
        children: list[Node]
        def __post_init__(self):
            if "!" in self.label: raise ValueError("while it is being made")
    class Order(pydantic.BaseModel):
        count: int = pydantic.Field(ge=1, le=5000)
        speed: Speed

    async def ship(order: Order, /, node: Node | None, *, extras: Extras, point: Point,
                   weight: Annotated[int, Gt(10)], code: Annotated[str, MaxLen(3)],
                   rate: Annotated[int, pydantic.Field(lt=0)], strict: bool = False):
        assert weight > 10 and len(code) <= 3 and rate < 0 and type(point.y) is bool
        if order.speed is Speed.COURIER and order.count == 4321:
            if node and node.children and node.children[0].label == "leaf":
                if extras["mode"] == "b" and rate == -61703 and strict:
                    raise LookupError("planted")
    """


def test_values_of_each_kind_of_type_are_made_searched_and_shown_as_source():
    write(t_py=TYPES)
    fuzz("t.py:ship", "--stop-on-finding", "--include=t", runs=40_000, expect=1)
    (finding,) = findings()
    assert finding["summary"] == "LookupError: planted"
    call = (
        "ship(Order(count=4321, speed=Speed.COURIER), node=Node(label='', children=[Node(label='leaf', children=[])]), "
        "extras={'mode': 'b'}, point=Point(x=0.0, y=False), weight=11, code='', rate=-61703, strict=True)"
    )  # fmt: skip
    assert finding["arguments"] == call
    assert call in Path(finding["report"]).read_text()
    assert call in fairwing("replay", "t.py:ship", finding["input"], expect=1).stdout


def test_a_file_is_the_text_of_a_lone_str_and_a_crash_has_its_arguments():
    write(t_py="import os\ndef parse(text: 'str'):\n  if 'naïve' in text and len(text) > 5: os.abort()")  # fmt: skip
    fuzz("t.py:parse", "--seeds", seeds("a very naïve seed".encode()), runs=5, expect=1)
    (finding,) = findings()
    text = Path(finding["input"]).read_text()
    assert text in ("0naïve", "naïve0")
    assert (finding["kind"], finding["arguments"]) == ("crash", f"parse(text={text!r})")


def test_what_could_take_bytes_still_gets_them():
    hints = ["", ": bytes", ": Any", ": bytes | str", ": Sequence[int]", ": AnyStr", ": 'Unknown'"]
    lines = [f"def f{at}(data{hint}, other: int = 7): assert (data, other) == (b'x', 7)" for at, hint in enumerate(hints)]  # fmt: skip
    lines.append(f"def f{len(hints)}(data: str): data.decode()")
    write(t_py="\n".join(["from typing import *", *lines]))
    seeds(b"x")
    for at in range(len(lines)):
        fairwing("replay", f"t.py:f{at}", "seeds", "--include=t")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("class Odd:\n  def __init__(self, x): pass\ndef f(a: int, odd: list[Odd]): pass", ["`odd: list[t.Odd]`", "register_type_strategy"]),
        ("def f(a: int, b: 'Later'): pass", ["`b: Later`", "TYPE_CHECKING"]),
        ("from hypothesis import given\n@given(n=...)\ndef f(tmp_path, n: int): pass", ["tmp_path", "t.py::f"]),
        ("import hypothesis.core as core\ndel core.execute_explicit_examples\n@core.given(n=...)\ndef f(n: int): pass", ["does not fit", "pip install"]),
    ],
    ids=["type", "name", "fixture", "version"],
)  # fmt: skip
def test_what_cannot_be_given_is_named_with_the_fix(source, words):
    write(t_py=source)
    said = fuzz("t.py:f", "--include=t", expect=2).stderr
    assert [word for word in words if word not in said] == [], said


def test_methods_bounds_and_lookalikes_give_no_false_finding():
    write(
        t_py="""
        import re, unittest
        from typing import Annotated
        from annotated_types import MultipleOf
        from hypothesis import assume, given
        from pydantic import BaseModel, Field
        class Base(unittest.TestCase):
            def setUp(self): self.prefix = "x"
            def parse(self, text: str): return self.prefix + text
        class Heir(Base): pass
        def decode(text): return text
        def round_trip(text: str):
            text = text + ""
            decode(text)
        class Part(BaseModel):
            code: str = Field(pattern=r"^[A-Z]{3}-[0-9]{4}$")
        def bounded(parts: tuple[Part], size: Annotated[int, MultipleOf(8)], word: Annotated[str, Field(pattern="^a+$", max_length=3)]):
            assert size % 8 == 0 and re.match("a+$", word) and len(word) < 4
        @given(n=...)
        async def assumes(n: int): assume(n > 0)
        """
    )
    for name in ("Heir.parse", "round_trip", "bounded", "assumes"):
        fuzz(f"t.py:{name}", "--include=t", "--out", name, runs=200)


GIVEN = """
    from hypothesis import assume, example, given, note, settings, strategies as st
    from hypothesis.stateful import Bundle, RuleBasedStateMachine, rule

    class TestIt:
        @settings(database=None, max_examples=1, derandomize=True)
        @example(["a long and", "unguessable pair"], 3)
        @given(st.lists(st.text()), st.integers(min_value=0))
        def test_example(self, words, size):
            assume(size)
            assert hash(" ".join(words)) != hash("a long and unguessable pair")

    @example(5j)
    @given(st.just(0))
    def test_odd_example(value):
        assert not value

    @given(st.data())
    def test_draws(data):
        note("a note")
        assert data.draw(st.integers()) != -4172

    class Machine(RuleBasedStateMachine):
        keys = Bundle("keys")
        closed = False
        @rule(target=keys, key=st.integers(0, 1_000_000))
        def open(self, key):
            return key
        @rule()
        def close(self):
            self.closed = True
        @rule(key=keys)
        def write(self, key):
            if self.closed and key == 731_905: raise LookupError
    TestMachine = Machine.TestCase
    TestMachine.settings = settings(database=None, max_examples=1, derandomize=True)
    """


def test_hypothesis_findings_show_their_calls_and_then_fail_plain_pytest():
    write(test_it_py=GIVEN)
    shown = {}
    for name in ("TestIt.test_example", "test_odd_example", "test_draws", "Machine"):
        options = ["--stop-on-finding", "--include=test_it", "--out", name]
        fuzz(f"test_it.py:{name}", *options, runs=60_000, expect=1)
        (shown[name],) = [each["arguments"] for each in findings(name)]
    assert shown["TestIt.test_example"] == "test_example(words=['a long and', 'unguessable pair'], size=1)"  # fmt: skip
    assert shown["test_odd_example"] == "test_odd_example(value=5j)"
    assert shown["test_draws"] == "test_draws(data=data(...))\n# a note\n# Draw 1: -4172"
    assert sorted(shown["Machine"].splitlines()) == [
        "keys_0 = state.open(key=731905)",
        "state = Machine()",
        "state.close()",
        "state.teardown()",
        "state.write(key=keys_0)",
    ]
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    said = run("pytest", "-p", "fairwing.pytest_plugin", expect=1, env=env).stdout
    assert "4 failed" in said
    assert said.count("Fairwing's input exception-") >= 4


def test_an_input_in_hypothesis_own_encoding_keeps_its_meaning():
    write(
        t_py="""
        from hypothesis import given, settings, strategies as st
        @settings(database=None)
        @given(st.integers(10, 20), st.integers(0, 999))
        def check(a, b):
            assert (a, b) != (13, 258)
        """
    )
    seeds(b"\3\1\2")
    for name in ("check.hypothesis.fuzz_one_input", "check"):
        fairwing("replay", f"t.py:{name}", "seeds", "--include=t", expect=1)
    fuzz("t.py:check", "--seeds=seeds", "--include=t", runs=2000, expect=1)
    (finding,) = findings()
    assert (finding["arguments"], Path(finding["input"]).read_bytes()) == ("check(a=13, b=258)", b"\xf7fw\x0d\2\1")  # fmt: skip
    assert all(data.startswith(b"\xf7fw") for data in corpus().values() if data)


def test_the_oldest_hypothesis_that_is_supported_works():
    write(test_it_py=GIVEN)
    env = {"PYTHONPATH": os.environ["FAIRWING_TEST_OLD_HYPOTHESIS"]}
    version = run(
        "python", "-c", "import hypothesis; print(hypothesis.__version__)", env=env
    ).stdout
    assert version.startswith("6.135.")
    for name, text in (("test_draws", "Draw 1: -4172"), ("Machine", "state.open(key=731905)")):
        options = ["--stop-on-finding", "--include=test_it", "--out", name]
        assert text in fuzz(f"test_it.py:{name}", *options, runs=60_000, expect=1, env=env).stdout


def test_replay_shows_what_the_target_prints_and_opens_the_debugger():
    write(
        t_py="""
        import sys
        def f(text: str):
            print("out", text, "\\x1b[2J")
            print("err", text, file=sys.stderr)
            local = len(text) * 111
            assert text != "bad"
        """
    )
    seeds(b"good", b"bad")
    result = fairwing("replay", "t.py:f", "seeds/seed-0")
    assert (result.stdout.splitlines()[0], result.stderr) == (r"out good \x1b[2J", "err good\n")
    assert "out bad" in fairwing("replay", "t.py:f", "seeds", expect=1).stdout
    assert "(Pdb) 333" in fairwing("replay", "t.py:f", "seeds", "--pdb", input="p local\nq\n", expect=1).stdout  # fmt: skip


@pytest.mark.parametrize(
    ("strategy", "word"),
    [
        ('from_regex(r"[a-z]+-[0-9]{1,4}", fullmatch=True)', "lantern-482"),
        ('lists(st.characters(codec="ascii")).map("".join)', "Dock 9/East"),
    ],
)
def test_a_text_that_is_joined_from_letters_is_led_to_a_word(strategy, word):
    write(
        tags_py=f"""
        from hypothesis import given, strategies as st
        @given(st.{strategy})
        def test_tag(tag):
            assert tag != {word!r}
        """
    )
    fuzz("tags.py:test_tag", "--stop-on-finding", runs=15_000, expect=1)
    assert word in findings()[0]["arguments"]
