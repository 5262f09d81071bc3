"""Source lines of instructions, from debug information."""

import os

from fairwing.compiler.llvm import Handle, Llvm

Place = tuple[str, int, str]  # file, line, function


class Places:
    def __init__(self, llvm: Llvm) -> None:
        self._llvm = llvm
        self._locations: dict[Handle, tuple[Place, ...]] = {None: ()}
        self._scopes: dict[Handle, tuple[str, str]] = {}

    def of(self, instruction: Handle) -> tuple[Place, ...]:
        """The instruction's own line, then each call that it was inlined through."""
        return self._of_location(self._llvm.InstructionGetDebugLoc(instruction))

    def definition(self, function: Handle) -> tuple[str, str]:
        """Its file and its name; both are empty without debug information."""
        scope = self._llvm.GetSubprogram(function)
        return self._of_scope(scope) if scope else ("", "")

    def _of_location(self, location: Handle) -> tuple[Place, ...]:
        places = self._locations.get(location)
        if places is None:
            llvm = self._llvm
            places = self._of_location(llvm.DILocationGetInlinedAt(location))
            if line := llvm.DILocationGetLine(location):
                file, function = self._of_scope(llvm.DILocationGetScope(location))
                places = ((file, line, function), *places)
            self._locations[location] = places
        return places

    def _of_scope(self, scope: Handle) -> tuple[str, str]:
        if scope not in self._scopes:
            llvm = self._llvm
            file = llvm.DIScopeGetFile(scope)
            folder = llvm.text(llvm.DIFileGetDirectory, file) if file else b""
            name = llvm.text(llvm.DIFileGetFilename, file) if file else b""
            # The C API has no getter for a name. A lexical block's operands are its file and its
            # parent; a function's go on to its name.
            operands = llvm.node_operands(llvm.MetadataAsValue(llvm.context, scope))
            while len(operands) == 2:
                operands = llvm.node_operands(operands[1])
            function = llvm.text(llvm.GetMDString, operands[2]) if operands[2] else b""
            path = os.path.normpath(os.path.join(folder, name))
            self._scopes[scope] = os.fsdecode(path), function.decode(errors="replace")
        return self._scopes[scope]
