"""The functions of a source file and their types, from the debug information that clang writes.

It is read from LLVM's text, which has every typedef resolved and takes no code generation.
"""

import functools
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from fairwing.compiler import toolchain
from fairwing.compiler.build import compiling_flags
from fairwing.compiler.driver.arguments import MACROS, with_engine_replaced
from fairwing.errors import SetupError

_NODE = re.compile(r"^(!\d+) = (?:distinct )?!(\w*)[({](.*)[)}]$", re.MULTILINE)
_FIELD = re.compile(r'(\w+): (?:"([^"]*)"|([^,]*))')
_DEFINITION = re.compile(r"^define .*!dbg (!\d+).* \{\n((?:.*\n)*?)\}$", re.MULTILINE)
_KINDS = {
    **dict.fromkeys(["structure_type", "class_type", "union_type"], "record"),
    **{"enumeration_type": "enum", "pointer_type": "pointer", "array_type": "array"},
    **{"reference_type": "reference", "rvalue_reference_type": "rvalue"},
}
_TRANSPARENT = ("typedef", "const_type", "volatile_type", "restrict_type")
_INLINE_NAMESPACES = re.compile(r"\b__(cxx11|1|cxx1998)::")


@dataclass(frozen=True)
class Type:
    kind: str  # void, bool, char, integer, real, other, or one of _KINDS
    spelling: str  # as source would have it, without its own const
    bits: int = 0
    is_signed: bool = False
    is_const: bool = False
    inner: "Type | None" = None  # what it points at or holds, or its template's first argument
    name: str = ""  # of a record, with its scope and without typedefs
    values: tuple[str, ...] = ()  # of an enum
    members: Sequence["Type"] | None = field(default=None, compare=False)  # None: unknown


class Parameter(NamedTuple):
    name: str
    type: Type


class Prototype(NamedTuple):
    name: str  # with its scope
    line: int
    parameters: Sequence[Parameter]
    result: Type
    owner: str = ""  # the class, for a method that needs an object
    is_static: bool = False
    is_variadic: bool = False
    is_private: bool = False
    callees: frozenset[str] = frozenset()
    symbol: str = ""
    branches: int = 0


def llvm_text(source: Path, cxx: bool, flags: Sequence[str], unused_too: bool = False) -> str:
    """`unused_too` adds the static and inline functions that nothing calls; in C++ it is slow."""
    compiler = toolchain.find_compiler(cxx)
    ours = ["-O0", "-g", "-fstandalone-debug", "-fno-discard-value-names", "-w", "-S", "-emit-llvm"]
    ours += ["-fno-sanitize=all", "-Qunused-arguments", "-Xclang", "-disable-llvm-passes"]
    ours += ["-femit-all-decls"] * unused_too
    words = [*MACROS, *with_engine_replaced(compiling_flags(flags, cxx)), *ours, "-o", "-"]
    command = [compiler, *words, "-x", "c++" if cxx else "c", str(source.absolute())]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="backslashreplace").strip()
        if "-Xclang" in said:
            raise SetupError(f"writing a harness needs clang: {toolchain.INSTALL_COMMAND}")
        raise SetupError(f"{source} does not compile; give its flags with --cflags:\n{said}")
    return done.stdout.decode("latin-1")


def signatures_in(text: str, source: Path, cxx: bool) -> list[Prototype]:
    return list(_Unit(text, cxx).functions_of(source))


