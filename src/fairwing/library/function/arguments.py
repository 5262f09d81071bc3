"""Decides what each parameter is for. Where a guess could give a false finding, it leaves a gap."""

import enum
import functools
from collections.abc import Sequence
from typing import NamedTuple

from fairwing.library.function.bodies import Usage
from fairwing.library.function.program import Codebase
from fairwing.library.lengths import UNKNOWN, Uses, is_like, may_need_nul, pairs_among
from fairwing.library.reading.declarations import NUMBERS, Parameter, Prototype, Type, declaration
from fairwing.source import words as vocabulary
from fairwing.source.words import (
    END,
    FLAGS,
    LENGTH,
    OUTPUT,
    POSITION,
    names_command,
    names_file,
    words_of,
)

_STATE = {"ctx", "context", "state", "self", "this", "config", "options", "opts", "handle"}
_HANDED_ON = "the function hands it on, so its use is unknown; more sources may tell"
_STANDS_FOR = "it stands for something outside the program"


class Purpose(enum.Enum):
    NUMBER = "a number"
    CHOICE = "one of its values"
    BUFFER = "part of the input"
    TEXT = "part of the input, ended by a NUL"
    CONTAINER = "part of the input, in a container"
    FILE = "a stream of the input"
    ROOM = "room for output"
    LENGTH = "the length of another"
    END = "the end of another"
    OUT = "a place for a result"
    GAP = "unknown"


INPUTS = (Purpose.BUFFER, Purpose.TEXT, Purpose.CONTAINER, Purpose.FILE)


class Argument(NamedTuple):
    parameter: Parameter
    role: Purpose
    partner: int | None = None  # the position of its length or end, or of what it measures
    why: str = ""  # it is a gap


def arguments_for(signature: Prototype, program: Codebase) -> list[Argument]:
    @functools.cache
    def uses_by_name(*names: str) -> set[Usage]:
        return program.uses(signature.symbol, *names)

    def uses(*parameters: Parameter) -> set[Usage]:
        return uses_by_name(*(each.name for each in parameters))

    parameters = signature.parameters
    partners = pairs_among(parameters, uses)
    measured = {length: buffer for buffer, length in partners.items()}
    arguments = []
    for at, each in enumerate(parameters):
        if at in measured:
            is_end = is_like(each, parameters[measured[at]])
            arguments.append(
                Argument(each, Purpose.END if is_end else Purpose.LENGTH, measured[at])
            )
        else:
            role = _role_of(each, parameters[partners[at]] if at in partners else None, at, uses)
            is_gap = isinstance(role, str)
            arguments.append(
                Argument(each, Purpose.GAP, None, str(role))
                if is_gap
                else Argument(each, Purpose(role), partners.get(at))
            )
    arguments = [_in_context(each, arguments, uses) for each in arguments]
    return [_unless_special(each, uses) for each in arguments]


def _role_of(
    parameter: Parameter, length: Parameter | None, position: int, uses: Uses
) -> Purpose | str:
    """Or why there is none."""
    kind, words, own = parameter.type, words_of(parameter.name), uses(parameter)
    item = kind.inner if kind.kind in ("pointer", "reference", "rvalue") else None
    if Usage.FREED in own and kind.kind == "pointer":
        return "the function frees or closes it"
    if not item or (kind.kind != "pointer" and (item.is_const or kind.kind == "rvalue")):
        return _role_of_value(item or kind, words)
    if item.is_file:
        if words & (OUTPUT | {"log"}):
            return "the function may write to it"
        return _HANDED_ON if Usage.PASSED in own else Purpose.FILE
    if Usage.FILLED in own:
        return "nothing says how much room it needs"
    if length and not item.is_const and words & OUTPUT:
        return Purpose.ROOM
    if length:
        is_text = item.is_byte and item.is_const and Usage.STRING in own
        is_text |= item.kind == "char" and may_need_nul(parameter, length, uses)
        return Purpose.TEXT if is_text else Purpose.BUFFER
    if kind.kind == "pointer" and item.kind == "char":
        is_read = bool(own & {Usage.READ, Usage.STRING})
        if not item.is_const and (words & (OUTPUT | {"buf", "buffer"}) or not is_read):
            return "nothing says how much room it needs"
        return _HANDED_ON if Usage.PASSED in own and not is_read else Purpose.TEXT
    is_array = Usage.INDEXED in own or (Usage.COPIED in own and item.kind != "record")
    if kind.kind == "pointer" and (item.is_byte or (is_array and not item.container)):
        return "nothing says how long it is"
    if item.container:
        return Purpose.CONTAINER if item.is_const else Purpose.OUT
    if item.is_const:
        return "nothing says what makes a valid one"
    if own & UNKNOWN and (kind.kind == "pointer" or item.kind in ("pointer", "record")):
        return _HANDED_ON
    if item.kind == "pointer":
        return "it may be a cursor into something" if Usage.READ in own else Purpose.OUT
    if item.kind == "record":
        is_named = words & OUTPUT and not words & _STATE
        is_simple = not item.has_pointers and position and not words & _STATE
        is_out = item.is_complete and not item.is_class and (is_named or is_simple)
        return Purpose.OUT if is_out else "it may have to be set up first"
    return (
        Purpose.OUT if item.kind in (*NUMBERS, "bool", "enum") else "it is a function or an array"
    )


