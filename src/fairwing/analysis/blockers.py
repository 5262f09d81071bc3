"""Finds the branches that were reached but never taken, and ranks them by the lines behind them.

All goes by the user's own lines. A branch inside a header, or in one more instance of a template,
so counts only if it hides a line that nothing else has reached.
"""

import heapq
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from fairwing.abi.feature_kinds import SWITCH
from fairwing.abi.protocol import FIRST_SITE_SLOT, SATURATED, C
from fairwing.binary.graph import Function, Graph
from fairwing.binary.source_facts import short_name
from fairwing.model.features import Features
from fairwing.model.program import Blocker, Location, ModuleTables
from fairwing.source.ownership import Ownership

_NAMED_FUNCTIONS = 4
_MAX_BITS = 4096  # a larger program is ranked by a sample of its lines, to bound the memory
_ALLOCATES = re.compile(r"(?i)alloc|strn?dup|^_Zn[wa]")
_ASKS_SYSTEM = re.compile(r"(f?open|f?seek|f?stat|mmap|fwrite|ftell|fdopen)(64|o)?|pthread_\w+")

Line = tuple[str, int]


class Reached(NamedTuple):
    features: Features  # of the corpus
    hit: Collection[int] = ()  # the slots of more edges, such as those of failing inputs
    failures: Collection[Location] = ()

    def totals(self, graph: Graph) -> list[int]:
        """By node; 0 for one that has not run."""
        return graph.totals(dict.fromkeys([*self.hit, *self.features.slots.tolist()], 1))

    def nodes(self, graph: Graph) -> set[int]:
        return {node for node, count in enumerate(self.totals(graph)) if count}


def rank_blockers(
    graph: Graph, reached: Reached, most: int, own: Ownership, goals: Collection[int] = ()
) -> list[Blocker]:
    """Those on the way to the `goals` come first, and last those after a call that may fail."""
    return _Ranking(graph, reached, own, goals).blockers(most)


def distance_of(function: Function, own: Ownership) -> int:
    """By its last lines, since the first may be inlined from a header."""
    return own.nearest(file for file, _, _ in function.record["places"][-2:])


