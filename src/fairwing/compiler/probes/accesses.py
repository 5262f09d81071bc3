"""Finds the data accesses of a function: comparisons, switches, regions and plain loads."""

from collections.abc import Iterator
from typing import NamedTuple

from fairwing.abi import abilities, feature_kinds
from fairwing.abi.feature_kinds import Kind
from fairwing.compiler import llvm as ir
from fairwing.compiler.llvm import Handle, Llvm
from fairwing.compiler.probes import scan_formats
from fairwing.compiler.probes.extremes import Extreme
from fairwing.compiler.probes.flow import Flow
from fairwing.compiler.probes.gates import MOST_WIDE_BITS
from fairwing.compiler.probes.origins import Origins, Storage
from fairwing.compiler.tables.constants import string_at

# The flags of runtime/abi/module.h.
_ORDERED, _SIGNED, _CONSTANT, _REAL = 0x100, 0x200, 0x400, 0x800
_ENDS_AT_NUL, _FOLDS_CASE, _SEARCHES, _FIXED_SIZE, _STD_STRING = 1, 2, 4, 8, 16
_OTHER_STD_STRING, _FROM_OFFSET, _WIDE_TEXT = 32, 64, 128
_PART_OF_STRING = _STD_STRING | _FROM_OFFSET | _ENDS_AT_NUL

# These members are compiled into libstdc++, so their own calls of memcmp have no probe.
_STRING = b"_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"

# Function: flags, then which arguments are the first region, its size, the second, and its size.
REGION_FUNCTIONS: dict[bytes, tuple[int, int, int | None, int, int | None]] = {
    b"memcmp": (0, 0, 2, 1, 2),
    b"bcmp": (0, 0, 2, 1, 2),
    b"strcmp": (_ENDS_AT_NUL, 0, None, 1, None),
    b"strncmp": (_ENDS_AT_NUL, 0, 2, 1, 2),
    b"strcasecmp": (_ENDS_AT_NUL | _FOLDS_CASE, 0, None, 1, None),
    b"strncasecmp": (_ENDS_AT_NUL | _FOLDS_CASE, 0, 2, 1, 2),
    b"strstr": (_SEARCHES | _ENDS_AT_NUL, 0, None, 1, None),
    b"strcasestr": (_SEARCHES | _ENDS_AT_NUL | _FOLDS_CASE, 0, None, 1, None),
    b"wmemcmp": (_WIDE_TEXT, 0, 2, 1, 2),
    b"wcscmp": (_WIDE_TEXT | _ENDS_AT_NUL, 0, None, 1, None),
    b"wcsncmp": (_WIDE_TEXT | _ENDS_AT_NUL, 0, 2, 1, 2),
    b"wcscasecmp": (_WIDE_TEXT | _ENDS_AT_NUL | _FOLDS_CASE, 0, None, 1, None),
    b"wcsncasecmp": (_WIDE_TEXT | _ENDS_AT_NUL | _FOLDS_CASE, 0, 2, 1, 2),
    b"memmem": (_SEARCHES, 0, 1, 2, 3),
    _STRING + b"7compareEPKc": (_STD_STRING | _ENDS_AT_NUL, 0, None, 1, None),
    _STRING + b"7compareERKS4_": (_STD_STRING | _OTHER_STD_STRING | _ENDS_AT_NUL, 0, None, 1, None),
    _STRING + b"7compareEmmRKS4_": (_PART_OF_STRING | _OTHER_STD_STRING, 0, 1, 3, 2),
    _STRING + b"7compareEmmPKc": (_PART_OF_STRING, 0, 1, 3, 2),
    _STRING + b"7compareEmmPKcm": (_PART_OF_STRING, 0, 1, 3, 4),
    _STRING + b"4findEPKcmm": (_STD_STRING | _SEARCHES | _ENDS_AT_NUL, 0, None, 1, 3),
    _STRING + b"5rfindEPKcmm": (_STD_STRING | _SEARCHES | _ENDS_AT_NUL, 0, None, 1, 3),
}


SCAN_FLAGS = _ENDS_AT_NUL


class Comparison(NamedTuple):
    instruction: Handle
    left: Handle
    right: Handle  # the immediate, if there is one
    width: int
    shape: int
    constant: int | None
    origins: tuple[Handle, Handle]
    kind: Kind

    @property
    def ordered(self) -> bool:
        return bool(self.shape & _ORDERED)


class WideComparison(NamedTuple):
    """Of integers or vectors past 64 bits, which are scored as regions."""

    instruction: Handle
    left: Handle
    right: Handle
    width: int


