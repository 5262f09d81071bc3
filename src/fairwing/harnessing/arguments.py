"""Decides what each parameter is for. Where a guess could give a false finding, it leaves a gap."""

import enum
import functools
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fairwing.harnessing.bodies import Usage
from fairwing.harnessing.program import Codebase
from fairwing.harnessing.signatures import Parameter, Prototype, Type

_SIZE = {"len", "length", "size", "sz", "bytes", "nbytes", "cb", "cap", "capacity", "avail"}
_LENGTH = _SIZE | {"n", "count", "cnt", "num", "l", "nmemb", "max"}
_CONTENTS = {"data", "buf", "buffer", "bytes", "content", "contents", "text"}
_ANY_BUFFER = _CONTENTS | {"in", "input", "src", "source", "str", "string", "p", "ptr", "u", "i"}
_END = {"end", "last", "limit", "stop", "e", "pend", "endp", "endptr", "lim"}
_POSITION = {"i", "j", "idx", "index", "pos", "position", "off", "offset", "start", "begin", "end"}
_POSITION |= {"from", "to", "first", "last", "at", "width", "height", "w", "h", "stride", "rows"}
_POSITION |= {"cols", "columns", "pitch"}
_OUTPUT = {"out", "output", "dst", "dest", "destination", "result", "res", "ret", "info", "err"}
_OUTPUT |= {"error", "errors", "written", "consumed", "end", "endptr", "features", "target"}
_STATE = {"ctx", "context", "state", "self", "this", "config", "options", "opts", "handle"}
_PATH = re.compile(
    r"(in|out|input|output|src|dst|dest|old|new|log|tmp|temp|base|full|conf|config|sub|file|dir)?"
    r"(path|file|dir|directory|folder|fname|cmd|command|host|exe|executable)(name|line|str)?s?"
)
_FORMAT = {"fmt", "format"}
_UNKNOWN = {Usage.PASSED, Usage.STORED}
_HANDED_ON = "the function hands it on, so its use is unknown; more sources may tell"
_STANDS_FOR = "it stands for something outside the program"
_DESCRIPTOR = {"fd", "fildes", "sock", "sockfd", "socket", "pid"}
_SENTINEL = re.compile(
    r"(_|[a-z](?=[A-Z][a-z]))(count|max|last|num|end|invalid)$|(^|_|::)num_", re.I
)
_CONTAINER = re.compile(r"std::(basic_string|basic_string_view|span|vector)<")
_FILES = ("_IO_FILE", "__sFILE")
_NUMBERS = ("char", "integer", "real")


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
        distinct = {id(each): each for each in kind.members or ()}
        return kind.members is None or any(map(has_pointers, distinct.values()))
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


_Uses = Callable[..., set[Usage]]  # of a parameter, or of a pair


def arguments_for(signature: Prototype, program: Codebase) -> list[Argument]:
    @functools.cache
    def uses_by_name(*names: str) -> set[Usage]:
        return program.uses(signature.symbol, *names)

    def uses(*parameters: Parameter) -> set[Usage]:
        return uses_by_name(*(each.name for each in parameters))

    parameters = signature.parameters
    partners = _pairs(parameters, uses)
    measured = {length: buffer for buffer, length in partners.items()}
    arguments = []
    for at, each in enumerate(parameters):
        if at in measured:
            is_end = _is_like(each, parameters[measured[at]])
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


def _pairs(parameters: Sequence[Parameter], uses: _Uses) -> dict[int, int]:
    """The position of each buffer's length or end."""
    pairs: dict[int, int] = {}
    for step in (1, -1):
        for at, each in enumerate(parameters):
            item, other = each.type.inner, at + step
            taken = {*pairs, *pairs.values()}
            is_array = each.type.kind == "pointer" and item and (is_byte(item) or _is_number(item))
            is_free = 0 <= other < len(parameters) and taken.isdisjoint([at, other])
            if is_array and is_free and _measures(parameters[other], each, step > 0, uses):
                pairs[at] = other
    return pairs


def _is_like(one: Parameter, other: Parameter) -> bool:
    """Both point at the same kind of item."""
    kinds = [each.type.inner if each.type.kind == "pointer" else None for each in (one, other)]
    return all(kinds) and len({(at.kind, at.bits) for at in kinds if at}) == 1


