"""The ten bugs of the start `overflows`: each writes one byte too many, on a common path.

Without a sanitizer they do nothing, and the inputs that set them off take no edge of their own.
"""

import struct
import zlib

from bench.planted.bug import Bug, Unchecked
from bench.planted.images import chunk, png


def _exact_fit(
    name: str, place: str, size: str, fit: int, witness: bytes, is_compared: bool = False
) -> Unchecked:
    """A buffer that lacks room for the terminator at one size alone.

    If `is_compared`, the library chooses between the buffer and the heap by a comparison that
    engines can see. `place` is the target, the file, the function and the line, joined by colons.
    """
    target, file, function, after = place.split(":")
    store = "room[size] = 0; judge(size);"
    code = f"if (size <= {fit}) {{ {store} }}" if is_compared else store
    return Unchecked(
        name=name,
        target=target,
        kind="compared" if is_compared else "hidden",
        file=file,
        function=function,
        after=after,
        code=f"size_t size = {size}; {code}",
        operands="size",
        fault=f"size == {fit}",
        witness=witness,
    )


def _row_of(width: int) -> bytes:
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, 1, 8, 0, 0, 0, 0))
    rest = chunk(b"IDAT", zlib.compress(bytes(1 + width))) + chunk(b"IEND", b"")
    return png()[:8] + header + rest


BUGS: tuple[Bug, ...] = (
    _exact_fit(
        "column-name",
        "sqlite:sqlite3.c:sqlite3AddColumn:sqlite3ColumnPropertiesFromName(",
        "sName.n",
        40,
        b"CREATE TABLE t(" + b"a" * 40 + b");",
        is_compared=True,
    ),
    _exact_fit(
        "function-name",
        "sqlite:sqlite3.c:sqlite3ExprFunction:assert( pToken )",
        "pToken->n",
        24,
        b"SELECT " + b"f" * 24 + b"();",
    ),
    _exact_fit(
        "blob-literal",
        "sqlite:sqlite3.c:sqlite3HexToBlob:n--",
        "n / 2",
        12,
        b"SELECT x'" + b"00" * 13 + b"';",
    ),
    _exact_fit(
        "collation-name",
        "sqlite:sqlite3.c:sqlite3AddCollateType:db = pParse->db",
        "pToken->n",
        16,
        b"CREATE TABLE t(a COLLATE " + b"c" * 16 + b");",
    ),
    _exact_fit(
        "comment-text",
        "libxml2:SAX2.c:xmlSAX2Comment:parent = ctxt->node",
        "xmlStrlen(value)",
        160,
        b"<a><!--" + b"c" * 160 + b"--></a>",
        is_compared=True,
    ),
    _exact_fit(
        "attribute-value",
        "libxml2:SAX2.c:xmlSAX2AttributeNs:xmlChar *dup = NULL",
        "valueend - value",
        128,
        b'<a b="' + b"v" * 128 + b'"/>',
    ),
    _exact_fit(
        "instruction-target",
        "libxml2:SAX2.c:xmlSAX2ProcessingInstruction:parent = ctxt->node",
        "xmlStrlen(target)",
        48,
        b"<?" + b"t" * 48 + b"?><a/>",
    ),
    _exact_fit(
        "text-keyword",
        "libpng:pngrutil.c:png_handle_tEXt:text_info.text_length =",
        "strlen(key)",
        64,
        png(chunk(b"tEXt", b"k" * 64 + b"\0v")),
    ),
    _exact_fit(
        "text-value",
        "libpng:pngrutil.c:png_handle_tEXt:text_info.text = text",
        "strlen(text)",
        200,
        png(chunk(b"tEXt", b"k\0" + b"v" * 200)),
        is_compared=True,
    ),
    _exact_fit(
        "row-bytes",
        "libpng:pngrutil.c:png_read_start_row:png_debug(1,",
        "png_ptr->rowbytes",
        120,
        _row_of(120),
    ),
)