def _role_of_value(kind: Type, words: set[str]) -> Purpose | str:
    if kind.is_number:
        return _STANDS_FOR if words & vocabulary.DESCRIPTOR else Purpose.NUMBER
    if kind.kind == "bool" or kind.values:
        return Purpose.CHOICE
    if kind.container:
        return Purpose.CONTAINER
    return "nothing says what makes a valid one"


def _unless_special(argument: Argument, uses: Uses) -> Argument:
    """Random bytes in place of these would test nothing, or give false findings."""
    if argument.role is Purpose.NUMBER and Usage.OUTSIDE in uses(argument.parameter):
        return Argument(argument.parameter, Purpose.GAP, None, _STANDS_FOR)
    if argument.role not in (Purpose.BUFFER, Purpose.TEXT, Purpose.CONTAINER):
        return argument
    parameter, item = argument.parameter, argument.parameter.type
    while item.inner:
        item = item.inner
    words, is_text = words_of(parameter.name), item.kind == "char"
    is_named = is_text and (names_file(parameter.name) or names_command(parameter.name))
    if is_named or Usage.OUTSIDE in uses(parameter):
        why = "it may name a file, a host or a command"
    elif (is_text and words & vocabulary.FORMAT) or Usage.FORMAT in uses(parameter):
        why = "it may be a format for printf"
    else:
        return argument
    return Argument(parameter, Purpose.GAP, None, why)


def _in_context(argument: Argument, others: Sequence[Argument], uses: Uses) -> Argument:
    parameter, role = argument.parameter, argument.role
    words, item = words_of(parameter.name), parameter.type.inner
    arrays = [
        each for each in others if each.role in (*INPUTS, Purpose.ROOM) and each is not argument
    ]
    is_writable = bool(item and not item.is_const and parameter.type.kind == "pointer")
    has_input = any(each.role in INPUTS and _is_read_only(each) for each in arrays)
    if role is Purpose.NUMBER and arrays and _may_be_position(parameter, uses(parameter)):
        return Argument(parameter, Purpose.GAP, None, "it may be a position or a size in another")
    if role is Purpose.NUMBER and (Usage.ALLOCATED in uses(parameter) or words == {"size"}):
        return Argument(parameter, Purpose.GAP, None, "it may say how much memory to take")
    alike = [
        at.parameter for at in others if at is not argument and is_like(at.parameter, parameter)
    ]
    if role in (Purpose.TEXT, Purpose.OUT) and argument.partner is None and alike:
        is_ordered = any(uses(each, parameter) & {Usage.BELOW, Usage.UP_TO} for each in alike)
        is_named = role is Purpose.TEXT and words & END and Usage.STRING not in uses(parameter)
        if is_ordered or is_named:
            return Argument(parameter, Purpose.GAP, None, "it may point into another")
    if role is Purpose.TEXT and is_writable and arrays and argument.partner is None:
        return Argument(parameter, Purpose.GAP, None, "it may be room for output, of unknown size")
    if role in (Purpose.BUFFER, Purpose.TEXT) and is_writable and has_input:
        return argument._replace(role=Purpose.ROOM)
    is_container = role is Purpose.OUT and item and item.container and not words & OUTPUT
    if is_container and not arrays:  # it is changed in place
        return argument._replace(role=Purpose.CONTAINER)
    return argument


def _may_be_position(number: Parameter, uses: set[Usage]) -> bool:
    is_named = bool(words_of(number.name) & (POSITION | LENGTH - {"max"}))
    is_size = number.type.spelling.endswith(("size_t", "ptrdiff_t")) and bool(uses & UNKNOWN)
    is_size &= not words_of(number.name) & FLAGS
    is_used_so = bool(uses & {Usage.OFFSET, Usage.BOUND})
    return number.type.kind == "integer" and (is_named or is_size or is_used_so)


def _is_read_only(argument: Argument) -> bool:
    kind = argument.parameter.type
    return argument.partner is None or bool(kind.inner and kind.inner.is_const)


def gaps_of(signature: Prototype, arguments: Sequence[Argument], lacks_object: bool) -> list[str]:
    gaps = [
        f"`{declaration(each.parameter.type.spelling, each.parameter.name)}`: {each.why}"
        for each in arguments
        if each.role is Purpose.GAP
    ]
    if signature.owner and lacks_object:
        gaps.insert(0, f"it needs a {signature.owner.name} that has been set up")
    if signature.is_private:
        gaps.append("it is not public")
    if signature.is_variadic:
        gaps.append("nothing says what `...` takes")
    if not gaps and not any(
        at.role in (*INPUTS, Purpose.NUMBER, Purpose.CHOICE) for at in arguments
    ):
        gaps.append("it takes nothing that an input could give")
    return gaps
