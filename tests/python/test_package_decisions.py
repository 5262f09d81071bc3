"""What is decided about a package's calls, with no worker."""

import ast
import contextlib
import datetime
import importlib
import io
import sys
import typing
from pathlib import Path
from typing import Literal, Protocol, TypedDict

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write

from fairwing.model.sequences import head_of
from fairwing.python.failures import results
from fairwing.python.failures.blame import Blamer
from fairwing.python.failures.circumstances import Circumstances
from fairwing.python.failures.rulings import take_ruling
from fairwing.python.instrument.asserts import explain_asserts
from fairwing.python.instrument.recursion import recursive_names
from fairwing.python.package import pairs
from fairwing.python.package.inputs import calls
from fairwing.python.package.inputs.calls import Built, Call, Constant, Drawn, Variable
from fairwing.python.package.inputs.composing import Catalogue
from fairwing.python.package.inputs.factories import FACTORIES
from fairwing.python.package.inputs.mutating import SequenceMutator
from fairwing.python.package.learning.examples import documented
from fairwing.python.package.learning.knowledge import Example, Knowledge
from fairwing.python.package.operations import Describer
from fairwing.python.package.running import Runner
from fairwing.python.package.surface import Surface
from fairwing.python.values.harness import SKIPPED
from fairwing.targets.package import packages_in

SEEDED = settings(derandomize=True, database=None, deadline=None)
BYTE = st.integers(0, 255)
LEAVES = st.one_of(
    st.none(), st.booleans(), st.integers(-(2**126), 2**126), st.floats(allow_nan=False), st.text(), st.binary(),
    st.builds(Variable, BYTE, BYTE), st.builds(Constant, st.text()), st.builds(Drawn, st.binary()),
)  # fmt: skip
NODES = st.recursive(LEAVES, lambda at: st.builds(Built, st.sampled_from([*FACTORIES]), st.lists(at, max_size=3).map(tuple)), max_leaves=6)  # fmt: skip
CALLS = st.builds(Call, st.text().map(head_of), BYTE, st.lists(NODES, max_size=3).map(tuple), st.lists(st.tuples(st.text(), NODES), max_size=2).map(tuple))  # fmt: skip


@SEEDED
@given(st.lists(CALLS, max_size=3))
def test_calls_come_back_from_their_bytes(sequence):
    assert repr(calls.decoded(calls.encoded(sequence))) == repr(sequence)


@SEEDED
@given(st.binary())
def test_any_bytes_give_calls_that_keep_their_meaning(data):
    first = calls.decoded(head_of("f") + data)
    assert repr(calls.decoded(calls.encoded(first))) == repr(first)


@pytest.fixture
def load(monkeypatch):
    """Gives the surface of the package `kit`."""

    def load(**modules):
        Path("kit").mkdir()
        write(**{f"kit/{name}_py": text for name, text in modules.items()})
        monkeypatch.syspath_prepend(Path.cwd())
        return Surface(importlib.import_module("kit"))

    yield load
    for name in [each for each in sys.modules if each.partition(".")[0] == "kit"]:
        del sys.modules[name]


def catalogue_of(surface, known=None):
    return Catalogue(map(Describer(surface, known or Knowledge()).operation_for, surface.members))


def runner_of(surface, known=None):
    return Runner(catalogue_of(surface, known), Blamer(surface.home, True), lambda *_: None)


CLASSES = """
import json
from decimal import Decimal, InvalidOperation
class Bad(Exception): pass
class Unequal(AssertionError): pass
class Mixin:
  def size(self): return self.length
class Sized(Mixin):
  length = 1
class Reader:
  def __init__(self, text): self.check(text)
  def check(self, text):
    if not text: raise Bad
class BadSyntax(Exception): pass
def unrelated(): raise BadSyntax
"""


