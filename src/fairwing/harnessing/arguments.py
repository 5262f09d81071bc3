"""Decides what each parameter is for. Where a guess could give a false finding, it leaves a gap."""

import enum
import re
from collections.abc import Sequence
from typing import NamedTuple

from fairwing.harnessing.signatures import Parameter, Signature, Type

_LENGTH = {"n", "len", "length", "size", "sz", "count", "cnt", "num", "bytes", "nbytes", "cap"}
_LENGTH |= {"capacity", "cb", "l", "avail", "nmemb", "max"}
_POSITION = {"i", "j", "idx", "index", "pos", "position", "off", "offset", "start", "begin", "end"}
_POSITION |= {"from", "to", "first", "last", "at", "width", "height", "w", "h", "stride", "rows"}
_POSITION |= {"cols", "columns", "pitch"}
_OUTPUT = {"out", "output", "dst", "dest", "destination", "result", "res", "ret", "info", "err"}
_OUTPUT |= {"error", "errors", "written", "consumed", "end", "endptr", "features", "target"}
_STATE = {"ctx", "context", "state", "self", "this", "config", "options", "opts", "handle"}
_PATH = {"path", "pathname", "filename", "fname", "filepath", "file", "dir", "dirname", "folder"}
_PATH |= {"directory", "command", "cmdline", "host", "hostname"}
_FORMAT = {"fmt", "format"}
_DESCRIPTOR = {"fd", "fildes", "sock", "sockfd", "socket", "pid"}
_SENTINEL = re.compile(
    r"(_|[a-z](?=[A-Z][a-z]))(count|max|last|num|end|invalid)$|(^|_|::)num_", re.I
)
_CONTAINER = re.compile(r"std::(basic_string|basic_string_view|span|vector)<")
_FILES = ("_IO_FILE", "__sFILE")
_NUMBERS = ("char", "integer", "real")


class Role(enum.Enum):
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


INPUTS = (Role.BUFFER, Role.TEXT, Role.CONTAINER, Role.FILE)


class Argument(NamedTuple):
    parameter: Parameter
    role: Role
    partner: int | None = None  # the position of its length or end, or of what it measures
    why: str = ""  # it is a gap


def _words(name: str) -> set[str]:
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))
    endings = {at for word in words for at in ("len", "size", "length") if word.endswith(at)}
    return words | endings | {at for word in words for at in ("out", "dst") if word.startswith(at)}


def is_byte(kind: Type) -> bool:
    return kind.kind == "void" or kind.spelling == "std::byte" or _is_number(kind, 8)


def _is_number(kind: Type, bits: int | None = None) -> bool:
    return kind.kind in _NUMBERS and kind.bits <= 64 and bits in (None, kind.bits)


def container_of(kind: Type) -> tuple[str, Type] | None:
    """Which of the standard's it is, and of what, if it can be made from bytes."""
    match, item = _CONTAINER.match(kind.name), kind.inner
    is_sized_span = bool(match and match[1] == "span" and "18446744073709551615" not in kind.name)
    if not match or not item or is_sized_span or not (_is_number(item) or is_byte(item)):
        return None
    return match[1], item


def has_pointers(kind: Type) -> bool:
    if kind.kind == "record":
        return kind.members is None or any(map(has_pointers, kind.members))
    return (
        has_pointers(kind.inner) if kind.kind == "array" and kind.inner else kind.kind == "pointer"
    )


def choices_of(kind: Type) -> Sequence[str]:
    """Without the value that only counts the others."""
    if kind.kind == "bool":
        return "0", "1"
    return (
        kind.values[:-1] if kind.values[1:] and _SENTINEL.search(kind.values[-1]) else kind.values
    )


def arguments_for(signature: Signature) -> list[Argument]:
    parameters = signature.parameters
    partners = _pairs(parameters)
    measured = {length: buffer for buffer, length in partners.items()}
    arguments = []
    for at, each in enumerate(parameters):
        if at in measured:
            is_end = each.type.kind == "pointer" and _words(each.name) & {"end", "last", "limit"}
            arguments.append(Argument(each, Role.END if is_end else Role.LENGTH, measured[at]))
        else:
            role = _role_of(each, at in partners, at)
            is_gap = isinstance(role, str)
            arguments.append(
                Argument(each, Role.GAP, None, str(role))
                if is_gap
                else Argument(each, Role(role), partners.get(at))
            )
    return [_in_context(each, arguments) for each in arguments]


def _pairs(parameters: Sequence[Parameter]) -> dict[int, int]:
    """The position of each buffer's length or end."""
    pairs: dict[int, int] = {}
    for step in (1, -1):
        for at, each in enumerate(parameters):
            item, other = each.type.inner, at + step
            taken = {*pairs, *pairs.values()}
            is_array = each.type.kind == "pointer" and item and (is_byte(item) or _is_number(item))
            is_free = 0 <= other < len(parameters) and taken.isdisjoint([at, other])
            if is_array and is_free and _measures(parameters[other], each, step > 0):
                pairs[at] = other
    return pairs


