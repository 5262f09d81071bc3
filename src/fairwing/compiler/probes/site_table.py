"""Describes a function's edges and sites, as `site_format` lays them out."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fairwing.abi import feature_kinds, site_format
from fairwing.compiler import llvm as ir
from fairwing.compiler.llvm import Handle, Llvm
from fairwing.compiler.probes.accesses import Comparison, Region, Scan, Site, Switch
from fairwing.compiler.probes.extremes import Extreme
from fairwing.compiler.probes.flow import Flow
from fairwing.compiler.tables.constants import string_at
from fairwing.compiler.tables.places import Place, Places

_JOINING = (ir.AND, ir.OR, ir.XOR, ir.SELECT, ir.FREEZE, ir.ICMP)


class FunctionRecord(NamedTuple):
    record: bytes
    first_marks: list[int]  # of each site
    mark_count: int


def _is_call(callee: bytes) -> bool:
    return bool(callee) and not callee.startswith((b"llvm.", b"__ubsan_"))


class SiteTable:
    def __init__(self, llvm: Llvm) -> None:
        self._llvm, self._places = llvm, Places(llvm)

    def describe(self, function: Handle, flow: Flow, sites: list[Site]) -> FunctionRecord:
        numbers: dict[Place, int] = {}

        def number_places(instruction: Handle) -> list[int]:
            return [numbers.setdefault(at, len(numbers)) for at in self._places.of(instruction)]

        marks: list[Any] = []
        first_marks = []
        for site in sites:
            first_marks.append(len(marks))
            place = next(iter(number_places(site.instruction)), None)
            marks += [[kind, place, *rest] for kind, *rest in self._marks_of(site)]

        block_places = {
            block: [number for at, op in code if op != ir.PHI for number in number_places(at)]
            for block, code in flow.code.items()
        }
        pairs = zip(sites, first_marks, strict=True)
        tests = {site.instruction: first for site, first in pairs if not isinstance(site, Extreme)}
        guards = self._guards(flow, tests)
        edges, calls, ends = [], [], []
        for block in flow.edges:
            path = flow.path_from(block)
            places = dict.fromkeys(number for step in path for number in block_places[step])
            following = [flow.edge_numbers.get(target) for target in flow.successors[path[-1]]]
            edges.append([list(places), [n for n in following if n is not None], guards.get(block)])
            ends.append(number_places(flow.code[path[-1]][-1][0]) if len(following) > 1 else [])
            called = (flow.callees.get(at, b"") for step in path for at, _ in flow.code[step])
            calls.append(
                sorted({name.decode(errors="replace") for name in called if _is_call(name)})
            )
        record = {
            "name": self._llvm.name(function).decode(errors="replace"),
            "entry": flow.edge_numbers[next(iter(flow.code))],
            "places": list(numbers),
            "edges": edges,
            "calls": calls,
            "ends": ends,
            "unwinding": [
                number
                for number, block in enumerate(flow.edges)
                if any(opcode == ir.LANDING_PAD for _, opcode in flow.code[block])
            ],
            "counted": len(flow.counted),
            "sites": marks,
        }
        return FunctionRecord(site_format.encode(record), first_marks, len(marks))

    def _marks_of(self, site: Site) -> Iterator[tuple[str, int, int | str | None]]:
        """The kind, width and constant of each."""
        if isinstance(site, Switch):
            yield from ((feature_kinds.SWITCH.name, site.width, at) for at in (*site.cases, None))
        elif isinstance(site, Region):
            yield site.kind.name, 0, self._wanted_text(site)
        elif isinstance(site, Extreme):
            count = feature_kinds.CALLEE_MARKS if site.kind is feature_kinds.CALLEE else 1
            yield from [(site.kind.name, 0, None)] * count
        elif isinstance(site, Scan):
            yield feature_kinds.FORMAT.name, 0, site.example.decode("latin-1")
        elif isinstance(site, Comparison):
            yield site.kind.name, site.width, site.constant
        else:
            yield feature_kinds.WIDE.name, site.width, None

    def _wanted_text(self, region: Region) -> str | None:
        a, _, b, size = region.arguments
        text = string_at(self._llvm, b) or string_at(self._llvm, a)
        if text and size and self._llvm.IsAConstantInt(size):
            text = text[: self._llvm.ConstIntGetZExtValue(size)]
        return text.decode("latin-1") if text else None

    def _guards(self, flow: Flow, first_marks: dict[Handle, int]) -> dict[Handle, list[int]]:
        llvm = self._llvm
        guards: dict[Handle, list[int]] = {}
        for block, targets in flow.successors.items():
            terminator, opcode = flow.code[block][-1]
            if opcode == ir.SWITCH and terminator in first_marks:
                values, first = llvm.case_values(terminator), first_marks[terminator]
                for rank, index in enumerate(sorted(range(len(values)), key=values.__getitem__)):
                    guards[llvm.GetSuccessor(terminator, index + 1)] = [first + rank]
            elif len(targets) == 2:
                marks = self._marks_behind(llvm.GetOperand(terminator, 0), first_marks)
                guards |= dict.fromkeys(targets, marks)
        return guards

    def _marks_behind(
        self, value: Handle, first_marks: dict[Handle, int], depth: int = 4
    ) -> list[int]:
        """Through the logic that joins conditions, and the test of what memcmp returned."""
        if value in first_marks:
            return [first_marks[value]]
        if not depth or self._llvm.GetInstructionOpcode(value) not in _JOINING:
            return []
        operands = self._llvm.operands(value)
        return [
            mark for each in operands for mark in self._marks_behind(each, first_marks, depth - 1)
        ]
