"""Guesses which spans of an input can be repeated. Running them shows which guesses are right.

No format is known. The hints are those that most share: words, brackets, separators and lengths.
"""

import itertools
import random
import re
from collections import defaultdict
from collections.abc import Iterator

from fairwing.model.lengths import Framed
from fairwing.search.stages.growth.repetitions import Family, Repetition, Span, symbols_like

_UNIT = re.compile(rb"[A-Za-z_][A-Za-z0-9_]*|[0-9]+|[ \t]+|.", re.DOTALL)
_WORD = re.compile(rb"[A-Za-z0-9_]")
_CLOSERS = {b"(": b")", b"[": b"]", b"{": b"}"}
_QUOTES = (b"'", b'"')
_JOINTS = (b",", b" ", b";", b"\n")
# All are guesses, and so is every weight below.
_MOST_UNITS = 48  # of a longer input, a random stretch is looked at
_SPAN_UNITS = 16
_LISTED_UNITS = 8  # of a longer input, the less likely lists are thinned out
_BULK_BYTES = 256
_QUOTAS = {Family.STRETCHED: 24, Family.FLAT: 32, Family.DISTINCT: 32, Family.NESTED: 24}
_HEADER_BYTES = (0, 1, 2, 4)  # that a record may have before its length, or after its end
_FITTING_WEIGHT = 8

Weighted = Iterator[tuple[float, Repetition]]


def guess_repetitions(framed: Framed, chance: random.Random) -> list[Repetition]:
    """A sample that favours the likelier ones, the shortest first."""
    units = _Units(framed, chance)
    draws: dict[Family, dict[Repetition, float]] = defaultdict(dict)
    guesses = units.stretches(), units.lists(), units.nests(), _records(framed, chance)
    for weight, repetition in itertools.chain(*guesses):
        drawn = draws[repetition.family]
        drawn[repetition] = max(drawn.get(repetition, 0), chance.random() ** (1 / weight))
    chosen = [
        repetition
        for family, drawn in draws.items()
        for repetition in sorted(drawn, key=drawn.__getitem__)[-_QUOTAS[family] :]
    ]
    return sorted(chosen, key=lambda repetition: repetition.step)


def without_bulk(framed: Framed) -> list[Span]:
    """All but the long payloads with no length inside, such as pixels or compressed data."""
    spans, position = [], 0
    for start, end in sorted((each.start, each.end) for each in framed.lengths if each.start):
        is_long = end - start > _BULK_BYTES and start >= position
        if is_long and not any(start <= each.at < end for each in framed.lengths):
            spans.append((position, start))
            position = end
    return [*spans, (position, len(framed.data))]


