"""How results are written, read, and told from noise. None of this starts a process."""

import collections
import dataclasses
import datetime
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairwing.model.moves import moved
from fairwing.model.ways import Fault, Piece, Way
from fairwing.oracles.hunks import changes_between
from fairwing.oracles.pieces import first_difference, pieces_in, summary
from fairwing.python.values.describing import described, pieces_of_call

TEXTS = st.text(st.characters(max_codepoint=255), max_size=12)
RESULTS = st.lists(st.builds(Piece, st.sampled_from("iufsp!"), st.sampled_from(["", "f"]), TEXTS))


def printed(*texts):
    """One run for each text."""
    return [[Piece("s", "prints", text)] for text in texts]


@given(RESULTS)
def test_records_are_read_back(result):
    records = b"".join(
        f"{form}{label}\0".encode() + len(text).to_bytes(4, "little") + text.encode("latin-1")
        for form, label, text in result
    )
    assert pieces_in(records) == result


@given(st.binary())
def test_records_that_the_target_has_overwritten_are_still_read(records):
    assert sum(len(each.text) for each in pieces_in(records)) <= len(records)


@given(RESULTS, RESULTS)
def test_steady_results_differ_just_where_their_pieces_do_and_can_be_shown(ours, theirs):
    at = first_difference([ours, ours], [theirs, theirs])
    bare = [[(each.form, each.text) for each in side] for side in (ours, theirs)]
    assert (at is None) == (bare[0] == bare[1])
    if at is not None:
        assert bare[0][:at] == bare[1][:at] and bare[0][at : at + 1] != bare[1][at : at + 1]
        assert ", where main " in summary(ours, theirs, at, "gives nothing", "main")


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        (["at 10: ok", "at 11: ok"], ["at 12: ok", "at 13: ok"], None),
        (["at 10: ok", "at 10: ok"], ["at 12: ok", "at 13: ok"], None),
        (["at 10: ok", "at 11: ok"], ["at 12: bad", "at 13: bad"], 0),
        (["a", "a b"], ["c", "c"], None),
        (["\1\2 x", "\1\3 x"], ["\1\2 y", "\1\2 y"], None),
    ],
)
def test_a_word_that_varies_on_one_side_matches_anything(ours, theirs, expected):
    assert first_difference(printed(*ours), printed(*theirs)) == expected


def test_a_summary_is_cut_down_to_where_long_results_part():
    (ours,), (theirs,) = (printed(f"{'a' * 500}{letter}{'z' * 500}") for letter in "XY")
    said = summary(ours, theirs, 0, "", "main")
    assert "aXz" in said and "aYz" in said and len(said) < 200


@dataclasses.dataclass
class Point:
    x: int
    _cache: int = 0


class Hidden:
    def __init__(self, value):
        self._value = value

    value = property(lambda self: self._value)


@pytest.mark.parametrize(
    ("one", "other", "is_alike"),
    [
        ({0, 8}, {8, 0}, True),
        (object(), object(), True),
        (ValueError("a"), ValueError("b"), True),
        (Point(1, 2), Point(1, 3), True),
        (collections.Counter("a"), {"a": 1}, True),
        (float("nan"), float("nan"), True),
        (ValueError(), KeyError(), False),
        (Point(1), Point(2), False),
        (Hidden(1), Hidden(2), False),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, False),
        ([1], (1,), False),
        (1, True, False),
        (10**5000, 10**5000 + 1, False),
        (datetime.datetime(2001, 1, 1), datetime.datetime(2001, 1, 2), False),
    ],
    ids=lambda value: type(value).__name__,
)
def test_values_are_alike_if_no_caller_could_rely_on_what_sets_them_apart(one, other, is_alike):
    assert (described(one) == described(other)) == is_alike


def test_a_reading_of_the_clock_and_a_ring_are_described():
    ring = [time.time(), time.time_ns(), datetime.datetime.now()]
    ring.append(ring)
    assert described(ring) == "[<now>, <now>, <now>, ...]"


def test_a_call_gives_its_items_and_its_changes():
    def drain(items, kept):
        while items:
            yield items.pop()

    assert pieces_of_call(drain, [[1, 2]], {"kept": [3]})[1] == [
        ("returns", "[2, 1]"),
        ("changes argument 1 to", "[]"),
    ]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/top/a.py", "/top/old/a.py"),
        ("/top/old/a.py", "/top/old/a.py"),
        ("/topper/a.py", "/topper/a.py"),
        ("/top/.venv/site-packages/a.py", "/top/.venv/site-packages/a.py"),
    ],
)
def test_only_the_users_own_files_move(path, expected):
    assert moved(path, [("/top", "/top/old")]) == expected


@given(RESULTS, st.booleans())
def test_a_way_survives_its_file(expected, has_fault):
    fault = Fault("malloc", "a.c:1", ("a", "b"), "f", 2, True, "c0de") if has_fault else None
    way = Way("faults", fault, "main", expected)
    assert Way.from_json(json.loads(json.dumps(way.as_json()))) == way


def test_the_changes_between_two_folders_are_those_of_our_side(tmp_path):
    for side, text in (("old", "a\nb\nc\nd\n"), ("new", "a\nB\nc\n")):
        (tmp_path / side).mkdir()
        (tmp_path / side / "it.c").write_text(text)
        (tmp_path / side / "same.c").write_text("same\n")
    (change,) = changes_between(tmp_path / "old", tmp_path / "new")
    assert (change.name, change.lines, change.gaps) == ("new/it.c", {2}, {4})