class Switch(NamedTuple):
    instruction: Handle
    value: Handle
    width: int
    cases: list[int]  # in unsigned order


class Region(NamedTuple):
    instruction: Handle
    arguments: tuple[Handle, Handle, Handle, Handle]  # a size of None has no limit
    flags: int
    kind: Kind = feature_kinds.REGION


class Scan(NamedTuple):
    """A call of sscanf. Its text is scored against one that the format accepts."""

    instruction: Handle
    text: Handle
    example: bytes


class Load(NamedTuple):
    instruction: Handle
    pointer: Handle
    bits: int
    storage: Storage


Site = Comparison | WideComparison | Switch | Region | Scan | Extreme  # with marks beside the code
Access = Site | Load


def find_accesses(
    llvm: Llvm, flow: Flow, origins: Origins, data_layout: Handle
) -> Iterator[Access]:
    off = abilities.switched_off()
    for code in flow.code.values():
        loaded: set[Handle] = set()
        for instruction, opcode in code:
            access: Access | None = None
            if opcode == ir.ICMP:
                access = _comparison(llvm, flow, origins, instruction)
                if not access and "wide" not in off:
                    access = _wide_comparison(llvm, instruction)
            elif opcode == ir.FCMP and "floats" not in off:
                access = _real_comparison(llvm, origins, instruction)
            elif opcode in ir.DIVISIONS and feature_kinds.DIVISOR.name not in off:
                access = _divisor(llvm, instruction)
            elif opcode == ir.SWITCH:
                access = _switch(llvm, instruction)
            elif flow.callees.get(instruction) in REGION_FUNCTIONS:
                access = _region(llvm, instruction, flow.callees[instruction])
            elif flow.callees.get(instruction) in scan_formats.FUNCTIONS and "formats" not in off:
                access = _scan(llvm, instruction)
            elif instruction in flow.callees and "indirect" not in off:
                access = _indirect_region(llvm, instruction)
            elif opcode == ir.LOAD and (pointer := llvm.GetOperand(instruction, 0)) not in loaded:
                loaded.add(pointer)
                access = _load(llvm, origins, instruction, pointer, data_layout)
            if access and not llvm.is_sanitizer_check(instruction):
                yield access


def _comparison(llvm: Llvm, flow: Flow, origins: Origins, instruction: Handle) -> Comparison | None:
    left, right = llvm.operands(instruction)
    width = llvm.integer_width(left)
    if llvm.IsAConstant(left):
        left, right = right, left
    if not 1 < width <= 64 or llvm.IsAConstant(left) or instruction in flow.check_conditions:
        return None
    predicate = llvm.GetICmpPredicate(instruction)
    shape = width | (_ORDERED if predicate >= ir.FIRST_ORDER else 0)
    shape |= _SIGNED if predicate >= ir.FIRST_SIGNED_ORDER else 0
    kind = feature_kinds.ORDER if shape & _ORDERED else feature_kinds.EQUALITY
    if llvm.IsAConstantInt(right):
        if flow.callees.get(left) in REGION_FUNCTIONS or _tests_one_bit(llvm, left):
            return None
        constant = llvm.ConstIntGetZExtValue(right)
        return Comparison(
            instruction, left, right, width, shape | _CONSTANT, constant, (None, None), kind
        )
    if origins.is_loop_counter(left) or origins.is_loop_counter(right):
        return None  # it reaches its bound by itself
    loaded_from = origins.origin(left), origins.origin(right)
    return Comparison(instruction, left, right, width, shape, None, loaded_from, kind)


def _wide_comparison(llvm: Llvm, instruction: Handle) -> WideComparison | None:
    left, right = llvm.operands(instruction)
    width = llvm.integer_width(left)
    if width <= 64 and llvm.GetICmpPredicate(instruction) < ir.FIRST_ORDER:
        width = llvm.vector_width(left)
    elif width <= 64:
        return None
    is_wanted = 32 <= width <= MOST_WIDE_BITS and not width % 8
    return WideComparison(instruction, left, right, width) if is_wanted else None


def _real_comparison(llvm: Llvm, origins: Origins, instruction: Handle) -> Comparison | None:
    """Reals of one sign are ordered as their bits are, so even equality is neared from the top."""
    left, right = llvm.operands(instruction)
    if llvm.IsAConstant(left):
        left, right = right, left
    width = llvm.real_width(left)
    if not width or llvm.IsAConstant(left) or llvm.GetFCmpPredicate(instruction) in ir.NAN_TESTS:
        return None
    shape = width | _ORDERED | _REAL | (_CONSTANT if llvm.IsAConstant(right) else 0)
    sources = (None, None) if shape & _CONSTANT else (origins.origin(left), origins.origin(right))
    return Comparison(instruction, left, right, width, shape, None, sources, feature_kinds.FLOAT)


