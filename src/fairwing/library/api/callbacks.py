"""Writes the functions that a library is given to call."""

import zlib
from typing import NamedTuple

from fairwing.library.api.model import Unmakeable
from fairwing.library.reading.declarations import Parameter, Type, declaration
from fairwing.source.words import verb_in

SUPPLY, LEAVE = "__fairwing_supply", "__fairwing_leave_call"
RETURNS_NONE = "return none;"  # all zeroes, for want of a result that would make sense
_READING = ("read", "reader", "input", "in", "fill", "fetch", "recv", "pull", "get", "source")
_FAILING = ("error", "err", "fatal", "panic")
_ALLOCATING = ("alloc", "allocate", "allocator", "strdup")


class Callback(NamedTuple):
    name: str
    source: str
    supplies: bool = False  # it hands the library bytes of the input


def is_allocator(parameter: Parameter) -> bool:
    if "dealloc" in "".join([parameter.name, *parameter.type.aliases]).lower():
        return False
    is_function = parameter.type.item and parameter.type.item.kind == "function"
    return bool(
        is_function and verb_in(" ".join([parameter.name, *parameter.type.aliases]), _ALLOCATING)
    )


def callback_for(parameter: Parameter, caller: str, may_jump: bool) -> Callback:
    """`may_jump`: the library expects its handler of errors not to return."""
    function = parameter.type.inner
    assert function and function.inner
    hints = " ".join([parameter.name, *parameter.type.aliases, *function.aliases])
    if is_allocator(parameter):
        raise Unmakeable("it takes an allocator")
    result, types = function.inner, [each.type for each in function.parameters]
    buffers = [at for at in range(len(types) - 1) if _is_buffer(types[at], types[at + 1])]
    lines, value, job = [], "0", "ignore"
    if buffers:
        buffer, size = types[buffers[-1]], f"a{buffers[-1] + 1}"
        is_writable = buffer.inner and not buffer.inner.is_const
        value, job = size, "accept"
        if is_writable and verb_in(f"{hints} {caller}", _READING) and not verb_in(hints, ["write"]):
            lines, value, job = [f"size_t got = {SUPPLY}(a{buffers[-1]}, {size});"], "got", "read"
            if may_jump and result.kind == "void":
                lines.append(f"if (got < (size_t){size}) {LEAVE}();")
        told = [at for at, each in enumerate(types) if each.item and each.item.kind == "integer"]
        if told and told[-1] > buffers[-1] + 1:
            lines, value = [*lines, f"*a{told[-1]} = {value};"], "1"
    elif (
        may_jump
        and result.kind == "void"
        and verb_in(hints, _FAILING)
        and "warn" not in parameter.name
    ):
        lines, job = [f"{LEAVE}();"], "fail"
    if result.kind != "void":
        is_whole = result.kind in ("integer", "bool")
        lines.append(
            f"return {value};"
            if is_whole
            else f"static {declaration(result.spelling, 'none')}; {RETURNS_NONE}"
        )
    parameters = ", ".join(declaration(at.spelling, f"a{n}") for n, at in enumerate(types))
    rest = f"({parameters or 'void'}) {{ {' '.join(lines)} }}"
    name = f"{job}_{zlib.crc32((result.spelling + rest).encode()):08x}"
    source = f"static {declaration(result.spelling, name)}{rest}"
    return Callback(name, source, job == "read")


def _is_buffer(buffer: Type, length: Type) -> bool:
    return bool(buffer.item and buffer.item.is_byte) and length.kind == "integer"
