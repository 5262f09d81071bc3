"""How the values of a typed target stand in an input, and how they are made simpler."""

import math
import struct
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.internal.conjecture.data import ConjectureData

from fairwing.model import messages
from fairwing.model.choices import Choice, Layout, Reader
from fairwing.python.values import drawing
from fairwing.python.values.value_mutator import ValueMutator
from fairwing.triage.shrink.simplifying import Simplifier

bounds = st.none() | st.integers(-300, 300) | st.integers(-(2**70), 2**70)
ranges = st.tuples(bounds, bounds).filter(lambda at: None in at or at[0] < at[1])
sizes = st.tuples(st.integers(0, 3), st.integers(0, 6)).map(lambda at: (at[0], sum(at)))
awkward_bytes = st.lists(st.sampled_from(b"\xf5\xc0\xc1\xff\0"), max_size=9).map(bytes)


@st.composite
def choices(draw):
    (low, high), (least, most) = draw(ranges), draw(sizes)
    binary = st.binary(min_size=least, max_size=most) | awkward_bytes.map(
        lambda at: at.ljust(least)[:most]
    )
    return draw(
        st.builds(Choice, st.booleans() | st.floats(allow_nan=False))
        | st.builds(Choice, st.integers(low, high), st.just(low), st.just(high))
        | st.builds(Choice, st.text(min_size=least, max_size=most) | binary, st.just(least), st.just(most))
    )  # fmt: skip


def read_like(reader, choice):
    value, low, high = choice
    if type(value) is bool:
        return reader.boolean(0.5)
    if type(value) is float:
        return reader.real(-math.inf, math.inf, True, 0)
    return {int: reader.integer, str: reader.text, bytes: reader.binary}[type(value)](low, high)


@given(st.lists(choices(), max_size=6))
def test_any_values_are_read_as_they_were_written(written):
    reader = Reader(Layout(written).encoded())
    assert [repr(read_like(reader, each)) for each in written] == [repr(at.value) for at in written]


@given(
    st.binary(max_size=40), ranges, sizes, st.floats(allow_nan=False), st.floats(allow_nan=False)
)
def test_any_bytes_give_values_within_their_bounds(data, limits, size, one, other):
    (low, high), (least, most), (bottom, top) = limits, size, sorted([one + 0.0, other + 0.0])
    value = Reader(data).integer(low, high)
    assert (low is None or low <= value) and (high is None or value <= high)
    assert bottom <= Reader(data).real(bottom, top, False, 5e-324) <= top
    assert least <= len(Reader(data).text(least, most)) <= most
    assert least <= len(Reader(data).binary(least, most)) <= most


def test_values_stand_as_a_comparison_would_see_them():
    written = [Choice("héllo"), Choice(-2), Choice(700, 0, 1000), Choice(1.5), Choice("end")]
    assert Layout(written).encoded() == "héllo".encode() + b"\xff" + struct.pack("<qHd", -2, 700, 1.5) + b"end"  # fmt: skip


STRATEGIES = [
    st.lists(st.integers(0, 9), min_size=2, unique=True),
    st.dictionaries(st.text("abc"), st.floats(0, 1) | st.none()),
    st.recursive(st.booleans(), lambda inner: st.lists(inner) | st.tuples(inner, inner)),
    st.from_regex(r"[a-f]{2}-\d+", fullmatch=True),
    st.sampled_from("wxyz").filter(lambda letter: letter > "x"),
    st.datetimes() | st.decimals(places=2) | st.uuids() | st.permutations(range(4)),
    st.integers(1, 4).flatmap(lambda size: st.binary(min_size=size, max_size=size)),
]