@pytest.mark.parametrize(
    ("body", "arguments", "verdict"),
    [
        ("raise IndexError('on purpose')", ("",), "refusal"),
        ("open('/no/such/' + text)", ("a",), "refusal"),
        ("'x' * count", ("", 10**11), "refusal"),
        ("text[0]", ("",), "finding"),
        ("1 / count", ("", 0), "finding"),
        ("a, b = text.split('=')", ("a",), "finding"),
        ("max(text.split())", ("",), "finding"),
        ("try: text[0]\n  except Exception as error: raise Bad from error", ("",), "finding"),
        ("try: text[0]\n  except IndexError: raise Bad", ("",), "refusal"),
        ("int(text)", ("a",), "doubt"),
        ("if not text: raise Bad\n  int(text)", ("a",), "finding"),
        ("if not text: raise Bad\n  if text == '-': raise ValueError\n  int(text)", ("a",), "doubt"),
        ("Reader(text)\n  int(text)", ("a",), "finding"),
        ("for digit in text: '0123'.index(digit)", ("ab",), "doubt"),
        ("if not text: raise Bad\n  for digit in text: '0123'.index(digit)", ("ab",), "finding"),
        ("text.index(':')", ("ab",), "finding"),
        ("b''.decode(text)", ("\0",), "refusal"),
        ("{}[type(extra).__name__]", ("", 1, 5), "doubt"),
        ("{}[type(extra / 2).__name__]", ("", 1, 5), "finding"),
        ("if not text: raise Bad\n  json.loads(text)", ("a",), "finding"),
        ("if not text: raise Bad\n  Decimal(text)", ("a",), "doubt"),
        ("(at for at in ()).throw(Bad())", ("",), "refusal"),
        ("raise Unequal", ("",), "refusal"),
        ("raise AssertionError", ("",), "finding"),
        ("Mixin().size()", ("",), "doubt"),
        ("Sized().missing", ("",), "finding"),
        ("assert text", ("",), "doubt"),
        ("words = text.split()\n  assert words", ("",), "finding"),
        ("{'a': 1}[text]", ("b",), "doubt"),
        ("{'a': 1}[text[:1]]", ("bc",), "finding"),
        ("text[count]", ("a", 4), "doubt"),
        ("[1][count >> 50]", ("", 1 << 51), "doubt"),
        ("extra.upper()", ("", 1, 5), "doubt"),
        ("None.upper()", ("", 1, 5), "finding"),
        ("if not text: raise Bad\n  text.encode(extra or 'ascii')", ("a", 1, "b"), "doubt"),
        ("'Raises KeyError if it is unknown.'\n  {'a': 1}[text[:1]]", ("bc",), "doubt"),
        ("'Raises Bad. It gives no KeyError.'\n  {'a': 1}[text[:1]]", ("bc",), "finding"),
        ("(lambda a: 0)(**extra)", ("", 1, Built("dict", ())), "doubt"),
        ("(lambda a: 0)(**{})", ("", 1, Built("dict", ())), "finding"),
        ("copy = dict(extra)\n  copy['name']", ("", 1, Built("dict", ())), "doubt"),
        ("own = {'a': 1}\n  own['name']", ("", 1, Built("dict", ())), "finding"),
    ],
)  # fmt: skip
def test_a_refusal_is_told_from_an_accident(load, body, arguments, verdict):
    source = f"{CLASSES}\ndef f(text: str, count: int = 1, extra: object = None):\n  {body}"  # fmt: skip
    runner, ruling = runner_of(load(__init__=source)), None
    try:
        runner.run([Call(head_of("kit.f"), 0, arguments)])
    except Exception as error:
        ruling = take_ruling(error)
    assert ("refusal" if not ruling else "doubt" if ruling.doubt else "finding") == verdict


@pytest.mark.parametrize(
    ("method", "failing", "is_recorded", "verdict"),
    [
        ("__truediv__", "1 / 0", False, "refusal"),
        ("mean", "1 / 0", False, "finding"),
        ("add", "'a' < 1", True, "doubt"),
        ("add", "'a' < 1", False, "finding"),
        ("add", "None < 1", True, "finding"),
    ],
)
def test_a_method_may_fail_as_pythons_own_would(method, failing, is_recorded, verdict):
    seen = Circumstances()
    seen.begin_call("add", ["a"], {})
    seen.begin_call(method, [1], {})
    seen.recorded += [1] * is_recorded
    with pytest.raises((TypeError, ZeroDivisionError)) as raised:
        exec(compile(failing, "/kit/a.py", "eval"))
    ruling = Blamer("/kit/", True).ruling_on(raised.value, seen)
    assert ("refusal" if not ruling else "doubt" if ruling.doubt else "finding") == verdict


def test_a_hang_has_a_doubt_only_in_the_call_that_was_given_a_path():
    (seen := Circumstances()).begin_call("", [Path("/")], {})
    assert seen.doubt_of_hang() and not seen.doubt_of_cost()
    seen.begin_call("", ["/"], {})
    assert not seen.doubt_of_hang()


