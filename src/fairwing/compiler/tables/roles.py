"""Tells helpers, which fail on their callers' behalf, from functions that have bugs of their own.

It reads the code as the front end wrote it, so the answer is the same at every level of -O.
"""

import collections
import enum
import re

from fairwing.abi.source_table import MAX_HELPER_LINES, Conduct, Role, Use
from fairwing.compiler import llvm as ir
from fairwing.compiler.llvm import Handle, Llvm

_CALLS = (ir.CALL, ir.INVOKE)
_CASTS = (ir.TRUNC, ir.ZEXT, ir.SEXT, ir.XOR)  # the last is how `!` is written
_MEMORY_INTRINSICS = (b"llvm.memcpy", b"llvm.memmove", b"llvm.memset")
_DESTRUCTOR = re.compile(rb"_Z.*D[012]Ev")
_PRINTS = re.compile(
    rb"(__)?v?(fprintf|dprintf|syslog)(_chk)?|fputs|fwrite|_ZN?St(3__1)?ls.*ostream.*|_ZNSo.*"
)
_LOGGING_DEPTH = 2  # of the calls between a logger and what prints; a guess


class _Memory(enum.Flag):
    """What a pointer leads to."""

    NONE = 0  # a literal, a stream, or a scalar variable
    GIVEN = enum.auto()  # a parameter, or anything that is reached from one
    OBJECT = enum.auto()  # a local object, which may be only a temporary
    BUFFER = enum.auto()  # a local array, a fresh block, a global, or a fixed address


def conduct_of(llvm: Llvm, function: Handle, never_returns: bool) -> Conduct | None:
    """None for an ordinary function."""
    body = _Body(llvm, function)
    # These run for whoever made the object or gave up, whatever they look at on the way.
    only_serves = never_returns or _DESTRUCTOR.fullmatch(llvm.name(function))
    if not body.read():
        return Conduct(Role.HELPER) if only_serves else None
    role = Role.of(body.tests_data(), *body.branches_and_calls())
    if role is Role.ORDINARY and (only_serves or body.logs()):
        role = Role.HELPER
    return Conduct(role, body.uses())