@pytest.mark.parametrize("strategy", STRATEGIES, ids=range(len(STRATEGIES)))
def test_a_strategy_gives_from_our_bytes_what_it_gave_from_hypothesis(strategy):
    compared = 0
    for seed in range(30):
        try:
            with drawing.context_for(theirs := ConjectureData(random=Random(seed)), print):
                value = theirs.draw(strategy)
        except drawing.REJECTIONS:
            continue
        encoded = drawing.layout_of(theirs).encoded()
        with drawing.context_for(ours := drawing.data_from(encoded), print):
            assert repr(ours.draw(strategy)) == repr(value)
        assert drawing.layout_of(ours).encoded() == encoded
        compared += 1
    assert compared > 15


def simplified(strategy, value, fails):
    def attempt(data):
        try:
            with drawing.context_for(drawn := drawing.data_from(data), print):
                return (data, drawing.layout_of(drawn)) if fails(drawn.draw(strategy)) else None
        except drawing.REJECTIONS:
            return None

    *_, data = Simplifier(*attempt(drawing.input_for({"it": value}, {"it": strategy}, print)), attempt).steps()  # fmt: skip
    with drawing.context_for(drawn := drawing.data_from(data), print):
        return drawn.draw(strategy)


trees = st.deferred(lambda: st.integers() | st.tuples(trees, trees))
SHRINKS = [
    (st.integers(), 2**61 + 5, lambda it: it > 1000, 1001),
    (st.integers(), -(2**40), lambda it: abs(it) > 7, 8),
    (st.integers(), 2**50 + 3, lambda it: it % 256 == 3, 3),
    (st.integers(max_value=-5), -900, lambda it: True, -5),
    (st.floats(), 1234.56789e7, lambda it: it > 50, 100.0),
    (st.text(), "zq<é>kw", lambda it: "<" in it and len(it) > 2, "00<"),
    (st.lists(st.integers()), [5, 90, -3, 777, 12], lambda it: 777 in it, [777]),
    (st.tuples(st.integers(), st.integers()), (640, 640), lambda it: it[0] == it[1] > 9, (10, 10)),
    (st.tuples(st.none() | st.text(), st.booleans()), ("word", True), lambda it: it[1], (None, True)),
    (trees, (1, ((2, 99), 3)), lambda it: "99" in str(it), 99),
]  # fmt: skip


@pytest.mark.parametrize(
    ("strategy", "value", "fails", "simplest"), SHRINKS, ids=range(len(SHRINKS))
)
def test_a_failure_is_shrunk_as_values(strategy, value, fails, simplest):
    result = simplified(strategy, value, fails)
    assert sorted(result) == sorted(simplest) if isinstance(result, str) else result == simplest


@given(st.lists(choices(), max_size=4), st.text(), st.text())
def test_an_account_survives_among_what_the_target_prints(written, source, printed):
    layout = Layout(written, [(0, len(written))], b"\xf7")
    earlier = messages.input_line() + messages.source_line("f(0)")
    lines = messages.input_line() + messages.source_line(source) + messages.layout_line(layout)
    output = earlier.decode() + printed + lines.decode() + printed
    assert messages.read_account(output) == messages.Account(source, layout)
    assert messages.without_messages(output) == printed * 2


def test_a_mutator_of_values_keeps_equal_values_equal_and_adds_items_in_place():
    strategy, mutator = (
        st.tuples(st.lists(st.text()), st.text(), st.integers(0, 99)),
        ValueMutator(),
    )

    def values(data):
        with drawing.context_for(drawn := drawing.data_from(data), print):
            mutator.remember(data, drawn.reading())
            return drawn.draw(strategy)

    data = drawing.input_for({"it": (["x"], "x", 42)}, {"it": strategy}, print)
    values(data)

    def mutants(operands):
        return [values(each) for seed in range(100) if (each := mutator(data, seed, operands))]

    assert (["Trash"], "Trash", 42) in mutants((b"x", b"Trash"))
    assert (["x"], "x", 50) in mutants((1042, 1050))
    assert (["x", "x"], "x", 42) in mutants(None)
    assert mutator(b"never run", 0, None) is None
