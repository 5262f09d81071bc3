"""The tables and strings that a source file defines."""

from typing import Any

from fairwing.compiler import llvm as ir
from fairwing.compiler.llvm import Handle, Llvm

_LEAST_TABLE_BYTES = 4
_MAX_STRING_BYTES = 256


def string_at(llvm: Llvm, pointer: Handle) -> bytes | None:
    """The text of a constant string, if this is the address of its start."""
    while llvm.IsAConstantExpr(pointer) and all(map(llvm.IsNull, llvm.operands(pointer)[1:])):
        pointer = llvm.GetOperand(pointer, 0)
    if not llvm.IsAGlobalVariable(pointer) or not llvm.IsGlobalConstant(pointer):
        return None
    value = llvm.GetInitializer(pointer)
    if not value or not llvm.IsAConstantDataSequential(value) or not llvm.IsConstantString(value):
        return None
    return llvm.text(llvm.GetAsString, value).removesuffix(b"\0")[:_MAX_STRING_BYTES]


def describe_constants(llvm: Llvm, module: Handle) -> dict[str, list[Any]]:
    """A record of the data table. Gives a symbol to each table that the compiler made."""
    layout, tables, strings = llvm.GetModuleDataLayout(module), [], []
    for variable in ir.chain(llvm.GetFirstGlobal(module), llvm.GetNextGlobal):
        name, value = llvm.name(variable), llvm.GetInitializer(variable)
        if name.startswith(b".str") and (text := string_at(llvm, variable)):
            strings.append(text.decode("latin-1"))
        if not value or llvm.IsNull(value) or not _is_the_users(name):
            continue
        kind = llvm.GlobalGetValueType(variable)
        size, cell = llvm.StoreSizeOfType(layout, kind), _cell_type(llvm, kind)
        if size >= _LEAST_TABLE_BYTES and (cell != kind or llvm.IsGlobalConstant(variable)):
            if llvm.GetLinkage(variable) == ir.PRIVATE:
                llvm.SetLinkage(variable, ir.INTERNAL)
            tables.append([name.decode(errors="replace"), size, llvm.ABISizeOfType(layout, cell)])
    return {"tables": tables, "strings": strings}


def _is_the_users(name: bytes) -> bool:
    if name.startswith(b"__const."):  # a local array
        return True
    return bool(name) and not name.startswith((b".", b"__", b"llvm.", b"_ZT", b"str.", b"\x01"))


def _cell_type(llvm: Llvm, kind: Handle) -> Handle:
    """clang writes an array that ends in zeroes as a packed struct."""
    while True:
        if llvm.GetTypeKind(kind) == ir.ARRAY_TYPE:
            kind = llvm.GetElementType(kind)
        elif (
            llvm.GetTypeKind(kind) == ir.STRUCT_TYPE
            and llvm.IsPackedStruct(kind)
            and llvm.CountStructElementTypes(kind)
        ):
            kind = llvm.StructGetTypeAtIndex(kind, 0)
        else:
            return kind
