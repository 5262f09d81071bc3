"""Tokens, taken from constant data as the target touches it."""

import re
from collections import Counter
from collections.abc import Iterable

from fairwing.model.program import Cell

_MAX_STRING_BYTES = 32  # longer text is a message, or keywords packed end to end
_STRING = re.compile(rb"[ -~]{2,%d}(?=\0)" % _MAX_STRING_BYTES)
_WORD = re.compile(rb"[A-Za-z_]{2,%d}" % _MAX_STRING_BYTES)
_MOST_LISTINGS = 4  # of one word, so that no word crowds out the rest; a guess


class Tokens:
    def __init__(self) -> None:
        self._known: set[bytes] = set()
        self._rewards: Counter[bytes] = Counter()
        self._fresh: list[bytes] = []

    def add(self, tokens: Iterable[bytes]) -> None:
        for token in tokens:
            if token not in self._known:
                self._known.add(token)
                self._fresh.append(token)

    def learn_string(self, cell: Cell) -> None:
        """From the first touch of a cell whose left neighbour was not touched with it."""
        if match := _STRING.match(cell.data, cell.offset):
            starts_here = not cell.data[cell.offset - 1 : cell.offset].isalnum()
            if starts_here and b"%" not in match[0]:  # a format is for output
                self.add([match[0]])

    def learn_word(self, data: bytes, position: int, parent: bytes) -> None:
        """From an input that reached a new edge: the word that its last change made or moved.

        This finds keywords that no string holds, such as those of a lexer's tables. A word that
        keeps paying is listed again, and so is drawn more often.
        """
        start = max(0, position - _MAX_STRING_BYTES)
        for match in _WORD.finditer(data, start, position + _MAX_STRING_BYTES):
            word = match[0]
            if match.start() < position <= match.end() + 1 and word not in parent:
                self._rewards[word] += 1
                if self._rewards[word] <= _MOST_LISTINGS:
                    self._known.add(word)
                    self._fresh.append(word)

    def known(self) -> list[bytes]:
        return sorted(self._known)

    def take_fresh(self) -> list[bytes]:
        fresh, self._fresh = self._fresh, []
        return fresh