def _measures(length: Parameter, buffer: Parameter, is_next: bool) -> bool:
    words, kind, item = _words(length.name), length.type, buffer.type.inner
    assert item
    if kind.kind == "pointer" and kind.inner:
        if kind.inner == item and is_next:
            return bool(words & {"end", "last", "limit"}) and item.kind != "void"
        # It says how much room there is, and is told how much was used.
        is_room = not item.is_const and is_byte(item) and "read" in length.uses
        return is_room and is_next and kind.inner.kind == "integer" and bool(words & _LENGTH)
    is_size = kind.spelling.endswith("size_t") and not words & (_POSITION | {"flags", "seed"})
    is_named = bool(words & _LENGTH) and not words & {"depth", "max"} - (words & {"len", "size"})
    is_lone = not item.is_const and not is_byte(item) and not is_next
    return kind.kind == "integer" and (is_named or (is_size and is_next)) and not is_lone


def _role_of(parameter: Parameter, has_length: bool, position: int) -> Role | str:
    """Or why there is none."""
    kind, words = parameter.type, _words(parameter.name)
    item = kind.inner if kind.kind in ("pointer", "reference", "rvalue") else None
    if "free" in parameter.uses:
        return "the function frees or closes it"
    if not item or (kind.kind != "pointer" and (item.is_const or kind.kind == "rvalue")):
        return _role_of_value(item or kind, words)
    if item.name in _FILES:
        return "the function may write to it" if words & (_OUTPUT | {"log"}) else Role.FILE
    if has_length:
        return Role.ROOM if not item.is_const and words & _OUTPUT else Role.BUFFER
    if kind.kind == "pointer" and item.kind == "char":
        if not item.is_const and words & (_OUTPUT | {"buf", "buffer"}):
            return "nothing says how much room it needs"
        return _unless_dangerous(words, Role.TEXT)
    if kind.kind == "pointer" and (is_byte(item) or "index" in parameter.uses):
        return "nothing says how long it is"
    if container_of(item):
        return Role.CONTAINER if item.is_const else Role.OUT
    if item.is_const:
        return "nothing says what makes a valid one"
    if item.kind == "pointer":
        return "it may be a cursor into something" if "read" in parameter.uses else Role.OUT
    if item.kind == "record":
        is_named = words & _OUTPUT and not words & _STATE
        is_simple = not has_pointers(item) and position and not words & _STATE
        is_out = item.members is not None and (is_named or is_simple)
        return Role.OUT if is_out else "it may have to be set up first"
    return Role.OUT if item.kind in (*_NUMBERS, "bool", "enum") else "it is a function or an array"


def _role_of_value(kind: Type, words: set[str]) -> Role | str:
    if _is_number(kind):
        return "it stands for something outside the program" if words & _DESCRIPTOR else Role.NUMBER
    if kind.kind == "bool" or kind.values:
        return Role.CHOICE
    if container_of(kind):
        return _unless_dangerous(words, Role.CONTAINER)
    return "nothing says what makes a valid one"


def _unless_dangerous(words: set[str], role: Role) -> Role | str:
    if words & _PATH:
        return "it may name a file, a host or a command, which must not come from the input"
    return "it may be a format for printf" if words & _FORMAT else role


def _in_context(argument: Argument, others: Sequence[Argument]) -> Argument:
    parameter, role = argument.parameter, argument.role
    words, item = _words(parameter.name), parameter.type.inner
    arrays = [each for each in others if each.role in (*INPUTS, Role.ROOM) and each is not argument]
    is_writable = bool(item and not item.is_const and parameter.type.kind == "pointer")
    has_input = any(each.role in INPUTS and _is_read_only(each) for each in arrays)
    is_whole = parameter.type.kind == "integer"
    if role is Role.NUMBER and is_whole and arrays and words & (_POSITION | _LENGTH - {"max"}):
        return Argument(parameter, Role.GAP, None, "it may be a position or a size in another")
    if role is Role.TEXT and is_writable and arrays:
        return Argument(parameter, Role.GAP, None, "it may be room for output, of unknown size")
    if role is Role.BUFFER and is_writable and has_input:
        return argument._replace(role=Role.ROOM)
    is_container = role is Role.OUT and item and container_of(item) and not words & _OUTPUT
    if is_container and not arrays:  # it is changed in place
        return argument._replace(role=Role.CONTAINER)
    return argument


def _is_read_only(argument: Argument) -> bool:
    kind = argument.parameter.type
    return argument.role is not Role.BUFFER or bool(kind.inner and kind.inner.is_const)


def gaps_of(signature: Signature, arguments: Sequence[Argument]) -> list[str]:
    gaps = [
        f"`{declaration(each.parameter.type.spelling, each.parameter.name)}`: {each.why}"
        for each in arguments
        if each.role is Role.GAP
    ]
    if signature.owner:
        gaps.insert(0, f"it needs a {signature.owner} that has been set up")
    if signature.is_private:
        gaps.append("it is not public")
    if signature.is_variadic:
        gaps.append("nothing says what `...` takes")
    if not gaps and not any(at.role in (*INPUTS, Role.NUMBER, Role.CHOICE) for at in arguments):
        gaps.append("it takes nothing that an input could give")
    return gaps


def declaration(spelling: str, name: str) -> str:
    return f"{spelling}{' ' * (not spelling.endswith(('*', '&')))}{name}".rstrip()
