"""The cold start: one tiny valid seed for each target."""

import struct
import zlib

_IT8 = b"""IT8.7/2
NUMBER_OF_FIELDS 2
BEGIN_DATA_FORMAT
SAMPLE_ID LAB_L
END_DATA_FORMAT
NUMBER_OF_SETS 1
BEGIN_DATA
A1 50.0
END_DATA
"""


def _png() -> bytes:
    """Two by two grey pixels."""
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", 2, 2, 8, 0, 0, 0, 0),
        b"IDAT": zlib.compress(bytes([0, 10, 20, 0, 30, 40]), level=0),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in chunks.items()
    )


def _truetype() -> bytes:
    """A font whose only glyph is a triangle. Checksums are zero, as FreeType ignores them."""
    box = struct.pack(">4h", 0, 0, 600, 700)
    contour = struct.pack(">HH3B", 2, 0, 1, 1, 1)  # last point, no hints, three on-curve points
    deltas = struct.pack(">6h", 0, 300, 300, 0, 700, -700)
    glyph = struct.pack(">h", 1) + box + contour + deltas + b"\0"
    version = 0x10000
    tables = {
        b"glyf": glyph,
        b"head": struct.pack(">4I2H16x", version, version, 0, 0x5F0F3CF5, 0, 1000)
        + box
        + struct.pack(">5h", 0, 8, 2, 0, 0),
        b"hhea": struct.pack(">I3hH22xH", version, 800, -200, 0, 600, 1),
        b"hmtx": struct.pack(">Hh", 600, 0),
        b"loca": struct.pack(">2H", 0, len(glyph) // 2),
        b"maxp": struct.pack(">I6H16x", version, 1, 3, 1, 0, 0, 2),
    }
    directory = struct.pack(">I4H", version, len(tables), 64, 2, 32)
    first_offset = len(directory) + 16 * len(tables)
    bodies = b""
    for tag, body in tables.items():
        directory += tag + struct.pack(">3I", 0, first_offset + len(bodies), len(body))
        bodies += body + bytes(-len(body) % 4)
    return directory + bodies


TINY = {
    "sqlite": b"SELECT 1;",
    "libxml2": b"<a>b</a>",
    "libpcap": b"tcp port 80",
    "lcms": _IT8,
    "freetype": _truetype(),
    "libpng": _png(),
    "zlib": zlib.compress(b"fair wing, fair wing"),
    "demangle": b"_Z1fi",
}


def _elf() -> bytes:
    """A header, one segment, and two sections: the empty one and their names."""
    names = b"\0.shstrtab\0"
    header = struct.pack(
        "<4s3B9xHHIQQQI6H", b"\x7fELF", 2, 1, 1, 2, 62, 1, 0, 64, 120, 0, 64, 56, 1, 64, 2, 1
    )
    segment = struct.pack("<II6Q", 1, 4, 0, 0, 0, 248, 248, 4096)
    section = struct.pack("<II4QII2Q", 1, 3, 0, 0, 248, len(names), 0, 0, 1, 0)
    return header + segment + bytes(64) + section + names


PROGRAMS = {"xmllint": TINY["libxml2"], "readelf": _elf()}
PYTHON = {
    "tomllib": b"a = 1\n",
    "yaml": b"a: 1\n",
    "html5lib": b"<p>a</p>",
    "sqlparse": b"select 1;",
    "pycparser": b"int a;",
}
