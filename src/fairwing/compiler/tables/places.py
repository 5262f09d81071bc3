"""Source lines of instructions, from debug information."""

import os
import re

from fairwing.abi.source_table import read_source
from fairwing.compiler.llvm import Handle, Llvm

Place = tuple[str, int, str]  # file, line, function

_LINE_DIRECTIVE = re.compile(rb'^\s*#\s*(?:line\s+)?\d+\s+"([^"/][^"]*)"', re.MULTILINE)
_UNIT = 5  # among the operands of a function's debug information


class Places:
    def __init__(self, llvm: Llvm) -> None:
        self._llvm = llvm
        self._locations: dict[Handle, tuple[Place, ...]] = {None: ()}
        self._scopes: dict[Handle, tuple[str, str]] = {}
        self._units: set[Handle] = set()
        self.moved: dict[str, str] = {}  # as in `source_table`, for the functions met so far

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
            if len(operands) > _UNIT and operands[_UNIT] not in self._units:
                self._read_unit(operands[_UNIT])
            file_name = os.fsdecode(path)
            file_name = self.moved.get(file_name, file_name)
            self._scopes[scope] = file_name, function.decode(errors="replace")
        return self._scopes[scope]

    def _read_unit(self, unit: Handle) -> None:
        """A generator names files from the folder that it ran in, which clang cannot know."""
        llvm = self._llvm
        self._units.add(unit)
        if not unit:
            return
        texts = llvm.node_operands(llvm.node_operands(unit)[0])[:2]
        name, folder = (os.fsdecode(llvm.text(llvm.GetMDString, at)) if at else "" for at in texts)
        source = os.path.normpath(os.path.join(folder, name))
        for named in map(os.fsdecode, set(_LINE_DIRECTIVE.findall(read_source(source)))):
            taken = os.path.normpath(os.path.join(folder, named))
            if not os.path.exists(taken) and (found := _found_above(source, named)):
                self.moved[taken] = found


def _found_above(source: str, name: str) -> str | None:
    while (folder := os.path.dirname(source)) != source:
        if os.path.isfile(path := os.path.normpath(os.path.join(source := folder, name))):
            return path
    return None
