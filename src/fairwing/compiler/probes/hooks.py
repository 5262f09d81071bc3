"""Lets a worker fill fresh memory and make calls fail, in code that is built with one macro.

This comes before the optimiser, which would fold away a read of memory that was never written.
"""

import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence

from fairwing.abi import site_format, variable_table
from fairwing.abi.variable_table import Variable
from fairwing.compiler import llvm as ir
from fairwing.compiler.llvm import Handle, Llvm
from fairwing.compiler.probes.flow import Flow
from fairwing.compiler.tables.places import Places

# By their number of parameters, since a user's function may have one of the names.
# runtime/entries/hooked_calls.c and hooked_new.c have the hooks.
_HOOKED = {
    1: "malloc strdup _Znwm _Znam",
    2: "calloc realloc aligned_alloc strndup _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t",
    3: "reallocarray posix_memalign read write fgets",
    4: "pread pwrite recv send fread fwrite",
}
_MOST_SPLIT_BYTES = 64  # of a variable that the optimiser may keep in registers; a guess
_MOST_ARM_BLOCKS = 16  # of one conditional expression
_EFFECTS = (ir.STORE, ir.CALL, ir.INVOKE, ir.RETURN)
_OWN_NAME = re.compile(rb"\w+")  # the compiler's temporaries have a dot in theirs


def add_hooks(llvm: Llvm, module: Handle, functions: Sequence[Handle], is_whole: bool) -> None:
    """Each variable of these functions begins with the byte of its slot.

    Unless it `is_whole`, arrays are left alone and no table says that the build has hooks.
    """
    for count, names in _HOOKED.items():
        for name in names.encode().split():
            function = llvm.GetNamedFunction(module, name)
            if function and llvm.IsDeclaration(function) and llvm.CountParams(function) == count:
                llvm.SetValueName2(function, hook := ir.HOOKED + name, len(hook))
    variables = []
    if functions:
        filler = _Filler(llvm, module, is_whole)
        variables = [each for function in functions for each in filler.fill_in(function)]
    if is_whole:
        table = site_format.encode({"variables": variables})
        llvm.add_unloaded(module, variable_table.SECTION, table)


def add_choices(llvm: Llvm, module: Handle, functions: Sequence[Handle]) -> None:
    """After the optimiser: lists the edges that only choose a value, as those of `a ? b : c` do.

    Code may well work out such a value from memory that is unset, and then never use it.
    """
    choices = []
    for function in functions:
        flow = Flow(llvm, function)
        entries = Counter(at for each in flow.successors.values() for at in each)
        joins = {block for block, count in entries.items() if count > 1}
        blocks = {at for branch in flow.code for at in _arms_of_choice(llvm, flow, joins, branch)}
        if counters := [number for number, at in enumerate(flow.counted) if at in blocks]:
            choices.append(
                [llvm.name(function).decode(errors="replace"), len(flow.edges), counters]
            )
    llvm.add_unloaded(module, variable_table.SECTION, site_format.encode({"choices": choices}))


def _arms_of_choice(llvm: Llvm, flow: Flow, joins: set[Handle], branch: Handle) -> list[Handle]:
    """Empty unless they have no effect and meet again. Clang's name for them tells ?: from `if`."""

    def is_idle(block: Handle) -> bool:
        calls = (at for at, opcode in flow.code[block] if opcode in _EFFECTS)
        return all(re.match(rb"llvm\.(?!mem)", flow.callees.get(at, b"")) for at in calls)

    arms: list[Handle] = []
    ends = list(flow.successors[branch])
    while len(ends) > 1 and len(arms) < _MOST_ARM_BLOCKS:
        inner = (at for at in ends if at not in joins and flow.successors[at] and is_idle(at))
        if not (block := next(inner, None)):
            return []
        arms.append(block)
        ends = [at for at in dict.fromkeys([*ends, *flow.successors[block]]) if at != block]
    is_expression = any(re.search(rb"cond\.(true|false|end)", llvm.name(at)) for at in arms)
    return arms if len(ends) == 1 and is_expression else []


