"""Finds the quantities that a missing check would let grow: indices, sizes, products and depth.

Each gets a site whose score is the size of the largest value so far.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fairwing.abi import abilities, feature_kinds
from fairwing.abi.feature_kinds import Kind
from fairwing.compiler import llvm as ir
from fairwing.compiler.llvm import Handle, Llvm
from fairwing.compiler.probes.flow import Flow


def _names(text: str) -> set[bytes]:
    """With the forms that _FORTIFY_SOURCE gives them."""
    return {form % name.encode() for name in text.split() for form in (b"%s", b"__%s_chk")}


_SIZED_COPIES = _names("memcpy memmove mempcpy memset strncpy strncat")
_COPY_INTRINSICS = (b"llvm.memcpy.", b"llvm.memmove.", b"llvm.memset.")
_TEXT_COPIES = _names("strcpy stpcpy strcat")
_FORMATTING = _names("sprintf snprintf vsprintf vsnprintf")
_PRODUCT_INTRINSICS = (b"llvm.smul.with.overflow.", b"llvm.umul.with.overflow.")
# The arguments whose product is the size.
_ALLOCATORS = {b"malloc": [0], b"_Znwm": [0], b"_Znam": [0], b"realloc": [1], b"calloc": [0, 1]}
_SMALL_INDEX = 255  # random bytes reach every index up to this without help


class Extreme(NamedTuple):
    instruction: Handle
    kind: Kind
    gate: str  # which makes the value from the operands
    operands: tuple[Handle, ...] = ()
    is_after: bool = False  # False: its probe goes before the instruction


def recursive_functions(calls: Mapping[bytes, set[bytes]]) -> set[bytes]:
    """At least one function of each cycle, and not many more."""
    found, seen = set[bytes](), set[bytes]()
    for root in calls:
        path = {} if root in seen else {root: iter(sorted(calls[root]))}
        seen.add(root)
        while path:
            callee = next(path[next(reversed(path))], None)
            if callee is None:
                path.popitem()
            elif callee in path:
                found.add(callee)
            elif callee in calls and callee not in seen:
                seen.add(callee)
                path[callee] = iter(sorted(calls[callee]))
    return found


def find_extremes(llvm: Llvm, flow: Flow, is_recursive: bool) -> Iterator[Extreme]:
    off = abilities.switched_off()
    if is_recursive and feature_kinds.DEPTH.name not in off:
        yield Extreme(flow.counter_position(next(iter(flow.code))), feature_kinds.DEPTH, "depth")
    for code in flow.code.values():
        seen = set()
        for instruction, opcode in code:
            for extreme in _extremes_at(llvm, instruction, opcode, flow.callees.get(instruction)):
                if extreme.kind.name not in off and extreme[1:] not in seen:
                    seen.add(extreme[1:])
                    yield extreme


def _extremes_at(llvm: Llvm, at: Handle, opcode: int, callee: bytes | None) -> Iterator[Extreme]:
    if callee is not None:
        yield from _of_call(llvm, at, opcode, callee)
    elif opcode == ir.STORE:
        yield from _index(llvm, at, llvm.GetOperand(at, 1))
    elif opcode == ir.LOAD:
        address = llvm.GetOperand(at, 0)
        if llvm.GetInstructionOpcode(llvm.base_of(address)) == ir.ALLOCA:
            yield from _index(llvm, at, address)
    elif opcode == ir.MUL:
        yield from _quantity(llvm, at, feature_kinds.ARITHMETIC, *llvm.operands(at))
    elif opcode in ir.DIVISIONS:
        yield from _quantity(llvm, at, feature_kinds.ARITHMETIC, llvm.GetOperand(at, 1))
    elif opcode == ir.ALLOCA:
        yield from _quantity(llvm, at, feature_kinds.ALLOCATION, llvm.GetOperand(at, 0))


def _of_call(llvm: Llvm, call: Handle, opcode: int, callee: bytes) -> Iterator[Extreme]:
    arguments = llvm.arguments(call)
    if not callee:
        if llvm.is_indirect(call) and not _is_a_global_hook(llvm, llvm.GetCalledValue(call)):
            yield Extreme(call, feature_kinds.CALLEE, "callee", (llvm.GetCalledValue(call),))
    elif (callee in _SIZED_COPIES or callee.startswith(_COPY_INTRINSICS)) and len(arguments) > 2:
        yield from _index(llvm, call, arguments[0])
        yield from _quantity(llvm, call, feature_kinds.COPY, arguments[2])
    elif callee.startswith(_PRODUCT_INTRINSICS):
        yield from _quantity(llvm, call, feature_kinds.ARITHMETIC, *arguments)
    elif callee in _ALLOCATORS and len(arguments) == 1 + _ALLOCATORS[callee][-1]:
        factors = [arguments[at] for at in _ALLOCATORS[callee]]
        variables = [each for each in factors if not llvm.IsAConstant(each)]
        yield from _quantity(llvm, call, feature_kinds.ALLOCATION, *variables or factors)
    elif opcode == ir.CALL and callee in _FORMATTING and llvm.integer_width(call) == 32:
        yield Extreme(call, feature_kinds.COPY, "extreme", (call,), is_after=True)
    elif opcode == ir.CALL and callee in _TEXT_COPIES and len(arguments) > 1:
        text = arguments[1]
        if llvm.is_pointer(text) and not llvm.IsAConstant(text):
            # After the call, so that a bad pointer fails there and not in the probe.
            yield Extreme(call, feature_kinds.COPY, "text", (text,), is_after=True)


def _quantity(llvm: Llvm, at: Handle, kind: Kind, *factors: Handle) -> Iterator[Extreme]:
    if all(1 < llvm.integer_width(each) <= 64 and not llvm.IsAConstant(each) for each in factors):
        yield Extreme(at, kind, "product" if len(factors) == 2 else "extreme", factors)


def _index(llvm: Llvm, at: Handle, address: Handle) -> Iterator[Extreme]:
    while (opcode := llvm.GetInstructionOpcode(address)) in (ir.GEP, ir.BITCAST):
        address, *indices = llvm.operands(address)
        variables = [each for each in indices if not llvm.IsAConstant(each)]
        if opcode == ir.GEP and variables:
            if not _is_small(llvm, variables[-1]):
                yield from _quantity(llvm, at, feature_kinds.INDEX, variables[-1])
            return


def _is_small(llvm: Llvm, index: Handle) -> bool:
    opcode = llvm.GetInstructionOpcode(index)
    if opcode in (ir.ZEXT, ir.SEXT):
        narrow = llvm.GetOperand(index, 0)
        return llvm.integer_width(narrow) <= _SMALL_INDEX.bit_length() or _is_small(llvm, narrow)
    mask = llvm.GetOperand(index, 1) if opcode == ir.AND else None
    is_masked = mask and llvm.IsAConstantInt(mask) and llvm.integer_width(mask) <= 64
    return bool(is_masked and llvm.ConstIntGetZExtValue(mask) <= _SMALL_INDEX)


def _is_a_global_hook(llvm: Llvm, callee: Handle) -> bool:
    """Such as a library's allocator, which no input changes."""
    is_loaded = llvm.GetInstructionOpcode(callee) == ir.LOAD
    return bool(is_loaded and llvm.IsAConstant(llvm.GetOperand(callee, 0)))
