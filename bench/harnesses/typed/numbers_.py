"""Five planted bugs in code that handles integers and floats."""

import math

from hypothesis import assume, given
from hypothesis import strategies as st
from planted import PlantedBug


def summarise(samples: list[float]) -> tuple[float, float, float] | None:
    """Give the least, the mean and the greatest of the finite samples."""
    finite = [sample for sample in samples if math.isfinite(sample)]
    if not finite:
        return None
    total = 0.0
    for sample in finite:
        total += sample
    if math.isinf(total):
        # The sum overflows although the mean would fit.
        raise PlantedBug("numbers_:test_summarise")
    return min(finite), total / len(finite), max(finite)


@given(st.lists(st.floats(), max_size=20))
def test_summarise(samples):
    summarise(samples)


def order_total(unit_cents: int, quantity: int, coupon_cents: int) -> int | None:
    """Price an order, with its bulk discount, coupon and shipping."""
    if unit_cents <= 0 or quantity <= 0 or coupon_cents < 0:
        return None
    subtotal = unit_cents * quantity
    if coupon_cents >= subtotal:
        return None
    bulk = quantity >= 12
    if bulk:
        subtotal -= subtotal // 10
    due = max(subtotal - coupon_cents, 0)
    if bulk and coupon_cents >= 2500 and due == 7500:
        # The basket waives shipping from 75.00, but the invoice only above it.
        raise PlantedBug("numbers_:order_total")
    shipping = 0 if due > 7500 else 495
    return due + shipping


def local_time(timestamp: int, offset_minutes: int) -> tuple[int, int, int, int] | None:
    """Split a Unix time into the local day number, hour, minute and second."""
    if not -62_135_596_800 <= timestamp <= 253_402_300_799:
        return None
    if offset_minutes % 15:
        return None
    local = timestamp + offset_minutes * 60
    day, second = divmod(local, 86_400)
    if day < -365 and second == 0 and offset_minutes % 60:
        # The path for old dates in fractional zones borrows a day even at midnight.
        raise PlantedBug("numbers_:test_local_time")
    hour, second = divmod(second, 3600)
    minute, second = divmod(second, 60)
    return day, hour, minute, second


@given(st.integers(), st.integers(min_value=-720, max_value=840))
def test_local_time(timestamp, offset_minutes):
    assume(timestamp != -1)  # mktime's value for an error
    local_time(timestamp, offset_minutes)


def map_tile(latitude: float, longitude: float, zoom: int) -> tuple[int, int] | None:
    """Find the Web Mercator tile that holds a point."""
    if not (-90 <= latitude <= 90 and -180 <= longitude <= 180 and 0 <= zoom <= 22):
        return None
    if abs(latitude) > 85.06:
        return None
    tiles = 1 << zoom
    column = min(int((longitude + 180) / 360 * tiles), tiles - 1)
    height = math.asinh(math.tan(math.radians(latitude))) / math.pi
    row = max(math.floor((1 - height) / 2 * tiles), 0)
    if zoom >= 10 and row >= tiles:
        # The map ends at 85.0511 degrees, and only the coarse levels clamp the row.
        raise PlantedBug("numbers_:map_tile")
    return column, min(row, tiles - 1)


def plan_read(file_size: int, offset: int, length: int, block_size: int) -> tuple[int, int] | None:
    """Give the first and last block of a read. A negative offset counts from the end."""
    if not 0 < file_size < 1 << 63 or length <= 0:
        return None
    if not 512 <= block_size <= 1 << 20 or block_size & (block_size - 1):
        return None
    start = offset + file_size if offset < 0 else offset
    end = start + length
    if start < 0 or end > file_size:
        return None
    first, last = start // block_size, (end - 1) // block_size
    tail = file_size % block_size
    crosses_extents = first >> 32 != last >> 32
    if offset < 0 and crosses_extents and tail and end == file_size - tail:
        # The last whole block is taken for the short tail, which has no extent of its own.
        raise PlantedBug("numbers_:plan_read")
    return first, last
