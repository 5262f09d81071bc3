"""PNG files for witnesses."""

import struct
import zlib


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(extra: bytes = b"", bits: int = 8, interlaced: bool = False, row_filter: int = 0) -> bytes:
    """One grey pixel, with the `extra` chunks before it."""
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, bits, 0, 0, 0, interlaced))
        + extra
        + chunk(b"IDAT", zlib.compress(bytes([row_filter, 0])))
        + chunk(b"IEND", b"")
    )
