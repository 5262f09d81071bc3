"""Random numbers and plain values, without the `random` module, which may have probes."""

import _random
import math
from collections.abc import Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")

# All are guesses.
_COUNTS = (0, 1, 1, 1, 2, 2, 2, 3, 3, 5)
_TEXTS = ("a", "b", "1", "abc", "a b", "Ab Cd", "12", "1.5", "a,b", "a=1", "a/b.c", "a\nb")
_ODD_TEXTS = ("", "", " ", "\n", "0", "-", ".", "é", "ß", "²", "٣", "中", "😀", "\0", "(a)", "[1]")
_INTEGERS = (1, 2, 3, 4, 5, 8, 10, 16)
_ODD_INTEGERS = (0, 0, 0, -1, -1, -2, 60, 100, 255, 256, 999, 1000, 2024, 10**6, 10**9, 10**12)
_REALS = (0.5, 1.0, 1.5, 2.25, 10.0)
_ODD_REALS = (0.0, 0.0, -0.0, -1.0, 0.1, 0.999, 1e-7, 999.99, 1e6, 1e21, math.inf, math.nan)
_USUAL: dict[type, Sequence[Any]] = {
    type(None): [None],
    bool: [False, True],
    int: _INTEGERS,
    float: _REALS,
    str: _TEXTS,
    bytes: [each.encode() for each in _TEXTS],
}
_ODD = _USUAL | {
    int: _ODD_INTEGERS,
    float: _ODD_REALS,
    str: _ODD_TEXTS,
    bytes: [b"\xff", bytes(8), *(each.encode() for each in _ODD_TEXTS)],
}


class Chance(_random.Random):
    is_mild = False  # True: only values that any function of that type should take
    borrows_samples = True  # of what other functions were seen to take

    def below(self, count: int) -> int:
        return int(self.random() * count)

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self.random() * len(items))]

    def between(self, low: int, high: int) -> int:
        if self.below(2):
            return low + self.below(high - low + 1)
        return self.pick((low, high, min(max(low, 0), high), min(max(low, 1), high)))

    def count(self) -> int:
        """Of the items in a new container."""
        return 2 + self.below(2) if self.is_mild else self.pick(_COUNTS)

    def plain(self, kind: type) -> Any:
        return self.pick((_USUAL if self.is_mild or self.below(2) else _ODD)[kind])
