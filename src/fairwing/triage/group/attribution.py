"""Follows a stack from where it failed, through libraries and helpers, to the line at fault."""

import enum
import itertools
from collections.abc import Callable, Sequence

from fairwing.abi.source_table import Role, Use
from fairwing.binary.source_facts import Facts, plain_name
from fairwing.binary.symbolizer import Frame

_MAX_LINES = 6  # a guess
_UNKNOWN_LINES = 3  # where nothing says what is a helper: fatal(), check() and their caller


class Deed(enum.Enum):
    """What the innermost frame did."""

    STOP = enum.auto()  # on purpose: it aborted, threw, raised or exited
    OWNERSHIP = enum.auto()  # it allocated or freed
    ACCESS = enum.auto()
    NULL = enum.auto()  # an access through a null pointer, or to None
    ARITHMETIC = enum.auto()


def _is_for_caller(facts: Facts, deed: Deed) -> bool:
    is_wrapper = facts.role is Role.WRAPPER
    is_helper = is_wrapper or facts.role is Role.HELPER
    match deed:
        case Deed.STOP:
            return is_helper
        case Deed.OWNERSHIP:
            return is_helper and facts.use is not Use.OWN
        case Deed.ARITHMETIC:
            return is_wrapper and not facts.use
    is_handed_null = deed is Deed.NULL and facts.use is Use.PASSED
    return is_handed_null or (is_wrapper and facts.use is not Use.OWN)


def _serves_destructor(frames: Sequence[Frame]) -> bool:
    """Whether the first is a method that its class's destructor has called, as a logger's does."""
    names = (plain_name(frame.function).partition("(")[0].rpartition("::") for frame in frames)
    owner, _, _ = next(names)
    methods = itertools.takewhile(lambda name: owner and name[0] == owner, names)
    return any(method.startswith("~") for _, _, method in methods)


def attribute(
    frames: Sequence[Frame], deed: Deed, facts_of: Callable[[Frame], Facts]
) -> list[Frame]:
    """The frames on the way, innermost first. The last is the one at fault."""
    library = itertools.takewhile(lambda frame: facts_of(frame).is_library, frames)
    own = (frame for frame in frames if not facts_of(frame).is_library)
    culprits: list[Frame] = []
    for part in (library, own):
        functions: set[str] = set()
        for frame in part:
            facts = facts_of(frame)
            if facts.function in functions:  # how deep a recursion had got says nothing
                continue
            functions.add(facts.function)
            culprits.append(frame)
            if facts.is_known:
                goes_on = _is_for_caller(facts, deed) or (
                    deed is Deed.STOP and _serves_destructor(frames[frames.index(frame) :])
                )
                goes_on = goes_on and len(functions) < _MAX_LINES
            else:
                most = {Deed.STOP: _UNKNOWN_LINES, Deed.OWNERSHIP: 2}.get(deed, 1)
                goes_on = len(functions) < most
            if not goes_on:
                break
    return culprits
