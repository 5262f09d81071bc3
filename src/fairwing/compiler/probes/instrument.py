"""The pass: optimise a bitcode file, insert probes, and inline their fast paths."""

import ctypes
import functools
from collections.abc import Iterator, Sequence

from fairwing.abi import site_format, variable_table
from fairwing.compiler import llvm as ir
from fairwing.compiler.llvm import Handle, Llvm
from fairwing.compiler.probes import gates
from fairwing.compiler.probes.emit import Emitter
from fairwing.compiler.probes.hooks import add_choices, add_hooks
from fairwing.compiler.probes.results import keep_results
from fairwing.compiler.probes.selection import Selection
from fairwing.compiler.tables.constants import describe_constants
from fairwing.compiler.tables.places import Places
from fairwing.compiler.tables.references import describe_references
from fairwing.compiler.tables.source_notes import add_source_table
from fairwing.errors import SetupError

_BACKENDS = {b"x86_64": "X86", b"aarch64": "AArch64"}
_OPT_OUT_ATTRIBUTES = (b"naked", b"nosanitize_coverage", b"disable_sanitizer_instrumentation")


@functools.cache
def _load_llvm(library_path: str) -> Llvm:
    llvm = Llvm(library_path)
    # Like code from two branches loses its lines when it is merged, and two bugs then look alike.
    llvm.set_options(b"-sink-common-insts=false", b"-hoist-common-insts=false")
    return llvm


def instrument(
    library_path: str,
    bitcode_path: str,
    level: str,
    selection: Selection,
    source: str,
    sanitizers: Sequence[str],
    hooks: str | None,
) -> None:
    """Rewrites the file in place. `level` is what follows -O, and `hooks` the macro for those."""
    llvm = _load_llvm(library_path)
    module = _read(llvm, bitcode_path)
    machine = _target_machine(llvm, llvm.GetTarget(module))
    fatal = _keep_fatal_calls_apart(llvm, module)
    _keep_branches(llvm, module)
    if selection:
        _leave_out(llvm, module, selection, source)
    defined = filter(functools.partial(_is_defined, llvm), _functions(llvm, module))
    probed = {each: _wants_probes(llvm, each) for each in defined}
    add_source_table(llvm, module, probed, fatal, sanitizers)
    keep_results(llvm, [each for each in probed if probed[each]])
    if hooks:  # a fill would hide from MSan just what it looks for
        filled = [each for each in probed if probed[each] and "memory" not in sanitizers]
        add_hooks(llvm, module, filled, is_whole=hooks == variable_table.MACRO)
    # Probes go in after optimisation, so that they see inlined code and block none of it.
    _run_passes(llvm, module, machine, f"default<O{level}>,function(break-crit-edges)")
    functions = [each for each in _functions(llvm, module) if _wants_probes(llvm, each)]
    _add_data_table(llvm, module, functions, bool(functions) or selection.wants([source], []))
    if functions:
        _keep_fatal_calls_apart(llvm, module)  # which the optimiser has found
        if hooks == variable_table.MACRO:
            add_choices(llvm, module, functions)
        _link_gates(llvm, module)
        Emitter(llvm, module).instrument(functions)
        _run_passes(llvm, module, machine, "always-inline")
        if not llvm.GetFirstUse(helper := llvm.GetNamedFunction(module, gates.HELPER)):
            llvm.DeleteFunction(helper)
    if llvm.WriteBitcodeToFile(module, bitcode_path.encode(errors="surrogateescape")):
        raise SetupError(f"cannot write {bitcode_path}; is the disk full?")


def _read(llvm: Llvm, path: str) -> Handle:
    buffer, module, message = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_char_p()
    if llvm.CreateMemoryBufferWithContentsOfFile(
        path.encode(errors="surrogateescape"), ctypes.byref(buffer), ctypes.byref(message)
    ) or llvm.ParseBitcodeInContext2(llvm.context, buffer, ctypes.byref(module)):
        raise RuntimeError(f"LLVM cannot read the bitcode that clang wrote: {message.value!r}")
    return module.value


def _target_machine(llvm: Llvm, triple: bytes) -> Handle:
    backend = _BACKENDS.get(triple.split(b"-")[0])
    if not backend:
        raise SetupError(f"cannot instrument for {triple.decode()}; build for x86-64 or AArch64")
    for part in ("TargetInfo", "Target", "TargetMC"):
        llvm.bind(f"Initialize{backend}{part}", "v:")()
    target, message = ctypes.c_void_p(), ctypes.c_char_p()
    if llvm.GetTargetFromTriple(triple, ctypes.byref(target), ctypes.byref(message)):
        raise RuntimeError(f"LLVM has no target for {triple!r}: {message.value!r}")
    # It serves as a cost model only; each function names its own processor and features.
    return llvm.CreateTargetMachine(target, triple, b"", b"", 2, 0, 0)


def _run_passes(llvm: Llvm, module: Handle, machine: Handle, pipeline: str) -> None:
    options = llvm.CreatePassBuilderOptions()
    # Vector code hides cells and comparisons from the probes, and unrolling multiplies them.
    llvm.PassBuilderOptionsSetLoopVectorization(options, 0)
    llvm.PassBuilderOptionsSetLoopInterleaving(options, 0)
    llvm.PassBuilderOptionsSetLoopUnrolling(options, 0)
    if error := llvm.RunPasses(module, pipeline.encode(), machine, options):
        raise RuntimeError(f"LLVM refused {pipeline}: {llvm.GetErrorMessage(error).decode()}")


