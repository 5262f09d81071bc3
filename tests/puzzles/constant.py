"""A 64-bit constant that occurs nowhere in the input."""


def target(data):
    number = int.from_bytes(data[:8], "little")
    rotated = (number << 29 | number >> 35) % 2**64  # or adding the difference would find it
    if rotated ^ 0x5A5AA5A53C3CC3C3 == 0x1BADC0DE8BADF00D:
        raise RuntimeError
