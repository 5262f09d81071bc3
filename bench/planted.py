"""Ten bugs that are planted at build time in the benchmark's copies of three libraries.

The places and conditions were chosen by a model that had seen the harnesses, the seeds and the
dictionaries, but no fuzzer's code or results. Each depth is an estimate made at that time.
"""

import re
import struct
import zlib
from dataclasses import dataclass

from bench.workspace import BenchError


@dataclass(frozen=True)
class Bug:
    name: str
    target: str
    depth: str  # shallow, middle or deep
    file: str  # in the source tree
    function: str  # the C function it is in
    after: str  # it follows the function's first line that contains this text
    condition: str  # a C expression, free of side effects and of memory errors
    witness: bytes  # an input that triggers it


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def _png(extra: bytes = b"", bits: int = 8, interlaced: bool = False, row_filter: int = 0) -> bytes:
    """One grey pixel, with the `extra` chunks before it."""
    return (
        b"\x89PNG\r\n\x1a\n"
        + _chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, bits, 0, 0, 0, interlaced))
        + extra
        + _chunk(b"IDAT", zlib.compress(bytes([row_filter, 0])))
        + _chunk(b"IEND", b"")
    )


BUGS: tuple[Bug, ...] = (
    # substr() with a negative length and a negative start that lies before the value's beginning.
    Bug(
        name="substr-before-start",
        target="sqlite",
        depth="shallow",
        file="sqlite3.c",
        function="substrFunc",
        after="negP2 = 1",
        condition="len > 0 && p1 + len < 0",
        witness=b"SELECT substr('tern', -9, -2);",
    ),
    # A partial index on two or more columns, the last of them descending.
    Bug(
        name="partial-index-desc",
        target="sqlite",
        depth="middle",
        file="sqlite3.c",
        function="sqlite3CreateIndex",
        after="sqlite3DefaultRowEst(",
        condition="pIndex->pPartIdxWhere && pIndex->nKeyCol >= 2"
        " && pIndex->aSortOrder[pIndex->nKeyCol - 1]",
        witness=b"CREATE TABLE t(a, b); CREATE INDEX i ON t(a, b DESC) WHERE a > 0;",
    ),
    # A RANGE window frame whose two ends are offsets on the same side of the current row.
    Bug(
        name="one-sided-range",
        target="sqlite",
        depth="middle",
        file="sqlite3.c",
        function="sqlite3WindowAlloc",
        after="pWin->eEnd =",
        condition="eType == TK_RANGE && pStart && eStart == eEnd",
        witness=b"CREATE TABLE t(a);"
        b" SELECT sum(a) OVER (ORDER BY a RANGE BETWEEN 1 FOLLOWING AND 2 FOLLOWING) FROM t;",
    ),
    # Removing an index entry so long that it takes two or more overflow pages.
    Bug(
        name="long-index-key",
        target="sqlite",
        depth="deep",
        file="sqlite3.c",
        function="clearCellOverflow",
        after="nOvfl = (",
        condition="!pPage->intKey && nOvfl >= 2",
        witness=b"CREATE TABLE t(a UNIQUE); INSERT INTO t VALUES (zeroblob(10000));"
        b" UPDATE t SET a = 1;",
    ),
    # A CDATA section of 64 bytes or more whose text ends in a closing bracket.
    Bug(
        name="cdata-bracket",
        target="libxml2",
        depth="shallow",
        file="parser.c",
        function="xmlParseCDSect",
        after="buf[len] = 0",
        condition="cur == '>' && len >= 64 && buf[len - 1] == ']'",
        witness=b"<e><![CDATA[" + b"x" * 63 + b"]]]></e>",
    ),
    # In a content model, an inner choice repeated with +, with an optional member before its last.
    Bug(
        name="nested-choice",
        target="libxml2",
        depth="middle",
        file="parser.c",
        function="xmlParseElementChildrenContentDeclPriv",
        after="found = 1",
        condition="depth >= 2",
        witness=b"<!DOCTYPE e [<!ELEMENT e (a, (b? | c)+)>]><e/>",
    ),
    # An element that declares a namespace and gets a prefixed default attribute after another one.
    Bug(
        name="prefixed-default",
        target="libxml2",
        depth="deep",
        file="parser.c",
        function="xmlParseStartTag2",
        after="nbdef++",
        condition="nbdef >= 2 && aprefix != NULL && nbNs > 0",
        witness=b"<!DOCTYPE e [<!ATTLIST e a CDATA 'v' n:b CDATA 'w'>]><e xmlns:n='urn:u'/>",
    ),
    # A modification time on 29 February.
    Bug(
        name="leap-day",
        target="libpng",
        depth="shallow",
        file="pngrutil.c",
        function="png_handle_tIME",
        after="mod_time.year",
        condition="mod_time.month == 2 && mod_time.day == 29",
        witness=_png(_chunk(b"tIME", struct.pack(">HBBBBB", 2024, 2, 29, 12, 0, 0))),
    ),
    # A Paeth-filtered row in an interlaced image of under 8 bits a pixel, too narrow for pass two.
    Bug(
        name="narrow-interlace",
        target="libpng",
        depth="middle",
        file="pngread.c",
        function="png_read_row",
        after="png_read_IDAT_data(",
        condition="png_ptr->interlaced && png_ptr->width <= 4 && png_ptr->pixel_depth < 8"
        " && png_ptr->row_buf[0] == PNG_FILTER_VALUE_PAETH",
        witness=_png(bits=2, interlaced=True, row_filter=4),
    ),
    # Compressed international text with a language tag, which inflates to more than its chunk.
    Bug(
        name="inflated-itxt",
        target="libpng",
        depth="deep",
        file="pngrutil.c",
        function="png_handle_iTXt",
        after="text.lang_key",
        condition="compressed && text.lang[0] != 0 && uncompressed_length > length",
        witness=_png(_chunk(b"iTXt", b"Title\0\1\0en\0\0" + zlib.compress(b"tern " * 40))),
    ),
)


def plant(source: str, bug: Bug) -> str:
    """The text of `bug.file` with the bug in it. The build must supply `planted_bug`."""
    # A definition starts in the first column and ends at the next brace in the first column.
    function = re.search(
        rf"^(?:\w[\w *]*[ *])?{re.escape(bug.function)}\([^;{{]*\)\s*\{{.*?^\}}",
        source,
        re.MULTILINE | re.DOTALL,
    )
    if function is None:
        raise BenchError(f"Cannot plant {bug.name}: {bug.file} does not define {bug.function}.")
    line = re.compile(rf"{re.escape(bug.after)}.*\n").search(source, *function.span())
    if line is None:
        raise BenchError(f"Cannot plant {bug.name}: {bug.function} has no {bug.after!r}.")
    call = f'extern void planted_bug(const char *); planted_bug("{bug.name}");'
    return f"{source[: line.end()]}if ({bug.condition}) {{ {call} }}\n{source[line.end() :]}"
