"""The ways in which one symbol leads to another that the site table's calls do not show."""

from collections.abc import Collection, Iterator

from fairwing.compiler import llvm as ir
from fairwing.compiler.llvm import Handle, Llvm


def describe_references(
    llvm: Llvm, module: Handle, probed: Collection[Handle]
) -> dict[str, list[str]]:
    """For each function, variable and alias: the symbols that it names and that may lead to code.

    Only what leads from a function, or from a variable of another file, is followed.
    """
    waiting = list(ir.chain(llvm.GetFirstFunction(module), llvm.GetNextFunction))
    variables = ir.chain(llvm.GetFirstGlobal(module), llvm.GetNextGlobal)
    waiting += filter(llvm.IsDeclaration, variables)
    seen, references = set(waiting), dict[str, set[str]]()
    for symbol in waiting:
        if (name := llvm.name(symbol).decode(errors="replace")).startswith(("llvm.", "__ubsan_")):
            continue
        for owner in _owners(llvm, symbol, probed):
            references.setdefault(llvm.name(owner).decode(errors="replace"), set()).add(name)
            if owner not in seen:
                seen.add(owner)
                waiting.append(owner)
    return {owner: sorted(names) for owner, names in references.items()}


def _owners(llvm: Llvm, value: Handle, probed: Collection[Handle]) -> Iterator[Handle]:
    is_function = llvm.IsAFunction(value)
    for user in map(llvm.GetUser, ir.chain(llvm.GetFirstUse(value), llvm.GetNextUse)):
        if opcode := llvm.GetInstructionOpcode(user):
            owner = llvm.GetBasicBlockParent(llvm.GetInstructionParent(user))
            is_call = opcode in (ir.CALL, ir.INVOKE) and llvm.GetCalledValue(user) == value
            if not (is_function and is_call and owner in probed):
                yield owner
        elif llvm.IsAGlobalValue(user):
            yield user
        else:  # part of a constant
            yield from _owners(llvm, user, probed)
