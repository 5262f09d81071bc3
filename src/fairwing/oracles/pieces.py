"""The pieces of a result: how they are read, told from noise, and shown."""

import itertools
import os
import re
import struct
from collections.abc import Callable, Sequence

from fairwing.model.ways import Piece

Result = Sequence[Piece]

_HEAD = re.compile(rb"(.)([^\0]*)\0(.{4})", re.DOTALL)
_WORD = re.compile(r"\w+|\W", re.ASCII)
_BINARY = re.compile(r"[\0-\x08\x0e-\x1a]")
_VERBS = {"returns", "sets", "changes", "prints", "gives", "raises", "throws", "exits"}
_REALS = {4: "f", 8: "d"}
_NUMBER_SIZES = (1, 2, 4, 8)
_MOST_SHOWN_PIECES, _MOST_SHOWN_CHARACTERS, _SUMMARY_CHARACTERS = 12, 400, 60
_CONTEXT_CHARACTERS = 16  # that are shown ahead of the first that differs


def pieces_in(records: bytes, hide: Callable[[bytes], bytes] = bytes) -> list[Piece]:
    """The target can write there, so they may be anything."""
    pieces, at = [], 0
    while head := _HEAD.match(records, at):
        at = head.end() + int.from_bytes(head[3], "little")
        text = hide(records[head.end() : at]).decode("latin-1")
        pieces.append(Piece(head[1].decode("latin-1"), head[2].decode(errors="replace"), text))
    return pieces


def first_difference(ours: Sequence[Result], theirs: Sequence[Result]) -> int | None:
    """The position of a piece that differs, given several runs of each side.

    What varies between the runs of one side is noise, and matches anything. In a text that goes by
    words, so that a time of day does not hide the rest.
    """
    counts = [{len(each) for each in side} for side in (ours, theirs)]
    if any(len(each) > 1 for each in counts):
        return None
    common = min(counts[0] | counts[1])
    for at in range(common):
        first, second = (_steady_words([each[at] for each in side]) for side in (ours, theirs))
        if first is None or second is None:
            continue
        pairs = itertools.zip_longest(first, second, fillvalue="")
        if any(one != other and None not in (one, other) for one, other in pairs):
            return at
    return None if counts[0] == counts[1] else common


def _steady_words(runs: Sequence[Piece]) -> list[str | None] | None:
    """None for each word that varies, and for all if even their number does."""
    lists = [[each.form, *_words(each)] for each in dict.fromkeys(runs)]
    if len({len(each) for each in lists}) > 1:
        return None
    words = [column[0] if len(set(column)) == 1 else None for column in zip(*lists, strict=True)]
    # Bytes that are no text may look like one by chance, and then have no words to go by.
    return None if None in words and (runs[0].form in "iuf" or not _is_text(runs)) else words


def _is_text(runs: Sequence[Piece]) -> bool:
    return not any(_BINARY.search(each.text) for each in runs)


def _words(piece: Piece) -> list[str]:
    return _WORD.findall(piece.text)


def _value(piece: Piece, is_like_number: bool) -> str:
    raw = piece.text.encode("latin-1")
    if piece.form in "iu":
        return str(int.from_bytes(raw, "little", signed=piece.form == "i"))
    if piece.form == "f" and len(raw) in _REALS:
        return repr(struct.unpack(_REALS[len(raw)], raw)[0])
    if piece.form in "p!":
        return raw.decode(errors="replace")
    if is_like_number:
        return f"{int.from_bytes(raw, 'little', signed=True)} (bytes {raw.hex(' ')})"
    return repr(raw)[1:]


def _values(ours: Piece | None, theirs: Piece | None) -> list[str]:
    """A harness does not say what its bytes are."""
    both = [each for each in (ours, theirs) if each]
    sizes = {len(each.text) for each in both}
    is_like_number = len(sizes) == 1 and sizes <= {*_NUMBER_SIZES} and not _is_text(both)
    is_like_number = is_like_number and not any(each.label for each in both)
    return [_value(each, is_like_number) if each else "" for each in (ours, theirs)]


def _contrast(ours: Result, theirs: Result, at: int, nothing: str, most: int) -> tuple[str, str]:
    """The piece at this position on each side, cut down to where they differ."""
    pieces = [each[at] if at < len(each) else None for each in (ours, theirs)]
    values = _values(*pieces)
    common = len(os.path.commonprefix(values))  # noqa: RUF071
    start = max(0, common - _CONTEXT_CHARACTERS) if max(map(len, values)) > most else 0
    one, other = (
        _labelled(piece, _cut(value, start, most)) if piece else nothing
        for piece, value in zip(pieces, values, strict=True)
    )
    return one, other


def summary(ours: Result, theirs: Result, at: int, nothing: str, name: str) -> str:
    """Of the difference at this position, given the `name` of the other side."""
    one, other = _contrast(ours, theirs, at, nothing, _SUMMARY_CHARACTERS)
    if (subject := one.partition(" ")[0]) not in _VERBS:  # in a sequence, it names the call
        other = other.removeprefix(f"{subject} ")
    return f"{one}, where {name} {other}"


def listings(ours: Result, theirs: Result, at: int, nothing: str) -> tuple[str, str]:
    """Of each side, with a mark at the position of the difference."""
    first = max(0, at - _MOST_SHOWN_PIECES // 2)
    sides: tuple[list[str], list[str]] = ([], [])
    for number in range(first, min(max(len(ours), len(theirs)), first + _MOST_SHOWN_PIECES)):
        shown = _contrast(ours, theirs, number, nothing * (number == at), _MOST_SHOWN_CHARACTERS)
        for lines, text in zip(sides, shown, strict=True):
            lines += [f"  {'>' if number == at else ' '} {text}\n"] if text else []
    one, other = ("    ...\n" * bool(first) + "".join(lines) for lines in sides)
    return one, other


def _labelled(piece: Piece, value: str) -> str:
    has_verb = piece.form == "!" or not _VERBS.isdisjoint(piece.label.split())
    return f"{piece.label} {'' if has_verb else 'gives '}{value}".lstrip()


def _cut(text: str, start: int, most: int) -> str:
    return "..." * bool(start) + text[start : start + most] + "..." * (len(text) > start + most)
