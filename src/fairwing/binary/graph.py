"""Every edge of a program, with where it leads and what it calls."""

import bisect
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from fairwing.abi import site_format
from fairwing.binary.program import Site, counters_of
from fairwing.model.program import Location, ModuleKind, ModuleTables

_BUILT_IN_METHODS = {name for kind in (str, bytearray, list, dict, set) for name in dir(kind)}


class Function(NamedTuple):
    record: dict[str, Any]  # of the site table
    tables: ModuleTables
    first_node: int
    first_edge: int  # slots
    first_site: int

    @property
    def nodes(self) -> range:
        return range(self.first_node, self.first_node + len(self.record["edges"]))

    @property
    def is_python(self) -> bool:
        return self.tables.module.kind is ModuleKind.PYTHON


class Graph:
    """A node is an edge of the site table, whether it has a counter or not."""

    def __init__(self, table_sets: Sequence[ModuleTables]) -> None:
        self.table_sets = list(table_sets)
        self.functions: list[Function] = []
        self.owners: list[Function] = []  # by node
        self._entries: dict[str, list[Function]] = {}
        for tables in table_sets:
            edge, site = tables.module.first_edge, tables.module.first_site
            for record in site_format.decode(tables.site_table):
                function = Function(record, tables, len(self.owners), edge, site)
                self.functions.append(function)
                self.owners += [function] * len(record["edges"])
                edge, site = edge + record["counted"], site + len(record["sites"])
                self._entries.setdefault(record["name"], []).append(function)

    def edge(self, node: int) -> Any:
        function = self.owners[node]
        return function.record["edges"][node - function.first_node]

    def places(self, node: int) -> list[Location]:
        places = self.owners[node].record["places"]
        return [Location(*places[at]) for at in self.edge(node)[0]]

    def raw_places(self, node: int) -> list[Any]:
        """The same as lists, which is several times quicker."""
        places = self.owners[node].record["places"]
        return [places[at] for at in self.edge(node)[0]]

    def branching_places(self, node: int) -> list[Location]:
        """Of the branch at its end, and then of each call that this was inlined through."""
        function = self.owners[node]
        numbers = function.record["ends"][node - function.first_node]
        return [Location(*function.record["places"][at]) for at in numbers]

    def is_unwinding(self, node: int) -> bool:
        """It is taken when a call throws, so what blocks it is in the callee."""
        function = self.owners[node]
        return node - function.first_node in function.record["unwinding"]

    def counters(self, node: int) -> list[int]:
        """The slots whose counts add up to its own."""
        function = self.owners[node]
        numbers = counters_of(function.record, node - function.first_node)
        return [function.first_edge + number for number in numbers]

    def successors(self, node: int) -> list[int]:
        first = self.owners[node].first_node
        return [first + number for number in self.edge(node)[1]]

    def predecessors(self, node: int) -> list[int]:
        return [at for at in self.owners[node].nodes if node in self.successors(at)]

    def guards(self, node: int) -> list[int]:
        """The sites of its function whose comparisons lead to it."""
        guard = self.edge(node)[2]
        return [guard] if isinstance(guard, int) else guard or []

    def calls(self, node: int) -> Sequence[str]:
        function = self.owners[node]
        calls: list[str] = function.record["calls"][node - function.first_node]
        return calls

    def site(self, slot: int) -> Site | None:
        """None for one of the compiler's own hooks."""
        if found := self._find(slot, lambda each: each.first_site):
            record, number = found.record, slot - found.first_site
            for kind, at, width, constant in record["sites"][number : number + 1]:
                place = None if at is None else Location(*record["places"][at])
                return Site(kind, place, width, constant)
        return None

    def nodes_of(self, edges: Iterable[int]) -> Iterator[int]:
        """Those whose counters have these slots, in order."""
        for slot in sorted(edges):
            found = self._find(slot, lambda each: each.first_edge)
            if found and slot - found.first_edge < found.record["counted"]:
                yield found.first_node + slot - found.first_edge

    def _find(self, slot: int, first_slot: Callable[[Function], int]) -> Function | None:
        after = bisect.bisect(self.functions, slot, key=first_slot)
        return self.functions[after - 1] if after else None

    def defines(self, name: str) -> bool:
        return name in self._entries

    def named(self, name: str) -> Sequence[Function]:
        return self._entries.get(name, ())

    def onward(self, node: int) -> list[int]:
        """Its successors, and the first nodes of the functions that it calls."""
        nodes = self.successors(node)
        for name in self.calls(node):
            if callee := self._callee(name, node):
                nodes.append(callee.first_node + callee.record["entry"])
        return nodes

    def _callee(self, name: str, node: int) -> Function | None:
        """Of static functions that share a name, the nearest is meant."""
        caller, candidates = self.owners[node], self._entries.get(name, [])
        # In Python a name may mean anything, so it counts only where there is little doubt.
        is_doubtful = len(candidates) > 1 or name in _BUILT_IN_METHODS
        if is_doubtful and caller.is_python:
            file = caller.record["places"][0][0]
            candidates = [each for each in candidates if each.record["places"][0][0] == file]
        if len(candidates) == 1:
            return candidates[0]
        return min(candidates, key=lambda each: abs(each.first_node - node), default=None)

    def nodes_by_line(self, is_wanted: Callable[[str], object]) -> dict[str, dict[int, list[int]]]:
        """For each wanted file."""
        files: dict[str, dict[int, list[int]]] = {}
        is_wanted = functools.cache(is_wanted)
        for function in self.functions:
            places = function.record["places"]
            if any(map(is_wanted, {place[0] for place in places})):
                for node, edge in enumerate(function.record["edges"], function.first_node):
                    for file, line, _ in (places[at] for at in edge[0]):
                        if is_wanted(file):
                            files.setdefault(file, {}).setdefault(line, []).append(node)
        return files

    def totals(self, counts: dict[int, int]) -> list[int]:
        """For each node, from a count for each slot."""
        totals: list[int] = []
        for function in self.functions:
            record, first = function.record, function.first_edge
            if counts.keys().isdisjoint(slots := range(first, first + record["counted"])):
                totals += [0] * len(record["edges"])
                continue
            own = [counts.get(slot, 0) for slot in slots]
            implied = range(len(own), len(record["edges"]))
            totals += own + [sum(own[at] for at in counters_of(record, each)) for each in implied]
        return totals
