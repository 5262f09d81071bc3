"""Keeps the work of a harness whose results go unused, which the optimiser would fold away."""

import ctypes
from collections.abc import Sequence

from fairwing.compiler import llvm as ir
from fairwing.compiler.llvm import Handle, Llvm

_ENTRY = b"LLVMFuzzerTestOneInput"


def keep_results(llvm: Llvm, functions: Sequence[Handle]) -> None:
    """In the harness's own file: all that its entry's calls give, and what any other call drops."""
    if not any(llvm.name(function) == _ENTRY for function in functions):
        return
    builder = llvm.CreateBuilderInContext(llvm.context)
    for function in functions:
        is_entry = llvm.name(function) == _ENTRY
        for call in _calls_in(llvm, function):
            values = [call] if is_entry or not llvm.GetFirstUse(call) else []
            values += filter(llvm.is_pointer, llvm.arguments(call)) if is_entry else ()
            if values := [value for value in values if _fits_a_register(llvm, value)]:
                llvm.PositionBuilderBefore(builder, _next_after(llvm, call))
                _use(llvm, builder, values, reads_memory=is_entry)


def _calls_in(llvm: Llvm, function: Handle) -> list[Handle]:
    """Of functions whose bodies the optimiser can see."""
    blocks = ir.chain(llvm.GetFirstBasicBlock(function), llvm.GetNextBasicBlock)
    return [
        call
        for block in blocks
        for call in ir.chain(llvm.GetFirstInstruction(block), llvm.GetNextInstruction)
        if llvm.GetInstructionOpcode(call) in (ir.CALL, ir.INVOKE)
        and llvm.IsAFunction(callee := llvm.GetCalledValue(call))
        and not llvm.IsDeclaration(callee)
        and not llvm.name(callee).startswith((b"_ZNS", b"_ZNKS", b"_ZS", b"_ZN9__gnu_cxx"))
        and llvm.GetInstructionOpcode(_next_after(llvm, call)) not in (ir.PHI, ir.RETURN)
    ]


def _next_after(llvm: Llvm, call: Handle) -> Handle:
    if llvm.GetInstructionOpcode(call) == ir.INVOKE:
        return llvm.GetFirstInstruction(llvm.GetSuccessor(call, 0))
    return llvm.GetNextInstruction(call)


def _fits_a_register(llvm: Llvm, value: Handle) -> bool:
    kind = llvm.TypeOf(value)
    if llvm.GetTypeKind(kind) == ir.INTEGER_TYPE:
        return llvm.GetIntTypeWidth(kind) in (1, 8, 16, 32, 64)
    return llvm.GetTypeKind(kind) in (ir.POINTER_TYPE, *ir.REAL_WIDTHS)


def _use(llvm: Llvm, builder: Handle, values: Sequence[Handle], reads_memory: bool) -> None:
    """By an empty piece of assembly, which the optimiser cannot see into."""
    array = ctypes.c_void_p * len(values)
    void = llvm.VoidTypeInContext(llvm.context)
    kind = llvm.FunctionType(void, array(*map(llvm.TypeOf, values)), len(values), 0)
    constraints = b",".join([b"X"] * len(values) + ([b"~{memory}"] if reads_memory else []))
    nothing = llvm.GetInlineAsm(kind, b"", 0, constraints, len(constraints), 1, 0, 0, 0)
    llvm.BuildCall2(builder, kind, nothing, array(*values), len(values), b"")