class _Body:
    def __init__(self, llvm: Llvm, function: Handle) -> None:
        self._llvm, self._function = llvm, function
        self._code: list[tuple[Handle, int, int]] = []  # an instruction, its opcode and its line
        self._stored: dict[Handle, list[Handle]] = collections.defaultdict(list)  # by variable

    def read(self) -> bool:
        """False as soon as it proves too long for a helper."""
        llvm, busy_lines = self._llvm, set()
        for block in ir.chain(llvm.GetFirstBasicBlock(self._function), llvm.GetNextBasicBlock):
            for instruction in ir.chain(llvm.GetFirstInstruction(block), llvm.GetNextInstruction):
                opcode = llvm.GetInstructionOpcode(instruction)
                if opcode not in (ir.LOAD, ir.STORE, ir.ICMP, ir.BRANCH, ir.SWITCH, *_CALLS):
                    continue
                if llvm.is_sanitizer_check(instruction) or self._is_bookkeeping(instruction):
                    continue
                place = llvm.InstructionGetDebugLoc(instruction)
                line = llvm.DILocationGetLine(place) if place else 0
                self._code.append((instruction, opcode, line))
                if opcode == ir.STORE:
                    value, address = llvm.operands(instruction)
                    self._stored[self._llvm.base_of(address)].append(value)
                elif opcode in (ir.ICMP, *_CALLS):
                    busy_lines.add(line)
            if len(busy_lines) > MAX_HELPER_LINES:
                return False
        return True

    def _is_bookkeeping(self, instruction: Handle) -> bool:
        if self._llvm.GetInstructionOpcode(instruction) != ir.CALL:
            return False
        name = self._llvm.callee_name(instruction)
        return name.startswith(b"llvm.") and not name.startswith(_MEMORY_INTRINSICS)

    def logs(self, depth: int = _LOGGING_DEPTH) -> bool:
        """Whether it prints what it is given, other than as a last word of its own."""
        llvm = self._llvm
        for call in (at for at, opcode, _ in self._code if opcode in _CALLS):
            end = llvm.GetBasicBlockTerminator(llvm.GetInstructionParent(call))
            is_given = _Memory.GIVEN in self._any_memory(llvm.arguments(call), set())
            if not is_given or llvm.GetInstructionOpcode(end) == ir.UNREACHABLE:
                continue
            if _PRINTS.fullmatch(llvm.callee_name(call)):
                return True
            if depth and llvm.IsAFunction(callee := llvm.GetCalledValue(call)):
                body = _Body(llvm, callee)
                if body.read() and body.logs(depth - 1):
                    return True
        return False

    def tests_data(self) -> bool:
        """Whether it knows something of the format: it holds data up against a constant."""
        llvm = self._llvm
        for instruction, opcode, _ in self._code:
            if opcode == ir.SWITCH and self._is_data(llvm.GetOperand(instruction, 0), set()):
                return True
            if opcode in (ir.ICMP, ir.BRANCH):
                operands = llvm.operands(instruction)
                if any(map(self._asks_about_constant, operands)) or (
                    any(map(self._is_telling, operands))
                    and any(self._is_data(each, set()) for each in operands)
                ):
                    return True
        return False

    def _is_telling(self, value: Handle) -> bool:
        """A constant other than 0, 1 and -1, which any code may test for."""
        llvm = self._llvm
        if not llvm.IsAConstantInt(value):
            return self._is_literal(self._llvm.base_of(value))
        width = llvm.integer_width(value)
        return width > 64 or llvm.ConstIntGetZExtValue(value) not in (0, 1, (1 << width) - 1)

    def _is_literal(self, value: Handle) -> bool:
        llvm = self._llvm
        return bool(llvm.IsAGlobalVariable(value)) and llvm.GetLinkage(value) == ir.PRIVATE

    def _asks_about_constant(self, value: Handle) -> bool:
        """As `memcmp(data, "GIF", 3)` and `accept('(')` do, and `malloc(16)` does not."""
        llvm = self._llvm
        while llvm.GetInstructionOpcode(value) in _CASTS:
            value = llvm.GetOperand(value, 0)
        return (
            llvm.GetInstructionOpcode(value) in _CALLS
            and any(map(self._is_telling, self._llvm.arguments(value)))
            and self._memory(value, set()) is not _Memory.BUFFER
        )

    def _is_data(self, value: Handle, seen: set[Handle]) -> bool:
        """Whether it comes from memory or a call, and not only from parameters and counters."""
        llvm, opcode = self._llvm, self._llvm.GetInstructionOpcode(value)
        if not opcode or value in seen:
            return False
        seen.add(value)
        if opcode in _CALLS and not self._is_bookkeeping(value):
            return True
        sources = llvm.operands(value)
        if opcode == ir.LOAD:
            if llvm.GetInstructionOpcode(sources[0]) != ir.ALLOCA:
                return True
            sources = self._stored[sources[0]]
        return any(self._is_data(each, seen) for each in sources)

    def branches_and_calls(self) -> tuple[int, int]:
        llvm = self._llvm
        branches = [at for at, opcode, _ in self._code if opcode == ir.BRANCH]
        calls = [llvm.callee_name(at) for at, opcode, _ in self._code if opcode in _CALLS]
        return (
            sum(llvm.GetNumSuccessors(branch) > 1 for branch in branches),
            sum(not _DESTRUCTOR.fullmatch(name) for name in calls),
        )

    def uses(self) -> list[tuple[int, Use]]:
        llvm = self._llvm
        used: dict[int, _Memory] = collections.defaultdict(lambda: _Memory.NONE)
        allocating, reaching, hands_over = set(), set(), self._returns_memory()
        for instruction, opcode, line in self._code:
            pointers = []
            if opcode in _CALLS:
                pointers = self._llvm.arguments(instruction)
                if self._memory(instruction, set()) is _Memory.BUFFER:
                    allocating.add(line)
            elif opcode in (ir.LOAD, ir.STORE):
                *values, address = llvm.operands(instruction)
                pointers = [] if self._is_variable(address) else [address]
                if pointers and any(map(self._llvm.is_pointer, values)):
                    hands_over |= _Memory.GIVEN in self._memory(address, set())
            for pointer in pointers:
                if memory := self._memory(pointer, set()):
                    used[line] |= memory
                    reaching |= set() if self._is_parameter(pointer, set()) else {line}
        hands_over |= any(_Memory.GIVEN in each and each != _Memory.GIVEN for each in used.values())
        own = {at for at, each in used.items() if _Memory.BUFFER in each or each is _Memory.OBJECT}
        uses = {line: Use.REACHED if line in reaching else Use.PASSED for line in used}
        # A block that it keeps to itself is its own to free.
        return sorted(
            (uses | dict.fromkeys(own if hands_over else own | allocating, Use.OWN)).items()
        )

    def _is_parameter(self, pointer: Handle, seen: set[Handle]) -> bool:
        """Or a variable that may hold one, however far it has been stepped."""
        llvm, base = self._llvm, self._llvm.base_of(pointer)
        if llvm.GetInstructionOpcode(base) != ir.LOAD:
            return bool(llvm.IsAArgument(base)) and self._llvm.is_pointer(base)
        variable = llvm.GetOperand(base, 0)
        if variable in seen or llvm.GetInstructionOpcode(variable) != ir.ALLOCA:
            return False
        seen.add(variable)
        return any(self._is_parameter(value, seen) for value in self._stored[variable])

    def _returns_memory(self) -> bool:
        llvm = self._llvm
        result = llvm.GetReturnType(llvm.GlobalGetValueType(self._function))
        return llvm.GetTypeKind(result) in (ir.POINTER_TYPE, ir.STRUCT_TYPE)

    def _is_variable(self, address: Handle) -> bool:
        """A place that is named outright, so that no access to it can go wrong."""
        llvm = self._llvm
        if llvm.IsAConstant(address):
            return bool(llvm.IsAGlobalVariable(self._llvm.base_of(address)))
        return bool(llvm.GetInstructionOpcode(address) == ir.ALLOCA)

    def _memory(self, pointer: Handle, seen: set[Handle]) -> _Memory:
        llvm, base = self._llvm, self._llvm.base_of(pointer)
        if base in seen or not self._llvm.is_pointer(base):
            return _Memory.NONE
        seen.add(base)
        opcode = llvm.GetInstructionOpcode(base)
        if llvm.IsAArgument(base):
            return _Memory.GIVEN
        if llvm.IsAGlobalVariable(base) or llvm.IsAFunction(base):
            is_ours = not (llvm.IsAFunction(base) or llvm.IsDeclaration(base))
            return _Memory.BUFFER if is_ours and not self._is_literal(base) else _Memory.NONE
        if opcode == ir.ALLOCA:
            kind = llvm.GetTypeKind(llvm.GetAllocatedType(base))
            if kind == ir.ARRAY_TYPE or not llvm.IsAConstant(llvm.GetOperand(base, 0)):
                return _Memory.BUFFER
            # A variable stands for what was put in it.
            held = self._any_memory(self._stored[base], seen)
            return held or (_Memory.OBJECT if kind == ir.STRUCT_TYPE else _Memory.NONE)
        if opcode in _CALLS:
            passed = self._any_memory(self._llvm.arguments(base), seen)
            return _Memory.GIVEN if _Memory.GIVEN in passed else passed or _Memory.BUFFER
        if opcode:
            return self._any_memory(llvm.operands(base), seen)
        return _Memory.OBJECT if llvm.IsNull(base) else _Memory.BUFFER

    def _any_memory(self, pointers: list[Handle], seen: set[Handle]) -> _Memory:
        memory = _Memory.NONE
        for pointer in pointers:
            memory |= self._memory(pointer, seen)
        return memory
