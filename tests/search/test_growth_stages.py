"""Which spans are repeated, how, and how far."""

import contextlib
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from records import decoded, encoded, trees
from scripted import Crash, ScriptedSearch

from fairwing.model.lengths import Framed, Length
from fairwing.search.stages.compare.wrap import Slope, wrapping_values
from fairwing.search.stages.growth.growing import Growing
from fairwing.search.stages.growth.guesses import guess_repetitions, without_bulk
from fairwing.search.stages.growth.repeating import Repeating
from fairwing.search.stages.growth.repetitions import Family
from fairwing.search.state import Turn


def repeated(framed, copies=2, seeds=4):
    repetitions = {
        repetition
        for seed in range(seeds)
        for repetition in guess_repetitions(framed, random.Random(seed))
    }
    return {repetition.applied(framed, copies).data for repetition in repetitions}


@pytest.mark.parametrize(
    ("data", "wanted"),
    [
        (b"ab=ab+1", b"abbb=abbb+1"),
        (b"f(x)", b"f(x,x,x)"),
        (b"k=1&", b"k=1&ka=1&kb=1&"),
        (b"<e k='v'/>", b"<e k='v' ka='v' kb='v'/>"),
        (b"neg(7)", b"neg(neg(neg(7)))"),
        (b"<a>t</a>", b"<a><a><a>t</a></a></a>"),
    ],
)
def test_common_shapes_are_guessed(data, wanted):
    assert wanted in repeated(Framed(data))


@pytest.mark.parametrize("seed", range(20))
def test_the_byte_that_tells_two_records_apart_is_always_tried_as_a_counter(seed):
    data = b"A\x16\0G\x12\0L\x0e\0R\0\4dataR\1\4datalga"
    spans = (1, 2, 3, 25), (4, 2, 6, 24), (7, 2, 9, 23), (11, 1, 12, 16), (18, 1, 19, 23)
    lengths = [Length(at, width, 0, end - start, start, end) for at, width, start, end in spans]
    framed = Framed(data, tuple(lengths))
    grown = [
        each.applied(framed, 2).data for each in guess_repetitions(framed, random.Random(seed))
    ]
    assert any(b"R\1\4dataR\2\4dataR\3\4datalga" in each for each in grown)


def test_a_record_is_stretched_repeated_and_nested_with_true_lengths():
    found = [decoded(each) for each in repeated(encoded([b"x"]))]
    for wanted in ([b"xxx"], [b"x", b"x", b"x"], [[[b"x"]]]):
        assert [wanted] in found


@given(st.binary(max_size=40).map(Framed) | trees.map(encoded), st.integers(0, 2000), st.randoms())
def test_no_repetition_passes_the_limit_of_size(framed, room, chance):
    limit = len(framed.data) + room
    for repetition in guess_repetitions(framed, random.Random(chance.random()))[::7]:
        assert len(repetition.applied(framed, repetition.most_copies(framed, limit)).data) <= limit


@given(st.integers(1, 3000))
def test_no_two_copies_of_a_distinct_repetition_are_alike(copies):
    framed = Framed(b"key,")
    repetitions = guess_repetitions(framed, random.Random(1))
    repetition = next(
        at for at in repetitions if at.family is Family.DISTINCT and at.spans == ((0, 4),)
    )
    assert len(set(repetition.applied(framed, copies).data.split(b",")[:-1])) == copies + 1


def climbed(limit, bug, most_hits=254):
    """The search, and the lengths of name that a target which refuses longer ones has seen."""
    seen = []

    def target(data):
        name = re.fullmatch(rb"<(a+)>", data)
        if not name or (size := len(name[1])) > limit:
            return {0: 1}
        seen.append(size)
        if size >= bug:
            raise Crash
        return {0: 1, 1: min(size, most_hits)}

    run = ScriptedSearch(target, b"<a>", b"no")
    for _ in range(2):
        run.visit(Repeating)
    run.state.pace.clock += 100  # so that dear steps can be afforded
    with contextlib.suppress(IndexError):  # no series is left
        while True:
            run.visit(Growing)
    return run, seen


def test_a_series_goes_straight_past_65536_and_keeps_none_of_its_rungs():
    run, seen = climbed(limit=10**9, bug=65_536)
    assert [size for size in seen if size > 41][:6] == [71, 281, 1121, 4481, 17_921, 71_681]
    assert run.state.failed_batches
    assert sorted(run.kept()) == [b"<a>"]


@pytest.mark.parametrize(("timeout", "is_due"), [(0.5, True), (10, False)])
def test_only_the_step_that_should_pass_the_time_limit_waits_for_no_share(timeout, is_due):
    def target(data):
        name = re.fullmatch(rb"<(a+)>", data)
        if name and len(data) > 99:
            run.state.pace.execution_clock += 1e-8 * len(data) ** 2
        return {0: 1, 1: min(len(name[1]), 254)} if name else {0: 1}

    run = ScriptedSearch(target, b"<a>", b"no", timeout=timeout)
    growing = run.stage(Growing)
    for _ in range(2):
        run.visit(Repeating)
    run.state.pace.clock += 100
    while len(run.visit(Growing)[1][0].inputs[0]) < 4480:
        pass
    growing._time.spend(1000)
    assert bool(growing.claim(Turn())) == is_due


def test_a_repetition_that_changes_nothing_that_can_be_seen_is_tried_too():
    run, seen = climbed(limit=10**9, bug=4300, most_hits=1)
    assert (max(seen), bool(run.state.failed_batches)) == (4481, True)


def test_only_the_short_records_of_a_long_input_are_repeated():
    framed = encoded([b"name", bytes(range(256)) * 20])
    assert without_bulk(framed) == [(0, 13), (len(framed.data),) * 2]


def test_a_series_finds_the_largest_size_that_a_check_lets_through():
    run, seen = climbed(limit=1000, bug=1000)
    assert (max(seen), run.state.failed_batches) == (1000, 1)


@given(st.integers(1, 1000), st.integers(1, 1000), st.integers(0, 1000))
def test_the_least_value_that_wraps_is_tried(value, factor, offset):
    least = -(-(2**32 - offset) // factor)
    assert least in wrapping_values(value, Slope(factor, factor * value + offset))
