"""The shapes of Python's own values."""

from typing import Any

from fairwing.python.package.inputs.factories import CONTAINERS
from fairwing.python.package.inputs.shapes import (
    Compound,
    Either,
    Guessed,
    Maker,
    OneOf,
    Plain,
    Scope,
    Shape,
    constants,
    many,
    mapping,
)

NONE, BOOL, INT, FLOAT, TEXT, BYTES = map(Plain, (type(None), bool, int, float, str, bytes))
PLAIN = {each.kind: each for each in (NONE, BOOL, INT, FLOAT, TEXT, BYTES)}
NOTHING = Either([])
_ANY_DEPTH = 4


def _data(depth: int) -> Shape:
    """What JSON holds."""
    leaves: list[Shape] = [TEXT, INT, FLOAT, BOOL, NONE]
    if not depth:
        return Either(leaves)
    inner = _data(depth - 1)
    return Either([*leaves, many("list", inner), mapping(TEXT, inner)])


ANY = Guessed(_data(_ANY_DEPTH))
KEY = Guessed(Either([TEXT, INT]))

IDENTITY = "lambda first=None, *_, **__: first"
_CALLBACKS = [IDENTITY, *(f"lambda *_, **__: {result}" for result in ("True", "False", "'a'"))]
CALLBACK = Guessed(
    constants({source: eval(source) for source in _CALLBACKS}),
    "it was given a function that Fairwing made up",
)


def _span(low: int, high: int) -> Shape:
    return Plain(int, low, high)


def _or_rarely(usual: Shape, whole: Shape, what: str) -> Shape:
    return Either([usual, usual, usual, Guessed(whole, f"it needs an extreme {what}")])


_SECONDS_IN_A_DAY, _MICROSECONDS = 86_400, _span(0, 999_999)
_OFFSET = [_span(-1, 0), _span(0, _SECONDS_IN_A_DAY - 1), _span(0, 0)]
_ZONE = Compound("datetime.timezone", [Compound("datetime.timedelta", _OFFSET)])
_DAY = [_or_rarely(_span(1800, 2200), _span(1, 9999), "year"), _span(1, 12), _span(1, 31)]
_CLOCK = [_span(0, 23), _span(0, 59), _span(0, 59), _MICROSECONDS]
# Whether a function wants a time with a zone or without is not in its type.
_CLOCK.append(Either([NONE, Guessed(_ZONE)]))
_DAYS = _or_rarely(_span(-40_000, 40_000), _span(-999_999_999, 999_999_999), "length of time")
_INDEX = Either([INT, Guessed(NONE)])


class _Decimal(Plain):
    """Its text. A long exponent would make a number that takes minutes to print."""

    def holds(self, value: Any, scope: Scope) -> bool:
        try:
            return (
                type(value) is str and FLOAT.holds(float(value), scope) and "e" not in value.lower()
            )
        except ValueError:
            return False

    def make(self, maker: Maker, depth: int = 0) -> str:
        return f"{maker.plain(float):.{maker.chance.below(5)}f}"


_PARTS: dict[str, list[Shape]] = {
    "bytearray": [BYTES],
    "complex": [FLOAT, FLOAT],
    "range": [INT, INT, INT],
    "slice": [_INDEX] * 3,
    "datetime.date": _DAY,
    "datetime.time": _CLOCK,
    "datetime.datetime": _DAY + _CLOCK,
    "datetime.timedelta": [_DAYS, _span(0, _SECONDS_IN_A_DAY - 1), _MICROSECONDS],
    "decimal.Decimal": [_Decimal(str)],
    "fractions.Fraction": [INT, INT],
    "io.BytesIO": [BYTES],
    "io.StringIO": [TEXT],
    "pathlib.Path": [TEXT],
    "re.compile": [Either([OneOf({at: at for at in (r"\w+", r"(\d)", ",")}), TEXT])],
    "uuid.UUID": [OneOf({at: at for at in ("0" * 32, "f" * 32, "0123456789abcdef" * 2)})],
}
# By factory.
STANDARD: dict[str, Shape] = {
    **{name: many(name, KEY if "set" in name else ANY) for name in CONTAINERS},
    **{name: Compound(name, parts) for name, parts in _PARTS.items()},
    "dict": mapping(KEY, ANY),
    "datetime.timezone": _ZONE,
}
