"""The part of LLVM's C API that the pass uses, bound to the library that the user's clang links.

This uses ctypes because the wrapper starts once for each source file, and cffi would parse C
declarations each time. Handles are plain integers, and NULL is None.
"""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from typing import Any

Handle = Any

# "result:arguments". p: handle, s: bytes, i: int, u: unsigned, q: 64 bits, z: size_t, v: nothing.
_SIGNATURES = {
    "p:": "ContextCreate CreatePassBuilderOptions",
    "p:p": """CreateBuilderInContext GetFirstFunction GetNextFunction GetFirstBasicBlock
        GetNextBasicBlock GetFirstInstruction GetNextInstruction GetBasicBlockTerminator TypeOf
        GetCalledValue GetInitializer GetComdat GlobalGetValueType GetModuleDataLayout ConstNull
        IsAConstant IsAConstantInt IsAConstantExpr IsAGlobalVariable IsAFunction
        InstructionGetDebugLoc DILocationGetScope DILocationGetInlinedAt
        DIScopeGetFile GetSubprogram GetFirstGlobal GetNextGlobal IsAConstantDataSequential
        GetElementType IsAArgument GetAllocatedType GetReturnType GetFirstUse IsAInlineAsm
        GetNextUse GetUser IsAGlobalValue GetInstructionParent GetBasicBlockParent
        VoidTypeInContext""",
    "i:p": """GetInstructionOpcode GetConstOpcode GetNumOperands GetICmpPredicate GetTypeKind
        GetLinkage IsDeclaration IsGlobalConstant IsThreadLocal IsNull GetOrdering IsConstantString
        IsPackedStruct GetFCmpPredicate""",
    "u:p": """GetNumSuccessors GetIntTypeWidth GetPointerAddressSpace DILocationGetLine
        GetMDNodeNumOperands GetNumArgOperands CountStructElementTypes DISubprogramGetLine
        GetVectorSize CountParams""",
    "q:p": "ConstIntGetZExtValue",
    "s:p": "GetTarget GetDataLayoutStr GetErrorMessage",
    "p:pu": """GetOperand GetSuccessor GetMetadata IntTypeInContext PointerType ArrayType
        StructGetTypeAtIndex""",
    "p:ps": "GetNamedFunction GetOrInsertComdat",
    "p:pp": """GetValueName2 DIFileGetFilename DIFileGetDirectory GetMDString MetadataAsValue
        GetAsString""",
    "q:pp": "StoreSizeOfType ABISizeOfType",
    "v:p": "DeleteFunction",
    "v:psz": "AppendModuleInlineAsm SetValueName2",
    "v:pp": "SetInitializer SetComdat PositionBuilderBefore GetMDNodeOperands",
    "v:ps": "SetSection SetTarget SetDataLayout",
    "v:pi": """SetLinkage SetGlobalConstant SetAlignment SetComdatSelectionKind
        PassBuilderOptionsSetLoopVectorization
        PassBuilderOptionsSetLoopInterleaving PassBuilderOptionsSetLoopUnrolling""",
    "i:pp": "LinkModules2",
    "i:ps": "WriteBitcodeToFile",
    "i:ppp": "ParseBitcodeInContext2",
    "i:spp": "CreateMemoryBufferWithContentsOfFile GetTargetFromTriple",
    "i:pppp": "ParseIRInContext",
    "p:szs": "CreateMemoryBufferWithMemoryRangeCopy",
    "p:psssiii": "CreateTargetMachine",
    "p:pspp": "RunPasses",
    "u:psu": "GetMDKindIDInContext",
    "u:sz": "GetEnumAttributeKindForName",
    "p:puu": "GetEnumAttributeAtIndex GetCallSiteEnumAttribute",
    "p:pps": "AddGlobal",
    "p:psp": "AddFunction",
    "p:ppz": "MDNodeInContext2",
    "p:ppppu": "BuildMemSet",
    "p:pqi": "ConstInt",
    "p:psui": "ConstStringInContext",
    "p:ppu": "ConstArray",
    "p:pppu": "ConstInBoundsGEP2",
    "p:ppps": """BuildZExtOrBitCast BuildSExtOrBitCast BuildPointerCast BuildBitCast BuildMul
        BuildLoad2""",
    "p:ppppus": "BuildCall2",
    "p:ppui": "FunctionType",
    "p:pszsziiii": "GetInlineAsm",
    "p:puq": "CreateEnumAttribute",
    "v:pup": "AddAttributeAtIndex AddCallSiteAttribute SetMetadata",
    "v:ips": "ParseCommandLineOptions",
}
# Deprecated functions, which a later LLVM may lack, and what is called in their place if it can be.
_SUCCESSORS = {
    "ArrayType": ("ArrayType2", "p:pq"),
    "ConstArray": ("ConstArray2", "p:ppq"),
    "ConstStringInContext": ("ConstStringInContext2", "p:pszi"),
    "ParseIRInContext": ("ParseIRInContext2", "i:pppp"),
}
_TYPES = {
    "p": ctypes.c_void_p,
    "s": ctypes.c_char_p,
    "i": ctypes.c_int,
    "u": ctypes.c_uint,
    "q": ctypes.c_uint64,
    "z": ctypes.c_size_t,
    "v": None,
}