def _measures(length: Parameter, buffer: Parameter, is_next: bool, uses: _Uses) -> bool:
    words, kind, item = _words(length.name), length.type, buffer.type.inner
    assert item
    if _is_like(length, buffer):
        return is_next and item.kind != "void" and _ends(length, buffer, uses)
    if kind.kind == "pointer" and kind.inner:
        # It says how much room there is, and is told how much was used.
        is_read_first = uses(length) & {Usage.READ, Usage.SET} == {Usage.READ}
        is_room = not item.is_const and is_byte(item) and is_read_first
        return is_room and is_next and kind.inner.kind == "integer" and bool(words & _LENGTH)
    is_lone = not item.is_const and not is_byte(item) and not is_next
    if kind.kind != "integer" or is_lone:
        return False
    if _is_named_for(length, buffer, _SIZE):
        return True
    if Usage.SUBSCRIPT in uses(length) and Usage.BOUND not in uses(length):
        return False
    is_tied = bool(uses(length) & {Usage.BOUND, Usage.OFFSET})
    if _is_named_for(length, buffer, _LENGTH) and words != {"max"}:
        return is_tied or not uses(buffer) & {Usage.STRING, Usage.SCANNED}
    is_size = bool(words & _LENGTH) or (kind.spelling.endswith("size_t") and is_next)
    return is_size and is_tied and not words & (_POSITION | {"flags", "seed", "depth"})


def _is_named_for(length: Parameter, buffer: Parameter, measures: set[str]) -> bool:
    """As `size` and `srclen` are for `src`, and `tab_size` is not."""
    own = _words(buffer.name) | _ANY_BUFFER | _LENGTH | {buffer.name[:1]}
    own |= _OUTPUT if buffer.type.inner and not buffer.type.inner.is_const else set()
    words = {re.sub(r"(?<=.)(len|size|length)$", "", at) for at in _words(length.name)}
    return bool(_words(length.name) & measures) and words <= own


def _ends(end: Parameter, begin: Parameter, uses: _Uses) -> bool:
    """By how the two are compared. A name alone says little: `last` may be a surname."""
    words, both = _words(end.name), uses(begin, end)
    if not both & {Usage.BELOW, Usage.EQUAL} or words & {"begin", "start", "base", "first"}:
        return False
    if Usage.STRING in uses(end) or ("last" in words and Usage.UP_TO in both):
        return False
    return bool(words & _END) or not uses(end) & {Usage.READ, Usage.COPIED, *_UNKNOWN}


def _may_need_nul(text: Parameter, length: Parameter, uses: _Uses) -> bool:
    """A NUL after the end hides an overflow of one byte, but its lack would make one up."""
    if Usage.STRING in uses(text):
        return True
    if length.type.kind == "pointer" or _is_named_for(length, text, _SIZE):
        return False
    is_tied = bool(uses(length) & {Usage.BOUND, Usage.OFFSET})
    return not is_tied or bool(uses(text) & {Usage.SCANNED, Usage.PASSED})


def _role_of(
    parameter: Parameter, length: Parameter | None, position: int, uses: _Uses
) -> Purpose | str:
    """Or why there is none."""
    kind, words, own = parameter.type, _words(parameter.name), uses(parameter)
    item = kind.inner if kind.kind in ("pointer", "reference", "rvalue") else None
    if Usage.FREED in own and kind.kind == "pointer":
        return "the function frees or closes it"
    if not item or (kind.kind != "pointer" and (item.is_const or kind.kind == "rvalue")):
        return _role_of_value(item or kind, words)
    if item.name in _FILES:
        if words & (_OUTPUT | {"log"}):
            return "the function may write to it"
        return _HANDED_ON if Usage.PASSED in own else Purpose.FILE
    if Usage.FILLED in own:
        return "nothing says how much room it needs"
    if length and not item.is_const and words & _OUTPUT:
        return Purpose.ROOM
    if length:
        is_text = is_byte(item) and item.is_const and Usage.STRING in own
        is_text |= item.kind == "char" and _may_need_nul(parameter, length, uses)
        return Purpose.TEXT if is_text else Purpose.BUFFER
    if kind.kind == "pointer" and item.kind == "char":
        is_read = bool(own & {Usage.READ, Usage.STRING})
        if not item.is_const and (words & (_OUTPUT | {"buf", "buffer"}) or not is_read):
            return "nothing says how much room it needs"
        return _HANDED_ON if Usage.PASSED in own and not is_read else Purpose.TEXT
    is_array = Usage.INDEXED in own or (Usage.COPIED in own and item.kind != "record")
    if kind.kind == "pointer" and (is_byte(item) or (is_array and not container_of(item))):
        return "nothing says how long it is"
    if container_of(item):
        return Purpose.CONTAINER if item.is_const else Purpose.OUT
    if item.is_const:
        return "nothing says what makes a valid one"
    if own & _UNKNOWN and (kind.kind == "pointer" or item.kind in ("pointer", "record")):
        return _HANDED_ON
    if item.kind == "pointer":
        return "it may be a cursor into something" if Usage.READ in own else Purpose.OUT
    if item.kind == "record":
        is_named = words & _OUTPUT and not words & _STATE
        is_simple = not has_pointers(item) and position and not words & _STATE
        is_out = item.members is not None and (is_named or is_simple)
        return Purpose.OUT if is_out else "it may have to be set up first"
    return (
        Purpose.OUT if item.kind in (*_NUMBERS, "bool", "enum") else "it is a function or an array"
    )


