"""Where pointers may point, and where compared values were loaded from."""

import enum

from fairwing.compiler import llvm as ir
from fairwing.compiler.llvm import Handle, Llvm
from fairwing.compiler.probes.flow import Flow

_NUMERIC_INTRINSICS = tuple(
    b"llvm." + name + b"." for name in b"bswap bitreverse abs ctpop ctlz cttz fshl fshr".split()
)
_THREAD_ADDRESSES = (b"llvm.threadlocal.address", b"__errno_location")
_MAX_DEPTH = 8  # operations between a load and its comparison; bounds the search in wide graphs


class Storage(enum.Enum):
    NOT_STATIC = enum.auto()
    THIS_MODULE = enum.auto()
    UNKNOWN = enum.auto()  # decided at run time


def written_fields(llvm: Llvm, flows: list[Flow]) -> set[Handle]:
    """The type-based alias tags of the struct fields that these functions assign to."""
    tags = {llvm.alias_tag(store) for flow in flows for store in flow.stores} - {None}
    # A tag names the outer type and then the type accessed, which differ only for a field.
    return {tag for tag in tags if len(set(llvm.node_operands(tag)[:2])) == 2}


class Origins:
    """Answers for one function."""

    def __init__(self, llvm: Llvm, flow: Flow, written_fields: set[Handle]) -> None:
        self._llvm = llvm
        self._written_fields = written_fields
        self._noalias = llvm.attribute_kind(b"noalias")
        self._storage: dict[Handle, Storage] = {}
        self._written = {llvm.base_of(llvm.GetOperand(store, 1)) for store in flow.stores}

    def storage(self, load: Handle) -> Storage:
        llvm = self._llvm
        pointer = llvm.GetOperand(load, 0)
        if llvm.GetPointerAddressSpace(llvm.TypeOf(pointer)):
            return Storage.NOT_STATIC
        base = llvm.base_of(pointer)
        if llvm.IsAGlobalVariable(base):
            return self._global_storage(base, fixed_address=bool(llvm.IsAConstant(pointer)))
        # Most loads through pointers are of such fields, and are state.
        if llvm.alias_tag(load) in self._written_fields:
            return Storage.NOT_STATIC
        if base not in self._storage:
            may_be_static = self._may_be_static(base, set())
            self._storage[base] = Storage.UNKNOWN if may_be_static else Storage.NOT_STATIC
        return self._storage[base]

    def _global_storage(self, variable: Handle, fixed_address: bool) -> Storage:
        llvm = self._llvm
        initial_value = llvm.GetInitializer(variable)
        if llvm.IsThreadLocal(variable):
            return Storage.NOT_STATIC
        if not llvm.IsGlobalConstant(variable):
            # A writable variable read at a fixed address is state; one that starts as zero is too.
            starts_as_zero = initial_value and llvm.IsNull(initial_value)
            if fixed_address or starts_as_zero:
                return Storage.NOT_STATIC
        return Storage.THIS_MODULE if initial_value else Storage.UNKNOWN

    def _may_be_static(self, base: Handle, visited: set[Handle]) -> bool:
        llvm = self._llvm
        if base in visited:
            return False
        visited.add(base)
        if llvm.IsAGlobalVariable(base):
            return self._global_storage(base, fixed_address=False) is not Storage.NOT_STATIC
        opcode = llvm.opcode(base)
        # An object that this function writes to is not constant data.
        if opcode == ir.ALLOCA or base in self._written or (not opcode and llvm.IsAConstant(base)):
            return False
        if opcode == ir.CALL:
            allocates = llvm.GetCallSiteEnumAttribute(base, 0, self._noalias)
            return not allocates and not llvm.callee_name(base).startswith(_THREAD_ADDRESSES)
        if opcode in (ir.PHI, ir.SELECT) and len(visited) < 100:
            sources = llvm.operands(base)[opcode == ir.SELECT :]
            return any(self._may_be_static(llvm.base_of(source), visited) for source in sources)
        return True

    def origin(self, value: Handle, depth: int = 0) -> Handle:
        """The address that a value came from (Figure 5 of the paper), if it may be static."""
        llvm = self._llvm
        opcode = llvm.GetInstructionOpcode(value)
        if opcode == ir.LOAD:
            return None if self.storage(value) is Storage.NOT_STATIC else llvm.GetOperand(value, 0)
        if depth == _MAX_DEPTH:
            return None
        if opcode in (ir.TRUNC, ir.ZEXT, ir.SEXT, ir.BITCAST, ir.FREEZE) or (
            opcode == ir.CALL and llvm.callee_name(value).startswith(_NUMERIC_INTRINSICS)
        ):
            return self.origin(llvm.GetOperand(value, 0), depth + 1)
        if ir.ADD <= opcode <= ir.XOR:
            left, right = (self.origin(operand, depth + 1) for operand in llvm.operands(value))
            return None if left and right else left or right
        return None

    def is_loop_counter(self, value: Handle) -> bool:
        """Whether this is a variable that steps by a constant, before or after its step."""
        llvm = self._llvm
        counter = self._stepped(value) or value
        return llvm.GetInstructionOpcode(counter) == ir.PHI and any(
            self._stepped(incoming) == counter for incoming in llvm.operands(counter)
        )

    def _stepped(self, value: Handle) -> Handle:
        llvm = self._llvm
        if llvm.GetInstructionOpcode(value) == ir.ADD:
            start, step = llvm.operands(value)
            return start if llvm.IsAConstantInt(step) else None
        return None
