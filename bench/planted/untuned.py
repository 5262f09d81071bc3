"""The ten bugs of the start `triggers` that are held out. Do not read on if you tune a fuzzer.

Their names say nothing, since reports print them.
"""

import struct

from bench.planted.bug import Bug, Conditional, Unchecked
from bench.planted.images import chunk, png

BUGS: tuple[Bug, ...] = (
    # A column's name is copied into 256 bytes.
    Unchecked(
        name="untuned-1",
        target="sqlite",
        kind="size",
        file="sqlite3.c",
        function="sqlite3AddColumn",
        after="pCol->hName =",
        code="size_t size = strlen(z) + 1; memcpy(room, z, size); judge(size);",
        operands="size",
        fault="size > 256",
        witness=b"CREATE TABLE t(" + b"c" * 256 + b");",
    ),
    # The rows of a VALUES clause are counted in one byte.
    Unchecked(
        name="untuned-2",
        target="sqlite",
        kind="count",
        file="sqlite3.c",
        function="multiSelectValues",
        after="}while(1)",
        code="*(u8 *)room = nRow; judge(nRow, *(u8 *)room);",
        operands="count stored",
        fault="count != stored",
        witness=b"VALUES " + b"(2)," * 255 + b"(3);",
    ),
    # LIMIT and OFFSET each fit in an int, but their sum does not.
    Unchecked(
        name="untuned-3",
        target="sqlite",
        kind="arithmetic",
        file="sqlite3.c",
        function="OP_OffsetLimit",
        after="x = pIn1->u.i",
        code="*(u32 *)room = (u32)x + (u32)pIn3->u.i; judge(x, pIn3->u.i);",
        operands="limit offset",
        fault="limit == (int)limit && offset == (int)offset && limit + offset > 0x7fffffff",
        witness=b"SELECT 1 LIMIT 2000000000 OFFSET 2000000000;",
    ),
    # An upsert by a secondary index of a WITHOUT ROWID table whose key has several columns.
    Conditional(
        name="untuned-4",
        target="sqlite",
        kind="combination",
        file="sqlite3.c",
        function="sqlite3UpsertDoUpdate",
        after="pParse->nMem += nPk",
        condition="nPk >= 2",
        witness=b"CREATE TABLE t(a, b, c UNIQUE, PRIMARY KEY(a, b)) WITHOUT ROWID;"
        b" INSERT INTO t VALUES (1, 2, 3) ON CONFLICT(c) DO UPDATE SET b = 4;",
    ),
    # An attribute's value that needed decoding is copied into 1,024 bytes.
    Unchecked(
        name="untuned-5",
        target="libxml2",
        kind="size",
        file="parser.c",
        function="xmlParseAttValueComplex",
        after="buf[len] = 0",
        code="memcpy(room, buf, len + 1); judge(len + 1);",
        operands="size",
        fault="size > 1024",
        witness=b"<e k='&lt;" + b"v" * 1023 + b"'/>",
    ),
    # Open elements go on a stack of 100.
    Unchecked(
        name="untuned-6",
        target="libxml2",
        kind="depth",
        file="parser.c",
        function="nodePush",
        after="ctxt->node = value",
        code="((void **)room)[ctxt->nodeNr] = value; judge(ctxt->nodeNr);",
        operands="index",
        fault="index >= 100",
        witness=b"<e>" * 101 + b"</e>" * 101,
    ),
    # A document's references to its own entities are counted in one byte.
    Unchecked(
        name="untuned-7",
        target="libxml2",
        kind="count",
        file="parser.c",
        function="xmlParseEntityRef",
        after="nbentities++",
        code="*(xmlChar *)room = ctxt->nbentities; judge(ctxt->nbentities, *(xmlChar *)room);",
        operands="count stored",
        fault="count != stored",
        witness=b"<!DOCTYPE e [<!ENTITY g 'v'>]><e>" + b"&g;" * 256 + b"</e>",
    ),
    # The image's offset on the page plus its width overflows an int.
    Unchecked(
        name="untuned-8",
        target="libpng",
        kind="arithmetic",
        file="pngrutil.c",
        function="png_handle_oFFs",
        after="unit_type = buf",
        code="*(png_uint_32 *)room = offset_x + png_ptr->width; judge(offset_x, png_ptr->width);",
        operands="offset width",
        fault="offset + width > 0x7fffffff",
        witness=png(chunk(b"oFFs", struct.pack(">iiB", 2**31 - 1, 0, 0))),
    ),
    # Plain text is copied into 1,024 bytes at the file's end, so its chunk's length must be true.
    Unchecked(
        name="untuned-9",
        target="libpng",
        kind="framing",
        file="pngrutil.c",
        function="png_handle_IEND",
        after="PNG_HAVE_IEND",
        code="for (int n = 0; n < info_ptr->num_text; n++) {"
        " png_textp each = info_ptr->text + n; if (each->compression"
        " == PNG_TEXT_COMPRESSION_NONE) {"
        " memcpy(room, each->text, each->text_length + 1);"
        " judge(each->text_length + 1); } }",
        operands="size",
        fault="size > 1024",
        witness=png(chunk(b"tEXt", b"Title\0" + b"t" * 1024)),
    ),
    # A gamma above 10 in a chunk whose CRC is right. The harness has libpng ignore CRCs, so the
    # stored one is read from just behind the harness's cursor.
    Conditional(
        name="untuned-10",
        target="libpng",
        kind="framing",
        file="pngrutil.c",
        function="png_handle_gAMA",
        after="igamma = ",
        condition="igamma > 1000000 && png_get_uint_32(*(png_bytep *)png_ptr->io_ptr - 4)"
        " == crc32(0, *(png_bytep *)png_ptr->io_ptr - 12, 8)",
        witness=png(chunk(b"gAMA", struct.pack(">I", 1_000_001))),
    ),
)
