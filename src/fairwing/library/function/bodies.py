"""What one function's body does with its parameters, read from LLVM's text at -O0.

The order of statements is ignored: a variable stands for all that was ever stored in it.
"""

import enum
import re
from collections import defaultdict
from collections.abc import Iterator


class Usage(enum.Enum):
    READ = "what it points at is read"
    SET = "what it points at is written before it is read"
    INDEXED = "it points at more than one item"
    COPIED = "a fixed number of bytes is copied to it or from it"
    SCANNED = "what it points at is compared with zero"
    STRING = "it is taken for a C string"
    FORMAT = "it is a format for printf"
    FILLED = "text of any length is written to it"
    FREED = "it is freed or closed"
    OUTSIDE = "it is a path, a command, a host, a descriptor or a process"
    STORED = "it is put where it cannot be followed"
    PASSED = "it goes to a function whose body is unknown"
    OFFSET = "it is a position or a size in another parameter"
    ALLOCATED = "that much memory is asked for"
    SUBSCRIPT = "the item at that very position is used"
    BOUND = "it limits a position, or is counted down"
    # Of a pair of pointers:
    BELOW = "the first stops short of the second"
    UP_TO = "the first may reach the second"
    EQUAL = "they are tested for being the same"


Names = tuple[str, ...]  # one parameter, or a pair

_VALUE = re.compile(r"%(?!struct\.|class\.|union\.)[\w.]+")
_LINE = re.compile(r"^  (?:(%[\w.]+) = )?(?:\w*tail )?(\w+) (.*?)(?:, (?:align |!).*)?$", re.M)
_CALL = re.compile(r'([@%](?:[\w.$]+|"[^"]*"))\((.*)\)')
_BRACKETS = re.compile(r'"[^"]*"|\([^()]*\)|\{[^{}]*\}|\[[^][]*\]|<[^<>]*>')
_CASTS = ("bitcast", "sext", "zext", "trunc", "ptrtoint", "inttoptr")
_ARITHMETIC = re.compile(r"add|sub|mul|[su](div|rem)|shl|[al]shr|and|x?or|phi|select")


def operands_of(text: str) -> list[str]:
    """The last word of each, which is its value."""
    while (shorter := _BRACKETS.sub("_", text)) != text:
        text = shorter
    return [part.split()[-1] for part in text.split(",") if part.strip()]


