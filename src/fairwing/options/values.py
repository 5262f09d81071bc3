"""The kinds of value that options take, and how each is read from text."""

import enum
import functools
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from fairwing import credentials
from fairwing.abi.protocol import MAX_INPUT_BYTES
from fairwing.errors import SetupError
from fairwing.model.features import Guide

MOST_JOBS = 1024
MOST_LENGTH = MAX_INPUT_BYTES // 2  # leaves the worker room for its probes and insertions
MOST_MEMORY = 1 << 50  # as good as no limit

_NUMBER = r"\d{1,12}(?:\.\d+)?"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_GUIDES = {str(each.name).lower(): each for each in Guide}
ALL_GUIDES = ",".join(_GUIDES)


class Rare(enum.StrEnum):
    MIXED = "mixed"
    ONLY = "only"
    OFF = "off"


class Value(NamedTuple):
    metavar: str
    parse: Callable[[str, str], Any]  # gets the option's name, for its message, and the text
    show: Callable[[Any], str] = str

    def named(self, metavar: str) -> "Value":
        return self._replace(metavar=metavar)


def text(metavar: str) -> Value:
    return Value(metavar, lambda option, text: text)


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


def _integer(option: str, text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise SetupError(f"{option} {text} is not a whole number") from None


def _count(option: str, text: str) -> int:
    if not 0 <= (count := _integer(option, text)) <= 1 << 61:
        raise SetupError(f"{option} {text} is not a count from 0 to 2^61")
    return count


def _jobs(option: str, text: str) -> int | None:
    if text == "auto":
        return None
    if not re.fullmatch(r"[0-9]{1,9}", text) or not 1 <= int(text) <= MOST_JOBS:
        raise SetupError(f"{option} {text} is not a number from 1 to {MOST_JOBS}, or auto")
    return int(text)


def _guide(option: str, text: str) -> Guide:
    chosen = Guide(0)
    for name in text.split(","):
        if name.strip() not in _GUIDES:
            raise SetupError(f"{option} has no signal {name!r}; choose from {ALL_GUIDES}")
        chosen |= _GUIDES[name.strip()]
    if Guide.COUNTS in chosen and Guide.EDGES not in chosen:
        raise SetupError(f"{option} counts needs edges as well; write {option} edges,counts")
    return chosen


def one_of(*words: str) -> Value:
    def parse(option: str, text: str) -> str:
        if text not in words:
            raise SetupError(f"{option} {text} is not one of {', '.join(words)}")
        return words[words.index(text)]

    return Value("|".join(words), parse)


def _words(option: str, text: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise SetupError(f"{option} cannot be split into words: {str(error).lower()}") from None


def _suffix(option: str, text: str) -> str:
    if not re.fullmatch(r"[\w.+-]{0,32}", text):
        raise SetupError(f"{option} {text} is not the end of a file's name; write it as .xml")
    return text and "." + text.removeprefix(".")


ASSIGNMENT = Value("NAME[=VALUE]", credentials.assignment, credentials.without_value)
COUNT = Value("N", _count)
GUIDE = Value("LIST", _guide)
INTEGER = Value("N", _integer)
JOBS = Value("N", _jobs)
LENGTH = Value("SIZE", functools.partial(size, least=1, most=MOST_LENGTH), _short)
MEMORY = Value("SIZE", functools.partial(size, least=16 << 20, most=MOST_MEMORY), _short)
PATH = Value("PATH", lambda option, text: Path(text))
RARE = one_of(*Rare)
SUFFIX = Value(".EXT", _suffix)
TIME = Value("TIME", duration, lambda seconds: f"{seconds:f}".rstrip("0").removesuffix("."))
WORDS = Value("FLAGS", _words, shlex.join)
