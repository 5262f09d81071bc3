"""Inputs for each bug of nine programs, with hard cases more common than in real code."""

import zlib


def _frame(kind: bytes, payload: bytes) -> bytes:
    """A frame for rpc.py."""
    return kind + len(payload).to_bytes(2, "big") + payload


def _packed(frames: bytes) -> bytes:
    return _frame(b"Z", zlib.compress(frames))


_OPEN = _frame(b"O", b"\x01\x00\x08\x04main")
_FILE = b"F\x01a\x00\x02hi"

WITNESSES: dict[str, dict[str, list[bytes]]] = {
    "archive.c": {
        "string_length": [b"ARF\x05ab", b"ARD\xc8name", b"AR" + _FILE + b"Z\x30x"],
        "run_length": [
            b"ARZ\x01a\x00\x04\x8fx",
            b"ARZ\x01a\x00\x02\x07abcdefgh",
            b"ARZ\x01a\x00\x90\xffx\xffy",
        ],
        "name_leak": [b"ARF\x03abc", b"AR" + _FILE + b"Z\x28" + b"n" * 40 + b"\x00"],
        "removed_entry": [
            b"AR" + _FILE + b"D\x01a",
            b"AR" + _FILE + b"D\x01aD\x01b",
            b"AR" + _FILE + b"Z\x01b\x00\x04\x83xD\x01b",
        ],
        "owner_size": [b"ARO\x21" + b"o" * 33, b"AR" + _FILE + b"O\xff" + b"o" * 255],
        "times_size": [b"ART" + bytes(4), b"ART" + bytes(5), b"AR" + _FILE + b"T" + bytes(7)],
    },
    "stackvm.c": {
        "register_number": [b"l\x08", b"p\x01s\x09", b"c\x03rl\x0a", b"p\x01i\x05rp\x07s\x08"],
        "constant_bound": [b"k\x06", b"p\x01k\x17", b"c\x03rk\x09"],
        "swap_operands": [b"x", b"p\x01x", b"c\x03rp\x01p\x02+x"],
        "select_operands": [b"p\x01p\x02?", b"p\x01i\x05rk\x01l\x00?"],
        "zero_divisor": [b"p\x07p\x00/", b"p\x07k\x00%", b"c\x03rk\x05l\x00/"],
        "call_depth": [b"c\x00", b"p\x01i\x00", b"c\x03rp\x01i\x00"],
    },
    "request.c": {
        "grow_once": [
            b"GET /" + b"p" * 200,
            b"M" * 70 + b" /",
            b"GET /\nHost: " + b"h" * 300,
            b"GET /\nUser-Agent: " + b"u" * 200,
        ],
        "number_overflow": [
            b"GET /\nHost: a:99999999999",
            b"POST /\nContent-Length: 2147483648",
            b"GET /\nRange: bytes=0-5000000000",
        ],
        "missing_length": [b"POST /", b"PUT /file\nHost: a:8080\nAccept: */*\n"],
        "range_dash": [b"GET /\nRange: bytes=5", b"PUT /\nContent-Length: 1\nrange:bytes="],
        "bare_cookie": [b"GET /\nCookie: a;b=1", b"GET /\nHost: a\nCookie: a=1; b=2;;"],
    },
    "config.cc": {
        "nesting_depth": [b"[" * 200_000, b"{a:" * 200_000, b"[{a:" * 100_000],
        "number_errors": [b"99999999999", b"{workers:-}", b"{ports:[80,4294967296]}", b"[--1]"],
        "trailing_escape": [b'"abc\\', b'{"key\\', b'[{name:"' + b"n" * 40 + b"\\"],
        "port_type": [b'{ports:["80"]}', b"{ports:[80,[443]]}", b"[{},{ports:[{}]}]"],
        "workers_type": [b'{workers:"4"}', b"[{ports:[80],workers:[]}]"],
        "missing_key": [b"{tls:{}}", b'[{workers:2},{tls:{cert:"c"}}]'],
    },
    "sessions.cc": {
        "stale_active": [
            b"open 1\nclose 1\nping",
            b"open 1\nclose 1",
            b"open 1\nopen 2\nexpire 0\nping",
            b"open 7\nping\nexpire 0",
        ],
        "login_unknown": [b"login 1 secret", b"open 1\nopen 2\nclose 1\nlogin 1 guess"],
        "draft_leak": [
            b"open 1\ncompose 1 a\ncompose 1 b",
            b"open 1\ncompose 1 " + b"long" * 30 + b"\ncompose 1 b",
            b"open 2\nlogin 2 secret\n" + b"compose 2 note\n" * 4 + b"send 2",
        ],
        "broadcast_guests": [
            b"open 1\nbroadcast 0 hi",
            b"open 1\nlogin 1 secret\nopen 25\nlogin 25 guess\nbroadcast 0 hello",
        ],
        "fatal_mode": [b"open 1\nmode 1 hex", b"open 3\nmode 3 text\nmode 3"],
    },
    "image.cc": {
        "palette_index": [
            b"IM\x02\x02\x04D\x00\x00\x02",
            b"IM\x02\x02\x04R\x01\x00\x03",
            b"IM\x04\x04\x04P\x04abcdF\x00\x00\x02\x02\x05",
        ],
        "row_number": [b"IM\x02\x02\x08R\x02ab", b"IM\x01\x05\x01R\x00\x01R\xff\x00"],
        "dot_bounds": [b"IM\x02\x02\x08D\x00\x02x", b"IM\x08\x03\x01D\x08\x02\x01"],
        "rect_height": [
            b"IM\x04\x04\x08F\x00\x00\x04\x05x",
            b"IM\x04\x04\x08I\x01\x02\x02\x09",
            b"IM\x10\x02\x01F\x00\x02\xff\x01\x01",
        ],
        "mirror_rows": [b"IM\x02\x02\x08M\x01", b"IM\x03\x0a\x08R\x00abcM\x07"],
        "empty_thumbnail": [b"IM\x02\x02\x08T\x03", b"IM\x40\x04\x01T\x02T\x08"],
    },
    "templates.py": {
        "first_empty": [
            b"{{ none|first }}",
            b"{% if missing|upper|first %}x{% end %}",
            b"{% for i in items %}{{ user.age|first }}{% end %}",
        ],
        "format_spec": [b"{{ title|formatted:d }}", b"{% if count|formatted:.2.2 %}{% end %}"],
        "path_index": [
            b"{{ items.2 }}",
            b"{% for x in none.0 %}{% end %}",
            b"{% if title %}{{ items.99|upper }}{% end %}",
        ],
        "unknown_filter": [
            b"{{ title|lower }}",
            b"{% if count| %}{% end %}",
            b"{% define p %}{{ title|upper|trim:2 }}{% end %}{% include p %}",
        ],
        "stray_end": [
            b"{% end %}",
            b"{% end %}text",
            b"{% if count %}{% end %}{% end %}{{ title }}",
            b"{% end %}{% end %}",
        ],
        "include_cycle": [
            b"{% define a %}{% include a %}{% end %}{% include a %}",
            b"{% define a %}{% if title %}{% include b %}{% end %}{% end %}"
            b"{% define b %}{% include a %}{% end %}{% include b %}",
            b"{% define a %}{% for i in items %}{{ i|upper }}{% include a %}{% end %}{% end %}"
            b"{% include a %}",
        ],
    },
    "rpc.py": {
        "text_encoding": [
            _frame(b"H", b"\x01\xff"),
            _frame(b"O", b"\x01\x00\x08\x03ab\xc3"),
            _OPEN + _packed(_frame(b"C", b"\x01\x02\xe2\x28{}")),
        ],
        "inflate_error": [_frame(b"Z", b"plain"), _OPEN + _frame(b"Z", b"\x78\x9c\xff\xff")],
        "open_size": [_frame(b"O", b"\x01\x00"), _packed(_OPEN + _frame(b"O", b"\x02\xff"))],
        "ping_size": [_frame(b"P", b""), _frame(b"P", bytes(5)), _packed(_frame(b"P", bytes(2)))],
        "window_exceeded": [
            _OPEN + _frame(b"D", b"\x01" + bytes(9)),
            _frame(b"O", b"\x05\x00\x64\x03log") + _packed(_frame(b"D", b"\x05" + bytes(60)) * 2),
        ],
        "request_shape": [
            _OPEN + _frame(b"C", b"\x01\x03get[]"),
            _OPEN + _frame(b"C", b"\x01\x03get7"),
            _OPEN + _frame(b"C", b'\x01\x03get["id"]'),
            _OPEN + _packed(_frame(b"C", b'\x01\x03get"text"')),
        ],
    },
    "ledger.py": {
        "date_error": [b"date soon", b"close cash 2024-02-30", b"date 2024-01-01x"],
        "unknown_currency": [
            b"move 5USD cash food",
            b"rate USD 0.9\nrate GBP 2CHF",
            b"expect cash 0JPY",
            b"split 9USD cash a b",
        ],
        "no_date": [
            b"close cash 2024-01-01\nmove 5 cash food",
            b"close b 2024-01-01\nsplit 6 cash a b",
        ],
        "alias_cycle": [
            b"alias a a\nmove 1 a b",
            b"alias a b\nalias b a\nexpect a 0",
            b"alias a b\nalias b c\nalias c a\nclose b 2024-01-01",
        ],
        "split_nobody": [b"split 10 cash", b"rate USD 0.9\nmove 1 a b\nsplit 2.50USD b"],
        "average_empty": [b"average cash", b"move 5 a b\nalias c d\naverage b\naverage c"],
    },
}
