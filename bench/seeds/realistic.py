"""The warm start: seeds that a user would have at hand, from the downloaded source trees."""

import ctypes
import gzip
import io
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
from PIL import Image

from bench.seeds.large_sql import large_sql
from bench.seeds.large_xml import large_xml

MAX_SEED_BYTES = 32 * 1024

_SQLITE_SCRIPTS = (
    "alter date fkey2 func index insert join json101 select1 trigger1 update upsert1 view where"
    " window1 with1"
)
# The SQL between the braces of the test suite's `execsql` and `do_execsql_test NAME`.
_SQL_BLOCK = re.compile(rb"(?:\bexecsql|do_execsql_test +\S+) +\{([^{}$]+)\}")


_FILTERS = (
    "tcp port 80",
    "host 192.0.2.1 and not (udp dst portrange 1000-2000)",
    "ip6 and net 2001:db8::/32 or icmp6",
    "ether src 02:00:00:00:00:01 and vlan 7",
    "tcp[tcpflags] & (tcp-syn|tcp-fin) != 0 and len >= 64",
    "ip[2:2] - ((ip[0] & 0xf) << 2) > 576",
    "mpls 100 and ip multicast",
    "arp or rarp or ether broadcast",
)
_JPEG_2000: tuple[tuple[str, int, dict[str, Any]], ...] = (
    ("RGB", 96, {"irreversible": True, "quality_layers": [40, 10]}),
    ("RGBA", 32, {}),
    ("L", 64, {"no_jp2": True, "tile_size": (32, 32), "num_resolutions": 3}),
)


def _files(tree: Path, *patterns: str) -> list[bytes]:
    paths = sorted({path for pattern in patterns for path in tree.glob(pattern)})
    return [path.read_bytes() for path in paths if path.stat().st_size <= MAX_SEED_BYTES]


def _sqlite(tree: Path) -> list[bytes]:
    seeds = [large_sql(12_000), *_files(tree, "ext/wasm/sql/*.sql")]
    for script in _SQLITE_SCRIPTS.split():
        blocks = _SQL_BLOCK.findall((tree / "test" / f"{script}.test").read_bytes())
        # Later blocks use the tables of earlier ones, so each seed starts from the top.
        for count in (3, 12, 60):
            seeds.append(b"".join(block.strip().rstrip(b";") + b";\n" for block in blocks[:count]))
    return [seed for seed in seeds if 0 < len(seed) <= MAX_SEED_BYTES]


def _libxml2(tree: Path) -> list[bytes]:
    documents = _files(tree, "doc/**/*.xml", "doc/*.xsl", "example/*.xml", "python/tests/*.xml")
    return [large_xml(2_000), large_xml(12_000), *documents]


def _libpng(tree: Path) -> list[bytes]:
    return _files(tree, "*.png", "contrib/pngsuite/*.png", "contrib/gregbook/*.png")


def _mbedtls(tree: Path) -> list[bytes]:
    return _files(tree, "tests/data_files/test-ca*.crt.der", "tests/data_files/server[25].crt.der")


def _lcms(tree: Path) -> list[bytes]:
    return _files(tree, "testbed/*.icc")


def _freetype(tree: Path) -> list[bytes]:
    """Its own tree has no font."""
    return _files(Path(matplotlib.get_data_path()), "fonts/ttf/*.ttf")


def _zlib(tree: Path) -> list[bytes]:
    texts = _files(tree, "README", "INDEX", "zlib.pc.in")
    streams = [zlib.compress(text, level) for text in texts for level in (0, 1, 9)]
    return [*streams, *(gzip.compress(text, mtime=0) for text in texts)]


def _zstd(tree: Path) -> list[bytes]:
    """Made by the system's library."""
    library, frames = ctypes.CDLL("libzstd.so.1"), []
    packed = ctypes.create_string_buffer(2 * MAX_SEED_BYTES)
    for text in _files(tree, "LICENSE", "TESTING.md", "lib/libzstd.pc.in"):
        for level in (1, 19):
            size = library.ZSTD_compress(packed, len(packed), text, len(text), level)
            frames.append(packed.raw[:size])
    return frames


def _openjpeg(tree: Path) -> list[bytes]:
    """Its own tree has no image, so Pillow makes them."""
    photograph = Path(matplotlib.get_data_path()) / "sample_data/grace_hopper.jpg"
    images = []
    for mode, side, options in _JPEG_2000:
        image = Image.open(photograph).resize((side, side)).convert(mode)
        image.save(file := io.BytesIO(), "JPEG2000", **options)
        images.append(file.getvalue())
    return images


def _demangle(tree: Path) -> list[bytes]:
    expected = (tree / "libiberty/testsuite/demangle-expected").read_bytes()
    return re.findall(rb"^_Z\S+", expected, re.MULTILINE)[::8]


REALISTIC: dict[str, Callable[[Path], list[bytes]]] = {
    "sqlite": _sqlite,
    "libxml2": _libxml2,
    "libpng": _libpng,
}
HELD_OUT = ("mbedtls", "libjpeg", "libwebp")  # never used for tuning
SANITIZED: dict[str, Callable[[Path], list[bytes]]] = {
    **REALISTIC,
    "libpcap": lambda tree: [each.encode() for each in _FILTERS],
    "lcms": _lcms,
    "freetype": _freetype,
    "zlib": _zlib,
    "demangle": _demangle,
    "libexif": lambda tree: _files(tree, "test/testdata/*.jpg"),
    "zstd": _zstd,
    "libtiff": lambda tree: _files(tree, "test/images/*.tif*"),
    "openjpeg": _openjpeg,
    "mbedtls": _mbedtls,
    "libjpeg": lambda tree: _files(tree, "testimages/*.jpg"),
    "libwebp": lambda tree: _files(tree, "**/*.webp"),
}
# Formats with nested lengths or checksums.
STRUCTURED: dict[str, Callable[[Path], list[bytes]]] = {
    "mbedtls": _mbedtls,
    "lcms": _lcms,
    "libpng": _libpng,
    "libpng-crc": _libpng,
}