# LLVMOpcode
SWITCH, ADD, AND, OR, XOR, ALLOCA, LOAD, STORE, GEP = 3, 8, 23, 24, 25, 26, 27, 28, 29
TRUNC, ZEXT, SEXT, BITCAST, ICMP, PHI, CALL, SELECT, FREEZE = 30, 31, 32, 41, 42, 44, 45, 46, 68
RETURN, BRANCH, INVOKE, UNREACHABLE, LANDING_PAD, FCMP = 1, 2, 5, 7, 59, 43
SUB, MUL, DIVISIONS = 10, 12, (14, 15, 17, 18)
_BRANCHES = (70, 71)  # LLVM 23 split BRANCH in two, and here it stays one
# LLVMIntPredicate: equal, unequal, four unsigned orders, four signed ones.
FIRST_ORDER, FIRST_SIGNED_ORDER = 34, 38
NAN_TESTS = (7, 8)  # LLVMRealPredicate
# LLVMTypeKind
REAL_WIDTHS = {2: 32, 3: 64}
INTEGER_TYPE, STRUCT_TYPE, ARRAY_TYPE, POINTER_TYPE, VECTOR_TYPE = 8, 10, 11, 12, 13
# LLVMLinkage
AVAILABLE_EXTERNALLY, INTERNAL, PRIVATE = 1, 8, 9
NO_DEDUPLICATE = 3  # LLVMComdatSelectionKind
FUNCTION_INDEX = 0xFFFFFFFF  # where a function's own attributes are
HOOKED = b"__fairwing_hooked_"  # ahead of the name of a function that hooks.py has redirected


