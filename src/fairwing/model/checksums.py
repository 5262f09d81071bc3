"""A comparison of a checksum, and how the stored side is written in an input."""

from typing import NamedTuple

_DIGITS = {8: "o", 10: "d", 16: "x"}


class Checksum(NamedTuple):
    """`struct fw_checksum`. Of byte strings, only the first two fields matter."""

    slot: int
    stored_side: int  # which operand comes from the input
    size: int = 0  # in bytes or digits
    base: int = 0  # 0: it is no text
    is_big_endian: bool = False
    is_upper_case: bool = False

    def spelled(self, side: bytes) -> bytes:
        """`side` is an operand as the worker reports it."""
        if not self.size:
            return side
        if not self.base:
            return side[: self.size][:: -1 if self.is_big_endian else 1]
        text = f"{int.from_bytes(side, 'little'):0{self.size}{_DIGITS[self.base]}}".encode()
        return text.upper() if self.is_upper_case else text
