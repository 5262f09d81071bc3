"""Puts words and phrases into a text at every boundary, those that the aimed code names first.

Havoc draws a token and a place at random, so it may take a million tries to put one keyword in
one place. Where the input is short, trying each in turn is far quicker.
"""

import itertools
import re
import string
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from fairwing.search.state import State

# All are guesses.
INPUTS_PER_TURN = 256
_MOST_PLACES = 32  # for one piece in one input
_MOST_PIECES = 16  # tokens, and as many phrases, for one hint
_MOST_SHAPES, _FIRST_HINTS = 128, 3
_PHRASE_UNITS = (1, 2, 3, 5, 8)
_MOST_SEARCHED_BYTES = 1 << 18
_GROWTH = 1.25  # of the corpus, after which it is searched for hints again

_WORD = re.compile(rb"[\w\x80-\xff]+")
_UNIT = re.compile(_WORD.pattern + rb"|[^ ]", re.DOTALL)
# What most formats share: brackets, quotes, and words that a mark joins.
_BRACKETS = b"()", b"[]", b"{}", b"<>"
_PHRASES = [
    *(re.compile(rb"\%c[^\%c\%c]{1,64}\%c" % (a, a, b, b)) for a, b in _BRACKETS),
    re.compile(rb"""(\b\w+[^\w\s"']){0,2}("[^"]{0,24}"|'[^']{0,24}')"""),
    re.compile(rb"\b\w+[^\w\s]\w+"),
]


class Rewording:
    def __init__(self, state: State, hints: Sequence[bytes]) -> None:
        """`hints` are words of the aimed code in lower case, the likeliest first."""
        self._state, self._hints = state, hints
        self._hinted: list[list[list[bytes]]] = []  # for each hint, pieces of each kind
        self._entries_then = 0

    def hinted(self, data: bytes) -> list[bytes]:
        """Mutants with a random few of the pieces that have a hint in them."""
        chance, count = self._state.chance, len(self._state.corpus.entries)
        if count > _GROWTH * self._entries_then:
            self._hinted, self._entries_then = self._find_hinted(), count
        kinds = [[_UNIT.findall(data) or [b" "]], *self._hinted]
        drawn = (kinds[int(len(kinds) * chance.random() ** 2)] for _ in range(INPUTS_PER_TURN))
        pieces = (chance.choice(chance.choice(each)) for each in drawn)
        return list(itertools.islice(self._placed(data, pieces), INPUTS_PER_TURN))

    def renamed(self, data: bytes) -> bytes:
        """With one of the first hints in place of one word. The rest may not suit it yet."""
        chance, words = self._state.chance, list(_WORD.finditer(data))
        if not (words and self._hints):
            return data
        word, hint = chance.choice(words), chance.choice(self._hints[:_FIRST_HINTS])
        hint = hint.upper() if word[0].isupper() else hint
        return (data[: word.start()] + hint + data[word.end() :])[: self._state.options.max_len]

    def sweep(self, data: bytes, relatives: Iterable[bytes]) -> Iterator[bytes]:
        """Mutants with every token, and with a phrase of each shape that the relatives have."""
        tokens = self._state.tokens.known()
        self._state.chance.shuffle(tokens)
        named = [each for each in tokens if any(hint in each.lower() for hint in self._hints)]
        marks = (each.encode() for each in string.punctuation)
        pieces = [*named, *_UNIT.findall(data), *marks, *_commonest_phrases(relatives), *tokens]
        return self._placed(data, dict.fromkeys(pieces))

    def _find_hinted(self) -> list[list[list[bytes]]]:
        chance, tokens = self._state.chance, self._state.tokens.known()
        text = _text_of(each.data for each in self._state.corpus.entries.values())
        lowered, hinted = text.lower(), []
        for hint in self._hints:
            found = itertools.islice(re.finditer(re.escape(hint), lowered), 4 * _MOST_PIECES)
            phrases = sorted({self._phrase_at(text, each.start()) for each in found})
            kinds = [hint, hint.upper()], [at for at in tokens if hint in at.lower()], phrases
            hinted.append([chance.sample(at, min(len(at), _MOST_PIECES)) for at in kinds if at])
        return sorted(hinted, key=lambda kinds: len(kinds) == 1)  # no input has had these

    def _phrase_at(self, text: bytes, at: int) -> bytes:
        chance = self._state.chance
        units = list(_UNIT.finditer(text, max(0, at - 32), at + 128))
        own = next(number for number, each in enumerate(units) if each.end() > at)
        last = min(len(units), own + chance.choice(_PHRASE_UNITS)) - 1
        return text[units[max(0, own - chance.randrange(3))].start() : units[last].end()]

    def _placed(self, data: bytes, pieces: Iterable[bytes]) -> Iterator[bytes]:
        """Before a unit, in place of a word, or in place of a name wherever it stands."""
        starts = [*(each.start() for each in _UNIT.finditer(data)), len(data)]
        words: dict[bytes, list[tuple[int, int]]] = {}
        for word in _WORD.finditer(data):
            words.setdefault(word[0], []).append(word.span())
        places = [[(at, at)] for at in starts] + [[at] for each in words.values() for at in each]
        places += (each for each in words.values() if len(each) > 1)
        for piece in pieces:
            for spans in self._state.chance.sample(places, min(len(places), _MOST_PLACES)):
                mutant = data
                for start, end in reversed(spans[:_MOST_PLACES]):
                    mutant = _joined(mutant[:start], piece, mutant[end:], start == end)
                if len(mutant) <= self._state.options.max_len:
                    yield mutant


def _text_of(inputs: Iterable[bytes]) -> bytes:
    shortest_first = sorted(inputs, key=len)
    return b"\n".join(shortest_first)[:_MOST_SEARCHED_BYTES]


def _commonest_phrases(inputs: Iterable[bytes]) -> list[bytes]:
    """One for each shape, which is what is left without words and blanks."""
    text = _text_of(inputs)
    phrases = Counter(match[0] for pattern in _PHRASES for match in pattern.finditer(text))
    shapes, examples = Counter[bytes](), dict[bytes, bytes]()
    for phrase, count in phrases.most_common():
        shapes[shape := _WORD.sub(b"a", phrase).replace(b" ", b"")] += count
        examples.setdefault(shape, phrase)
    return [examples[shape] for shape, _ in shapes.most_common(_MOST_SHAPES)]


def _joined(before: bytes, piece: bytes, after: bytes, is_insertion: bool) -> bytes:
    """With a blank where words would fuse, and after what is inserted after a blank."""
    left = _WORD.match(before[-1:]) and _WORD.match(piece)
    right = _WORD.match(piece[-1:]) and _WORD.match(after)
    is_spaced = is_insertion and len(piece) > 1 and before.endswith(b" ")
    return b"".join(
        [before, b" " if left else b"", piece, b" " if right or is_spaced else b"", after]
    )
