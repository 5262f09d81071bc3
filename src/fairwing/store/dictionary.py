"""Reads dictionaries in libFuzzer's and AFL++'s dialects, and folders of tokens."""

import codecs
import re
from collections.abc import Callable
from pathlib import Path

from fairwing.errors import SetupError

MAX_TOKEN_BYTES = 512
MAX_FILE_BYTES = 64 << 20

Warn = Callable[[str], None]

_LINE = re.compile(rb'[^"]*"(.*)"')
_LINE_WITH_COMMENT = re.compile(rb'[^"]*"((?:[^"\\]|\\.)*)"\s+#.*')
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|[0-3][0-7]{2}|[0-7]{1,2}|.)", re.DOTALL)
_C_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))


def read_dictionary(path: Path, warn: Warn) -> list[bytes]:
    try:
        if path.is_dir():
            tokens = _read_folder(path, warn)
        else:
            with path.open("rb") as file:
                text = file.read(MAX_FILE_BYTES + 1)
            if len(text) > MAX_FILE_BYTES:
                raise SetupError(f"{path} is over the limit of 64 MiB for a dictionary")
            tokens = parse_dictionary(text, lambda message: warn(f"{path}:{message}"))
    except OSError as error:
        raise SetupError(f"cannot read the dictionary {path}: {error.strerror}") from None
    if not tokens:
        warn(f'{path} has no tokens; write one on each line, as "text" or name="text"')
    return tokens


def _read_folder(folder: Path, warn: Warn) -> list[bytes]:
    tokens = []
    for path in sorted(folder.iterdir()):
        if path.is_file() and path.stat().st_size > MAX_TOKEN_BYTES:
            warn(f"{path}: skipped, as a token may have at most {MAX_TOKEN_BYTES} bytes")
        elif path.is_file() and (token := path.read_bytes()):
            tokens.append(token)
    return tokens


def parse_dictionary(text: bytes, warn: Warn) -> list[bytes]:
    """A line that is wrong gets a warning that starts with its number, and the rest load."""
    tokens = []
    for number, raw in enumerate(_as_utf8(text).splitlines(), 1):
        line = raw.strip()
        if not line or line.startswith(b"#"):
            continue
        match = _LINE_WITH_COMMENT.fullmatch(line) or _LINE.fullmatch(line)
        if not match:
            warn(f'{number}: skipped, as it is not "text" or name="text"')
            continue
        token = _ESCAPE.sub(_unescape, match[1])
        if not 0 < len(token) <= MAX_TOKEN_BYTES:
            warn(f"{number}: skipped, as a token must have 1 to {MAX_TOKEN_BYTES} bytes")
            continue
        escapes = _ESCAPE.findall(match[1])
        if not match[1].isascii() or any(not re.fullmatch(rb'x..|[\\"]', each) for each in escapes):
            warn(rf"{number}: loaded, but other fuzzers need \xNN for its special bytes")
        tokens.append(token)
    return tokens


def _as_utf8(text: bytes) -> bytes:
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return text.decode("utf-16", errors="replace").encode()
    return text.removeprefix(codecs.BOM_UTF8)


def _unescape(match: re.Match[bytes]) -> bytes:
    escape = match[1]
    if len(escape) == 3 and escape.startswith(b"x"):
        return bytes([int(escape[1:], 16)])
    if escape[0] in b"01234567":
        return bytes([int(escape, 8)])
    return bytes([_C_ESCAPES.get(escape[0], escape[0])])
