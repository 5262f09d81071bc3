"""Our provider for Hypothesis: it answers a strategy's draws from an input.

It stands in for the whole of Hypothesis's record of a test case, and not only for the provider
inside that, because the record costs several times as much as a small test does.
"""

import functools
import math
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NoReturn

from hypothesis.strategies import fixed_dictionaries

from fairwing.model.choices import Choice, Layout, Reader, folding_into
from fairwing.python.values import internals, rules
from fairwing.python.values.internals import ConjectureData, LazyStrategy, RuleStrategy, StopTest
from fairwing.python.values.value_mutator import Reading, Span

_MOST_DEPTH = 200  # Hypothesis allows 100, and does not count some wrappers that this does
# Drawing more could pass for a hang, and a strategy may draw until it gets something but zeros.
_MOST_VALUES = 10_000
_NO_LIMIT = 1 << 40
_new_choice = functools.partial(tuple.__new__, Choice)  # twice as fast as calling the class


@functools.cache
def _blank() -> tuple[dict[str, Any], list[str]]:
    """The attributes of a new record, and which of them are containers."""
    fields = vars(ConjectureData(random=None))
    return fields, [name for name, each in fields.items() if isinstance(each, list | dict | set)]


@functools.lru_cache(1024)
def _alphabet(intervals: Any) -> Callable[[str], str]:
    return folding_into(intervals.intervals, intervals.__getitem__, intervals.size)


class _Untracked:
    """For the parts of a value that Hypothesis would explain in its own report."""

    def __enter__(self) -> dict[str, int]:
        return {}

    def __exit__(self, *_: object) -> None:
        pass


_UNTRACKED = _Untracked()


def _keys(among: Sequence[Any]) -> list[int]:
    return rules.keys_of(tuple(at.function.__name__ for at in among))


