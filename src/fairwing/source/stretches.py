"""Which lines of a C function always run together, judged by its text.

The optimiser leaves some statements no instruction, such as an early `return 0`. One of those is
known to have run only if a line of its stretch has.
"""

import re
from collections.abc import Sequence

_ACTS = re.compile(r"[=(]|\+\+|--|\b(return|break|continue|goto|throw)\b")
_JUMPS = re.compile(r"\b(return|break|continue|goto|throw)\b")
_BRANCHES = re.compile(r"[{}?#]|&&|\|\||(?<!:):(?!:)|\b(if|else|for|while|do|switch)\b")


def stretches_of(text: Sequence[str], function: range) -> dict[int, range]:
    """For each line of the body that does something, the lines of its stretch."""
    stretches: dict[int, list[int]] = {}
    stretch: list[int] = []
    is_in_body = is_governed = False  # the second: by a condition on an earlier line
    for number in function:
        if not (line := text[number - 1].strip()):
            continue
        is_alone = is_governed or bool(_BRANCHES.search(line))
        if is_alone:
            stretch = []
        else:
            stretch.append(number)
        is_directive = line.startswith("#")
        if is_in_body and _ACTS.search(line) and not is_directive:
            stretches[number] = [] if is_alone else stretch
        if _JUMPS.search(line):
            stretch = []
        is_in_body |= "{" in line
        if not is_directive:
            is_governed = is_alone and not line.endswith((";", "{", "}", ":"))
    return {line: range(at[0], at[-1] + 1) if at else range(0) for line, at in stretches.items()}
