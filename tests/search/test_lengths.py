"""Lengths are proved by experiment, and edits keep them true."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from records import GROUP, LEAF, decoded, encoded, leaves, trees
from scripted import ScriptedSearch

from fairwing.model.lengths import Framed, Length
from fairwing.search.stages.framing.length_proofs import prove_lengths


@given(trees, st.data())
def test_replacing_part_of_a_payload_keeps_every_length_true(tree, data):
    framed = encoded(tree)
    leaf = data.draw(st.sampled_from(leaves(framed)))
    first = data.draw(st.integers(leaf.start, leaf.end - 1))
    last = data.draw(st.integers(first + 1, leaf.end))
    piece = b"!" * data.draw(st.integers(1, 300))
    result = framed.replaced(first, last, piece)
    (parsed,) = decoded(result.data)
    assert encoded(parsed) == result
    assert piece in result.data


def test_an_offset_moves_with_what_it_points_at():
    framed = Framed(b"\5\0abcTARGET", (Length(0, 2, 0, 5, 0, 5),))
    assert framed.inserted(3, b"++").data == b"\7\0a++bcTARGET"
    assert framed.inserted(7, b"++").data == b"\5\0abcTA++RGET"


def test_a_length_with_no_room_is_left_as_it_was_and_forgotten():
    framed = Framed(b"\1a", (Length(0, 1, 0, 1, 1, 2),))
    assert framed.inserted(2, b"b" * 255) == Framed(b"\1a" + b"b" * 255)


def proved(target, data):
    return ScriptedSearch(target).finish(prove_lengths(Framed(data))).lengths


def parser(data, depth=0):
    """At each depth, it has an edge for a record that fits and one for a clean end."""
    hits = Counter({0: 1})
    while data:
        end = 3 + int.from_bytes(data[1:3], "big")
        if end > len(data) or data[:1] not in (LEAF, GROUP):
            return hits
        hits[1 + 2 * depth] += 1
        hits += parser(data[3:end], depth + 1) if data[:1] == GROUP else Counter()
        data = data[end:]
    return hits + Counter({2 + 2 * depth: 1})


def test_nested_lengths_are_proved_with_their_widths_and_spans():
    framed = encoded([[b"first", b"second"], b"third"])
    assert sorted(proved(parser, framed.data)) == sorted(framed.lengths)


def test_a_small_number_that_must_not_change_is_no_length():
    assert proved(lambda data: {0: 1, int(data[:2] == b"\0\4"): 1}, b"\0\4version") == ()
