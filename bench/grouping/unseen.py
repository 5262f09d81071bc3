"""Three inputs for each bug of six programs that the rule was not tuned on."""


def chunk(tag: bytes, body: bytes, length: int | None = None) -> bytes:
    return tag + (len(body) if length is None else length).to_bytes(4, "big") + body


def song(*tracks: bytes, division: int = 96, last_length: int | None = None) -> bytes:
    header = b"\0\1" + len(tracks).to_bytes(2, "big") + division.to_bytes(2, "big")
    first = b"".join(chunk(b"MTrk", track) for track in tracks[:-1])
    return chunk(b"MThd", header) + first + chunk(b"MTrk", tracks[-1], last_length)


def meta(kind: int, body: bytes) -> bytes:
    high, low = divmod(len(body), 128)
    return bytes([0, 0xFF, kind, *([0x80 | high] if high else []), low]) + body


def tempos(*values: int) -> bytes:
    return b"".join(meta(0x51, value.to_bytes(3, "big")) for value in values)


def event(*lines: bytes, end: bytes = b"\n") -> bytes:
    return end.join([b"BEGIN:VEVENT", *lines, b"END:VEVENT", b""])


def encode(value: object) -> bytes:
    if isinstance(value, int):
        return b"i%de" % value
    if isinstance(value, list):
        return b"l" + b"".join(map(encode, value)) + b"e"
    if isinstance(value, dict):
        return b"d" + b"".join(encode(key) + encode(item) for key, item in value.items()) + b"e"
    raw = value.encode() if isinstance(value, str) else value
    assert isinstance(raw, bytes)
    return b"%d:%s" % (len(raw), raw)


NOTE = b"\x00\x90\x3c\x40\x30\x80\x3c\x00"
MEETING = event(b"SUMMARY:Review", b"DTSTART:20240305T100000", b"DURATION:PT1H")
INFO = {"name": "a.iso", "length": 5, "piece length": 16, "pieces": b"h" * 20}

