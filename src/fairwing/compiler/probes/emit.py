"""Inserts the probes of each function, with its counters, marks and site table record."""

from fairwing.abi import feature_kinds, site_format
from fairwing.compiler import llvm as ir
from fairwing.compiler.llvm import Handle, Llvm
from fairwing.compiler.probes import gates
from fairwing.compiler.probes.accesses import (
    SCAN_FLAGS,
    Access,
    Comparison,
    Load,
    Region,
    Scan,
    Site,
    Switch,
    WideComparison,
    find_accesses,
)
from fairwing.compiler.probes.extremes import Extreme, find_extremes, recursive_functions
from fairwing.compiler.probes.flow import Flow
from fairwing.compiler.probes.origins import Origins, Storage, written_fields
from fairwing.compiler.probes.site_table import SiteTable

_NO_LIMIT = 2**64 - 1


class Emitter:
    """Works on a module that the gates have been linked into."""

    def __init__(self, llvm: Llvm, module: Handle) -> None:
        self._llvm = llvm
        self._module = module
        self._layout = llvm.GetModuleDataLayout(module)
        self._builder = llvm.CreateBuilderInContext(llvm.context)
        self._site_table = SiteTable(llvm)
        self._i8, self._i16, self._i32, self._i64 = map(llvm.integer, (8, 16, 32, 64))
        self._byte_pointer = llvm.PointerType(self._i8, 0)
        self._zero = llvm.ConstInt(self._i64, 0, 0)
        self._gates = {
            name: llvm.GetNamedFunction(module, f"fairwing.{name}".encode()) for name in gates.NAMES
        }

    def instrument(self, functions: list[Handle]) -> None:
        llvm = self._llvm
        flows = {function: Flow(llvm, function) for function in functions}
        written = written_fields(llvm, list(flows.values()))
        recursive = recursive_functions(
            {llvm.name(function): set(flow.callees.values()) for function, flow in flows.items()}
        )
        for function, flow in flows.items():
            accesses = find_accesses(llvm, flow, Origins(llvm, flow, written), self._layout)
            extremes = find_extremes(llvm, flow, llvm.name(function) in recursive)
            self._instrument(function, flow, [*accesses, *extremes])

    def _instrument(self, function: Handle, flow: Flow, accesses: list[Access]) -> None:
        llvm = self._llvm
        sites = [access for access in accesses if not isinstance(access, Load)]
        record, first_marks, mark_count = self._site_table.describe(function, flow, sites)

        # In one group with the function, the linker keeps or drops all four together. That keeps
        # the three sections in the same order, which is all that ties them to each other.
        group = self._group_of(function)
        table = llvm.ConstStringInContext(llvm.context, record, len(record), 1)
        self._add_global(table, site_format.SECTION.encode(), 1, group, constant=True)
        counters = self._add_zeroes(self._i8, len(flow.counted), b"__fairwing_counters", 1, group)
        marks = None
        if mark_count:
            marks = self._add_zeroes(self._i16, mark_count, b"__fairwing_marks", 2, group)

        for number, block in enumerate(flow.counted):
            llvm.PositionBuilderBefore(self._builder, flow.counter_position(block))
            self._call("count", self._element(counters, number))
        firsts = iter(first_marks)
        for access in accesses:
            if isinstance(access, Load):
                self._probe_load(access)
            else:
                self._probe_site(access, marks, next(firsts), group)

    def _probe_load(self, load: Load) -> None:
        # After the load, so that a sanitizer judges the address first.
        self._llvm.PositionBuilderBefore(
            self._builder, self._llvm.GetNextInstruction(load.instruction)
        )
        gate = "own_load" if load.storage is Storage.THIS_MODULE else "any_load"
        self._call(gate, self._pointer(load.pointer), self._small(load.bits))

    def _probe_site(self, access: Site, marks: Handle, first: int, group: Handle) -> None:
        llvm, site = self._llvm, self._element(marks, first)
        llvm.PositionBuilderBefore(self._builder, access.instruction)
        if isinstance(access, Region):
            self._probe_region(access, site)
        elif isinstance(access, Extreme):
            self._probe_extreme(access, site)
        elif isinstance(access, Scan):
            text = llvm.ConstStringInContext(llvm.context, access.example, len(access.example), 0)
            example = self._add_global(text, None, 1, group, constant=True)
            arguments = access.text, None, example, None
            self._probe_region(Region(access.instruction, arguments, SCAN_FLAGS), site)
        elif isinstance(access, Switch):
            self._probe_switch(access, site, self._element(marks, first + len(access.cases)), group)
        elif isinstance(access, WideComparison):
            self._probe_wide(access, site)
        else:
            self._probe_comparison(access, site)

    def _probe_extreme(self, extreme: Extreme, site: Handle) -> None:
        llvm = self._llvm
        if extreme.is_after:
            llvm.PositionBuilderBefore(self._builder, llvm.GetNextInstruction(extreme.instruction))
        operands = [
            self._pointer(each)
            if llvm.is_pointer(each)
            else llvm.BuildSExtOrBitCast(self._builder, each, self._i64, b"")
            for each in extreme.operands
        ]
        kind = self._small(feature_kinds.SITE_KINDS.index(extreme.kind))
        self._call(extreme.gate, *operands, kind, site)

    def _probe_region(self, access: Region, site: Handle) -> None:
        a, a_size, b, b_size = access.arguments
        if access.kind is feature_kinds.INDIRECT_REGION:
            callee = self._pointer(self._llvm.GetCalledValue(access.instruction))
            self._call(
                "indirect", callee, self._pointer(a), self._pointer(b), self._wide(b_size), site
            )
            return
        regions = self._pointer(a), self._wide(a_size), self._pointer(b), self._wide(b_size)
        self._call("region", *regions, self._small(access.flags), site)

    def _probe_switch(self, access: Switch, site: Handle, whole: Handle, group: Handle) -> None:
        llvm = self._llvm
        values = [llvm.ConstInt(self._i64, n, 0) for n in (len(access.cases), *access.cases)]
        table = llvm.ConstArray(self._i64, ir.array(values), len(values))
        cases = self._element(self._add_global(table, None, 8, group, constant=True), 0)
        self._call(
            "switch", self._wide(access.value), self._small(access.width), site, cases, whole
        )

    def _probe_wide(self, access: WideComparison, site: Handle) -> None:
        llvm, builder, widest = self._llvm, self._builder, self._llvm.integer(gates.MOST_WIDE_BITS)
        scalars = (
            llvm.BuildBitCast(builder, each, llvm.integer(access.width), b"")
            for each in (access.left, access.right)
        )
        operands = [llvm.BuildZExtOrBitCast(builder, each, widest, b"") for each in scalars]
        self._call("wide", *operands, llvm.ConstInt(self._i64, access.width // 8, 0), site)

    def _probe_comparison(self, access: Comparison, site: Handle) -> None:
        common = self._wide(access.left), self._wide(access.right), self._small(access.shape), site
        if any(access.origins):
            origins = [self._pointer(origin) for origin in access.origins]
            gate = (
                "both_loaded"
                if all(access.origins)
                else "left_loaded"
                if access.origins[0]
                else "right_loaded"
            )
            self._call(gate, *common, *origins)
        else:
            self._call("order" if access.ordered else "equal", *common)

    def _group_of(self, function: Handle) -> Handle:
        llvm = self._llvm
        group = llvm.GetComdat(function)
        if not group:
            group = llvm.GetOrInsertComdat(self._module, llvm.name(function))
            llvm.SetComdatSelectionKind(group, ir.NO_DEDUPLICATE)
            llvm.SetComdat(function, group)
        return group

    def _add_zeroes(
        self, element: Handle, count: int, section: bytes, alignment: int, group: Handle
    ) -> Handle:
        zeroes = self._llvm.ConstNull(self._llvm.ArrayType(element, count))
        return self._add_global(zeroes, section, alignment, group, constant=False)

    def _add_global(
        self, value: Handle, section: bytes | None, alignment: int, group: Handle, constant: bool
    ) -> Handle:
        llvm = self._llvm
        # Sanitizers leave variables with this prefix alone.
        variable = llvm.AddGlobal(self._module, llvm.TypeOf(value), b"__llvm_fairwing")
        llvm.SetInitializer(variable, value)
        llvm.SetLinkage(variable, ir.PRIVATE)
        llvm.SetGlobalConstant(variable, constant)
        llvm.SetAlignment(variable, alignment)
        llvm.SetComdat(variable, group)
        if section:
            llvm.SetSection(variable, section)
        return variable

    def _element(self, variable: Handle, index: int) -> Handle:
        llvm = self._llvm
        indices = ir.array([self._zero, llvm.ConstInt(self._i64, index, 0)])
        return llvm.ConstInBoundsGEP2(llvm.GlobalGetValueType(variable), variable, indices, 2)

    def _small(self, number: int) -> Handle:
        return self._llvm.ConstInt(self._i32, number, 0)

    def _wide(self, value: Handle) -> Handle:
        if value is None:
            return self._llvm.ConstInt(self._i64, _NO_LIMIT, 0)
        if width := self._llvm.real_width(value):
            value = self._llvm.BuildBitCast(self._builder, value, self._llvm.integer(width), b"")
        return self._llvm.BuildZExtOrBitCast(self._builder, value, self._i64, b"")

    def _pointer(self, value: Handle) -> Handle:
        if value is None:
            return self._llvm.ConstNull(self._byte_pointer)
        return self._llvm.BuildPointerCast(self._builder, value, self._byte_pointer, b"")

    def _call(self, gate: str, *arguments: Handle) -> None:
        llvm, function = self._llvm, self._gates[gate]
        kind = llvm.GlobalGetValueType(function)
        llvm.BuildCall2(self._builder, kind, function, ir.array(arguments), len(arguments), b"")
