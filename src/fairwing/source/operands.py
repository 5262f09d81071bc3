"""Names the operand that a site sees, from the text of its line in C, C++ or Python.

A site is known only by its line, and the optimiser may have rearranged that. So an operand is
named only if a single one on the line fits.
"""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence

from fairwing.abi import feature_kinds as kinds
from fairwing.source.excerpts import TEXT_LITERAL

_TOKEN = re.compile(
    rf"[bu]?(?:{TEXT_LITERAL})|\.?\d[\w.]*|\w+|->|::|<<|>>|//|&&|\|\||[<>=!+*/%&|^-]=|\S"
)
_NUMBER = re.compile(r"(-?)\s*(0[xX][\da-fA-F]+|\d+)[uUlL]*")
_CONSTANT = re.compile(r"(\w+(::|\.))*(k[A-Z]\w*|[A-Z][A-Z\d_]+)|sizeof\b.*|-?\d*\.\d*\w*")
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")

_COMPARISONS = {"<", "<=", ">", ">=", "==", "!="}
_DIVISIONS = {"/", "//", "%", "/=", "%="}
_WORDS = "if elif else while for in not and or is return assert case lambda switch match yield"
# What ends an operand of a comparison, and then of a division.
_LOOSER = {
    *_COMPARISONS,
    *_WORDS.split(),
    *["&&", "||", ",", ";", "?", ":", "=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="],
}
_ARITHMETIC = {*["+", "-", "*", "/", "//", "%", "<<", ">>", "&", "|", "^"]}
# The last argument of each is a size.
_SIZED = re.compile(r"mem(cpy|move|set)|strn(cpy|cat)|(m|re)alloc|alloca")

Token = re.Match[str]


def operand_name(line: str, kind: str, constant: int | str | None, width: int) -> str | None:
    """Of the first operand at a site of this kind, which is never the constant."""
    tokens = list(_TOKEN.finditer(line))
    if kind in (kinds.EQUALITY.name, kinds.ORDER.name, kinds.FLOAT.name):
        names = [*_compared(tokens, constant, width)]
    elif kind == kinds.SWITCH.name:
        names = [_operand(tokens, at + 2, 1, set()) for at in _places(tokens, {"switch"})]
    elif kind == kinds.DIVISOR.name:
        names = [
            _operand(tokens, at + 1, 1, _LOOSER | _ARITHMETIC) for at in _places(tokens, _DIVISIONS)
        ]
    elif kind in (kinds.INDEX.name, kinds.REGION.name):  # Python's subscripts are the latter
        names = [_operand(tokens, at + 1, 1, set()) for at in _places(tokens, {"["})]
    elif kind in (kinds.COPY.name, kinds.ALLOCATION.name):
        calls = (at for at, token in enumerate(tokens) if _SIZED.fullmatch(token[0]))
        names = [_operand(tokens, _end(tokens, at + 2, 1, set()) - 1, -1, {","}) for at in calls]
    else:
        names = []
    variables = [name for name in names if not _is_constant(name)]
    return variables[0] or None if len(set(variables)) == 1 else None


def _compared(tokens: Sequence[Token], constant: int | str | None, width: int) -> Iterator[str]:
    """With something that may be this constant. `x <= 7` is often compiled as `x < 8`."""
    for at in _places(tokens, _COMPARISONS):
        left, right = (_operand(tokens, at + step, step, _LOOSER) for step in (-1, 1))
        for variable, other in ((left, right), (right, left)):
            number = _number(other)
            if number is not None and isinstance(constant, int):
                fits = (constant - number + 1) % (1 << width) <= 2
            else:
                fits = _is_constant(other) and (constant is not None or "." in other)
            if fits:
                yield variable


def _places(tokens: Sequence[Token], wanted: set[str]) -> Iterator[int]:
    return (at for at, token in enumerate(tokens) if token[0] in wanted)


def _end(tokens: Sequence[Token], at: int, step: int, stops: set[str]) -> int:
    """The first token, going this way, that is no part of the expression at `at`."""
    inwards, outwards = (_OPENING, _CLOSING)[::step]
    depth = 0
    while 0 <= at < len(tokens):
        text = tokens[at][0]
        depth += (text in inwards) - (text in outwards)
        if depth < 0 or (not depth and text in stops):
            break
        at += step
    return at


def _operand(tokens: Sequence[Token], at: int, step: int, stops: set[str]) -> str:
    first, last = (at, _end(tokens, at, step, stops) - step)[::step]
    if not 0 <= first <= last < len(tokens):
        return ""
    return tokens[first].string[tokens[first].start() : tokens[last].end()]


def _number(text: str) -> int | None:
    if match := _NUMBER.fullmatch(text):
        is_octal = re.fullmatch(r"0[0-7]+", match[2])
        digits = match[2] if is_octal else match[2].lstrip("0") or "0"
        base = 8 if is_octal else 16 if digits[0] in "xX" else 10
        return int(match[1] + digits.lstrip("xX")[:64], base)
    if re.fullmatch(r"'\\?[^']'|'\\x\w\w'", text):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ord(ast.literal_eval(text))
        except (SyntaxError, TypeError, ValueError):
            return None
    return None


def _is_constant(text: str) -> bool:
    return _number(text) is not None or bool(_CONSTANT.fullmatch(text))