class _Filler:
    def __init__(self, llvm: Llvm, module: Handle, fills_arrays: bool) -> None:
        self._llvm, self._places, self._fills_arrays = llvm, Places(llvm), fills_arrays
        self._builder = llvm.CreateBuilderInContext(llvm.context)
        self._layout = llvm.GetModuleDataLayout(module)
        self._byte, self._word = llvm.integer(8), llvm.integer(64)
        self._pointer = llvm.PointerType(self._byte, 0)
        self._table_type = llvm.ArrayType(self._byte, variable_table.SLOTS)
        self._table = llvm.AddGlobal(module, self._table_type, b"__fairwing_variable_fills")
        parameters = ir.array([self._pointer, self._word, self._word])
        self._hook_type = llvm.FunctionType(llvm.VoidTypeInContext(llvm.context), parameters, 3, 0)
        self._hook = llvm.AddFunction(module, b"__fairwing_fill_variable", self._hook_type)
        llvm.AddAttributeAtIndex(self._hook, ir.FUNCTION_INDEX, llvm.attribute(b"nounwind"))

    def fill_in(self, function: Handle) -> Iterator[Variable]:
        llvm = self._llvm
        blocks = ir.chain(llvm.GetFirstBasicBlock(function), llvm.GetNextBasicBlock)
        code = [
            at
            for block in blocks
            for at in ir.chain(llvm.GetFirstInstruction(block), llvm.GetNextInstruction)
        ]
        births: dict[Handle, list[Handle]] = {}
        for call in (at for at in code if llvm.GetInstructionOpcode(at) == ir.CALL):
            if llvm.callee_name(call).startswith(b"llvm.lifetime.start"):
                births.setdefault(llvm.base_of(llvm.arguments(call)[-1]), []).append(call)
        scope = llvm.GetSubprogram(function)
        first_line = llvm.DISubprogramGetLine(scope) if scope else 0
        file, function_name = self._places.definition(function)
        for variable in (at for at in code if llvm.GetInstructionOpcode(at) == ir.ALLOCA):
            name = llvm.name(variable)
            is_dynamic = not llvm.IsAConstantInt(llvm.GetOperand(variable, 0))
            if not (is_dynamic or _OWN_NAME.fullmatch(name)):
                continue
            # One that a jump may pass by has no mark of its birth.
            starts = births.get(variable, [variable])
            places = self._places.of(starts[0])
            file_of_line, line = places[0][:2] if places else (file, first_line)
            slot = zlib.crc32(llvm.name(function) + b" " + name) % variable_table.SLOTS
            for start in starts:
                self._fill(variable, slot, start, is_dynamic)
            shown = "" if is_dynamic else name.decode()
            yield Variable(slot, shown, file_of_line, line, function_name, first_line)

    def _fill(self, variable: Handle, slot: int, start: Handle, is_dynamic: bool) -> None:
        llvm, builder, kind = self._llvm, self._builder, self._llvm.GetAllocatedType(variable)
        after = llvm.GetNextInstruction(start)
        while not is_dynamic and llvm.GetInstructionOpcode(after) == ir.ALLOCA:
            after = llvm.GetNextInstruction(after)  # those of a frame must stay together
        llvm.PositionBuilderBefore(builder, after)
        item_bytes = llvm.ABISizeOfType(self._layout, kind)
        count = llvm.BuildZExtOrBitCast(builder, llvm.GetOperand(variable, 0), self._word, b"")
        size = llvm.BuildMul(builder, count, self._number(item_bytes), b"")
        address = llvm.BuildPointerCast(builder, variable, self._pointer, b"")
        if is_dynamic or item_bytes > _MOST_SPLIT_BYTES or llvm.GetTypeKind(kind) == ir.ARRAY_TYPE:
            arguments = ir.array([address, size, self._number(slot)])
            if self._fills_arrays:
                llvm.BuildCall2(builder, self._hook_type, self._hook, arguments, 3, b"")
            return
        # The optimiser drops this wherever the variable is sure to be set before it is read.
        indices = ir.array([self._number(0), self._number(slot)])
        cell = llvm.ConstInBoundsGEP2(self._table_type, self._table, indices, 2)
        llvm.leave_unchecked(fill := llvm.BuildLoad2(builder, self._byte, cell, b""))
        llvm.BuildMemSet(builder, address, fill, size, 1)

    def _number(self, value: int) -> Handle:
        return self._llvm.ConstInt(self._word, value, 0)
