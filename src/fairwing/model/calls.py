"""Whether an input still makes the call that it made when it failed."""

import re

# What says nothing of the input: a note, what a step returned, an address, and the last step.
_INCIDENTAL = re.compile(
    r"^#(?! Draw ).*|^[\w, ()]+ = (?=state\.)|(?<= at )0x[0-9a-f]+|^state\.teardown\(\)$"
)


def is_same_call(then: str, now: str | None) -> bool:
    """One that no longer fails may go on to further draws and steps, or have new invariants."""
    later = iter(_lines(now or ""))
    return now is not None and all(line in later for line in _lines(then))


def _lines(source: str) -> list[str]:
    return [bare for line in source.split("\n") if (bare := _INCIDENTAL.sub("", line))]