class Body:
    def __init__(self, parameters: str, text: str) -> None:
        values = operands_of(parameters)
        # A small class comes in parts, and is put together in a variable that has its name.
        self.parameters = [re.sub(r"^%|\.coerce\d*$", "", each) for each in values]
        self.uses: dict[Names, set[Usage]] = defaultdict(set)
        self.calls: list[tuple[str, list[str]]] = []
        self._lines = list(_instructions(text))
        self._made_by = {result: (kind, operands) for result, kind, operands in self._lines}
        self._variables = {result for result, kind, _ in self._lines if kind == "alloca"}
        self._origins: dict[str, set[str]] = defaultdict(set)
        self._held: dict[str, set[str]] = defaultdict(set, {at: {at} for at in self._variables})
        for name in self.parameters:
            self._origins[f"%{name}"].add(name)
        while self._spread():
            pass
        self._positions: set[str] = set()
        for _, kind, operands in sorted(self._lines, key=lambda line: line[1] == "icmp"):
            self._note(kind, operands)

    def parameters_in(self, value: str) -> set[str]:
        return self._origins[value].intersection(self.parameters)

    def _spread(self) -> bool:
        """Whether any value got a new origin, which is a parameter or a variable."""
        has_grown = False
        for result, kind, operands in self._lines:
            into, origins = self._origins[result], set[str]()
            if kind == "store" and operands[1] in self._variables:
                into, origins = self._held[operands[1]], self._origins[operands[0]]
            elif kind == "load" and operands[0] in self._variables:
                origins = self._held[operands[0]]
            elif kind == "getelementptr" and not _is_member(operands):
                origins = self._origins[operands[0]]
            elif kind in _CASTS or _ARITHMETIC.fullmatch(kind):
                origins = origins.union(*(self._origins[each] for each in operands))
            elif kind == "call" and result and re.search(r"(c_str|data|begin)Ev$", operands[0]):
                origins = self._origins[operands[-1]]
            has_grown |= not origins <= into
            into |= origins
        return has_grown

    def _mark(self, value: str, use: Usage) -> None:
        for name in self.parameters_in(value):
            self.uses[name,].add(use)

    def _maker(self, value: str) -> tuple[str, list[str]]:
        kind, operands = self._made_by.get(value, ("", []))
        return self._maker(operands[0]) if kind in _CASTS and operands else (kind, operands)

    def _note(self, kind: str, operands: list[str]) -> None:
        if kind in ("load", "store") and (address := operands[-1]) not in self._variables:
            self._mark(operands[0], Usage.READ if kind == "load" else Usage.STORED)
            for name in self.parameters_in(address) if kind == "store" else ():
                self.uses[name,] |= set() if Usage.READ in self.uses[name,] else {Usage.SET}
            maker, parts = self._maker(address)
            is_item = maker == "getelementptr" and self.parameters_in(address)
            if is_item and self._maker(parts[-1])[0] == "load":
                self._mark(parts[-1], Usage.SUBSCRIPT)
        elif kind == "store" and self._maker(operands[0])[0] in ("add", "sub"):
            if operands[1].endswith(".addr") and operands[1] in self._origins[operands[0]]:
                self.uses[operands[1][1:].removesuffix(".addr"),].add(Usage.BOUND)
        elif kind == "getelementptr" and operands[1:2] != ["0"] and self.parameters_in(operands[0]):
            self._mark(operands[0], Usage.INDEXED)
            self._mark(operands[-1], Usage.OFFSET)
            self._positions |= self._origins[operands[0]] | self._origins[operands[-1]]
        elif kind == "sub":
            self._relate(operands[1], operands[0], Usage.BELOW)
        elif kind == "icmp":
            self._compare(*operands)
        elif kind == "call":
            self.calls.append((operands[0], operands[1:]))
            for name in (name for at in operands[1:] for name in self._held.get(at, ())):
                self.uses[name,].add(Usage.STORED)  # the callee has its variable's address

    def _compare(self, test: str, left: str, right: str) -> None:
        maker, parts = self._maker(left)
        if right == "0" and maker == "load" and parts[0] not in self._variables:
            self._mark(parts[0], Usage.SCANNED)
        for one, other in ((left, right), (right, left)):
            if self._origins[other] & self._positions:
                self._mark(one, Usage.BOUND)
            is_plain = self._maker(one)[0] == "load"  # `at + 4 <= end` stops short of it
            is_strict = test[1:] in (("lt", "ge") if one == left else ("gt", "le"))
            use = Usage.UP_TO if is_plain and not is_strict else Usage.BELOW
            self._relate(one, other, Usage.EQUAL if test in ("eq", "ne") else use)

    def _relate(self, low: str, high: str, use: Usage) -> None:
        for first in self.parameters_in(low):
            for second in self.parameters_in(high) - {first}:
                self.uses[first, second].add(use)


def _is_member(operands: list[str]) -> bool:
    return len(operands) > 2 and operands[1] == "0"


def _instructions(text: str) -> Iterator[tuple[str, str, list[str]]]:
    """Result, kind and operands. A call's first operand is its callee, a comparison's its test."""
    for result, kind, rest in _LINE.findall(text):
        if kind in ("call", "invoke"):
            if "@llvm.dbg" not in rest and (call := _CALL.search(rest)):
                yield result, "call", [call[1], *operands_of(call[2])]
        elif kind in ("load", "getelementptr"):  # each starts with a type
            yield result, kind, operands_of(rest)[1:]
        elif kind == "store":
            yield (
                result,
                kind,
                operands_of(re.sub(r"( syncscope\S+)? (seq_cst|release|monotonic)$", "", rest)),
            )
        elif kind == "icmp":
            yield result, kind, [rest.split()[0], *operands_of(rest)]
        elif kind in (*_CASTS, "phi"):
            yield result, kind, _VALUE.findall(rest)
        elif kind == "alloca" or _ARITHMETIC.fullmatch(kind):
            yield result, kind, operands_of(rest)[kind == "select" :]
