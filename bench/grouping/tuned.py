"""Three inputs for each bug of six programs."""

import struct


def message(questions: int, records: int, body: bytes, ident: int = 0x1234) -> bytes:
    return struct.pack(">6H", ident, 0x8180, questions, records, 0, 0) + body


def name(*labels: bytes) -> bytes:
    return b"".join(bytes([len(label)]) + label for label in labels) + b"\0"


def record(kind: int, rdata: bytes, owner: bytes = b"\0") -> bytes:
    return owner + struct.pack(">HHIH", kind, 1, 300, len(rdata)) + rdata


def subnet(family: int, prefix: int, fill: bytes) -> bytes:
    address = fill * ((prefix + 7) // 8)
    return struct.pack(">HHHBB", 8, 4 + len(address), family, prefix, 0) + address


def simple(points: int, body: bytes, hints: bytes = b"") -> bytes:
    return struct.pack(">h8xHH", 1, points - 1, len(hints)) + hints + body


def composite(*components: int, words: bool = False) -> bytes:
    out = struct.pack(">h8x", -1)
    for i, component in enumerate(components, 1):
        flags = words | (32 if i < len(components) else 0)
        out += struct.pack(">HH", flags, component) + b"\1" * (4 if words else 2)
    return out


def font(
    glyphs: list[bytes],
    em: int = 1000,
    advance: int = 500,
    long: bool = False,
    replace: dict[bytes, bytes | None] | None = None,
    extents: dict[bytes, tuple[int, int]] | None = None,
) -> bytes:
    """A font; `replace` changes or drops tables, and `extents` changes directory entries."""
    outlines, offsets = b"", [0]
    for glyph in glyphs:
        outlines += glyph + bytes(len(glyph) % 2)
        offsets.append(len(outlines))
    loca = b"".join(o.to_bytes(4, "big") if long else (o // 2).to_bytes(2, "big") for o in offsets)
    wanted: dict[bytes, bytes | None] = {
        b"head": struct.pack(">18xH30xH2x", em, long),
        b"maxp": struct.pack(">4xH", len(glyphs)),
        b"hhea": struct.pack(">34xH", 1),
        b"hmtx": struct.pack(">H2x", advance),
        b"glyf": outlines,
        b"loca": loca,
        **(replace or {}),
    }
    tables = {tag: table for tag, table in wanted.items() if table is not None}
    directory, body = struct.pack(">IH6x", 0x10000, len(tables)), b""
    for tag, table in tables.items():
        extent = (12 + 16 * len(tables) + len(body), len(table))
        directory += struct.pack(">4s4xII", tag, *(extents or {}).get(tag, extent))
        body += table
    return directory + body


QUESTION = name(b"www", b"example", b"org") + b"\0\1\0\1"
ADDRESS = record(1, b"\xc0\0\2\7")
OUTLINE = simple(3, b"\x13\x13\x13\x10\x40\x20")
VERTICES = b"v 0 0 0\nv 1 0 0\nv 0 1 0\n"

WITNESSES: dict[str, dict[str, list[bytes]]] = {
    "dns.c": {
        "pointer_loop": [
            message(1, 0, b"\xc0\x0c\0\1\0\1"),
            message(1, 2, QUESTION + b"\xc0\x23\xc0\x21" + b"\xff" * 9, ident=7),
            message(0, 1, record(15, b"\0\x0a\xc0\x19")),
        ],
        "long_name": [
            message(1, 0, name(*[b"a" * 63] * 5) + b"\0\1\0\1"),
            message(1, 1, QUESTION + record(5, name(*[b"xyz"] * 70), b"\xc0\x0c")),
            message(0, 2, ADDRESS + record(6, name(b"ns") + name(*[b"\xfe" * 41] * 9) + bytes(20))),
        ],
        "txt_length": [
            message(0, 1, record(16, b"\xffabc")),
            message(1, 2, QUESTION + record(16, b"\5hello\x14v=spf1") + ADDRESS * 3),
            message(0, 3, ADDRESS * 2 + record(16, b"\0\0\1"), ident=0xFFFF),
        ],
        "subnet_prefix": [
            message(0, 1, record(41, subnet(2, 255, b"\xff"))),
            message(1, 1, QUESTION + record(41, subnet(1, 136, b"\x0a"))),
            message(0, 2, ADDRESS + record(41, b"\0\x0a\0\2hi" + subnet(2, 200, b"\0")) + b"zz"),
        ],
        "stale_opt": [
            message(0, 5, record(41, b"") + ADDRESS * 4),
            message(1, 9, QUESTION + ADDRESS * 6 + record(41, subnet(1, 24, b"\1")) + ADDRESS * 2),
            message(0, 20, record(16, b"\2ok") + record(41, b"\0") + record(0, b"") * 18),
        ],
        "short_record": [
            message(0, 1, b"\0\0\1\0\1"),
            message(1, 1, QUESTION + b"\xc0\x0c\0\5\0\1\0\0\1"),
            message(0, 300, ADDRESS * 2 + name(b"mail") + b"\0\x0f\0\1\0\0\0\x3c\0"),
        ],
    },
    "font.c": {
        "table_wrap": [
            font([OUTLINE], extents={b"head": (0xFFFFFFF0, 0x46)}),
            font([b"", OUTLINE], extents={b"hmtx": (0x400, 0xFFFFFC10)}),
            font([OUTLINE] * 3, long=True, extents={b"loca": (0x80000000, 0x80000020)}),
        ],
        "zero_em": [
            font([b""], em=0),
            font([OUTLINE, composite(0)], em=0, advance=3, long=True),
            font([b""] * 40, em=0, advance=0xFFFF, replace={b"glyf": None, b"loca": None}),
        ],
        "missing_loca": [
            font([OUTLINE], replace={b"loca": None}),
            font([OUTLINE, b"", OUTLINE], em=2048, long=True, replace={b"loca": bytes(6)}),
            font([b""] * 9, em=16, replace={b"loca": None, b"lo\xe3a": bytes(20)}),
        ],
        "flag_repeat": [
            font([simple(1, b"\x19\xff")]),
            font([OUTLINE, simple(12, b"\x11\x19\4\x19\6", hints=b"\xb0\1")], long=True),
            font([composite(1, 2), OUTLINE, simple(300, b"\x38\xf0\x38\x80")], em=2048),
        ],
        "component_index": [
            font([composite(1)]),
            font([OUTLINE, composite(0, 9, words=True)], long=True),
            font([composite(2), OUTLINE, composite(1, 1, 30)], em=64),
        ],
        "component_cycle": [
            font([composite(0)]),
            font([OUTLINE, composite(2, words=True), composite(1)], long=True),
            font([OUTLINE, b"", composite(0, 1, 3), composite(0, 2)], em=2048),
        ],
    },
    "sheet.cc": {
        "column_overflow": [
            b"AAAAAAAAAA1=1",
            b"A1=4\nB1=A1*2+SUMSUMSUM\n",
            b"C3=1\nD4=SUM(7,A1:FXSHRXZ9)\n",
        ],
        "row_range": [
            b"A99999999999=1",
            b'A1="x"\nA2=A1&(B2147483648)\n',
            b"B2=3\nC1=MAX(B1:B" + b"7" * 40 + b")\n",
        ],
        "empty_extreme": [
            b"A1=MIN()",
            b"A1=5\nA2=6\nB1=1+MAX(C1:C9)\n",
            b"A1=SUM(B1:B3)\nB1=2\nB2=LEN(MIN(B9:B1))*3\n",
        ],
        "mid_start": [
            b'A1=MID("",5,1)',
            b'A1="hello"\nB1="<"&MID(A1,0,2)\n',
            b"A1=2*B7\nB7=LEN(MID(12.5,400*400,C1))\n",
        ],
        "mod_zero": [
            b"A1=MOD(1,0)",
            b"A1=17\nA2=3-MOD(A1,Z9)\n",
            b"A1=SUM(B1:B2,4)\nB1=8\nB2=(MOD(B1*100,0.25))\n",
        ],
        "circular_reference": [
            b"A1=A1",
            b'A1=1+B2\nB2=2*(C3)\nC3=LEN("x"&A1)\n',
            b"A1=3\nA2=4\nA3=SUM(A1:A9)\n",
        ],
    },
    "mesh.cc": {
        "short_vector": [
            b"v",
            VERTICES + b"f 1 2 3\nvn 0.5\n",
            b"newmtl steel\r\nKd 0.25 # 0.5 1\r\nusemtl steel\r\n",
        ],
        "color_range": [
            b"newmtl a\nKd 2 0 0",
            VERTICES + b"newmtl glass\nKd 0.5 -7.5 1\nf 1 2 3\n",
            b"g x\nnewmtl m\nKd 1 1 1\nnewmtl n\nKd 0 0.1 nan\n",
        ],
        "size_hint": [
            b"count 999999999",
            VERTICES + b"count 18446744073709551615 1\nf 1 2 3\n",
            b"o cube\ncount 8 77777777777777\n" + VERTICES,
        ],
        "redefined_material": [
            b"newmtl a\nusemtl a\nnewmtl a\n" + VERTICES + b"f 1 2 3",
            VERTICES + b"newmtl red\nusemtl red\nf 1 2 3\nnewmtl red\nKd 1 0 0\nstrip 1 2 3 1\n",
            b"newmtl b\nnewmtl %s\nusemtl %s\ng lid\nnewmtl %s\n" % ((b"m" * 40,) * 3)
            + VERTICES
            + b"v 1 1 0\nf -1 -2 -3 -4\n",
        ],
        "relative_index": [
            VERTICES + b"f 1 2 -4",
            b"g side\nstrip -1 -2 -3\n",
            VERTICES + b"vn 0 0 1\nf 1//1 2//-2000000000 3//1\n",
        ],
        "collapsed_face": [
            b"v 0 0 0\nf 1 1 1",
            VERTICES + b"f 1 2 3\ng top\nf 2 2 3 -1 3\n",
            b"v 1 2 3\nv 1 2 3.0\nv 4 4 4\nvn 0 1 0\nf 1//1 2//1 3//1 # thin\n",
        ],
    },
    "markup.py": {
        "malformed_url": [
            b"[a](//[)",
            b"# See <http://example.org]/x>\n\ntext\n",
            "[logo]: http://ex\u2100mple.org/a.png\n\n- one\n- **![x][logo]**\n".encode(),
        ],
        "entity_range": [
            b"&#9999999;",
            b"## A *b &#xFFFFFFFF; c*\n",
            b"|a|b|\n|-|-:|\n|&#65;|[&#x110000;](u)|\n",
        ],
        "undefined_link": [
            b"[][]",
            b"[home]: /index\n\n> Go **[back][hone]** now\n",
            b"1. first\n2. ![figure \xff][]\n",
        ],
        "deep_nesting": [
            b">" * 3000,
            b"# List\n\n" + b"- " * 1500 + b"item\n",
            b"intro\n" + b"> 1. > " * 700 + b"*x*\n\nend\n",
        ],
        "stray_hash": [
            b"#",
            b"Some *text*\n#hashtag\nmore\n",
            b"- a\n- > ####### seven\n",
        ],
        "wide_row": [
            b"|a|b\n|-",
            b"# T\n\n|x|y|\n|:-:|--:|\n|1|2|\n|3|4|`5`|6|\n",
            b"> |k|\n> |:-|\n> |**v**||w\n",
        ],
    },
    "query.py": {
        "dotted_number": [
            b"1..",
            b"select name where score > 1.2.3",
            b"select upper(city), 2 order by age limit 10.0.0.000000.",
        ],
        "early_end": [
            b"select",
            b"select name where age > 3 and length(city",
            b"select age, score * 2 order by name limit \n",
        ],
        "bad_pattern": [
            b"select name ~ '('",
            b"select age where age > 1 and city ~ '[z-a]x'",
            b"select name order by ifnull(upper(name) ~ '*A', 0) limit 1",
        ],
        "zero_divisor": [
            b"select 1/0",
            b"select name where 100 % age = 2 or city = 'Oslo'",
            b"select city order by length(age / (score - 4.0)), name",
        ],
        "argument_count": [
            b"select length(1,2)",
            b"select name where ifnull(score) > 5",
            b"select age order by upper(contains(name, 'a', city)) limit 3",
        ],
        "null_order": [
            b"select 1 order by score",
            b"select name, age where age > 20 order by city limit 2",
            b"select upper(name) where city = 'Oslo' order by city, score * 2 + age",
        ],
    },
}
