"""The warm start: seeds that a user would have at hand, from the downloaded source trees."""

import re
from collections.abc import Callable
from pathlib import Path

from bench.seeds.large_sql import large_sql
from bench.seeds.large_xml import large_xml

MAX_SEED_BYTES = 32 * 1024

_SQLITE_SCRIPTS = (
    "alter date fkey2 func index insert join json101 select1 trigger1 update upsert1 view where"
    " window1 with1"
)
# The SQL between the braces of the test suite's `execsql` and `do_execsql_test NAME`.
_SQL_BLOCK = re.compile(rb"(?:\bexecsql|do_execsql_test +\S+) +\{([^{}$]+)\}")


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


REALISTIC: dict[str, Callable[[Path], list[bytes]]] = {
    "sqlite": _sqlite,
    "libxml2": _libxml2,
    "libpng": _libpng,
}
# Formats with nested lengths or checksums.
STRUCTURED: dict[str, Callable[[Path], list[bytes]]] = {
    "mbedtls": _mbedtls,
    "lcms": _lcms,
    "libpng": _libpng,
    "libpng-crc": _libpng,
}
