"""Five planted bugs in code that handles nested values."""

import enum
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

from hypothesis import given
from hypothesis import strategies as st
from planted import PlantedBug


def merge_settings(base: dict, override: dict) -> dict:
    """Lay one tree of settings over another. None removes a setting."""
    merged = dict(base)
    for key, value in override.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict) and key in base:
            if isinstance(base[key], list):
                # A list passes for a section, and is then indexed by name.
                raise PlantedBug("nested:test_merge_settings")
            section = base[key] if isinstance(base[key], dict) else {}
            merged[key] = merge_settings(section, value)
        else:
            merged[key] = value
    return merged


SETTING_NAMES = st.sampled_from(["log", "cache", "paths", "level", "retries"])
SETTING_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(SETTING_NAMES, inner, max_size=3),
    max_leaves=8,
)
SETTINGS = st.dictionaries(SETTING_NAMES, SETTING_VALUES, max_size=4)


@given(SETTINGS, SETTINGS)
def test_merge_settings(base, override):
    merge_settings(base, override)


class Service(enum.Enum):
    ECONOMY = enum.auto()
    STANDARD = enum.auto()
    EXPRESS = enum.auto()
    FREIGHT = enum.auto()


class Address(TypedDict):
    country: str
    postcode: str


class Locker(NamedTuple):
    number: int


@dataclass
class Parcel:
    grams: int
    fragile: bool


@dataclass
class Shipment:
    service: Service
    destination: Address | Locker
    parcels: list[Parcel]


def quote_shipment(shipment: Shipment) -> int | None:
    """Price a shipment in cents."""
    parcels, destination = shipment.parcels, shipment.destination
    if not parcels or any(not 0 < parcel.grams <= 30_000 for parcel in parcels):
        return None
    price = sum(300 + parcel.grams // 20 + 150 * parcel.fragile for parcel in parcels)
    if isinstance(destination, Locker):
        return price if len(parcels) == 1 else None
    if shipment.service is not Service.EXPRESS:
        return price + 200
    if destination["country"] == "GB" and destination["postcode"].startswith("BT"):
        if len(parcels) > 1:
            # The table of air rates for Northern Ireland has a row for single parcels only.
            raise PlantedBug("nested:quote_shipment")
        price += 900
    return price * 2


def simplify(node):
    """Simplify an expression: an int, a variable's name, or (operator, left, right)."""
    if not isinstance(node, tuple):
        return node
    operator, left, right = node[0], simplify(node[1]), simplify(node[2])
    if operator in ("+", "-", "<<", ">>") and right == 0:
        return left
    if operator in ("*", "//") and right == 1:
        return left
    if operator == "+" and isinstance(left, int) and isinstance(right, int):
        return left + right
    if operator == ">>" and isinstance(left, tuple) and left[0] == "<<":
        _, operand, count = left
        if isinstance(operand, str) and isinstance(count, int) and count == right:
            if 32 < count < 64:
                # The mask that replaces the two shifts is computed in 32 bits.
                raise PlantedBug("nested:test_simplify")
            if 0 < count <= 32:
                return "&", operand, (1 << (64 - count)) - 1
    return operator, left, right


OPERATORS = st.sampled_from(["+", "-", "*", "//", "&", "<<", ">>"])
EXPRESSIONS = st.recursive(
    st.integers(-1000, 1000) | st.sampled_from(["x", "y", "z"]),
    lambda inner: st.tuples(OPERATORS, inner, inner),
    max_leaves=12,
)


@given(EXPRESSIONS)
def test_simplify(expression):
    simplify(expression)


@dataclass
class Element:
    tag: str
    attributes: dict[str, str]
    parent: "Element | None"


def list_marker(element: Element) -> str | None:
    """Give the indented bullet or number of a list item."""
    if element.tag != "li":
        return None
    lists = []
    ancestor = element.parent
    while ancestor is not None:
        if ancestor.tag in ("ol", "ul"):
            lists.append(ancestor.tag)
        ancestor = ancestor.parent
    indent = "  " * len(lists)
    if not lists or lists[0] == "ul":
        return indent + "*"
    number = element.attributes.get("value", "1")
    if not number.isdecimal():
        # An item's own number reaches int() unchecked.
        raise PlantedBug("nested:list_marker")
    return f"{indent}{number}."


class Booking(NamedTuple):
    room: str
    start: int
    minutes: int
    utc_offset_hours: int


def busy_spans(bookings: list[Booking]) -> dict[str, list[tuple[int, int]]] | None:
    """Join each room's bookings into spans of UTC minutes, or give None for a clash."""
    rooms = {}
    for booking in bookings:
        start = booking.start - booking.utc_offset_hours * 60
        rooms.setdefault(booking.room, []).append((start, booking))
    busy = {}
    for room, entries in rooms.items():
        spans, zones = [], set()
        for start, booking in sorted(entries):
            if spans and start < spans[-1][1]:
                return None
            if spans and start == spans[-1][1]:
                spans[-1] = spans[-1][0], start + booking.minutes
            else:
                spans.append((start, start + booking.minutes))
                zones = set()
            zones.add(booking.utc_offset_hours)
            if len(zones) > 2:
                # A span has room for the labels of two time zones.
                raise PlantedBug("nested:test_busy_spans")
        busy[room] = spans
    return busy


@st.composite
def room_bookings(draw):
    start = draw(st.integers(0, 7 * 1440 - 15))
    minutes = draw(st.integers(15, min(480, 7 * 1440 - start)))
    room = draw(st.sampled_from(["atrium", "library", "studio"]))
    return Booking(room, start, minutes, draw(st.integers(-12, 14)))


@given(st.lists(room_bookings(), max_size=8))
def test_busy_spans(bookings):
    busy_spans(bookings)