class _Unit:
    def __init__(self, text: str, cxx: bool) -> None:
        self._text, self._cxx = text, cxx
        self._nodes = {key: (kind, body) for key, kind, body in _NODE.findall(text)}
        # Records share their members' types, and would each resolve them again.
        self._fields = functools.cache(self._read_fields)
        self._type = functools.cache(self._read_type)

    def _read_fields(self, key: str | None) -> dict[str, str]:
        kind, body = self._nodes.get(key or "", ("", ""))
        fields = {name: quoted or bare for name, quoted, bare in _FIELD.findall(body)}
        return fields | {"": kind, "tag": fields.get("tag", "").removeprefix("DW_TAG_")}

    def _items(self, key: str | None) -> list[str]:
        return re.findall(r"!\d+|null", self._nodes.get(key or "", ("", ""))[1])

    def functions_of(self, source: Path) -> Iterator[Prototype]:
        variables: dict[str, dict[int, str]] = {}
        for key, (kind, body) in self._nodes.items():
            if kind == "DILocalVariable" and "arg: " in body:
                each = self._fields(key)
                variables.setdefault(each["scope"], {})[int(each["arg"])] = each.get("name", "")
        is_ours: dict[str, bool] = {}
        for key, body in _DEFINITION.findall(self._text):
            fields = self._fields(key)
            if (file := fields.get("file", "")) not in is_ours:
                is_ours[file] = self._path_of(file) == os.path.realpath(source)
            is_special = "templateParams" in fields or "Artificial" in fields.get("flags", "")
            if is_ours[file] and not is_special and fields.get("name", "").isidentifier():
                yield self._signature(fields, variables.get(key, {}), body)

    def _path_of(self, file: str) -> str:
        fields = self._fields(file)
        text = os.path.join(fields.get("directory", ""), fields.get("filename", ""))  # noqa: PTH118
        raw = re.sub(r"\\(\w\w|\\)", lambda at: chr(int(at[1].replace("\\", "5c"), 16)), text)
        return os.path.realpath(os.fsdecode(raw.encode("latin-1")))

    def _signature(self, fields: dict[str, str], names: dict[int, str], body: str) -> Prototype:
        result, *types = self._items(self._fields(fields["type"]).get("types")) or ["null"]
        is_variadic = types[-1:] == ["null"]
        is_method = bool(types) and "ObjectPointer" in self._fields(types[0]).get("flags", "")
        parameters = [
            Parameter(names.get(number, ""), self._type(key))
            for number, key in enumerate(types[: len(types) - is_variadic], 1)
        ]
        access = self._fields(fields.get("declaration")).get("flags", "")
        scope = self._fields(fields.get("scope"))
        is_hidden = "Private" in access or "Protected" in access
        is_hidden |= scope["tag"] == "class_type" and "Public" not in access
        return Prototype(
            self._qualified(fields),
            int(fields.get("line", 0)),
            parameters[is_method:],
            self._type(result),
            self._qualified(scope) if is_method else "",
            "LocalToUnit" in fields.get("spFlags", ""),
            is_variadic,
            is_hidden,
            frozenset(re.findall(r"(?:call|invoke) [^@\n]*@([\w.]+)", body)),
            fields.get("linkageName", fields["name"]),
            len(re.findall(r" br i1 |, label %sw", body)),
        )

    def _qualified(self, fields: dict[str, str]) -> str:
        names = [fields.get("name", "")]
        while self._cxx and (fields := self._fields(fields.get("scope")))[""] in _SCOPES:
            names.append(fields.get("name", ""))
        return _INLINE_NAMESPACES.sub("", "::".join(filter(None, names[::-1])))

    def _read_type(self, key: str | None, depth: int = 0) -> Type:
        """Records are looked into only so far, since they may point at themselves."""
        fields = self._fields(key)
        tag, bits = fields["tag"], int(fields.get("size", 0))
        if not fields[""]:
            return Type("void", "void")
        if tag in _TRANSPARENT:
            inner = self._type(fields.get("baseType"), depth)
            spelling = self._qualified(fields) if tag == "typedef" else inner.spelling
            is_const = inner.is_const or tag == "const_type"
            return replace(inner, spelling=spelling, is_const=is_const)
        if fields[""] == "DIBasicType":
            return _basic(fields.get("name", ""), fields.get("encoding", ""), bits)
        kind = _KINDS.get(tag, "other")
        if kind in ("record", "enum"):
            return self._composite(kind, fields, depth)
        inner = self._type(fields.get("baseType"), depth)
        ending = {"pointer": " *", "reference": " &", "rvalue": " &&"}.get(kind, "")
        spelling = (
            ("const " if inner.is_const and inner.kind != "pointer" else "")
            + inner.spelling
            + ending
        )
        return Type(kind, spelling.replace("* *", "**"), bits, inner=inner)

    def _composite(self, kind: str, fields: dict[str, str], depth: int) -> Type:
        name, bits = self._qualified(fields), int(fields.get("size", 0))
        keyword = {"union_type": "union ", "enumeration_type": "enum "}.get(
            fields["tag"], "struct "
        )
        spelling = name if self._cxx else keyword + name
        elements = [self._fields(each) for each in self._items(fields.get("elements"))]
        if kind == "enum":
            is_scoped = "EnumClass" in fields.get("flags", "")
            scope = name if is_scoped else self._qualified(fields | {"name": ""})
            values = tuple((f"{scope}::" if scope else "") + each["name"] for each in elements)
            return Type(kind, spelling, bits, values=values)
        members = first = None
        if depth < 3:
            if templates := self._items(fields.get("templateParams")):
                first = self._type(self._fields(templates[0]).get("type"), depth + 1)
            is_plain = not any(each[""] == "DISubprogram" for each in elements)
            if is_plain and "FwdDecl" not in fields.get("flags", ""):
                members = [self._type(each.get("baseType"), depth + 1) for each in elements]
        return Type(kind, spelling, bits, inner=first, name=name, members=members)


_SCOPES = ("DINamespace", "DICompositeType")


def _basic(name: str, encoding: str, bits: int) -> Type:
    kinds = {"DW_ATE_boolean": "bool", "DW_ATE_float": "real"}
    is_whole = "signed" in encoding or "UTF" in encoding
    kind = "char" if name == "char" else kinds.get(encoding, "integer" if is_whole else "other")
    return Type(kind, name, bits, is_signed=encoding.startswith("DW_ATE_signed"))
