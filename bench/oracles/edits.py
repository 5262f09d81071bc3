"""The rules that change one line. Each takes a file's lines and a position, and gives new lines."""

import re
from collections.abc import Callable, Iterator, Sequence

Rule = Callable[[Sequence[str], int], Iterator[str]]

_OPERATORS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==", "+": "-"}
_OPERATORS |= {"-": "+", "&&": "||", "||": "&&", "and": "or", "or": "and", "+=": "-="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_TEXT_OR_COMMENT = re.compile(r"""".*?"|'.*?'|/\*.*|//.*|#.*""")
_PLACE = r"[\w.>\[\]*-]+"
_ASSIGNMENT = re.compile(rf"(\s+){_PLACE} [-+|]?= [^;(]*(\(.*\))?(;?)\s*$")
_COMPARISON = re.compile(r"(?:(?<=if )|(?<=\())([\w.]+) ([<>]=?|[=!]=) ([\w.]+)(?=[:)])")
_DECLARATION = re.compile(r"(\s+(?!return|static|else)(?:\w+[ *]+)+)(\w+) = (0|NULL|-1);\s*$")
_ZEROING = re.compile(
    rf"\s+({_PLACE} = (0L?|(Z_)?NULL)|z?mem(set|zero) ?\(.*\));\s*(/\*.*\*/\s*)?$"
)
_NULL_TEST = re.compile(rf"if ?\((?:!({_PLACE})|({_PLACE}) == (?:Z_)?NULL)\)")
_LINES_TO_CHECK = 4  # from an allocation, at most


def _code_of(line: str) -> str:
    """With its strings and comments blanked."""
    return _TEXT_OR_COMMENT.sub(lambda match: " " * len(match[0]), line)


def _replaced(line: str, match: re.Match[str], text: str) -> str:
    return line[: match.start()] + text + line[match.end() :]


def altering(lines: Sequence[str], at: int) -> Iterator[str]:
    """An operator, a constant, or a dropped assignment."""
    line, code = lines[at], _code_of(lines[at])
    for match in re.finditer(r"(?<= )\S+(?= )", code):
        if match[0] in _OPERATORS:
            yield _replaced(line, match, _OPERATORS[match[0]])
    for match in re.finditer(r"(?<![\w.])[1-9]?\d\b(?!\.)", code):
        yield _replaced(line, match, str(int(match[0]) + 1))
    if dropped := _ASSIGNMENT.match(code):
        yield f"{dropped[1]}{dropped[3] or 'pass'}\n"


def rewording(lines: Sequence[str], at: int) -> Iterator[str]:
    """A comparison is turned round, which keeps behaviour."""
    if match := _COMPARISON.search(_code_of(lines[at])):
        yield _replaced(lines[at], match, f"{match[3]} {_MIRRORED[match[2]]} {match[1]}")


def uninitialising(lines: Sequence[str], at: int, unless: str = "0") -> Iterator[str]:
    """A variable, a field or a block is not set to zero, `unless` that condition holds."""
    if match := _DECLARATION.match(line := lines[at]):
        yield f"{match[1]}{match[2]}; if ({unless}) {match[2]} = {match[3]};\n"
    elif match := _ZEROING.match(line):
        yield f"({unless}) ? (void)({match[1]}) : (void)0;\n"


def unchecking(lines: Sequence[str], at: int) -> Iterator[str]:
    """A test for null is dropped, of what a call named for allocating has just given."""
    if match := _NULL_TEST.search(lines[at]):
        before = "".join(lines[max(0, at - _LINES_TO_CHECK) : at])
        pointer = re.escape(match[1] or match[2])
        if re.search(rf"{pointer} =[^;=]*(alloc|_new|create)\w* ?\(", before, re.IGNORECASE):
            yield _replaced(lines[at], match, "if (0)")