def _functions(llvm: Llvm, module: Handle) -> Iterator[Handle]:
    return ir.chain(llvm.GetFirstFunction(module), llvm.GetNextFunction)


def _keep_fatal_calls_apart(llvm: Llvm, module: Handle) -> set[Handle]:
    """Merged calls of abort() lose their lines, and two bugs would then look like one.

    Returns the functions that never return.
    """
    noreturn = llvm.attribute_kind(b"noreturn")
    nomerge = llvm.attribute(b"nomerge")
    fatal = set()
    for function in _functions(llvm, module):
        blocks = list(ir.chain(llvm.GetFirstBasicBlock(function), llvm.GetNextBasicBlock))
        ends = (llvm.GetInstructionOpcode(llvm.GetBasicBlockTerminator(at)) for at in blocks[::-1])
        is_declared_so = llvm.GetEnumAttributeAtIndex(function, ir.FUNCTION_INDEX, noreturn)
        if is_declared_so or (blocks and ir.RETURN not in ends):
            llvm.AddAttributeAtIndex(function, ir.FUNCTION_INDEX, nomerge)
            fatal.add(function)
    return fatal


def _keep_branches(llvm: Llvm, module: Handle) -> None:
    """From becoming selects. clang's flag for it would make it refuse precompiled headers."""
    attribute = llvm.attribute(b"optforfuzzing")
    for function in _functions(llvm, module):
        if not llvm.IsDeclaration(function):
            llvm.AddAttributeAtIndex(function, ir.FUNCTION_INDEX, attribute)


def _leave_out(llvm: Llvm, module: Handle, selection: Selection, source: str) -> None:
    """Inlined code is treated as its caller is, so nothing is inlined across the divide."""
    places, always_inline = Places(llvm), llvm.attribute_kind(b"alwaysinline")
    wanted: dict[Handle, bool] = {}
    for function in _functions(llvm, module):
        if not llvm.IsDeclaration(function):
            file, name = places.definition(function)
            names = [name, llvm.name(function).decode(errors="replace")]
            wanted[function] = selection.wants([source, file or source], names)
    for function, is_wanted in wanted.items():
        if not is_wanted:
            llvm.AddAttributeAtIndex(
                function, ir.FUNCTION_INDEX, llvm.attribute(b"nosanitize_coverage")
            )
        for block in ir.chain(llvm.GetFirstBasicBlock(function), llvm.GetNextBasicBlock):
            for call in ir.chain(llvm.GetFirstInstruction(block), llvm.GetNextInstruction):
                if (
                    llvm.GetInstructionOpcode(call) in (ir.CALL, ir.INVOKE)
                    and wanted.get(callee := llvm.GetCalledValue(call), is_wanted) != is_wanted
                    and not llvm.GetEnumAttributeAtIndex(callee, ir.FUNCTION_INDEX, always_inline)
                ):
                    llvm.AddCallSiteAttribute(call, ir.FUNCTION_INDEX, llvm.attribute(b"noinline"))


def _add_data_table(llvm: Llvm, module: Handle, probed: list[Handle], is_wanted: bool) -> None:
    constants = describe_constants(llvm, module) if is_wanted else {"tables": [], "strings": []}
    record = {**constants, "refers": describe_references(llvm, module, set(probed))}
    llvm.add_unloaded(module, site_format.DATA_SECTION, site_format.encode(record))


def _is_defined(llvm: Llvm, function: Handle) -> bool:
    return not llvm.IsDeclaration(function) and llvm.GetLinkage(function) != ir.AVAILABLE_EXTERNALLY


def _wants_probes(llvm: Llvm, function: Handle) -> bool:
    if not _is_defined(llvm, function):
        return False
    kinds = filter(None, map(llvm.attribute_kind, _OPT_OUT_ATTRIBUTES))
    return bool(llvm.name(function)) and not any(
        llvm.GetEnumAttributeAtIndex(function, ir.FUNCTION_INDEX, kind) for kind in kinds
    )


def _link_gates(llvm: Llvm, module: Handle) -> None:
    text = gates.source(llvm.has_typed_pointers)
    buffer = llvm.CreateMemoryBufferWithMemoryRangeCopy(text, len(text), b"gates")
    parsed, message = ctypes.c_void_p(), ctypes.c_char_p()
    if llvm.ParseIRInContext(llvm.context, buffer, ctypes.byref(parsed), ctypes.byref(message)):
        raise RuntimeError(f"LLVM cannot parse the gates: {message.value!r}")
    llvm.SetTarget(parsed, llvm.GetTarget(module))
    llvm.SetDataLayout(parsed, llvm.GetDataLayoutStr(module))
    if llvm.LinkModules2(module, parsed):
        raise RuntimeError("LLVM cannot link the gates")
    for name in gates.NAMES:
        llvm.SetLinkage(llvm.GetNamedFunction(module, f"fairwing.{name}".encode()), ir.INTERNAL)
