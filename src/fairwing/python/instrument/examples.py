"""Makes texts that a regular expression matches."""

import random
import re
import string
import types
import warnings
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_EXAMPLES = 32
_ATTEMPTS = 96
_MAX_BYTES = 64  # FW_MAX_OPERAND_BYTES
_MAX_PATTERNS = 4096  # a target may make patterns out of its input
_CATEGORIES = {
    "DIGIT": string.digits,
    "SPACE": " \t\n",
    "WORD": string.ascii_letters + string.digits + "_",
    "LINEBREAK": "\n",
}
_ANYTHING = string.printable[:-2]

_known: dict[tuple[str | bytes, int], tuple[bytes, ...]] = {}


def examples_of(pattern: object) -> tuple[bytes, ...]:
    """Of a compiled pattern, a bound method of one, or its text. Nothing for anything else."""
    if issubclass(type(pattern), types.BuiltinMethodType):  # `match` is of a subtype
        pattern = pattern.__self__  # type: ignore[attr-defined]
    if type(pattern) is re.Pattern:
        key = pattern.pattern, pattern.flags
    elif type(pattern) is str or type(pattern) is bytes:
        key = pattern, 0
    else:
        return ()
    if key not in _known and len(_known) < _MAX_PATTERNS:
        _known[key] = ()  # stays, if it does not parse
        _known[key] = _generate(*key)
    return _known.get(key, ())


def _generate(pattern: str | bytes, flags: int) -> tuple[bytes, ...]:
    """Look-arounds and anchors are not enforced, so a few may not match."""
    with warnings.catch_warnings(action="ignore"):  # compiling it has warned and printed already
        tree = _parser.parse(pattern, flags & ~_parser.SRE_FLAG_DEBUG)
    chance = random.Random(0)
    found: dict[bytes, None] = {}
    for _ in range(_ATTEMPTS):
        text = _MatchWriter(chance).sequence(tree)
        example = text.encode("utf-8" if isinstance(pattern, str) else "latin-1", "replace")
        if 0 < len(example) <= _MAX_BYTES:
            found[example] = None
        if len(found) == _EXAMPLES:
            break
    return tuple(found)


class _MatchWriter:
    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._groups: dict[int, str] = {}
        self._steps = 0

    def sequence(self, items: Any) -> str:
        return "".join(self._item(str(operation), argument) for operation, argument in items)

    def _item(self, operation: str, argument: Any) -> str:
        chance = self._chance
        self._steps += 1
        if self._steps > 16 * _MAX_BYTES:
            return ""
        if operation == "LITERAL":
            return chr(argument)
        if operation in ("NOT_LITERAL", "ANY"):
            return chance.choice(_ANYTHING.replace(chr(argument) if argument else "\n", ""))
        if operation == "IN":
            return self._member(argument)
        if operation == "BRANCH":
            return self.sequence(chance.choice(argument[1]))
        if operation == "SUBPATTERN":
            text = self._groups[argument[0]] = self.sequence(argument[-1])
            return text
        if operation.endswith("_REPEAT"):
            least, most, body = argument
            count = min(most, least + chance.choice((0, 1, 1, 2, 3)), _MAX_BYTES + 1)
            return "".join(self.sequence(body) for _ in range(count))
        if operation == "GROUPREF":
            return self._groups.get(argument, "")
        if operation == "GROUPREF_EXISTS":
            return self.sequence(argument[1] if argument[0] in self._groups else argument[2] or ())
        return self.sequence(argument) if operation == "ATOMIC_GROUP" else ""

    def _member(self, items: Any) -> str:
        if str(items[0][0]) == "NEGATE":
            others = [
                c
                for c in _ANYTHING + "\0\x80\xe9"
                if not any(_holds(op, value, c) for op, value in items[1:])
            ]
            return self._chance.choice(others or ["\uffff"])
        operation, argument = self._chance.choice(items)
        if str(operation) == "RANGE":
            return chr(self._chance.randint(*argument))
        if str(operation) == "LITERAL":
            return chr(argument)
        return self._chance.choice([c for c in _ANYTHING if _holds(operation, argument, c)])


def _holds(operation: Any, argument: Any, character: str) -> bool:
    if str(operation) == "LITERAL":
        return bool(ord(character) == argument)
    if str(operation) == "RANGE":
        return bool(argument[0] <= ord(character) <= argument[1])
    name = str(argument)
    return (character in _CATEGORIES[name.rpartition("_")[2]]) != ("_NOT_" in name)
