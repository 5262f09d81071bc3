"""Reads dictionaries in libFuzzer's and AFL++'s dialects, and folders of tokens."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from fairwing.errors import SetupError

MAX_TOKEN_BYTES = 512
MAX_FILE_BYTES = 64 << 20
_PEERS_MAX_TOKEN_BYTES = 64

Warn = Callable[[str], None]

_LINE = re.compile(rb'[^"]*"(.*)"')
_LINE_WITH_COMMENT = re.compile(
    rb'[^"]*"((?:[^"\\]|\\.)*)"\s*#[^"]*|[^"]*"((?:[^"\\]|\\.)*)"\s+#.*'
)
_LEVEL = re.compile(rb"\w*@(\d{1,9})")
# What editors leave: no-break spaces, the byte-order marks of joined files, and DOS's end of file.
_BLANK = rb"(?:[\s\x1a]|\xc2\xa0|\xef\xbb\xbf|\xe2\x80\x8b)"
_EDGE_BLANKS = re.compile(rb"^%s+|(?<=[\"\x9d])%s+$" % (_BLANK, _BLANK))
_CURLY_QUOTES = re.compile(rb'([^"]*?)\xe2\x80[\x9c\x9d](.*)\xe2\x80[\x9c\x9d](\s+#.*|)')
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|[0-3][0-7]{2}|[0-7]{1,2}|.)", re.DOTALL)
_C_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))


def read_dictionary(path: Path, warn: Warn) -> list[bytes]:
    """AFL++'s FILE@N leaves out the tokens of a higher level than N."""
    level = None
    if not path.exists() and (levelled := re.fullmatch(r"(.+)@(\d+)", str(path))):
        path, level = Path(levelled[1]), int(levelled[2])
    try:
        if path.is_dir():
            tokens = _read_folder(path, warn)
        else:
            with path.open("rb") as file:
                text = file.read(MAX_FILE_BYTES + 1)
            if len(text) > MAX_FILE_BYTES:
                raise SetupError(f"{path} is over the limit of 64 MiB for a dictionary")
            tokens = parse_dictionary(text, lambda message: warn(f"{path}:{message}"), level)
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


def parse_dictionary(text: bytes, warn: Warn, level: int | None = None) -> list[bytes]:
    """A line that is wrong gets a warning that starts with its number, and the rest load."""
    tokens = []
    for number, raw in enumerate(as_utf8(text).splitlines(), 1):
        line = _EDGE_BLANKS.sub(b"", raw)
        if not line or line.startswith(b"#"):
            continue
        if level is not None and (label := _LEVEL.match(line)) and int(label[1]) > level:
            continue
        if curled := _CURLY_QUOTES.fullmatch(line):
            line = b'%s"%s"%s' % curled.groups()
            warn(f"{number}: loaded, but other fuzzers need straight quotes")
        match = _LINE_WITH_COMMENT.fullmatch(line) or _LINE.fullmatch(line)
        if not match:
            warn(f'{number}: skipped, as it is not "text" or name="text"')
            continue
        quoted = match[match.lastindex or 1]
        token = _ESCAPE.sub(_unescape, quoted)
        if not 0 < len(token) <= MAX_TOKEN_BYTES:
            warn(f"{number}: skipped, as a token must have 1 to {MAX_TOKEN_BYTES} bytes")
            continue
        escapes = _ESCAPE.findall(quoted)
        if not quoted.isascii() or any(not re.fullmatch(rb'x..|[\\"]', each) for each in escapes):
            warn(rf"{number}: loaded, but other fuzzers need \xNN for its special bytes")
        tokens.append(token)
    return tokens


def format_dictionary(tokens: Iterable[bytes]) -> bytes:
    """In the part of the syntax that libFuzzer and AFL++ share, less what either would not use."""
    escaped = (
        re.sub(rb'[^ -~]|["\\]', lambda byte: b"\\x%02x" % byte[0][0], token)
        for token in tokens
        if 0 < len(token) <= _PEERS_MAX_TOKEN_BYTES
    )
    return b"# Tokens from Fairwing\n" + b"".join(b'"%s"\n' % token for token in escaped)


def as_utf8(text: bytes) -> bytes:
    encoding = json.detect_encoding(text)  # by its byte-order mark, or else where its zeroes are
    return text if encoding.startswith("utf-8") else text.decode(encoding, "replace").encode()


def _unescape(match: re.Match[bytes]) -> bytes:
    escape = match[1]
    if len(escape) == 3 and escape.startswith(b"x"):
        return bytes([int(escape[1:], 16)])
    if escape[0] in b"01234567":
        return bytes([int(escape, 8)])
    return bytes([_C_ESCAPES.get(escape[0], escape[0])])
