"""The ten bugs of the start `bugs`. Each kind is a depth, estimated when the bug was chosen."""

import struct
import zlib

from bench.planted.bug import Bug, Conditional
from bench.planted.images import chunk, png

BUGS: tuple[Bug, ...] = (
    # substr() with a negative length and a negative start that lies before the value's beginning.
    Conditional(
        name="substr-before-start",
        target="sqlite",
        kind="shallow",
        file="sqlite3.c",
        function="substrFunc",
        after="negP2 = 1",
        condition="len > 0 && p1 + len < 0",
        witness=b"SELECT substr('tern', -9, -2);",
    ),
    # A partial index on two or more columns, the last of them descending.
    Conditional(
        name="partial-index-desc",
        target="sqlite",
        kind="middle",
        file="sqlite3.c",
        function="sqlite3CreateIndex",
        after="sqlite3DefaultRowEst(",
        condition="pIndex->pPartIdxWhere && pIndex->nKeyCol >= 2"
        " && pIndex->aSortOrder[pIndex->nKeyCol - 1]",
        witness=b"CREATE TABLE t(a, b); CREATE INDEX i ON t(a, b DESC) WHERE a > 0;",
    ),
    # A RANGE window frame whose two ends are offsets on the same side of the current row.
    Conditional(
        name="one-sided-range",
        target="sqlite",
        kind="middle",
        file="sqlite3.c",
        function="sqlite3WindowAlloc",
        after="pWin->eEnd =",
        condition="eType == TK_RANGE && pStart && eStart == eEnd",
        witness=b"CREATE TABLE t(a);"
        b" SELECT sum(a) OVER (ORDER BY a RANGE BETWEEN 1 FOLLOWING AND 2 FOLLOWING) FROM t;",
    ),
    # Removing an index entry so long that it takes two or more overflow pages.
    Conditional(
        name="long-index-key",
        target="sqlite",
        kind="deep",
        file="sqlite3.c",
        function="clearCellOverflow",
        after="nOvfl = (",
        condition="!pPage->intKey && nOvfl >= 2",
        witness=b"CREATE TABLE t(a UNIQUE); INSERT INTO t VALUES (zeroblob(10000));"
        b" UPDATE t SET a = 1;",
    ),
    # A CDATA section of 64 bytes or more whose text ends in a closing bracket.
    Conditional(
        name="cdata-bracket",
        target="libxml2",
        kind="shallow",
        file="parser.c",
        function="xmlParseCDSect",
        after="buf[len] = 0",
        condition="cur == '>' && len >= 64 && buf[len - 1] == ']'",
        witness=b"<e><![CDATA[" + b"x" * 63 + b"]]]></e>",
    ),
    # In a content model, an inner choice repeated with +, with an optional member before its last.
    Conditional(
        name="nested-choice",
        target="libxml2",
        kind="middle",
        file="parser.c",
        function="xmlParseElementChildrenContentDeclPriv",
        after="found = 1",
        condition="depth >= 2",
        witness=b"<!DOCTYPE e [<!ELEMENT e (a, (b? | c)+)>]><e/>",
    ),
    # An element that declares a namespace and gets a prefixed default attribute after another one.
    Conditional(
        name="prefixed-default",
        target="libxml2",
        kind="deep",
        file="parser.c",
        function="xmlParseStartTag2",
        after="nbdef++",
        condition="nbdef >= 2 && aprefix != NULL && nbNs > 0",
        witness=b"<!DOCTYPE e [<!ATTLIST e a CDATA 'v' n:b CDATA 'w'>]><e xmlns:n='urn:u'/>",
    ),
    # A modification time on 29 February.
    Conditional(
        name="leap-day",
        target="libpng",
        kind="shallow",
        file="pngrutil.c",
        function="png_handle_tIME",
        after="mod_time.year",
        condition="mod_time.month == 2 && mod_time.day == 29",
        witness=png(chunk(b"tIME", struct.pack(">HBBBBB", 2024, 2, 29, 12, 0, 0))),
    ),
    # A Paeth-filtered row in an interlaced image of under 8 bits a pixel, too narrow for pass two.
    Conditional(
        name="narrow-interlace",
        target="libpng",
        kind="middle",
        file="pngread.c",
        function="png_read_row",
        after="png_read_IDAT_data(",
        condition="png_ptr->interlaced && png_ptr->width <= 4 && png_ptr->pixel_depth < 8"
        " && png_ptr->row_buf[0] == PNG_FILTER_VALUE_PAETH",
        witness=png(bits=2, interlaced=True, row_filter=4),
    ),
    # Compressed international text with a language tag, which inflates to more than its chunk.
    Conditional(
        name="inflated-itxt",
        target="libpng",
        kind="deep",
        file="pngrutil.c",
        function="png_handle_iTXt",
        after="text.lang_key",
        condition="compressed && text.lang[0] != 0 && uncompressed_length > length",
        witness=png(chunk(b"iTXt", b"Title\0\1\0en\0\0" + zlib.compress(b"tern " * 40))),
    ),
)