def _role_of_value(kind: Type, words: set[str]) -> Purpose | str:
    if _is_number(kind):
        return _STANDS_FOR if words & _DESCRIPTOR else Purpose.NUMBER
    if kind.kind == "bool" or kind.values:
        return Purpose.CHOICE
    if container_of(kind):
        return Purpose.CONTAINER
    return "nothing says what makes a valid one"


def _unless_special(argument: Argument, uses: _Uses) -> Argument:
    """Random bytes in place of these would test nothing, or give false findings."""
    if argument.role is Purpose.NUMBER and Usage.OUTSIDE in uses(argument.parameter):
        return Argument(argument.parameter, Purpose.GAP, None, _STANDS_FOR)
    if argument.role not in (Purpose.BUFFER, Purpose.TEXT, Purpose.CONTAINER):
        return argument
    parameter, item = argument.parameter, argument.parameter.type
    while item.inner:
        item = item.inner
    words, is_text = _words(parameter.name), item.kind == "char"
    is_named = is_text and any(map(_PATH.fullmatch, words)) and not words & _CONTENTS
    if is_named or Usage.OUTSIDE in uses(parameter):
        why = "it may name a file, a host or a command"
    elif (is_text and words & _FORMAT) or Usage.FORMAT in uses(parameter):
        why = "it may be a format for printf"
    else:
        return argument
    return Argument(parameter, Purpose.GAP, None, why)


def _in_context(argument: Argument, others: Sequence[Argument], uses: _Uses) -> Argument:
    parameter, role = argument.parameter, argument.role
    words, item = _words(parameter.name), parameter.type.inner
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
        at.parameter for at in others if at is not argument and _is_like(at.parameter, parameter)
    ]
    if role in (Purpose.TEXT, Purpose.OUT) and argument.partner is None and alike:
        is_ordered = any(uses(each, parameter) & {Usage.BELOW, Usage.UP_TO} for each in alike)
        is_named = role is Purpose.TEXT and words & _END and Usage.STRING not in uses(parameter)
        if is_ordered or is_named:
            return Argument(parameter, Purpose.GAP, None, "it may point into another")
    if role is Purpose.TEXT and is_writable and arrays and argument.partner is None:
        return Argument(parameter, Purpose.GAP, None, "it may be room for output, of unknown size")
    if role in (Purpose.BUFFER, Purpose.TEXT) and is_writable and has_input:
        return argument._replace(role=Purpose.ROOM)
    is_container = role is Purpose.OUT and item and container_of(item) and not words & _OUTPUT
    if is_container and not arrays:  # it is changed in place
        return argument._replace(role=Purpose.CONTAINER)
    return argument


def _may_be_position(number: Parameter, uses: set[Usage]) -> bool:
    is_named = bool(_words(number.name) & (_POSITION | _LENGTH - {"max"}))
    is_size = number.type.spelling.endswith(("size_t", "ptrdiff_t")) and bool(uses & _UNKNOWN)
    is_used_so = bool(uses & {Usage.OFFSET, Usage.BOUND})
    return number.type.kind == "integer" and (is_named or is_size or is_used_so)


def _is_read_only(argument: Argument) -> bool:
    kind = argument.parameter.type
    return argument.partner is None or bool(kind.inner and kind.inner.is_const)


def gaps_of(signature: Prototype, arguments: Sequence[Argument]) -> list[str]:
    gaps = [
        f"`{declaration(each.parameter.type.spelling, each.parameter.name)}`: {each.why}"
        for each in arguments
        if each.role is Purpose.GAP
    ]
    if signature.owner:
        gaps.insert(0, f"it needs a {signature.owner} that has been set up")
    if signature.is_private:
        gaps.append("it is not public")
    if signature.is_variadic:
        gaps.append("nothing says what `...` takes")
    if not gaps and not any(
        at.role in (*INPUTS, Purpose.NUMBER, Purpose.CHOICE) for at in arguments
    ):
        gaps.append("it takes nothing that an input could give")
    return gaps


def declaration(spelling: str, name: str) -> str:
    return f"{spelling}{' ' * (not spelling.endswith(('*', '&')))}{name}".rstrip()
