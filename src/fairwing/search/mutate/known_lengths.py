"""The proved lengths of inputs, by their bytes, so that they follow an input into every stage."""

from fairwing.abi.protocol import C
from fairwing.model.lengths import Framed, packed, unpacked

# Past either, the inputs that were used longest ago are forgotten, and mutate as plain bytes.
_MOST_INPUTS = 1 << 16
_MOST_BYTES = 1 << 26


class KnownLengths:
    def __init__(self) -> None:
        self._packed: dict[bytes, bytes] = {}  # the least recently used first
        self._bytes = 0

    def packed_for(self, data: bytes) -> bytes:
        if not self._packed or not (lengths := self._packed.pop(data, b"")):
            return b""
        self._packed[data] = lengths
        return lengths

    def framed(self, data: bytes) -> Framed:
        return Framed(data, unpacked(self.packed_for(data)))

    def note(self, framed: Framed) -> None:
        self.note_packed(framed.data, packed(framed.lengths[: C.FW_MAX_LENGTHS]))

    def note_packed(self, data: bytes, lengths: bytes) -> None:
        if len(lengths) > len(known := self._packed.get(data, b"")):
            self._bytes += 0 if known else len(data)
            self._packed[data] = lengths
        while len(self._packed) > _MOST_INPUTS or self._bytes > _MOST_BYTES:
            del self._packed[oldest := next(iter(self._packed))]
            self._bytes -= len(oldest)
