"""What the calls of a sequence were given, which may excuse a failure."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

_DATA = {str, bytes, int, float, bool, type(None), list, tuple, set, frozenset, dict}
_MOST_VALUES = 1000  # that are looked at, of the arguments and what is in them


class Circumstances:
    """What the calls so far were given, that may excuse a failure."""

    def __init__(self) -> None:
        self.doubt: str | None = None  # that any failure has
        self.guessed: list[Any] = []  # values whose type nothing vouches for
        self.recorded: list[Any] = []  # values of a type that worked, if only in other calls
        self.has_wild_guess = self.has_large_number = False
        self.made_up_option: str | None = None  # that has a text which no caller was seen to give
        self.method = ""  # this and the next two are of the latest call
        self.position: str | None = None  # a parameter that is named as one, and is not given 0
        self.arguments: list[Any] = []
        self.earlier_arguments: list[Any] = []
        self.may_have_ring = False  # True: an object may have been put inside itself
        self._handed_over: set[int] = set()  # the ids of objects that a method was given

    def begin_call(self, method: str, arguments: list[Any], keywords: dict[str, Any]) -> None:
        self.earlier_arguments += self.arguments
        self.method, self.arguments = method, [*arguments, *keywords.values()]
        if method and len(self.arguments) > 1:
            objects = {id(at) for at in within(self.arguments[1:]) if type(at) not in _DATA}
            self._handed_over |= objects
            self.may_have_ring |= bool(objects) and id(self.arguments[0]) in self._handed_over

    def doubt_of_cost(self) -> str | None:
        """That a hang, or a lack of memory or of stack, would have."""
        ring = "an object may have been put inside itself" if self.may_have_ring else None
        return self.doubt or ("it needs a large number" if self.has_large_number else ring)

    def doubt_of_hang(self) -> str | None:
        has_path = any(type(at).__module__.startswith("pathlib") for at in self.arguments)
        return self.doubt_of_cost() or ("it may read all that is at a path" if has_path else None)


def within(values: Iterable[Any]) -> Iterator[Any]:
    waiting = list(values)
    for value in itertools.islice(waiting, _MOST_VALUES):
        yield value
        if type(value) in (list, tuple, set, frozenset, dict):
            waiting += [*value, *value.values()] if type(value) is dict else value


def are_data(values: Iterable[object]) -> bool:
    return all(type(each) in _DATA for each in values)


def is_among(value: object, values: Iterable[object]) -> bool:
    return any(value is each for each in values)
