"""Turns libclang's types into plain values."""

import re
from collections.abc import Iterable
from dataclasses import replace

from clang import cindex

from fairwing.library.reading.declarations import Parameter, Type
from fairwing.library.reading.libclang import kind_of

_KINDS = {
    **dict.fromkeys(["CHAR_S", "CHAR_U"], "char"),
    **dict.fromkeys(["SCHAR", "SHORT", "INT", "LONG", "LONGLONG", "INT128", "WCHAR"], "integer"),
    **dict.fromkeys(["UCHAR", "USHORT", "UINT", "ULONG", "ULONGLONG", "UINT128"], "integer"),
    **dict.fromkeys(["CHAR16", "CHAR32"], "integer"),
    **dict.fromkeys(["FLOAT", "DOUBLE", "LONGDOUBLE"], "real"),
    **dict.fromkeys(["CONSTANTARRAY", "INCOMPLETEARRAY", "VARIABLEARRAY"], "array"),
    **dict.fromkeys(["FUNCTIONPROTO", "FUNCTIONNOPROTO"], "function"),
    **{"VOID": "void", "BOOL": "bool", "ENUM": "enum", "RECORD": "record", "POINTER": "pointer"},
    **{"LVALUEREFERENCE": "reference", "RVALUEREFERENCE": "rvalue"},
}
_SIGNED = ("CHAR_S", "SCHAR", "SHORT", "INT", "LONG", "LONGLONG", "INT128", "WCHAR")
_METHODS = ("CXX_METHOD", "CONSTRUCTOR", "DESTRUCTOR", "CXX_BASE_SPECIFIER", "FUNCTION_TEMPLATE")
_SCOPES = ("NAMESPACE", "CLASS_DECL", "STRUCT_DECL", "UNION_DECL", "CLASS_TEMPLATE")
_INLINE_NAMESPACES = re.compile(r"\b__(cxx11|1|cxx1998)::")
_QUALIFIER = r"(?:const|volatile|restrict|__restrict)"
_OWN_QUALIFIERS = re.compile(rf"(?<=\*)( ?{_QUALIFIER})+$|^({_QUALIFIER} )+(?=[^*&(\[]*(<.*>)?$)")


def qualified(cursor: cindex.Cursor) -> str:
    names = [cursor.spelling]
    while (cursor := cursor.semantic_parent) is not None:
        is_scoped = kind_of(cursor) == "ENUM_DECL" and cursor.is_scoped_enum()
        if (is_scoped or kind_of(cursor) in _SCOPES) and cursor.spelling.isidentifier():
            names.append(cursor.spelling)
    return _INLINE_NAMESPACES.sub("", "::".join(names[::-1]))


def _bare(spelling: str) -> str:
    return _INLINE_NAMESPACES.sub("", _OWN_QUALIFIERS.sub("", spelling))


