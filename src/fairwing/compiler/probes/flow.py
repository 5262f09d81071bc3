"""A function's control flow, and which blocks get edge counters."""

from collections import Counter

from fairwing.compiler import llvm as ir
from fairwing.compiler.llvm import Handle, Llvm

_CHECK_HANDLERS = (b"__ubsan_handle_", b"llvm.ubsantrap")
_LOGIC = (ir.AND, ir.OR, ir.XOR, ir.SELECT, ir.FREEZE)


class Flow:
    """The blocks of a function whose critical edges have been split, without UBSan's handlers."""

    def __init__(self, llvm: Llvm, function: Handle) -> None:
        self._llvm = llvm
        # For each block, its instructions with their opcodes.
        self.code: dict[Handle, list[tuple[Handle, int]]] = {}
        self.callees: dict[Handle, bytes] = {}
        self.check_conditions: set[Handle] = set()
        entry = llvm.GetFirstBasicBlock(function)
        for block in ir.chain(entry, llvm.GetNextBasicBlock):
            self._read_block(block, is_entry=block == entry)
        self.stores = [at for code in self.code.values() for at, op in code if op == ir.STORE]
        self.successors = {block: self._successors(block) for block in self.code}
        # With critical edges split, the target of a branch stands for that one edge. A block where
        # paths only meet needs no counter: it runs when an edge that leads to it does.
        targets = {
            target for targets in self.successors.values() if len(targets) > 1 for target in targets
        }
        starts = [block for block in self.code if block == entry or block in targets]
        self._starts = set(starts)
        self._new_entries = Counter(target for each in self.successors.values() for target in each)
        implied = set(filter(self._is_implied, starts))
        self.counted = [block for block in starts if block not in implied]
        self.edges = self.counted + [block for block in starts if block in implied]
        self.edge_numbers = {block: number for number, block in enumerate(self.edges)}

    def _is_implied(self, start: Handle) -> bool:
        """Whether an edge runs exactly as often as the edges out of its next branch together."""
        path = self.path_from(start)
        following = self.successors[path[-1]]
        return len(following) > 1 and all(self._new_entries[at] == 1 for at in path[1:] + following)

    def _read_block(self, block: Handle, is_entry: bool) -> None:
        llvm = self._llvm
        code = []
        for instruction in ir.chain(llvm.GetFirstInstruction(block), llvm.GetNextInstruction):
            opcode = llvm.GetInstructionOpcode(instruction)
            if opcode in (ir.CALL, ir.INVOKE):
                callee = self.callees[instruction] = llvm.callee_name(instruction)
                if callee.startswith(_CHECK_HANDLERS) and not is_entry:
                    if self._is_only_a_handler(block):
                        return
                elif callee.startswith((b"llvm.dbg.", b"llvm.lifetime.")):
                    continue
            code.append((instruction, opcode))
        self.code[block] = code

    def _is_only_a_handler(self, block: Handle) -> bool:
        """A check that always fails leaves its handler in the middle of the user's own code."""
        llvm = self._llvm
        return llvm.GetNumSuccessors(llvm.GetBasicBlockTerminator(block)) <= 1 and all(
            llvm.GetInstructionOpcode(instruction) != ir.CALL
            or llvm.callee_name(instruction).startswith((*_CHECK_HANDLERS, b"llvm."))
            for instruction in ir.chain(llvm.GetFirstInstruction(block), llvm.GetNextInstruction)
        )

    def _successors(self, block: Handle) -> list[Handle]:
        llvm = self._llvm
        terminator = self.code[block][-1][0]
        count = llvm.GetNumSuccessors(terminator)
        targets = dict.fromkeys(llvm.GetSuccessor(terminator, index) for index in range(count))
        kept = [target for target in targets if target in self.code]
        if len(kept) < len(targets) and count == 2:
            self._note_check(llvm.GetOperand(terminator, 0))
        return kept

    def _note_check(self, condition: Handle) -> None:
        """With its parts, which lose their mark in the optimiser and often compare addresses."""
        llvm = self._llvm
        if condition not in self.check_conditions and llvm.integer_width(condition) == 1:
            self.check_conditions.add(condition)
            if llvm.GetInstructionOpcode(condition) in _LOGIC:
                for part in llvm.operands(condition):
                    self._note_check(part)

    def path_from(self, block: Handle) -> list[Handle]:
        """The blocks that always follow the start of an edge, up to the next branch."""
        path = [block]
        while len(following := self.successors[path[-1]]) == 1:
            if following[0] in self._starts or following[0] in path:
                break
            path.append(following[0])
        return path

    def counter_position(self, block: Handle) -> Handle:
        skipped = (ir.PHI, ir.LANDING_PAD, ir.ALLOCA)
        return next(instruction for instruction, op in self.code[block] if op not in skipped)
