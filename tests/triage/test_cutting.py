"""The passes of shrinking, against a function that says what still fails."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairwing.model.lengths import Framed, Length
from fairwing.triage.shrink.cutting import Cutter, reduce
from fairwing.triage.shrink.repeats import Repeat, repeats_in


def shrunk(data, fails, lengths=(), kept=()):
    """The result, and how many attempts it took."""
    tried = []

    def attempt(candidate):
        tried.append(candidate)
        return candidate if fails(candidate) else None

    return [data, *Cutter(Framed(data, lengths), attempt, kept).steps()][-1], len(tried)


@given(st.binary(max_size=80), st.binary(max_size=4), st.integers(1, 12))
def test_reduction_ends_at_the_essential_bytes(noise, essential, copies):
    def holds(data):
        rest = iter(data)
        return all(byte in rest for byte in essential)

    start = noise * copies + essential + noise
    assert shrunk(start, holds)[0] == essential
    assert bytes([list(start), *reduce(list(start), holds)][-1]) == essential


@pytest.mark.parametrize(
    ("data", "repeats"),
    [
        (b"", []),
        (b"a plain sentence with no repeat", []),
        (b"x=" + b"[a" * 500 + b";", [Repeat(2, 2, 500)]),
        (b"(" * 40 + b"7" + b")" * 40, [Repeat(0, 1, 40), Repeat(41, 1, 40)]),
        (b"<" + b"aaaaaaaaaaaa," * 30 + b">", [Repeat(1, 13, 30)]),
        (b"?" + b"".join(b"k%03d=1&" % at for at in range(90)), [Repeat(1, 7, 90)]),
    ],
)
def test_repeats_are_found(data, repeats):
    assert repeats_in(data) == repeats


@given(st.lists(st.tuples(st.binary(min_size=1, max_size=5), st.integers(1, 40)), max_size=5))
def test_repeats_lie_apart_and_within_the_input(pieces):
    data = b"".join(piece * copies for piece, copies in pieces)
    bounds = [at for each in repeats_in(data) for at in (each.start, each.end)]
    assert [0, *bounds, len(data)] == sorted([0, *bounds, len(data)])


def test_a_long_repeat_is_cut_to_the_copy_in_a_few_attempts():
    result, attempts = shrunk(b"head " + b"ab" * 71_680, lambda data: b"ab" * 65_536 in data)
    assert result == b"ab" * 65_536
    assert attempts < 300


def test_brackets_are_cut_in_pairs():
    def is_deep(data):
        match = re.fullmatch(rb"(\(*)7(\)*)", data)
        return match and len(match[1]) == len(match[2]) > 300

    assert shrunk(b"(" * 1120 + b"7" + b")" * 1120, is_deep)[0] == b"(" * 301 + b"7" + b")" * 301


def test_nested_lengths_stay_true():
    def fails(data):
        return b"!" in data[4:] and list(data[1:4:2]) == [len(data) - 2, len(data) - 4]

    data = b"A\x0dB\x0bsome!filler"
    lengths = Length(1, 1, 0, 13, 2, 15), Length(3, 1, 0, 11, 4, 15)
    assert shrunk(data, fails, lengths)[0] == b"A\3B\1!"
    assert shrunk(data, fails)[0] == data


def test_a_length_that_has_to_be_wrong_does_not_stop_the_cutting():
    length = Length(0, 1, 0, 9, 1, 10)
    assert shrunk(b"\x09nine more", lambda data: data[:1] == b"\x09", (length,))[0] == b"\x09"


def test_a_kept_repeat_loses_no_copy():
    data = b"junk" + b"[a" * 50 + b"more"
    assert shrunk(data, lambda at: b"[a" in at, kept=[Repeat(4, 2, 50)])[0] == b"[a" * 50