def _divisor(llvm: Llvm, division: Handle) -> Comparison | None:
    """As if it were compared with zero, or the two sides of a difference with each other."""
    left = llvm.GetOperand(division, 1)
    while llvm.GetInstructionOpcode(left) in (ir.ZEXT, ir.SEXT):
        left = llvm.GetOperand(left, 0)
    width = llvm.integer_width(left)
    if not 1 < width <= 64 or llvm.IsAConstant(left):
        return None
    right, shape = llvm.ConstNull(llvm.TypeOf(left)), width | _CONSTANT
    if llvm.GetInstructionOpcode(left) == ir.SUB:
        (left, right), shape = llvm.operands(left), width
    return Comparison(
        division, left, right, width, shape, None, (None, None), feature_kinds.DIVISOR
    )


def _tests_one_bit(llvm: Llvm, value: Handle) -> bool:
    """A flag is trivial: it has no halfway, and its edges say all there is."""
    if llvm.GetInstructionOpcode(value) != ir.AND:
        return False
    mask = llvm.GetOperand(value, 1)
    return bool(llvm.IsAConstantInt(mask) and llvm.ConstIntGetZExtValue(mask).bit_count() == 1)


def _switch(llvm: Llvm, instruction: Handle) -> Switch | None:
    value = llvm.GetOperand(instruction, 0)
    width = llvm.integer_width(value)
    if not 1 < width <= 64 or llvm.GetNumSuccessors(instruction) < 2:
        return None
    cases = sorted(llvm.case_values(instruction))
    value = _unpromoted(llvm, value, cases[-1])
    return Switch(instruction, value, llvm.integer_width(value), cases)


def _unpromoted(llvm: Llvm, value: Handle, largest_constant: int) -> Handle:
    """Undoes C's promotion of a small unsigned value, which only the optimiser would remove."""
    if llvm.GetInstructionOpcode(value) == ir.ZEXT:
        narrow = llvm.GetOperand(value, 0)
        if max(2, largest_constant.bit_length()) <= llvm.integer_width(narrow):
            return narrow
    return value


def _region(llvm: Llvm, call: Handle, callee: bytes) -> Region | None:
    flags, *positions = REGION_FUNCTIONS[callee]
    if llvm.GetNumArgOperands(call) != 1 + max(at for at in positions if at is not None):
        return None
    a, a_size, b, b_size = (None if at is None else llvm.GetOperand(call, at) for at in positions)
    # The program may have a function of its own under one of these names.
    if not llvm.is_pointer(a) or not llvm.is_pointer(b):
        return None
    if any(size and not 0 < llvm.integer_width(size) <= 64 for size in (a_size, b_size)):
        return None
    if b_size and llvm.IsAConstantInt(b_size):
        flags |= _FIXED_SIZE
    return Region(call, (a, a_size, b, b_size), flags)


def _indirect_region(llvm: Llvm, call: Handle) -> Region | None:
    """A call that has the shape of memcmp or strcmp. Whether it is one shows only when it runs."""
    if not llvm.is_indirect(call) or llvm.integer_width(call) != 32:
        return None
    arguments = llvm.arguments(call)
    shape = ["pointer" if llvm.is_pointer(each) else llvm.integer_width(each) for each in arguments]
    if shape not in (["pointer", "pointer"], ["pointer", "pointer", 64]):
        return None
    a, b, size = (*arguments, None)[:3]
    return Region(call, (a, size, b, size), 0, feature_kinds.INDIRECT_REGION)


def _scan(llvm: Llvm, call: Handle) -> Scan | None:
    arguments = llvm.arguments(call)
    if len(arguments) < 2 or not llvm.is_pointer(arguments[0]):
        return None
    example = scan_formats.example_of(string_at(llvm, arguments[1]) or b"")
    return Scan(call, arguments[0], example) if len(example) > 1 else None


def _load(
    llvm: Llvm, origins: Origins, instruction: Handle, pointer: Handle, data_layout: Handle
) -> Load | None:
    storage = origins.storage(instruction)
    if storage is Storage.NOT_STATIC or llvm.GetOrdering(instruction):
        return None
    size = llvm.StoreSizeOfType(data_layout, llvm.TypeOf(instruction))
    return Load(instruction, pointer, 8 * min(size, 64), storage) if size else None
