"""Reads the values of options."""

import re
import shlex

from fairwing.errors import SetupError
from fairwing.model.features import Guide
from fairwing.worker.pool import MAX_JOBS, available_cores

_NUMBER = r"\d{1,12}(?:\.\d+)?"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_GUIDES = {
    "edges": Guide.EDGES,
    "counts": Guide.COUNTS,
    "static": Guide.STATIC,
    "immediate": Guide.IMMEDIATE,
}


def duration(option: str, text: str) -> float:
    """In seconds."""
    spelled = text + "s" if re.fullmatch(_NUMBER, text) else text
    part = rf"({_NUMBER})(ms|[smhd])"
    if re.fullmatch(f"(?:{part})+", spelled) and (
        seconds := sum(float(count) * _SECONDS[unit] for count, unit in re.findall(part, spelled))
    ):
        return seconds
    raise SetupError(f"{option} {text} is not a length of time; write it as 90, 90s, 10m or 1h30m")


def size(option: str, text: str, least: int, most: int) -> int:
    """In bytes."""
    match = re.fullmatch(rf"({_NUMBER})([kmgt]?)(?:i?b)?", text.lower())
    if not match:
        raise SetupError(f"{option} {text} is not a size; write it as 4096, 64K, 512M or 2G")
    count = int(float(match[1]) * _BYTES[match[2]])
    if not least <= count <= most:
        raise SetupError(
            f"{option} {text} is {count:,} bytes; it must be from {_short(least)} to {_short(most)}"
        )
    return count


def _short(count: int) -> str:
    unit = max((unit for unit in _BYTES if count % _BYTES[unit] == 0), key=_BYTES.__getitem__)
    return f"{count // _BYTES[unit]}{unit.upper()}"


def jobs(text: str) -> int:
    if text == "auto":
        return available_cores()
    if not re.fullmatch(r"[0-9]{1,9}", text) or not 1 <= int(text) <= MAX_JOBS:
        raise SetupError(f"--jobs {text} is not a number from 1 to {MAX_JOBS}, or auto")
    return int(text)


def guide(text: str) -> Guide:
    chosen = Guide(0)
    for name in text.split(","):
        if name.strip() not in _GUIDES:
            raise SetupError(f"--guide has no signal {name!r}; choose from {','.join(_GUIDES)}")
        chosen |= _GUIDES[name.strip()]
    if Guide.COUNTS in chosen and Guide.EDGES not in chosen:
        raise SetupError("--guide counts needs edges as well; write --guide edges,counts")
    return chosen


def environment(assignments: list[str]) -> dict[str, str]:
    for assignment in assignments:
        if not re.match(r"[^=]+=", assignment):
            raise SetupError(f"--env {assignment} is not an assignment; write it as NAME=VALUE")
    return dict(assignment.split("=", 1) for assignment in assignments)


def flags(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise SetupError(f"--cflags cannot be split into words: {str(error).lower()}") from None