PAGES = """
class Page:
  def __init__(self): self.lines = []
  def after(self, start_line: int): return self.lines[start_line + 1]
  def padded(self, spaces: int): return self.lines[spaces + 1]
  @classmethod
  def styled(cls, name: str): return {}[name]
"""


@pytest.mark.parametrize(
    ("method", "argument", "has_doubt"),
    [("after", 3, True), ("after", 0, False), ("padded", 3, False), ("styled", "bold", True)],
)
def test_a_place_in_an_object_or_a_key_may_be_the_callers_to_check(load, method, argument, has_doubt):  # fmt: skip
    runner, receiver = runner_of(load(__init__=PAGES + "def f(text: str): pass")), Variable(1, 0)
    arguments = (argument,) if method == "styled" else (receiver, argument)
    earlier = [Call(head_of("kit.f"), 0, ("bold",)), Call(head_of("kit.Page"), 1, ())]
    with pytest.raises(LookupError) as raised:
        runner.run([*earlier, Call(head_of(f"kit.Page.{method}"), 2, arguments)])
    assert bool(take_ruling(raised.value).doubt) == has_doubt


def test_the_public_members_are_listed_once_and_helpers_are_marked(load):
    surface = load(
        __init__="from kit.core import Box, encode\nfrom kit._wire import decode",
        core="""
        import abc, json
        from os.path import join
        def encode(value): return tidy(value)
        def tidy(value): pass
        def _hidden(): pass
        class Base(abc.ABC):
            def size(self): pass
            @abc.abstractmethod
            def shape(self): pass
        class Box(Base):
            def shape(self): pass
            def __len__(self): return 0
        class Oops(Exception): pass
        """,
        _wire="def decode(data): pass",
        broken="import no_such_module",
        test_core="def test_it(): pass",
    )
    assert {at.name: at.is_helper for at in surface.members} == {
        **dict.fromkeys(["kit.Box", "kit.Box.shape", "kit.Box.__len__", "kit.Box.size"], False),
        **{"kit.encode": False, "kit.decode": False, "kit.core.tidy": True},
    }
    assert ["kit.broken" in note for note in surface.notes] == [True]
    assert "kit:encode --inverse decode" in pairs.suggestions(surface.members)[0]


def test_methods_that_are_looked_up_by_name_are_helpers(load):
    families = "".join(f"  def {at}_{n}(self, node): pass\n" for at in ("p", "draw", "get") for n in "abc")  # fmt: skip
    dispatch = "  def run(self, name): getattr(self, f'draw_{name}')\n  def do_it(self): pass"
    surface = load(__init__=f"class Walker:\n{families}{dispatch}")
    stems = {(at.attribute.partition("_")[0], at.is_dispatched) for at in surface.members}
    assert stems == {("p", True), ("draw", True), *((at, False) for at in ("", "get", "run", "do"))}


def test_a_function_that_the_package_calls_after_checks_may_count_on_them(load):
    steps = "".join(f"def {at}(text: str): pass\n" for at in ("before", "after", "tried", "alone"))
    validate = "def validate(text: str):\n before(text)\n try: tried(text)\n except ValueError: raise KeyError\n after(text)"  # fmt: skip
    surface = load(__init__="def front(): pass", codes=steps + validate)
    doubted = [at.name for at in catalogue_of(surface).wanted if at.doubt]
    assert doubted == ["kit.codes.after", "kit.codes.tried"]


@pytest.mark.parametrize(
    ("manual", "has_doubt"),
    [("", True), ("Words are tidy.", True), ("Use `tidy`.", False), ("tidy('a')", False), (".. automodule:: kit.core", False)],
)  # fmt: skip
def test_an_inner_function_is_offered_by_the_manual_and_not_by_a_test(load, manual, has_doubt):
    core = "def encode(text): return tidy(text)\ndef tidy(text): pass"
    surface = load(__init__="from kit.core import encode", core=core)
    write(README_md=manual)
    tested = Example([Call(head_of("kit.core.tidy"), 0, ("a",))], True, {})
    known = Knowledge({"kit.core.tidy": [tested]}, documented={*documented(surface, [Path("README.md")])})  # fmt: skip
    (tidy,) = (at for at in surface.members if at.name == "kit.core.tidy")
    assert bool(Describer(surface, known).operation_for(tidy).doubt) == has_doubt