WITNESSES: dict[str, dict[str, list[bytes]]] = {
    "midi.c": {
        "chunk_length": [
            chunk(b"MThd", b"\0\1\0", 0x2006),
            song(NOTE + b"\x10\x91\x40", last_length=200),
            song(NOTE, tempos(400000) + b"\x00\xff\x03\x14Pia", last_length=0x7F0000),
        ],
        "long_text": [
            song(meta(3, b"A" * 100)),
            song(NOTE + meta(4, b"Acoustic grand piano, lid closed") + NOTE, division=480),
            song(NOTE, meta(3, b"lead") + meta(4, b"\xff\x00zz" * 170)),
        ],
        "stale_tempo": [
            song(tempos(1, 2, 3, 4, 5)),
            song(tempos(500000, 400000) + NOTE + tempos(300000, 600000) + NOTE + tempos(600000)),
            song(tempos(9, 8, 7, 6), NOTE + tempos(70000, 80000, 90000, 65, 0xFFFFFF), division=24),
        ],
        "key_range": [
            song(meta(0x59, b"\xf8\x00")),
            song(NOTE + meta(0x59, b"\x80\x01") + NOTE, division=384),
            song(meta(0x59, b"\x02\x00"), meta(3, b"bass") + meta(0x59, b"\xd3\xff\x11")),
        ],
        "no_running_status": [
            song(b"\x00\x00"),
            song(NOTE + b"\x00\xf0\x02\x7e\xf7\x05\x3e\x40"),
            song(NOTE, meta(3, b"drums") + b"\x81\x00\x24\x7f" + NOTE, division=120),
        ],
        "zero_division": [
            song(b"\x01", division=0),
            song(tempos(600000) + NOTE, division=0),
            song(meta(3, b"intro"), b"\x00\xc0\x05\xff\xff\x7f\xb0\x07\x64", division=0),
        ],
    },
    "patch.c": {
        "long_number": [
            b"@@ -99999999999",
            b"--- a/list\n+++ b/list\n@@ -3,1 +3,2147483648 @@\n apples\n",
            b"@@ -3 +3 @@\n-apples\n+pears\n@@ -5,1 +" + b"4" * 37 + b",1 @@\n",
        ],
        "unclosed_quote": [
            b'--- "',
            b'--- a/list\n+++ "b/my\\tlist\n@@ -3 +3 @@\n-apples\n+pears\n',
            b'diff --git "a/x" "b/\\n\\t\\\\' + b"q" * 40 + b"\\",
        ],
        "freed_label": [
            b"--- a/list\n+++ /dev/null\n",
            b"diff --git a/list b/list\n--- /dev/null\n+++ b/list\n@@ -0,0 +1 @@\n+new\n",
            b'--- "old list"\n+++ /dev/null\t1970\n@@ -1,2 +0,0 @@\n-# Shipping\n-\n',
        ],
        "one_name": [
            b"diff --git ",
            b"diff --git a/list\tb/list\n--- a/list\n+++ b/list\n",
            b"--- x\n@@ -4 +4 @@\n-bread\n+rolls\ndiff --git a/\xff\xfe\0 b/y\n",
        ],
        "long_reject": [
            b"@@ -1 +1 @@\n " + b"x" * 90,
            b"--- a/list\n+++ b/list\n@@ -3,2 +3,1 @@\n apples\n-" + b"bread " * 70 + b"\n",
            b"@@ -8,2 +8,3 @@\n laundry\n+dishes\n " + b"\xe9%s" * 27 + b"\n",
        ],
        "hunk_start": [
            b"@@ -10 +10 @@\n x\n",
            b"--- a/list\n+++ b/list\n@@ -40,0 +41,2 @@\n+one\n+two\n",
            b"@@ -3,1 +3,2 @@\n apples\n+pears\n@@ -13,1 +14,0 @@\n-laundry\n",
        ],
    },
    "tags.cc": {
        "value_at_end": [
            b"<a b=",
            b"<doc>text</doc><!ENTITY name  ",
            b"<list kind='x'><item id=\"1\">one</item><item id='2' class= \n\t",
        ],
        "open_comment": [
            b"  <!--",
            b"abc<a x='1'>text</a><!-- never closed ->",
            b"\n\n<!ENTITY e 'v'><!-- one -->&e;&lt;<!--- two --",
        ],
        "character_number": [
            b"&#z;",
            b"<a title='x&#99999999999;'/>",
            b"<!ENTITY e '&#x;'><p>one &amp; &e;</p>",
        ],
        "entity_cycle": [
            b"<!ENTITY a '&a;'>&a;",
            b"<!ENTITY one \"1 &two;\"><!ENTITY two '2 &one;'><p title='&two;'/>",
            b"<doc><!ENTITY gt '&lt;&#65;a longer stretch of text&gt;'><b>1 &gt; 0</b></doc>",
        ],
        "close_root": [
            b"</>text",
            b"<a>one</a></><b x='1'/>",
            b"<a><b></></><!-- c --></></a>",
        ],
        "dropped_id": [
            b"<a id='x' hidden=''/><use ref='x'/>",
            b"<doc><use ref='k'>own</use><p hidden='1' id='k'>some text</p></doc>",
            b'<g hidden="y"><s id="in" w="3">t</s></><p><q><use ref="in" w="4"/></q></p>',
        ],
        "missing_ref": [
            b"<use/>",
            b"<a id='x'>text</a><b><c><use rev='x'></use></c></b>",
            b"<doc><p id='1'/><use ref='1'><use id='2'>&lt;</></use></doc>",
        ],
    },
    "pattern.cc": {
        "deep_pattern": [
            b"(?:" * 200_000,
            b"ab" + b"|" * 300_000 + b"\nabc",
            b"x+" + b"(?:a|[bc]" * 90_000 + b")\nxa",
        ],
        "reversed_counts": [
            b"a{5,2}",
            b"x(ab|[c-f]{200,19})+\nxab",
            b"a|b|(c.){1,0}d\ncxd",
        ],
        "many_groups": [
            b"()" * 10,
            b"(" * 12 + b"a+" + b")" * 12 + b"\nbaa",
            b"(x)" * 30 + b"|k*([0-9])z\nkk7z",
        ],
        "signed_range": [
            b"[\xff]",
            b"caf([e\xc3\xa9]|x)+\ncafe",
            b"a|b[^0-9\x80-z]*\nb12",
        ],
        "empty_loop": [
            b"()*",
            b"x(a*)+y\nxaaay",
            b"(b?)(c|\\1|d){2,}e\nzcce",
        ],
        "unset_group": [
            b"\\1",
            b"(a)?b+\\1\nxbbb",
            b"((x)|[a-f]+)(-)\\2z*\nface-x",
        ],
    },
    "schedule.py": {
        "leading_fold": [
            b" ",
            b"\r\n\r\n\tBEGIN:VCALENDAR\r\n" + MEETING,
            b"\x0c  \xffSUMMARY:x\n more\n",
        ],
        "impossible_date": [
            event(b"DTSTART:20241301"),
            event(b"DTSTART:20240101", b"RRULE:FREQ=DAILY;UNTIL=20240230T000000Z", end=b"\r\n"),
            MEETING + event(b"DTSTART:19990704", b"EXDATE:19990705,19990706T770000"),
        ],
        "zero_interval": [
            event(b"DTSTART:20240101", b"RRULE:FREQ=DAILY;INTERVAL=0;BYDAY=TU"),
            event(b"DTSTART:20100615", b"EXDATE:20100615", b"RRULE:INTERVAL=00;FREQ=MONTHLY"),
            MEETING
            + event(
                b"RRULE:FREQ=YEARLY;COUNT=3;BYDAY=SA,SU;INTERVAL=0", b"DTSTART:20240306T090000"
            ),
        ],
        "unknown_weekday": [
            b"BEGIN:VEVENT\nRRULE:BYDAY=",
            event(b"DTSTART:20240101", b"RRULE:FREQ=MONTHLY;BYDAY=MO,-1FR;COUNT=4"),
            MEETING + event(b"DTSTART:20200202", b"rrule:FREQ=WEEKLY;BYDAY=T", b" \xffE"),
        ],
        "no_start": [
            event(),
            event(b"SUMMARY:Stand-up", b"RRULE:FREQ=DAILY;COUNT=5", end=b"\r\n"),
            MEETING + event(b"DTSTARU:20240101", b"DURATION:P1DT2H"),
        ],
        "short_month": [
            event(b"DTSTART:20240131", b"RRULE:FREQ=MONTHLY"),
            event(b"SUMMARY:Leap", b"DTSTART:20000229T120000", b"RRULE:FREQ=YEARLY;COUNT=9"),
            MEETING + event(b"RRULE:FREQ=MONTHLY;INTERVAL=5;BYDAY=FR", b"DTSTART:19870430"),
        ],
    },
    "bencode.py": {
        "bad_digits": [
            b"ie",
            b"d8:announcel3x:abcee",
            b"d4:infod6:lengthi5e\xffname:1:aee",
        ],
        "deep_nesting": [
            b"l" * 5_000,
            b"d1:a" * 2_000 + b"i1e",
            b"d4:infod5:files" + b"li7ed4:path" * 900,
        ],
        "bad_utf8": [
            b"d7:comment1:\xffe",
            encode({"announce": b"http://tracker.example/\xc3", "info": INFO}),
            encode({"info": {"name": "d", "files": [{"length": 1, "path": ["a", b"caf\xe9s"]}]}}),
        ],
        "bad_url": [
            encode({"announce": "//["}),
            encode({"announce": "http://tracker.example:8o/announce", "info": INFO}),
            encode({"announce-list": [["udp://a.example"], ["udp://b.example:696969"]]}),
        ],
        "file_entry": [
            encode({"info": {"name": "a", "files": [0]}}),
            encode({"info": {**INFO, "files": [{"length": 5, "path": ["x"]}, "path"]}}),
            encode({"comment": "hi", "info": {"files": [["length", 3]], "name": "music"}}),
        ],
        "zero_piece": [
            encode({"info": {"name": "a", "length": 0, "piece length": 0, "pieces": ""}}),
            encode({"announce": "udp://a.example:80", "info": {**INFO, "piece length": 0}}),
            encode({"info": {**INFO, "piece length": 0, "files": [{"length": 9, "path": ["f"]}]}}),
        ],
    },
}
