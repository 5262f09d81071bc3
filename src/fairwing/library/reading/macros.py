"""The macros of an API: those that are numbers, and those that stand for calls."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clang import cindex

from fairwing.library.reading import libclang
from fairwing.library.reading.declarations import Prototype
from fairwing.library.reading.source_text import arguments_at, code_of

_DEFINITION = re.compile(r"(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_PREFIX = "fairwing_constant_"


class Macro(NamedTuple):
    name: str
    parameters: Sequence[str] | None  # None: it takes none
    body: str


def macro_at(cursor: cindex.Cursor, text: bytes) -> Macro:
    written = text[cursor.extent.start.offset : cursor.extent.end.offset]
    match = _DEFINITION.match(code_of(written).replace("\\\r", "\\").replace("\\\n", " "))
    if not match:
        return Macro(cursor.spelling, None, "")
    parameters = None if match[2] is None else re.findall(r"[\w.]+", match[2])
    return Macro(match[1], parameters, match[3].strip())


def constants_among(
    names: Sequence[str], includes: str, path: str, cxx: bool, flags: Sequence[str]
) -> dict[str, int]:
    """The compiler says which are whole numbers, and what they come to."""
    lines = [
        f"enum {{ {_PREFIX}{at} = (long long)({name}) + 0 * ({name}) % 2 }};"
        for at, name in enumerate(names)
    ]
    unit = libclang.parse(path, cxx, flags, "\n".join([includes, *lines]))
    first = includes.count("\n") + 2
    wrong = {each.line_in(path) - first for each in libclang.errors_in(unit)}
    values = {}
    for cursor in unit.cursor.get_children():
        if libclang.kind_of(cursor) == "ENUM_DECL":
            for each in cursor.get_children():
                number = each.spelling.removeprefix(_PREFIX)
                if number.isdigit() and int(number) not in wrong:
                    values[names[int(number)]] = each.enum_value
    return values


def may_be_number(macro: Macro) -> bool:
    is_balanced = macro.body.count("(") == macro.body.count(")")
    is_expression = re.fullmatch(r"[\w\s()|&^~<>+*/'-]+", macro.body)
    return (
        macro.parameters is None
        and not macro.name.startswith("_")
        and is_balanced
        and bool(is_expression)
    )


def calls_among(macros: Sequence[Macro], functions: Mapping[str, Prototype]) -> Iterator[Prototype]:
    """Those that hand each of their arguments straight to one function."""
    for macro in macros:
        call = re.match(r"[\s(]*(\w+)\s*\(", macro.body)
        if macro.parameters is None or not call or macro.name in functions:
            continue
        if not (callee := functions.get(call[1])):
            continue
        arguments, end = arguments_at(macro.body, call.end())
        passed = dict(
            zip((re.sub(r"[\s()]", "", at) for at in arguments), callee.parameters, strict=False)
        )
        if not macro.body[end:].strip(" )") and passed.keys() >= set(macro.parameters):
            parameters = [passed[each] for each in macro.parameters]
            yield callee._replace(name=macro.name, parameters=parameters, is_variadic=False)
