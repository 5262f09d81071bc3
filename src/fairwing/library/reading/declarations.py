"""What a header or a source declares, as plain values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

NUMBERS = ("char", "integer", "real")
POINTING = ("pointer", "reference", "rvalue")
_FILES = ("_IO_FILE", "__sFILE")
_CONTAINER = re.compile(r"std::(basic_string|basic_string_view|span|vector)<")
_SENTINEL = re.compile(
    r"(_|[a-z](?=[A-Z][a-z]))(count|max|last|num|end|invalid)$|(^|_|::)num(_|ber_?of)", re.I
)


@dataclass(frozen=True)
class Type:
    kind: str  # void, bool, enum, record, array, function, other, or one of NUMBERS or POINTING
    spelling: str  # as source would have it, without its own const
    bits: int = 0
    is_signed: bool = False
    is_const: bool = False
    # What it points at or holds, its template's first argument, or what a function returns.
    inner: "Type | None" = None
    name: str = ""  # of a record, with its scope and without typedefs
    aliases: tuple[str, ...] = ()  # the typedefs that lead to it, the outermost first
    values: tuple[tuple[str, int], ...] = ()  # of an enum
    parameters: tuple["Parameter", ...] = ()  # of a function
    is_complete: bool = False  # of a record
    is_class: bool = False  # it has methods, or a part of it has
    has_pointers: bool = False

    @property
    def item(self) -> "Type | None":
        return self.inner if self.kind in POINTING else None

    @property
    def is_number(self) -> bool:
        return self.kind in NUMBERS and self.bits <= 64

    @property
    def is_byte(self) -> bool:
        is_small = self.is_number and self.bits == 8
        return is_small or self.kind == "void" or self.spelling == "std::byte"

    @property
    def is_file(self) -> bool:
        return self.name in _FILES

    @property
    def is_plain_record(self) -> bool:
        return self.kind == "record" and self.is_complete and not self.has_pointers

    @property
    def container(self) -> "tuple[str, Type] | None":
        """Which of the standard's it is, and of what, if it can be made from bytes."""
        match, item = _CONTAINER.match(self.name), self.inner
        if not match or not item or not (item.is_number or item.is_byte):
            return None
        is_sized = match[1] == "span" and not re.search(r"^[^,]*$|, (-1|1844674\d+)", self.name)
        return None if is_sized else (match[1], item)

    @property
    def choices(self) -> Sequence[tuple[str, int]]:
        """Without the value that only counts the others."""
        if self.kind == "bool":
            return ("0", 0), ("1", 1)
        has_sentinel = self.values[1:] and _SENTINEL.search(self.values[-1][0])
        return self.values[:-1] if has_sentinel else self.values


class Parameter(NamedTuple):
    name: str
    type: Type
    is_array: bool = False  # as it is written; its type is a pointer
    has_default: bool = False


class Prototype(NamedTuple):
    name: str  # with its scope
    line: int
    parameters: Sequence[Parameter]
    result: Type
    owner: Type | None = None  # the class, for a constructor or a method that needs an object
    is_constructor: bool = False
    is_static: bool = False  # local to its file
    is_variadic: bool = False
    is_private: bool = False
    is_defined: bool = False  # where it was read
    never_returns: bool = False
    is_template: bool = False
    is_pure: bool = False  # virtual, and left to a subclass
    symbol: str = ""
    comment: str = ""

    @property
    def short_name(self) -> str:
        return self.name.rpartition("::")[2]

    def __str__(self) -> str:
        parameters = (declaration(at.type.spelling, at.name) for at in self.parameters)
        return f"{self.name}({', '.join(parameters)})"


class Composite(NamedTuple):
    """A struct or a class."""

    type: Type
    fields: Sequence[Parameter] = ()  # the public ones
    base: Type | None = None  # its first public one
    is_abstract: bool = False
    needs_no_arguments: bool = False  # it has a public constructor that takes none
    has_constructors: bool = False  # that are written out
    can_be_deleted: bool = True


@dataclass
class Declarations:
    cxx: bool
    functions: list[Prototype] = field(default_factory=list)
    records: dict[str, Composite] = field(default_factory=dict)
    constants: Mapping[str, int] = field(default_factory=dict)
    texts: Mapping[str, str] = field(default_factory=dict)  # the macros that are strings
    macro_text: str = ""  # of all the macros that take arguments


def declaration(spelling: str, name: str) -> str:
    if spelling.endswith((")", "]")):
        spelling = f"__typeof__({spelling})"
    return spelling + ("" if spelling.endswith(("*", "&")) or not name else " ") + name