class Draws(ConjectureData):
    def __init__(self, data: bytes, start: int = 0, numbers_rules: bool = False) -> None:
        fields, containers = _blank()
        self.__dict__ = own = fields.copy()
        for name in containers:
            own[name] = fields[name].copy()
        self._reader, self._values_left = Reader(data, start), _MOST_VALUES
        self._numbers_rules = numbers_rules
        self._made: list[Choice] = []  # of each value that has bytes in the input
        self._closed: list[Span] = []
        self._open: list[tuple[Hashable, int]] = []
        self._maker: Hashable = None  # the innermost strategy

    def reading(self) -> Reading:
        return Reading(self._made, self._closed)

    def layout(self) -> Layout:
        return Layout(self._made, sorted({(start, end) for _, start, end in self._closed}))

    def track_arg_label(self, label: str) -> Any:
        return _UNTRACKED

    def draw(self, strategy: Any, *_: Any, **__: Any) -> Any:
        if type(strategy) is RuleStrategy:
            return self._draw_rule(strategy)
        if self.depth == 1 and sys._getframe(1).f_code.co_name == internals.MACHINE_LOOP:
            return self._draw_first_rule(internals.pending_rules(self.hypothesis_runner))
        if type(strategy) is LazyStrategy:
            strategy = strategy.wrapped_strategy
        if not (fields := strategy.__dict__).get("_fairwing_is_usable"):
            strategy.validate()
            if strategy.is_empty:
                self.mark_invalid()
            fields["_fairwing_is_usable"] = True
        self.depth += 1
        self._values_left -= 1
        if self.depth > _MOST_DEPTH or self._values_left < 0:
            self.mark_invalid()
        outer, self._maker, start = self._maker, id(strategy), len(self._made)
        try:
            return strategy.do_draw(self)
        finally:
            if start < len(self._made):
                self._closed.append((self._maker, start, len(self._made)))
            self._maker = outer
            self.depth -= 1

    def _draw_rule(self, strategy: Any) -> Any:
        """Hypothesis turns rules off at random and draws again, so one byte would move the rest."""
        if not (rule := self._choose(strategy.rules, strategy.is_valid)):
            return strategy.do_draw(self)  # it says that the machine is stuck
        return rule, {key: self.draw(at) for key, at in rule.arguments_strategies.items()}

    def _draw_first_rule(self, pending: Sequence[Any]) -> Any:
        """One of those that initialize the machine."""
        reader, later = self._reader, internals.later_rules(self.hypothesis_runner)
        wanted = int.from_bytes(reader.peek(rules.KEY_BYTES))
        if not self._numbers_rules and wanted in _keys(later):
            # The input was made before this rule was, and is kept for the step that it names.
            reader.skip(-1 if self._made else 0)  # back over whether to stop, which is asked again
            self._reader = Reader(b"")
        rule = self._choose(pending, lambda _: True)
        arguments, self._reader = self.draw(fixed_dictionaries(rule.arguments)), reader
        return rule, arguments

    def _choose(self, among: Sequence[Any], is_valid: Callable[[Any], bool]) -> Any:
        """However it was read, it is recorded by its name."""
        keys, count = _keys(among), len(among)
        if self._numbers_rules:
            first = self._reader.integer(0, count - 1) if count > 1 else 0
            order = [*range(first, count), *range(first)]
        else:
            wanted = self._reader.binary(rules.KEY_BYTES, rules.KEY_BYTES)
            order = rules.ranked(keys, int.from_bytes(wanted))
        for at in order:
            if is_valid(among[at]):
                key = keys[at].to_bytes(rules.KEY_BYTES)
                self._made.append(_new_choice((key, rules.KEY_BYTES, rules.KEY_BYTES)))
                return among[at]
        return None

    def start_span(self, label: int) -> None:
        """Of a part of a value, such as an item of a list with the draw that asked for it."""
        self._open.append(((self._maker, label), len(self._made)))
        self.depth += 1

    def stop_span(self, *, discard: bool = False) -> None:
        self.depth -= 1
        maker, start = self._open.pop()
        if start < len(self._made):
            self._closed.append((maker, start, len(self._made)))

    def conclude_test(self, *_: Any, **__: Any) -> NoReturn:
        self.frozen = True
        raise StopTest(self.testcounter)

    def draw_boolean(self, p: float = 0.5, *, forced: Any = None, **_: Any) -> Any:
        if forced is not None or not 0 < p < 1:
            return p >= 1 if forced is None else forced
        self._made.append(_new_choice((value := self._reader.boolean(p), None, None)))
        return value

    def draw_integer(
        self, min_value: Any = None, max_value: Any = None, *, forced: Any = None, **_: Any
    ) -> Any:
        if forced is not None:
            return forced
        if min_value == max_value and min_value is not None:
            return min_value
        value = self._reader.integer(min_value, max_value)
        self._made.append(_new_choice((value, min_value, max_value)))
        return value

    def draw_float(
        self,
        min_value: float = -math.inf,
        max_value: float = math.inf,
        *,
        allow_nan: bool = True,
        smallest_nonzero_magnitude: float = 0,
        forced: Any = None,
        **_: Any,
    ) -> Any:
        if forced is not None:
            return forced
        value = self._reader.real(min_value, max_value, allow_nan, smallest_nonzero_magnitude)
        self._made.append(Choice(value))
        return value

    def draw_string(
        self,
        intervals: Any,
        *,
        min_size: int = 0,
        max_size: int = _NO_LIMIT,
        forced: Any = None,
        **_: Any,
    ) -> Any:
        if forced is not None or not intervals.size:
            return forced or ""
        value = _alphabet(intervals)(self._reader.text(min_size, max_size))
        self._made.append(_new_choice((value, min_size, max_size)))
        return value

    def draw_bytes(
        self, min_size: int = 0, max_size: int = _NO_LIMIT, *, forced: Any = None, **_: Any
    ) -> Any:
        if forced is not None:
            return forced
        self._made.append(Choice(self._reader.binary(min_size, max_size), min_size, max_size))
        return self._made[-1].value
