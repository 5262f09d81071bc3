"""Text from outside: read as people save it, and kept from acting as anything but text."""

import json
import re

from fairwing.errors import SetupError

# Control characters, surrogates, and the marks that reorder text.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def inert(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def decoded(raw: bytes, name: object) -> str:
    """A file that a person saved. A byte that is no UTF-8 stays as a surrogate."""
    encoding = json.detect_encoding(raw)
    # With no byte order mark it guesses from NULs, which a token may hold. A newline settles it.
    if encoding.endswith(("-le", "-be")) and "\n".encode(encoding) not in raw:
        encoding = "utf-8"
    try:
        return raw.decode(encoding, "surrogateescape")
    except UnicodeDecodeError as error:
        raise SetupError(
            f"{name} is damaged {error.encoding} at byte {error.start}; save it as UTF-8"
        ) from None
