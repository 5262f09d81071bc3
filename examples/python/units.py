"""A small parser with a planted bug.

fairwing fuzz examples/python/units.py:parse --allow ValueError --stop-on-finding
"""

import re

QUANTITY = re.compile(r"(\d{1,6}) (\w+) per (\d{1,6}) (\w+)")
SECONDS = {"second": 1, "minute": 60, "hour": 3600, "fortnight": 1_209_600}
METRES = {"metre": 1.0, "mile": 1609.344, "furlong": 201.168}


def parse(data: bytes) -> float:
    """A speed such as b"3 mile per 2 hour", in metres a second."""
    if not (match := QUANTITY.fullmatch(data.decode())):
        raise ValueError("not a speed")
    distance, length_unit, duration, time_unit = match.groups()
    if length_unit.lower() not in METRES or time_unit.lower() not in SECONDS:
        raise ValueError("unknown unit")
    metres = int(distance) * METRES[length_unit.lower()]
    return metres / (int(duration) * SECONDS[time_unit.lower()])  # the bug: it may be 0