@pytest.mark.parametrize(("tried", "is_dropped"), [("bool", True), ("int", False)])
def test_an_option_that_took_anything_may_be_no_switch(load, tried, is_dropped):
    surface = load(__init__="def join(glue=None): return glue.join('ab')")
    known = Knowledge(trials={"kit.join": {"glue": [(tried, True)]}})
    runner = runner_of(surface, known)
    sequence = [Call(head_of("kit.join"), 0, (True if tried == "bool" else 1,))]
    try:
        runner.run(sequence)
    except AttributeError as error:
        assert not is_dropped and take_ruling(error).doubt
    else:
        assert is_dropped


def test_mutants_make_their_calls_with_values_of_the_declared_types(load):
    surface = load(
        __init__="""
        import datetime, enum
        from typing import Literal
        seen = set()
        class Tint(enum.Enum): RED, BLUE = 1, 2
        class Pen:
            def __init__(self, tint: Tint): assert type(tint) is Tint
        def draw(pen: Pen, points: list[tuple[int, float]], day: datetime.date, *, cap: Literal["a", "b"] = "a", **more):
            assert type(pen) is Pen and type(day) is datetime.date and cap in ("a", "b")
            assert all(tuple(map(type, at)) == (int, float) for at in points)
            seen.update([cap, bool(points), ("width", type(more.get("width", 1)))], more)
        """
    )
    mutate = SequenceMutator(catalogue_of(surface), lambda head: True, calls.decoded)
    runner, data, skipped = runner_of(surface), b"", 0
    for seed in range(1500):
        data = mutate(data if seed % 10 else b"", seed, None) or data
        assert repr(mutate.decoded(data)) == repr(calls.decoded(data))
        skipped += runner.run(calls.decoded(data)) is SKIPPED
    assert surface.root.seen == {"a", "b", True, False, "width", ("width", int)}
    assert skipped < 150


class Sized(Protocol):
    def size(self, unit: str) -> int: ...


class Row(TypedDict):
    name: str


@pytest.mark.parametrize(
    ("hint", "value", "fits"),
    [
        (float, 1, True),
        (bool, NotImplemented, True),
        (list[int], [numpy.int64(1)], True),
        (Row, {"name": "a", "more": 1}, True),
        (Sized | None, 5, True),
        (typing.TextIO, io.BytesIO(), True),
        (typing.Callable[[int], int], lambda: 0, True),
        (datetime.date, datetime.datetime.min, True),
        (tuple[int, ...], (1, 2), True),
        (str, None, False),
        (Literal["a"], "b", False),
        (dict[str, list[int]], {"a": [1], "b": [2, "3"]}, False),
    ],
)
def test_a_result_breaks_only_what_a_type_checker_would_hold_it_to(hint, value, fits):
    assert results.fits(value, results.checkable(hint)) == fits


@pytest.mark.parametrize(
    ("there", "back", "value", "survives"),
    [
        (repr, float, float("nan"), True),
        (lambda items: items.pop(), lambda item: [item], [1], True),
        (lambda text: None, str, "refused", True),
        (str.upper, "lower", "a", True),
        (str.upper, "lower", "A", False),
        (str.upper, int, "a", False),
    ],
)
def test_a_round_trip_compares_with_the_argument_as_it_was(there, back, value, survives):
    with contextlib.nullcontext() if survives else pytest.raises(results.WrongResult):
        results.with_round_trip(there, there, back, False)(value)


def test_a_comparison_that_fails_shows_values_that_were_each_evaluated_once():
    explain_asserts(tree := ast.parse("def f(items): assert items.pop() in (1, 2)"))
    exec(compile(tree, "t.py", "exec"), names := {})
    with pytest.raises(AssertionError, match=r"^assert 4 in \(1, 2\)$"):
        names["f"]([3, 4])


def test_one_function_of_each_cycle_is_taken_for_recursive():
    source = "def a(): b()\ndef b(): a(); c()\ndef c(): pass\nclass T:\n  def show(self, kid): kid.show()"
    assert recursive_names(ast.parse(source)) == {"a", "show"}


def test_a_checkout_lists_its_packages_and_not_its_tests_or_tools():
    for folder in ("src/kit", "tests", "docs"):
        Path(folder).mkdir(parents=True)
        Path(folder, "__init__.py").touch()
    write(setup_py="", release_py="")
    assert packages_in(Path()) == ["src/kit"]