class Llvm:
    """`llvm.GetOperand(...)` calls `LLVMGetOperand`. Lower-case methods are conveniences."""

    def __init__(self, library_path: str) -> None:
        self._library = ctypes.CDLL(library_path)
        for signature, names in _SIGNATURES.items():
            for name in names.split():
                if name not in _SUCCESSORS or self.offers(name):
                    setattr(self, name, self.bind(name, signature))
        for old, (new, signature) in _SUCCESSORS.items():
            if self.offers(new):
                setattr(self, old, self.bind(new, signature))
        if self.offers("IsACondBrInst"):
            opcode: Any = self.GetInstructionOpcode
            opcode.restype = lambda code: BRANCH if code in _BRANCHES else code
        self.context = self.ContextCreate()
        self._nosanitize = self.GetMDKindIDInContext(self.context, b"nosanitize", 10)
        self._tbaa = self.GetMDKindIDInContext(self.context, b"tbaa", 4)
        self.has_typed_pointers = self.PointerType(self.integer(8), 0) != self.PointerType(
            self.integer(16), 0
        )
        # Case values stopped being operands in LLVM 22.
        self._case_value: Callable[[Handle, int], Handle] = (
            self.bind("GetSwitchCaseValue", "p:pu")
            if self.offers("GetSwitchCaseValue")
            else lambda switch, successor: self.GetOperand(switch, 2 * successor)
        )

    def __getattr__(self, name: str) -> Callable[..., Any]:
        raise AttributeError(f"LLVM{name} has no signature")

    def set_options(self, *options: bytes) -> None:
        """What clang would be given after -mllvm. Once for a process."""
        words = (ctypes.c_char_p * (1 + len(options)))(b"fairwing-cc", *options)
        self.ParseCommandLineOptions(len(words), words, b"")

    def offers(self, name: str) -> bool:
        return hasattr(self._library, "LLVM" + name)

    def bind(self, name: str, signature: str) -> Callable[..., Any]:
        function: Any = getattr(self._library, "LLVM" + name)
        result, arguments = signature.split(":")
        function.restype = _TYPES[result]
        function.argtypes = [_TYPES[letter] for letter in arguments]
        return function  # type: ignore[no-any-return]

    def integer(self, bits: int) -> Handle:
        return self.IntTypeInContext(self.context, bits)

    def text(self, getter: Callable[..., Any], handle: Handle) -> bytes:
        """Calls a function that returns characters and writes their count."""
        size = ctypes.c_size_t(0)
        characters = getter(handle, ctypes.byref(size))
        return ctypes.string_at(characters, size.value) if characters else b""

    def name(self, value: Handle) -> bytes:
        return self.text(self.GetValueName2, value)

    def callee_name(self, call: Handle) -> bytes:
        callee = self.GetCalledValue(call)
        return self.name(callee).removeprefix(HOOKED) if self.IsAFunction(callee) else b""

    def is_indirect(self, call: Handle) -> bool:
        callee = self.GetCalledValue(call)
        return not self.IsAConstant(callee) and not self.IsAInlineAsm(callee)

    def is_pointer(self, value: Handle) -> bool:
        return bool(self.GetTypeKind(self.TypeOf(value)) == POINTER_TYPE)

    def arguments(self, call: Handle) -> list[Handle]:
        return self.operands(call)[: self.GetNumArgOperands(call)]

    def opcode(self, value: Handle) -> int:
        """Of an instruction or a constant expression; 0 for anything else."""
        opcode: int = self.GetInstructionOpcode(value)
        if not opcode and self.IsAConstantExpr(value):
            opcode = self.GetConstOpcode(value)
        return opcode

    def operands(self, value: Handle) -> list[Handle]:
        return [self.GetOperand(value, index) for index in range(self.GetNumOperands(value))]

    def base_of(self, pointer: Handle) -> Handle:
        """What it was made from by indexing and casts."""
        while self.opcode(pointer) in (GEP, BITCAST):
            pointer = self.GetOperand(pointer, 0)
        return pointer

    def add_unloaded(self, module: Handle, section: str, data: bytes, group: str = "") -> None:
        """To a section that is no static data and is never collected. One of a group is kept."""
        kind = f'"G",%progbits,{group},comdat' if group else '"",%progbits'
        text = f".pushsection {section},{kind}\n.byte {','.join(map(str, data))}\n.popsection"
        self.AppendModuleInlineAsm(module, text.encode(), len(text))

    def integer_width(self, value: Handle) -> int:
        """0 if the value is not a scalar integer."""
        kind = self.TypeOf(value)
        return self.GetIntTypeWidth(kind) if self.GetTypeKind(kind) == INTEGER_TYPE else 0

    def vector_width(self, value: Handle) -> int:
        """Of all its lanes together; 0 if the value is not a vector of integers."""
        if self.GetTypeKind(kind := self.TypeOf(value)) != VECTOR_TYPE:
            return 0
        lane = self.GetElementType(kind)
        is_integer = self.GetTypeKind(lane) == INTEGER_TYPE
        return self.GetVectorSize(kind) * self.GetIntTypeWidth(lane) if is_integer else 0

    def real_width(self, value: Handle) -> int:
        """0 if the value is neither a float nor a double."""
        return REAL_WIDTHS.get(self.GetTypeKind(self.TypeOf(value)), 0)

    def case_values(self, switch: Handle) -> list[int]:
        """In the order of the switch's successors, after the default."""
        successors = range(1, self.GetNumSuccessors(switch))
        return [self.ConstIntGetZExtValue(self._case_value(switch, at)) for at in successors]

    def is_sanitizer_check(self, instruction: Handle) -> bool:
        return bool(self.GetMetadata(instruction, self._nosanitize))

    def leave_unchecked(self, instruction: Handle) -> None:
        """By sanitizers and probes."""
        nothing = self.MetadataAsValue(self.context, self.MDNodeInContext2(self.context, None, 0))
        self.SetMetadata(instruction, self._nosanitize, nothing)

    def alias_tag(self, instruction: Handle) -> Handle:
        return self.GetMetadata(instruction, self._tbaa)

    def attribute_kind(self, name: bytes) -> int:
        kind: int = self.GetEnumAttributeKindForName(name, len(name))
        return kind

    def attribute(self, name: bytes) -> Handle:
        return self.CreateEnumAttribute(self.context, self.attribute_kind(name), 0)

    def node_operands(self, metadata_value: Handle) -> list[Handle]:
        operands = (ctypes.c_void_p * self.GetMDNodeNumOperands(metadata_value))()
        self.GetMDNodeOperands(metadata_value, operands)
        return list(operands)


def chain(first: Handle, following: Callable[[Handle], Handle]) -> Iterator[Handle]:
    while first:
        yield first
        first = following(first)


def array(handles: Sequence[Handle]) -> Any:
    return (ctypes.c_void_p * len(handles))(*handles)
