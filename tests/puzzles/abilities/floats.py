"""A double in a narrow range, and then a real number that is written as text."""

import struct


def target(data):
    if len(data) > 8 and -40.3301 < struct.unpack(">d", data[:8])[0] < -40.33:
        try:
            gain = float(data[8:])
        except ValueError:
            return
        if gain == 17.0625e-3:
            raise LookupError("solved")