class Types:
    def __init__(self, cxx: bool) -> None:
        self._cxx = cxx
        self._known: dict[tuple[str, str], Type] = {}

    def name_of(self, cursor: cindex.Cursor) -> str:
        return qualified(cursor) if self._cxx else str(cursor.spelling)

    def of(self, written: cindex.Type) -> Type:
        key = written.spelling, written.get_canonical().spelling
        if key not in self._known:
            self._known[key] = self._read(written)
        return self._known[key]

    def parameters(self, cursors: Iterable[cindex.Cursor]) -> list[Parameter]:
        return [self._parameter(each) for each in cursors]

    def _parameter(self, cursor: cindex.Cursor) -> Parameter:
        kind = self.of(cursor.type)
        has_default = self._cxx and any(at.spelling == "=" for at in cursor.get_tokens())
        return Parameter(cursor.spelling, _decayed(kind), kind.kind == "array", has_default)

    def _read(self, written: cindex.Type) -> Type:
        canonical, bare, typedefs = written.get_canonical(), written, []
        while (sugar := kind_of(bare)) in ("ELABORATED", "TYPEDEF"):
            if sugar == "TYPEDEF":
                typedefs.append(bare.get_declaration())
            is_named = sugar == "ELABORATED"
            bare = bare.get_named_type() if is_named else typedefs[-1].underlying_typedef_type
        bare = bare if kind_of(bare) == kind_of(canonical) else canonical
        # What C++ writes holds only in its own scope.
        spelling = _bare((canonical if self._cxx else written).spelling)
        if self._cxx and typedefs and "<" not in (alias := qualified(typedefs[0])):
            is_shared = kind_of(typedefs[0].semantic_parent) not in _SCOPES[1:]
            spelling = alias if is_shared else spelling
        kind = _KINDS.get(kind_of(canonical), "other")
        is_sized = kind not in ("void", "function", "other")
        result = Type(
            kind,
            spelling,
            8 * max(0, canonical.get_size()) if is_sized else 0,
            kind_of(canonical) in _SIGNED,
            canonical.is_const_qualified(),
            aliases=tuple(each.spelling for each in typedefs),
        )
        if kind in ("pointer", "reference", "rvalue"):
            return replace(result, inner=self.of(bare.get_pointee()), has_pointers=True)
        if kind == "array":
            inner = self.of(bare.element_type)
            inner = replace(inner, is_const=inner.is_const or result.is_const)
            return replace(result, inner=inner, has_pointers=inner.has_pointers)
        if kind == "function":
            return self._function(result, bare)
        if kind == "enum":
            cursors = canonical.get_declaration().get_children()
            constants = (at for at in cursors if kind_of(at) == "ENUM_CONSTANT_DECL")
            return replace(
                result, values=(*((self.name_of(at), at.enum_value) for at in constants),)
            )
        return self._record(result, canonical) if kind == "record" else result

    def _function(self, result: Type, bare: cindex.Type) -> Type:
        if kind_of(bare) != "FUNCTIONPROTO":
            return replace(result, inner=self.of(bare.get_result()))
        parameters = (Parameter("", _decayed(self.of(at))) for at in bare.argument_types())
        return replace(result, inner=self.of(bare.get_result()), parameters=(*parameters,))

    def _record(self, result: Type, canonical: cindex.Type) -> Type:
        name = re.sub(r"^(struct|union|class) ", "", _bare(canonical.spelling))
        is_template = canonical.get_num_template_arguments() > 0
        first = self.of(canonical.get_template_argument_type(0)) if is_template else None
        is_class = is_template or _is_class(canonical)
        has_pointers = (
            is_class
            or not result.bits
            or any(
                self.of(at).has_pointers if kind_of(at) == "RECORD" else kind_of(at) == "POINTER"
                for at in _parts(canonical)
            )
        )
        return replace(
            result,
            name=name,
            inner=first,
            is_complete=bool(result.bits),
            is_class=is_class,
            has_pointers=has_pointers,
        )


def _decayed(kind: Type) -> Type:
    """As a parameter has it."""
    if kind.kind not in ("array", "function"):
        return kind
    inner = kind.inner if kind.kind == "array" and kind.inner else kind
    spelling = inner.spelling
    if spelling.endswith((")", "]")):
        spelling = f"__typeof__({spelling})"
    if inner.is_const:
        spelling = f"{spelling}const" if spelling.endswith("*") else f"const {spelling}"
    spelling = f"{spelling} *".replace("* *", "**")
    return Type("pointer", spelling, 64, inner=inner, aliases=kind.aliases, has_pointers=True)


def _parts(canonical: cindex.Type) -> Iterable[cindex.Type]:
    for each in canonical.get_fields():
        part = each.type.get_canonical()
        while _KINDS.get(kind_of(part)) == "array":
            part = part.element_type.get_canonical()
        yield part


def _is_class(canonical: cindex.Type) -> bool:
    members = canonical.get_declaration().get_children()
    has_methods = any(kind_of(each) in _METHODS for each in members)
    return has_methods or (canonical.get_size() > 0 and not canonical.is_pod())