class _Ranking:
    def __init__(
        self, graph: Graph, reached: Reached, own: Ownership, goals: Collection[int]
    ) -> None:
        self._graph, self._own, features = graph, own, reached.features
        self._scores = dict(zip(features.slots.tolist(), features.scores.tolist(), strict=True))
        kept = graph.totals(self._scores)
        self._ran = reached.nodes(graph)
        ran = sorted(self._ran)
        self._seen = {(file, line) for node in ran for file, line, _ in graph.raw_places(node)}
        # A library's are shown only where no other code has run.
        self._nearest = own.nearest({file for file, _ in self._seen})
        self._seen.update((at.file, at.line) for at in reached.failures)
        self._branches = {
            side: node
            for node in ran
            for side in graph.successors(node)
            if kept[node] and side not in self._ran and self._own_places(node)
            if not graph.is_unwinding(side)
        }
        self._following: dict[int, list[int]] = {}
        self._hidden: dict[int, list[Line]] = {}  # by node: own lines that nothing has reached
        self._behind = self._lines_behind(set(goals))

    def _own_places(self, node: int) -> list[Location]:
        places = self._graph.places(node)
        return [at for at in places if self._own.distance(at.file) <= self._nearest]

    def _lines_behind(self, goals: set[int]) -> dict[int, int]:
        """For each unreached node, bits for the lines from there on. The lowest is for goals."""
        graph, following, roots = self._graph, self._following, self._branches
        order: list[int] = []  # each after those that it leads to, but for loops

        def visit(node: int) -> Iterator[int]:
            # What another untaken side leads to can be reached without this one.
            onward = (at for at in graph.onward(node) if at not in self._ran and at not in roots)
            following[node] = [at for at in onward if not graph.is_unwinding(at)]
            return iter(following[node])

        for root in roots:
            path = [(root, visit(root))]
            while path:
                for child in path[-1][1]:
                    if child not in following:
                        path.append((child, visit(child)))
                        break
                else:
                    order.append(path.pop()[0])

        for node in order:
            lines = ((at.file, at.line) for at in self._own_places(node))
            self._hidden[node] = [line for line in lines if line not in self._seen]
        every = list(dict.fromkeys(line for node in order for line in self._hidden[node]))
        bits = {line: 2 << n for n, line in enumerate(every[:: len(every) // _MAX_BITS + 1])}
        behind = {
            node: sum({bits.get(line, 0) for line in self._hidden[node]}) | (node in goals)
            for node in order
        }
        for _ in range(2):  # the second pass carries what a loop's head leads to round its body
            for node in order:
                for child in following[node]:
                    behind[node] |= behind[child]
        return behind

    def blockers(self, most: int) -> list[Blocker]:
        follows = {side: self._fallible_call(side) for side in self._branches}
        claimed_bits, nodes_claimed, lines_claimed = 0, set[int](), set[Line]()

        def rank(side: int) -> tuple[bool, int, int, int]:
            bits = self._behind[side]
            return bool(follows[side]), -(bits & 1), -(bits & ~claimed_bits).bit_count(), side

        heap = sorted(map(rank, self._branches))
        blockers: dict[Line, Blocker] = {}
        ranks: dict[Line, tuple[int, ...]] = {}
        while heap and len(blockers) < most:
            side = heapq.heappop(heap)[-1]
            if heap and rank(side) > heap[0]:
                heapq.heappush(heap, rank(side))
                continue
            claimed_bits |= self._behind[side]
            nodes = self._claim(side, nodes_claimed)
            if not (lines := {at for node in nodes for at in self._hidden[node]} - lines_claimed):
                continue
            lines_claimed |= lines
            blocker = self._describe(side, nodes, lines, follows[side])
            # Such as the cases of one switch.
            if first := blockers.get(key := (blocker.location.file, blocker.location.line)):
                blocker = first._replace(behind=first.behind + len(lines), others=first.others + 1)
            blockers[key] = blocker
            ranks.setdefault(key, rank(side)[:2])
        return [
            blockers[at] for at in sorted(ranks, key=lambda at: (ranks[at], -blockers[at].behind))
        ]

    def _claim(self, root: int, claimed: set[int]) -> list[int]:
        nodes = [root]
        for node in nodes:
            nodes += (
                fresh := [at for at in dict.fromkeys(self._following[node]) if at not in claimed]
            )
            claimed.update(fresh)
        return nodes

    def _fallible_call(self, side: int) -> str:
        """A test of a pointer has no probe, and so is known by the call before it."""
        graph = self._graph
        calls, is_compared = graph.calls(self._branches[side]), bool(graph.guards(side))
        for name in () if graph.owners[side].is_python else calls:
            if _ASKS_SYSTEM.fullmatch(name) or (not is_compared and _ALLOCATES.search(name)):
                return "new" if name.startswith("_Zn") else name
        return ""

    def _describe(self, side: int, nodes: list[int], lines: set[Line], follows: str) -> Blocker:
        graph, scores, branch = self._graph, self._scores, self._branches[side]
        function = graph.owners[side]
        record = function.record
        # Of several comparisons, the one that no input has made equal is in the way.
        options = [(site, _slot_of(function, site, scores)) for site in graph.guards(side)]
        site, slot = min(options, key=lambda at: scores.get(at[1], 0) >= SATURATED, default=(0, 0))
        kind, place, width, wanted = record["sites"][site] if options else ("", None, 0, None)
        own = self._own_places(branch)
        location = None if place is None else Location(*record["places"][place])
        if not location or self._own.distance(location.file) > self._nearest:
            location = next((at for at in graph.branching_places(branch) if at in own), own[-1])
            wanted = wanted if isinstance(wanted, str) else None  # a header's own number

        score, progress = scores.get(slot, 0) if options else 0, ""
        if score >= SATURATED:  # it is the other way round, or an order, that was never seen
            wanted = None
        elif kind == "region" and isinstance(wanted, str):
            progress = f"{min(score // 8, len(wanted))} of {len(wanted)} bytes"
        elif score and width:
            progress = f"{score} of {width} bits"
        if not 0 < score < SATURATED:
            slot, score = next(each for each in graph.counters(branch) if each in scores), 1
        hidden = [at for node in nodes for at in self._own_places(node) if at[:2] in lines]
        names = Counter(short_name(at.function) for at in set(hidden))
        build = function.tables.build_id[:12]
        return Blocker(
            key=f"{build}-{function.first_edge}-{side - function.first_node}",
            location=location._replace(function=short_name(location.function)),
            leads_to=next((at for at in hidden if at.function == location.function), hidden[0]),
            behind=len(lines),
            functions=tuple(sorted(names, key=lambda at: (-names[at], at))[:_NAMED_FUNCTIONS]),
            wanted=wanted,
            progress=progress,
            slot=slot,
            score=score,
            branch_edges=tuple(graph.counters(branch)),
            side_edges=tuple(graph.counters(side)),
            site=_observed_slot(function, site) if options else 0,
            follows=follows,
            comparison=kind,
        )


def _observed_slot(function: Function, site: int) -> int:
    """The value of a switch is logged at its first case."""
    sites = function.record["sites"]

    def is_case(number: int) -> bool:
        return bool(sites[number][0] == SWITCH.name and sites[number][3] is not None)

    while site and is_case(site) and is_case(site - 1):
        site -= 1
    return function.first_site + site


def _slot_of(function: Function, site: int, scores: Mapping[int, int]) -> int:
    """A comparison with a constant string keeps its mark with the string."""
    own, wanted = function.first_site + site, function.record["sites"][site][3]
    if own in scores or not isinstance(wanted, str):
        return own
    slots = string_slots(function.tables, wanted.encode("latin-1", "replace"), C.FW_PLANE_REGION)
    return next((slot for slot in slots if slot in scores and slot >= FIRST_SITE_SLOT), own)


def string_slots(tables: ModuleTables, text: bytes, plane: int) -> Iterator[int]:
    """Of each place in a module's data where the text starts."""
    first = tables.module.first_cell + plane * tables.module.data_bytes
    offset = -1
    while (offset := tables.data.find(text, offset + 1)) >= 0:
        yield first + offset
