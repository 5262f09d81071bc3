"""Regular expressions for str and bytes, compiled at import."""

import re

TEXT, BYTES = re.compile(r"id-[0-9]{4}:(get|put)"), re.compile(rb"\w+=(?:on|off);$")
assert isinstance(TEXT, re.Pattern)


def target(data):
    first, _, second = data.partition(b"\r\n")
    if TEXT.fullmatch(first.decode("latin-1")) and BYTES.match(second):
        raise RuntimeError
