"""The ten bugs of the start `triggers` that may be studied while tuning a fuzzer."""

import struct
import zlib

from bench.planted.bug import Bug, Conditional, Unchecked
from bench.planted.images import chunk, png

BUGS: tuple[Bug, ...] = (
    # A floating-point literal is copied into 64 bytes.
    Unchecked(
        name="long-real",
        target="sqlite",
        kind="size",
        file="sqlite3.c",
        function="codeReal",
        after="sqlite3AtoF(",
        code="size_t size = strlen(z) + 1; memcpy(room, z, size); judge(size);",
        operands="size",
        fault="size > 64",
        witness=b"SELECT 0." + b"3" * 62 + b";",
    ),
    # A table's columns, whose names must differ, go into an array of 64.
    Unchecked(
        name="many-columns",
        target="sqlite",
        kind="count",
        file="sqlite3.c",
        function="sqlite3AddColumn",
        after="sqlite3ColumnPropertiesFromName(",
        code="((char **)room)[p->nCol] = z; judge(p->nCol);",
        operands="index",
        fault="index >= 64",
        witness=b"CREATE TABLE t(" + b",".join(b"c%d" % n for n in range(65)) + b");",
    ),
    # An integer divisor is tested for zero in 64 bits, and then narrowed to 32.
    Unchecked(
        name="narrowed-divisor",
        target="sqlite",
        kind="arithmetic",
        file="sqlite3.c",
        function="OP_Remainder",
        after="iB /= iA",
        code="*(int *)room = (int)iA; judge((int)iA);",
        operands="divisor",
        fault="divisor == 0",
        witness=b"SELECT 7 / (1 << 32);",
    ),
    # A window function with a FILTER, a PARTITION BY and a ROWS frame.
    Conditional(
        name="filtered-rows-frame",
        target="sqlite",
        kind="combination",
        file="sqlite3.c",
        function="sqlite3WindowCodeStep",
        after="int lblWhereEnd",
        condition="pMWin->pFilter && pMWin->pPartition && pMWin->eFrmType == TK_ROWS",
        witness=b"CREATE TABLE t(a);"
        b" SELECT sum(a) FILTER (WHERE a) OVER (PARTITION BY a ROWS 1 PRECEDING) FROM t;",
    ),
    # A prefix and a local name are joined in 100 bytes.
    Unchecked(
        name="long-qualified-name",
        target="libxml2",
        kind="size",
        file="SAX2.c",
        function="xmlSAX2StartElementNs",
        after="parent = ctxt->node",
        code="if (prefix) {"
        " size_t head = strlen((char *)prefix), tail = strlen((char *)localname) + 1;"
        " memcpy(room, prefix, head); room[head] = ':';"
        " memcpy(room + head + 1, localname, tail); judge(head + 1 + tail); }",
        operands="size",
        fault="size > 100",
        witness=b"<n:" + b"e" * 98 + b" xmlns:n='urn:u'/>",
    ),
    # The open groups of a content model go on a stack of 32.
    Unchecked(
        name="deep-content-model",
        target="libxml2",
        kind="depth",
        file="parser.c",
        function="xmlParseElementChildrenContentDeclPriv",
        after="SKIP_BLANKS",
        code="((int *)room)[depth - 1] = inputchk; judge(depth - 1);",
        operands="index",
        fault="index >= 32",
        witness=b"<!DOCTYPE e [<!ELEMENT e " + b"(" * 33 + b"a" + b")" * 33 + b">]><e/>",
    ),
    # An element's attributes, whose names must differ, go into an array of 32.
    Unchecked(
        name="many-attributes",
        target="libxml2",
        kind="count",
        file="SAX2.c",
        function="xmlSAX2StartElementNs",
        after="i < nb_attributes",
        code="((const void **)room)[i] = attributes[j]; judge(i);",
        operands="index",
        fault="index >= 32",
        witness=b"<e" + b"".join(b" k%d='v'" % n for n in range(33)) + b"/>",
    ),
    # The slope from blue to green, in chromaticities that are valid, divides by zero.
    Unchecked(
        name="upright-gamut",
        target="libpng",
        kind="arithmetic",
        file="png.c",
        function="png_colorspace_set_chromaticities",
        after="case 0:",
        code="int run = xy->greenx - xy->bluex; *(int *)room = run; judge(run);",
        operands="divisor",
        fault="divisor == 0",
        witness=png(
            chunk(
                b"cHRM", struct.pack(">8I", 31270, 32900, 64000, 33000, 15000, 60000, 15000, 6000)
            )
        ),
    ),
    # A pixel's width is copied into 64 bytes at the file's end, so its chunk's length must be true.
    Unchecked(
        name="long-scale",
        target="libpng",
        kind="framing",
        file="pngrutil.c",
        function="png_handle_IEND",
        after="PNG_HAVE_IEND",
        code="if (info_ptr->scal_s_width) {"
        " size_t size = strlen(info_ptr->scal_s_width) + 1;"
        " memcpy(room, info_ptr->scal_s_width, size); judge(size); }",
        operands="size",
        fault="size > 64",
        witness=png(chunk(b"sCAL", b"\1" + b"7" * 64 + b"\0" + b"1")),
    ),
    # Compressed text that starts like a raw EXIF profile once it is inflated.
    Conditional(
        name="inflated-profile",
        target="libpng",
        kind="framing",
        file="pngrutil.c",
        function="png_handle_zTXt",
        after="text.lang_key",
        condition='strncmp(text.text, "\\nexif", 5) == 0',
        witness=png(chunk(b"zTXt", b"Profile\0\0" + zlib.compress(b"\nexif\n" + b"0" * 40))),
    ),
)
