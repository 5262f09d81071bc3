"""Reads dictionaries in libFuzzer's and AFL++'s dialects, and folders of tokens."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from fairwing.store.users_files import read_text

MAX_TOKEN_BYTES = 512
_MOST_MEGABYTES = 64
_PEERS_MAX_TOKEN_BYTES = 64
_MOST_WARNINGS = 5
_GIVEN = "# From the dictionaries that were given\n"

Warn = Callable[[str], None]

_LINE = re.compile(r'[^"]*"(.*)"')
_LINE_WITH_COMMENT = re.compile(r'[^"]*"((?:[^"\\]|\\.)*)"(?:\s*#[^"]*|\s+#.*)')
_LEVEL = re.compile(r"\w*@(\d{1,9})")
# Editors and web pages leave these at the ends of lines.
_BLANKS = " \t\v\f\x1a\u00a0\u200b\ufeff"
_CURLY_QUOTES = re.compile(r'([^"]*?)[\u201c\u201d](.*)[\u201c\u201d](\s+#.*|)')
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|[0-3][0-7]{2}|[0-7]{1,2}|.)", re.DOTALL)
_C_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))


def read_dictionary(path: Path, warn: Warn) -> list[bytes]:
    """AFL++'s FILE@N leaves out the tokens of a higher level than N."""
    level = None
    if not path.exists() and (levelled := re.fullmatch(r"(.+)@(\d+)", str(path))):
        path, level = Path(levelled[1]), int(levelled[2])
    warnings: list[str] = []
    if path.is_dir():
        tokens = _read_folder(path, warnings.append)
    else:
        text = read_text(path, "the dictionary", _MOST_MEGABYTES)
        tokens = parse_dictionary(text, lambda message: warnings.append(f"{path}:{message}"), level)
    if (more := len(warnings) - _MOST_WARNINGS) > 1:
        warnings[-more:] = [f"{path} has {more:,} more faults"]
    for warning in warnings:
        warn(warning)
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


def parse_dictionary(text: str, warn: Warn, level: int | None = None) -> list[bytes]:
    """A line that is wrong gets a warning that starts with its number, and the rest load."""
    tokens = []
    for number, raw in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = raw.strip(_BLANKS)
        if not line or line.startswith("#"):
            continue
        if level is not None and (label := _LEVEL.match(line)) and int(label[1]) > level:
            continue
        if curled := _CURLY_QUOTES.fullmatch(line):
            line = '"'.join(curled.groups())
            warn(f"{number}: loaded, but other fuzzers need straight quotes")
        match = _LINE_WITH_COMMENT.fullmatch(line) or _LINE.fullmatch(line)
        if not match:
            warn(f'{number}: skipped, as it is not "text" or name="text"')
            continue
        quoted = match[1].encode(errors="surrogateescape")
        token = _ESCAPE.sub(_unescape, quoted)
        if not 0 < len(token) <= MAX_TOKEN_BYTES:
            warn(f"{number}: skipped, as a token must have 1 to {MAX_TOKEN_BYTES} bytes")
            continue
        escapes = _ESCAPE.findall(quoted)
        if not quoted.isascii() or any(not re.fullmatch(rb'x..|[\\"]', each) for each in escapes):
            warn(rf"{number}: loaded, but other fuzzers need \xNN for its special bytes")
        tokens.append(token)
    return tokens


def read_learned(path: Path) -> list[bytes]:
    """Less the tokens of an earlier run's dictionaries, which this run may not have."""
    text = read_text(path, "the dictionary", _MOST_MEGABYTES)
    return parse_dictionary(text.partition(_GIVEN)[0], lambda _: None)


def format_dictionary(tokens: Iterable[bytes], given: Iterable[bytes] = ()) -> bytes:
    """In the part of the syntax that libFuzzer and AFL++ share, less what either would not use."""
    apart = dict.fromkeys(given)
    text = b"# Tokens from Fairwing\n" + _lines_of(at for at in tokens if at not in apart)
    return text + (_GIVEN.encode() if apart else b"") + _lines_of(apart)


def _lines_of(tokens: Iterable[bytes]) -> bytes:
    return b"".join(
        b'"%s"\n' % re.sub(rb'[^ -~]|["\\]', lambda byte: b"\\x%02x" % byte[0][0], token)
        for token in tokens
        if 0 < len(token) <= _PEERS_MAX_TOKEN_BYTES
    )


def _unescape(match: re.Match[bytes]) -> bytes:
    escape = match[1]
    if len(escape) == 3 and escape.startswith(b"x"):
        return bytes([int(escape[1:], 16)])
    if escape[0] in b"01234567":
        return bytes([int(escape, 8)])
    return bytes([_C_ESCAPES.get(escape[0], escape[0])])
