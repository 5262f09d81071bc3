"""Just enough of C's syntax to read calls out of text that need not compile."""

import codecs
import re
import warnings

STRING = r'"(?:[^"\\\n]|\\.)*"'
_CHARACTER = r"'(?:[^'\\\n]|\\.){1,4}'"
_COMMENT_OR_LITERAL = re.compile(rf"/\*.*?\*/|//[^\n]*|({STRING}|{_CHARACTER})", re.DOTALL)
_PUNCTUATION = re.compile(rf"{STRING}|{_CHARACTER}|[][(){{}},;]", re.DOTALL)


def code_of(source: bytes) -> str:
    """Without comments. Each byte is one character."""
    return _COMMENT_OR_LITERAL.sub(lambda match: match[1] or " ", source.decode("latin-1"))


def arguments_at(code: str, start: int) -> tuple[list[str], int]:
    """From just after a call's opening bracket. Also where the call ends."""
    arguments, depth = [], 0
    for match in _PUNCTUATION.finditer(code, start):
        mark = match[0]
        depth += (mark in "([{") - (mark in ")]}")
        if depth < 0 or mark == ";" or (mark == "," and not depth):
            arguments.append(code[start : match.start()].strip())
            start = match.end()
            if mark != ",":
                break
    return [] if arguments == [""] else arguments, start


def bytes_of(code: str) -> bytes | None:
    """Of the string literals in it, joined. None if it has none."""
    if not (literals := re.findall(STRING, code, re.DOTALL)):
        return None
    with warnings.catch_warnings(action="ignore"):  # of escapes that only C has
        parts = [codecs.escape_decode(at[1:-1].encode("latin-1"), "ignore")[0] for at in literals]
    return b"".join(parts)
