"""Collects the functions, records and constants of a parsed file."""

import functools
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from clang import cindex

from fairwing.abi.source_table import read_source
from fairwing.library.reading.declarations import Composite, Declarations, Prototype, Type
from fairwing.library.reading.libclang import kind_of
from fairwing.library.reading.types import Types
from fairwing.source.ownership import is_library

_FUNCTIONS = ("FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR")
_RECORDS = ("STRUCT_DECL", "CLASS_DECL", "UNION_DECL")
_BLOCKS = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL")
_HIDDEN = (cindex.AccessSpecifier.PRIVATE, cindex.AccessSpecifier.PROTECTED)
_COMMENT_AFTER = re.compile(rb"[^\n;]*;[ \t]*(/\*.*?\*/|//[^\n]*)", re.DOTALL)


class UnitReader:
    """`is_wanted` says of a file's real path whether its functions count."""

    def __init__(
        self, unit: cindex.TranslationUnit, cxx: bool, is_wanted: Callable[[str], bool]
    ) -> None:
        self.declarations, self.types = Declarations(cxx), Types(cxx)
        self.macros: list[tuple[cindex.Cursor, bool]] = []  # and whether each is wanted
        self.variables: list[str] = []  # that are constant
        self.enumerators: dict[str, int] = {}
        self._is_wanted = functools.cache(lambda name: is_wanted(os.path.realpath(name)))
        self._is_ours = functools.cache(lambda name: self._is_wanted(name) or not is_library(name))
        self._text = functools.cache(read_source)
        self._places: dict[str, int] = {}  # of the functions, by what tells them apart
        self._visit(unit.cursor, is_hidden=False)

    def _visit(self, parent: cindex.Cursor, is_hidden: bool) -> None:
        for cursor in parent.get_children():
            if not (file := cursor.location.file) or not self._is_ours(file.name):
                continue
            kind, is_wanted = kind_of(cursor), self._is_wanted(file.name)
            hidden = is_hidden or cursor.access_specifier in _HIDDEN
            if kind in _BLOCKS:
                self._visit(cursor, hidden)
            elif kind in _RECORDS and cursor.is_definition():
                self._add_record(cursor)
                self._visit(cursor, hidden)
            elif kind in _FUNCTIONS and is_wanted and not _is_deleted(cursor):
                self._add_function(cursor, hidden)
            elif kind in ("FUNCTION_TEMPLATE", "CLASS_TEMPLATE") and is_wanted and not hidden:
                name, nothing = self.types.name_of(cursor), Type("void", "void")
                self.declarations.functions.append(
                    Prototype(name, cursor.location.line, (), nothing, is_template=True)
                )
            elif kind == "MACRO_DEFINITION":
                self.macros.append((cursor, is_wanted))
            elif kind == "ENUM_DECL" and not hidden:
                self.enumerators.update(self.types.of(cursor.type).values)
            elif kind == "VAR_DECL" and not hidden and cursor.type.is_const_qualified():
                self.variables.append(self.types.name_of(cursor))

    def _add_record(self, cursor: cindex.Cursor) -> None:
        def members(kind: str) -> Iterator[cindex.Cursor]:
            return (each for each in cursor.get_children() if kind_of(each) == kind)

        def is_open(member: cindex.Cursor) -> bool:
            return member.access_specifier not in _HIDDEN and not _is_deleted(member)

        constructors = [*members("CONSTRUCTOR")]
        fields = [*filter(is_open, members("FIELD_DECL"))]
        base = next(filter(is_open, members("CXX_BASE_SPECIFIER")), None)
        kind = self.types.of(cursor.type)
        self.declarations.records[kind.name] = Composite(
            kind,
            self.types.parameters(fields),
            base and self.types.of(base.type),
            self.declarations.cxx and cursor.is_abstract_record(),
            not constructors
            or any(at.is_default_constructor() and is_open(at) for at in constructors),
            bool(constructors),
            all(map(is_open, members("DESTRUCTOR"))),
        )

    def _add_function(self, cursor: cindex.Cursor, is_hidden: bool) -> None:
        kind, parent = kind_of(cursor), cursor.semantic_parent
        is_member = kind != "FUNCTION_DECL"
        if is_member and kind_of(parent) not in _RECORDS:
            return  # of a template
        owner = self.types.of(parent.type) if is_member and not cursor.is_static_method() else None
        is_prototyped = kind_of(cursor.type.get_canonical()) == "FUNCTIONPROTO"
        function = Prototype(
            self.types.name_of(cursor),
            cursor.location.line,
            self.types.parameters(cursor.get_arguments()),
            self.types.of(cursor.result_type),
            owner and replace(owner, is_const=cursor.is_const_method()),
            kind == "CONSTRUCTOR",
            cursor.linkage != cindex.LinkageKind.EXTERNAL,
            is_prototyped and cursor.type.get_canonical().is_function_variadic(),
            is_hidden,
            cursor.get_definition() is not None or cursor.is_default_method(),
            "noreturn" in cursor.type.spelling,
            symbol=""
            if cursor.is_virtual_method() and not cursor.is_definition()
            else cursor.mangled_name,
            comment=self._comment_of(cursor),
            is_pure=cursor.is_pure_virtual_method(),
        )
        functions = self.declarations.functions
        place = self._places.setdefault(cursor.get_usr(), len(functions))
        if place == len(functions):
            functions.append(function)
        elif cursor.is_definition():  # its names are those that its body uses
            earlier = functions[place].parameters
            parameters = [
                new._replace(has_default=old.has_default)
                for old, new in zip(earlier, function.parameters, strict=False)
            ]
            functions[place] = function._replace(
                parameters=parameters
                if len(earlier) == len(function.parameters)
                else function.parameters,
                comment=functions[place].comment or function.comment,
            )

    def _comment_of(self, cursor: cindex.Cursor) -> str:
        end = cursor.extent.end
        after = end.file and _COMMENT_AFTER.match(self._text(end.file.name), end.offset)
        if after and not cursor.is_definition():
            return str(after[1].decode(errors="replace"))
        try:
            return cursor.raw_comment or ""
        except UnicodeDecodeError:
            return ""


def _is_deleted(cursor: cindex.Cursor) -> bool:
    return bool(cursor.availability == cindex.AvailabilityKind.NOT_AVAILABLE)
