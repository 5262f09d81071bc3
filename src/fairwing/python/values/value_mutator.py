"""Mutates the input of a typed target as values, which keeps the rest of it in place.

It runs between inputs, so it must call no Python code that has probes.
"""

import _random
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

from fairwing.model.choices import Choice, Layout

Item = TypeVar("Item")
Span = tuple[Hashable, int, int]  # what made it, its first choice, and past its last
Operands = tuple[Any, Any]  # of a comparison: what it saw, and what it wanted

# All are guesses.
_MOST_READINGS, _MOST_DONORS = 128, 64
_MOST_CHOICES = 2000  # in an input that is mutated so
_SHORT_TEXT = 8  # characters
_DONOR_TRIES, _MOST_SIBLINGS = 4, 4


class Reading(NamedTuple):
    """How the target read one input."""

    choices: Sequence[Choice]
    spans: Sequence[Span]


class ValueMutator:
    def __init__(self, header: bytes = b"") -> None:
        self._header, self._random = header, _random.Random(0)
        self._readings: dict[bytes, Reading] = {}  # the one that was used longest ago first
        self._donors: list[Reading] = []
        self._mutations: list[Callable[[Reading], list[Choice] | None]] = [
            *[self._change_value] * 3,
            self._copy_value,
            *[self._insert_span] * 3,
            self._replace_span,
            self._delete_span,
        ]

    def remember(self, data: bytes, reading: Reading) -> None:
        """Of each input as it runs. Some strategies draw as the test goes, so only a run tells."""
        readings = self._readings
        readings[data] = reading
        if len(readings) > _MOST_READINGS:
            del readings[next(iter(readings))]

    def __call__(self, data: bytes, seed: int, operands: Operands | None) -> bytes | None:
        """With `operands`, it aims at those. None if it has nothing to offer."""
        reading = self._readings.pop(data, None)
        if not reading or not 0 < len(reading.choices) <= _MOST_CHOICES:
            return None
        self._readings[data] = reading
        self._random.seed(seed)
        if len(self._donors) < _MOST_DONORS:
            self._donors.append(reading)
        elif not self._below(8):
            self._donors[self._below(_MOST_DONORS)] = reading
        # Inside a long text, the mutations of bytes have far more to offer.
        longest = max(len(at) if type(at) in (str, bytes) else 0 for at, _, _ in reading.choices)
        if self._below(len(data) + _SHORT_TEXT) < longest - _SHORT_TEXT:
            return None
        try:
            mutate = self._pick(self._mutations)
            choices = self._aim(reading.choices, *operands) if operands else mutate(reading)
        except OverflowError:  # an integer that is past the range of floats
            return None
        mutant = None if choices is None else Layout(choices, (), self._header).encoded()
        return None if mutant == data else mutant

    def _below(self, count: int) -> int:
        return int(self._random.random() * count)

    def _pick(self, items: Sequence[Item]) -> Item:
        return items[int(self._random.random() * len(items))]

    def _with(self, choices: Sequence[Choice], at: int, value: Any) -> list[Choice] | None:
        """Half of the time, the values that were equal to it stay so."""
        old, changed = choices[at], list(choices)
        if type(value) is int and not _is_within(value, old):
            return None
        if type(value) in (str, bytes) and old.low is not None and old.low == old.high:
            value = value[: old.low].ljust(old.low, "0" if type(value) is str else b"\0")
        changed[at] = new = Choice(value, old.low, old.high)
        if old.value and type(value) is not bool and self._below(2):
            return [new if each == old else each for each in changed]
        return changed

    def _change_value(self, reading: Reading) -> list[Choice] | None:
        at = self._below(len(reading.choices))
        value, low, high = reading.choices[at]
        if type(value) is bool:
            return self._with(reading.choices, at, not value)
        if type(value) is int:
            return self._with(reading.choices, at, self._integer(value, low, high))
        if type(value) is float:
            return self._with(reading.choices, at, self._real(value))
        piece = bytes([32 + self._below(95)] if type(value) is str else [self._below(256)])
        cut = self._below(len(value) + 1)
        added = piece.decode() if type(value) is str else piece
        return self._with(reading.choices, at, value[:cut] + added + value[cut + self._below(2) :])

    def _integer(self, value: int, low: int | None, high: int | None) -> int:
        way, sign = self._below(6), self._pick((1, -1))
        is_bounded = low is not None and high is not None
        if low is not None and high is not None and (way < 2 or high - low < 32):
            return low + self._random.getrandbits((high - low).bit_length() + 8) % (high - low + 1)
        if way == 2:
            return value + sign * self._random.getrandbits(1 + self._below(8))
        if way == 3:
            edges = [0, sign, -value, value * 2, value // 2, sign << self._below(65)]
            return self._pick([low or 0, high or 0] if is_bounded and self._below(2) else edges)
        bits = (high - low).bit_length() if low is not None and high is not None else 72
        size = self._random.getrandbits(1 + self._below(self._pick((min(bits, 16), bits))))
        return low + size if low is not None and low >= 0 else sign * size

    def _real(self, value: float) -> float:
        way, sign = self._below(6), self._pick((1, -1))
        if way == 0:
            return self._pick((0.0, 0.5, 1.0, math.inf, math.nan, 5e-324, 1.7e308, 2.0**53)) * sign
        if way == 1:
            return self._pick((-value, math.nextafter(value, sign * math.inf)))
        if way == 2:
            return value * (1 + sign * self._random.random() * 10.0 ** -self._below(7))
        size = self._random.random() * 10.0 ** self._pick((0, 1, 2, 2, 3, 6, 12))
        return float(sign * (int(size) if way == 3 else size))

    def _copy_value(self, reading: Reading) -> list[Choice] | None:
        at = self._below(len(reading.choices))
        old, source = reading.choices[at], reading if self._below(4) else self._pick(self._donors)
        kind = type(old.value)
        values = [each.value for each in source.choices if type(each.value) is kind]
        values = [each for each in values if each != old.value]
        if not values or kind is bool:
            return None
        changed = self._with([old], 0, self._pick(values))
        return changed and [*reading.choices[:at], *changed, *reading.choices[at + 1 :]]

    def _borrowed(self, maker: Hashable, most: int) -> Sequence[Choice] | None:
        """What the same strategy made elsewhere, with up to `most` that follow one another."""
        for _ in range(_DONOR_TRIES):
            choices, spans = self._pick(self._donors)
            if ends := {start: end for each, start, end in spans if each == maker}:
                start = end = self._pick(list(ends))
                for _ in range(1 + self._below(most) * self._below(2)):
                    end = ends.get(end, end)
                return choices[start:end]
        return None

    def _insert_span(self, reading: Reading) -> list[Choice] | None:
        """Such as an item of a list, or a step of a machine."""
        choices = reading.choices
        spans = [span for span in reading.spans if type(span[0]) is tuple]
        if not spans:
            return None
        maker, start, _ = self._pick(spans)
        # A span of one choice is the draw that ends a collection.
        ends = [end for each, first, end in spans if each == maker and end - first > 1]
        at = self._pick((start, self._pick(ends), max(ends))) if ends else start
        if not (added := self._borrowed(maker, _MOST_SIBLINGS)):
            return None
        if self._below(2):
            added = self._change_value(Reading(added, ())) or added
        return [*choices[:at], *added, *choices[at:]]

    def _replace_span(self, reading: Reading) -> list[Choice] | None:
        if not reading.spans:
            return None
        maker, start, end = self._pick(reading.spans)
        added = self._borrowed(maker, 1)
        return [*reading.choices[:start], *added, *reading.choices[end:]] if added else None

    def _delete_span(self, reading: Reading) -> list[Choice] | None:
        spans = [span for span in reading.spans if type(span[0]) is tuple]
        if not spans:
            return None
        _, start, end = self._pick(spans)
        return [*reading.choices[:start], *reading.choices[end:]]

    def _aim(self, choices: Sequence[Choice], seen: Any, wanted: Any) -> list[Choice] | None:
        if type(seen) is bytes:
            return self._aim_at_text(choices, seen, wanted)
        numbers = [at for at, each in enumerate(choices) if type(each.value) in (int, float)]
        equal = [at for at in numbers if choices[at].value in (seen, -seen)]
        # The index of an alternative is an integer too, but a small one.
        wide = [at for at in numbers if _is_wide(choices[at])]
        if not (places := equal if equal and self._below(3) else wide or numbers):
            return None
        value = choices[at := self._pick(places)].value
        if value == seen or not self._below(8):
            new = wanted
        elif value == -seen:
            new = -wanted
        else:
            new = value + (wanted - seen) * self._pick((1, 1, -1))
        if type(value) is float:
            return self._with(choices, at, float(new))
        return self._with(choices, at, int(new)) if math.isfinite(new) else None

    def _aim_at_text(
        self, choices: Sequence[Choice], seen: bytes, wanted: bytes
    ) -> list[Choice] | None:
        texts = {
            at: each.value.encode(errors="ignore") if type(each.value) is str else each.value
            for at, each in enumerate(choices)
            if type(each.value) in (str, bytes)
        }
        equal = [at for at, text in texts.items() if text == seen]
        holding = [at for at, text in texts.items() if seen in text]
        if (
            not holding
            and self._below(4)
            and (spelt := self._aim_at_letter(choices, texts, seen, wanted))
        ):
            return spelt
        if not (places := (equal if self._below(4) else None) or holding or list(texts)):
            return None
        text = texts[at := self._pick(places)]
        new = (
            text.replace(seen, wanted, 1)
            if seen and seen in text
            else text[: self._below(2) * len(text)] + wanted
        )
        is_text = type(choices[at].value) is str
        return self._with(choices, at, new.decode(errors="ignore") if is_text else new)

    def _aim_at_letter(
        self, choices: Sequence[Choice], texts: dict[int, bytes], seen: bytes, wanted: bytes
    ) -> list[Choice] | None:
        """For a text that was joined from single letters: mends the first that differs."""
        pairs = enumerate(zip(seen, wanted, strict=False))
        first = next((at for at, (a, b) in pairs if a != b), min(len(seen), len(wanted)))
        letters, end = {}, 0  # the choice at each place of the text
        for at, text in texts.items():
            if len(text) == 1 and (place := seen.find(text, end)) >= 0:
                letters[place], end = at, place + 1
        here, before = letters.get(first), letters.get(first - 1)
        if (model := before if here is None else here) is None:
            return None
        if self._below(2):
            return _with_word(choices, letters, first - (here is None), seen, wanted)
        value = wanted[first : first + 1]
        is_text = type(choices[model].value) is str
        new = choices[model]._replace(value=value.decode("latin-1") if is_text else value)
        if before is not None and (here is None or not self._below(3)):  # a list grows by an item
            return [*choices[: before + 1], Choice(True), new, *choices[before + 1 :]]
        if not value or not self._below(4):  # or loses one
            return [*choices[: max(0, model - 1)], *choices[model + 1 :]]
        return [*choices[:model], new, *choices[model + 1 :]]


def _with_word(
    choices: Sequence[Choice], letters: dict[int, int], start: int, seen: bytes, wanted: bytes
) -> list[Choice]:
    """Respells a list of letters from `start` on, up to whatever follows that list in `seen`."""
    last = start
    while letters.get(last + 1, -1) - letters[last] == 1 or _goes_on(choices, letters, last):
        last += 1
    after = seen[last + 1 : last + 2]
    word = wanted[start:].partition(after)[0] if after else wanted[start:]
    model, spelt = choices[letters[start]], []
    for code in word:
        letter = chr(code) if type(model.value) is str else bytes([code])
        spelt += [Choice(True), Choice(letter, model.low, model.high)]
    return [*choices[: letters[start]], *spelt[1:], *choices[letters[last] + 1 :]]


def _goes_on(choices: Sequence[Choice], letters: dict[int, int], place: int) -> bool:
    """Whether all that lies between this letter and the next is a list's wish for another."""
    at = letters[place]
    return letters.get(place + 1) == at + 2 and choices[at + 1].value is True


def _is_within(value: int, choice: Choice) -> bool:
    low, high = choice.low, choice.high
    return (low is None or low <= value) and (high is None or value <= high)


def _is_wide(choice: Choice) -> bool:
    return choice.low is None or choice.high is None or choice.high - choice.low > 16