class _Units:
    """An input as words, runs of blanks and single bytes."""

    def __init__(self, framed: Framed, chance: random.Random) -> None:
        data = self._data = framed.data
        self._chance = chance
        self._all = [
            at.span() for span in without_bulk(framed) for at in _UNIT.finditer(data, *span)
        ]
        first = chance.randint(0, max(0, len(self._all) - _MOST_UNITS))
        self._spans = self._all[first : first + _MOST_UNITS]
        self._texts = [data[start:end] for start, end in self._spans]
        self._is_word = [bool(_WORD.match(text)) for text in self._texts]

    def _span(self, first: int, end: int) -> Span:
        return self._spans[first][0], self._spans[end - 1][1]

    def stretches(self) -> Weighted:
        """A name that is longer wherever it stands still refers to the same thing."""
        places: dict[bytes, list[Span]] = defaultdict(list)
        for start, end in self._all:
            places[self._data[start:end]].append((end - 1, end))
        for text, spans in places.items():
            if _WORD.match(text):
                yield 4, Repetition(Family.STRETCHED, tuple(spans))
        for (_, end), is_word in zip(self._spans, self._is_word, strict=True):
            yield 1 if is_word else 0.5, Repetition(Family.STRETCHED, ((end - 1, end),))

    def _balanced_ends(self, first: int) -> Iterator[int]:
        """Of the spans from here that close every bracket and quote which they open."""
        awaited: list[bytes] = []
        for end, text in enumerate(self._texts[first : first + _SPAN_UNITS], first + 1):
            if awaited and text == awaited[-1]:
                awaited.pop()
            elif text in _CLOSERS or text in _QUOTES:
                awaited.append(_CLOSERS.get(text, text))
            elif text in _CLOSERS.values():
                return
            if not awaited:
                yield end

    def lists(self) -> Weighted:
        texts, is_word, count = self._texts, self._is_word, len(self._texts)
        for first in range(count):
            balanced = set(self._balanced_ends(first))
            for end in sorted(balanced | {*range(first + 2, min(first + 3, count) + 1)}):
                # In a list that is there already, a span is followed by what it starts with.
                repeats = texts[end : end + 1] == [texts[first]] or (
                    first and texts[first - 1] == texts[end - 1]
                )
                separators = (texts[first][:1] in _JOINTS) + (texts[end - 1][:1] in _JOINTS)
                would_fuse = is_word[first] and is_word[end - 1]
                weight = (8 if repeats else 3 if separators == 1 else 1) / (end - first) ** 0.5
                if not would_fuse and end > first + 1:
                    yield from self._list(weight if end in balanced else 0.5, first, end, b"")
                if end in balanced and not separators and (is_word[first] or end > first + 1):
                    weight /= 1 if would_fuse else 2
                    # Between brackets it is likely to be a list of one item.
                    is_alone = first and _CLOSERS.get(texts[first - 1]) in texts[end : end + 1]
                    yield from self._list(weight * (8 if is_alone else 1), first, end, b",")
                    yield from self._list(weight / 2, first, end, self._chance.choice(_JOINTS[1:]))
        if self._data:
            for joint in (b"", *_JOINTS[2:]):
                yield 2, Repetition(Family.FLAT, ((0, len(self._data)),), joint)

    def _list(self, weight: float, first: int, end: int, joint: bytes) -> Weighted:
        if self._chance.random() * len(self._texts) > _LISTED_UNITS * weight:
            return  # a long input has far more than its quota, and listing them is slow
        spans = (self._span(first, end),)
        yield weight, Repetition(Family.FLAT, spans, joint)
        words = [at for at in range(first, end) if self._is_word[at]]
        for at in {*words[:1], self._chance.choice(words)} if words else ():
            symbols = symbols_like(self._texts[at])
            yield weight, Repetition(Family.DISTINCT, spans, joint, self._spans[at][1], symbols)
        if not self._data[slice(*spans[0])].decode("latin-1").isprintable():
            place = self._chance.randrange(*spans[0])
            yield weight, Repetition(Family.DISTINCT, spans, joint, place)

    def nests(self) -> Weighted:
        texts, count, chance = self._texts, len(self._texts), self._chance
        groups = self._groups()
        for opener, closer in groups:
            # A call takes its name along, and an item of a list may take what is beside it.
            for before, after in itertools.product(range(min(3, opener) + 1), range(3)):
                if opener + after < closer:
                    weight = 4 / (1 + before + after)
                    yield (
                        weight,
                        self._nest(opener - before, opener + 1 + after, closer, closer + 1),
                    )
        # Tags, or any two groups that start or end with the same word.
        for (a, b), (c, d) in itertools.combinations(sorted(groups), 2):
            if b < c and texts[a + 1] in texts[c + 1 : d] and self._is_word[a + 1]:
                yield 8, self._nest(a, b + 1, c, d + 1)
        for at, is_word in enumerate(self._is_word):  # any operand may take brackets
            if is_word and at and at + 1 < count and texts[at - 1] not in _JOINTS:
                yield 0.5, self._nest(at - 1, at, at + 1, at + 2)
        for _ in range(_QUOTAS[Family.NESTED] if count > 1 else 0):
            first, second = sorted(chance.sample(range(count), 2))
            ends = (
                min(first + chance.randint(1, 3), second),
                min(second + chance.randint(1, 3), count),
            )
            yield 0.25, self._nest(first, ends[0], second, ends[1])

    def _nest(self, a: int, b: int, c: int, d: int) -> Repetition:
        return Repetition(Family.NESTED, (self._span(a, b), self._span(c, d)))

    def _groups(self) -> list[tuple[int, int]]:
        """Where brackets open and close. Angle brackets pair up apart, being also signs."""
        groups = []
        for closers in (_CLOSERS, {b"<": b">"}):
            opened: list[int] = []
            for at, text in enumerate(self._texts):
                if opened and text == closers[self._texts[opened[-1]]]:
                    groups.append((opened.pop(), at))
                elif text in closers:
                    opened.append(at)
        return groups


def _records(framed: Framed, chance: random.Random) -> Weighted:
    """Around each length lies a record, with a header and perhaps a trailer."""
    data, size = framed.data, len(framed.data)
    lengths = [each for each in framed.lengths if each.start]
    for length in chance.sample(lengths, min(len(lengths), _QUOTAS[Family.NESTED] // 2)):
        if length.start < length.end:
            yield 2, Repetition(Family.STRETCHED, ((length.end - 1, length.end),))
        others = [each for each in lengths if each is not length]
        for before, after in itertools.product(_HEADER_BYTES, repeat=2):
            start, end = length.at - before, length.end + after
            if start < 0 or end > size:
                continue
            # A true record meets its neighbours, or the ends of what holds it.
            beside = [
                at
                for at in others
                if at.at >= before and (at.end + after == start or at.at - before == end)
            ]
            is_first = start in (0, *(at.start for at in others))
            is_last = end in (size, *(at.end for at in others))
            weight = 2 * _FITTING_WEIGHT ** (len(beside) + is_first + is_last)
            yield weight, Repetition(Family.FLAT, ((start, end),))
            for place in {*range(start, length.at), chance.randrange(length.start - 1, end)}:
                if not length.at <= place < length.at + length.width:
                    theirs = {data[at.at + place - length.at] for at in beside if place < length.at}
                    is_key = bool(theirs - {data[place]})
                    distinct = Repetition(Family.DISTINCT, ((start, end),), counter=place)
                    yield weight * _FITTING_WEIGHT**is_key, distinct
            header = (start, length.start)
            yield 2, Repetition(Family.NESTED, (header, (length.end, end)) if after else (header,))
