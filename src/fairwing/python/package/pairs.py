"""Finds by their names the functions that may undo each other."""

import re
from collections.abc import Iterator, Sequence

from fairwing.python.package.surface import Form, Member

_OPPOSITES = [
    *(f"{verb} un{verb}" for verb in ("pack", "escape", "quote", "marshal", "pickle", "flatten")),
    *(f"{verb} de{verb}" for verb in ("serialize", "serialise", "compress")),
    *("encode decode", "encrypt decrypt", "dumps loads", "dump load", "format_ parse_", "to from"),
]
_MOST_PAIRS = 5


def _pairs(members: Sequence[Member]) -> Iterator[tuple[str, str]]:
    functions = [at.name for at in members if at.form is Form.FUNCTION and not at.owner]
    for name in functions:
        module, _, last = name.rpartition(".")
        for forth, back in map(str.split, _OPPOSITES):
            other = re.sub(rf"(?<![a-z]){forth}(?:(?![a-z])|(?<=_))|{forth}$", back, last)
            if other != last and f"{module}.{other}" in functions:
                yield f"{module}:{last}", other


def suggestions(members: Sequence[Member]) -> list[str]:
    return [
        f"{first.partition(':')[2]} and {second} look like a pair. To check that nothing is lost "
        f"between them: fairwing fuzz {first} --inverse {second}"
        for first, second in dict.fromkeys(_pairs(members))
    ][:_MOST_PAIRS]
