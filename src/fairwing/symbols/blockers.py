"""Finds the branches that were reached but never taken, and ranks them by the code behind them."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterator

from fairwing.abi.protocol import FIRST_SITE_SLOT, SATURATED, C
from fairwing.model.features import Features
from fairwing.model.program import Blocker, Chart, Location
from fairwing.symbols.graph import Function, Graph
from fairwing.symbols.ownership import Ownership, is_library

_NAMED_FUNCTIONS = 4
_MAX_BITS = 4096  # a larger program is ranked by a sample of its edges, to bound the memory


def rank_blockers(graph: Graph, features: Features, most: int, own: Ownership) -> list[Blocker]:
    """Code that several lead to counts for the first, so that no two stand for the same code."""
    scores = dict(zip(features.slots.tolist(), features.scores.tolist(), strict=True))
    reached = graph.totals(scores)
    branches = {
        side: node
        for node, count in enumerate(reached)
        if count
        for side in graph.successors(node)
        if not reached[side]
    }
    following, behind = _code_behind(graph, reached, branches)
    owners = graph.owners
    ran = {owners[node].first_node: owners[node] for node, count in enumerate(reached) if count}
    distances = {first: distance_of(function, own) for first, function in ran.items()}
    by_side = {side: distances[owners[side].first_node] for side in branches}
    # A library's are shown only where no other code has run.
    nearest = min(min(by_side.values(), default=0), max(1, min(distances.values(), default=0)))
    heap = [(-behind[side].bit_count(), side) for side in branches if by_side[side] == nearest]
    heapq.heapify(heap)
    blockers: list[Blocker] = []
    claimed_bits, claimed = 0, set[int]()
    while heap and len(blockers) < most:
        _, side = heapq.heappop(heap)
        unclaimed = behind[side] & ~claimed_bits
        if heap and (rank := -unclaimed.bit_count()) > heap[0][0]:
            heapq.heappush(heap, (rank, side))
        elif nodes := _claim(following, side, claimed):
            claimed_bits |= unclaimed
            blocker = _describe(graph, branches[side], side, nodes, scores)
            # Inlining makes copies of one branch.
            told = {(each.location, each.wanted) for each in blockers}
            if blocker and (blocker.location, blocker.wanted) not in told:
                blockers.append(blocker)
    return blockers


def _claim(following: dict[int, list[int]], root: int, claimed: set[int]) -> list[int]:
    nodes, waiting = [], [root]
    while waiting:
        if (node := waiting.pop()) not in claimed:
            claimed.add(node)
            nodes.append(node)
            waiting += following[node]
    return nodes


def distance_of(function: Function, own: Ownership) -> int:
    """By its last lines, since the first may be inlined from a header."""
    return own.nearest(file for file, _, _ in function.record["places"][-2:])


def _code_behind(
    graph: Graph, reached: list[int], roots: Collection[int]
) -> tuple[dict[int, list[int]], dict[int, int]]:
    """For each unreached node that the roots lead to: its next nodes, and bits for all after it."""
    following: dict[int, list[int]] = {}
    order: list[int] = []  # each after those that it leads to, but for loops

    def visit(node: int) -> Iterator[int]:
        # What another untaken side leads to can be reached without this one.
        onward = [each for each in graph.onward(node) if not reached[each] and each not in roots]
        following[node] = onward
        return iter(onward)

    for root in roots:
        path = [(root, visit(root))]
        while path:
            for child in path[-1][1]:
                if child not in following:
                    path.append((child, visit(child)))
                    break
            else:
                order.append(path.pop()[0])

    sampled = order[:: len(order) // _MAX_BITS + 1]
    behind = dict.fromkeys(order, 0) | {node: 1 << bit for bit, node in enumerate(sampled)}
    for _ in range(2):  # the second pass carries what a loop's head leads to round its body
        for node in order:
            bits = behind[node]
            for child in following[node]:
                bits = bits | behind[child] if bits else behind[child]
            behind[node] = bits
    return following, behind


def _describe(
    graph: Graph, branch: int, side: int, nodes: list[int], scores: dict[int, int]
) -> Blocker | None:
    function, guards = graph.owners[side], graph.guards(side)
    record = function.record
    # Of several comparisons, the one that no input has made equal is in the way.
    options = [(site, _slot_of(function, site, scores)) for site in guards]
    site, slot = min(options, key=lambda each: scores.get(each[1], 0) >= SATURATED, default=(0, 0))
    kind, place, width, wanted = record["sites"][site] if options else ("", None, 0, None)
    lines = graph.places(branch)
    location = Location(*record["places"][place]) if place is not None else lines and lines[-1]
    if not location:
        return None
    if is_library(location.file):  # inlined from a header
        location = next((each for each in lines[::-1] if not is_library(each.file)), location)

    score, progress = scores.get(slot, 0), ""
    if score >= SATURATED:  # it is the other way round, or an order, that was never seen
        wanted = None
    elif kind == "region" and isinstance(wanted, str):
        progress = f"{min(score // 8, len(wanted))} of {len(wanted)} bytes"
    elif score and width:
        progress = f"{score} of {width} bits"
    if not 0 < score < SATURATED:
        slot, score = next(each for each in graph.counters(branch) if each in scores), 1
    names = Counter(filter(None, map(graph.function_name, nodes)))
    return Blocker(
        key=f"{function.chart.build_id[:12]}-{function.first_edge}-{side - function.first_node}",
        location=location,
        leads_to=next((at for at in graph.places(side) if at.function == location.function), None),
        behind=len(nodes),
        functions=tuple(name for name, _ in names.most_common(_NAMED_FUNCTIONS)),
        wanted=wanted,
        progress=progress,
        slot=slot,
        score=score,
    )


def _slot_of(function: Function, site: int, scores: dict[int, int]) -> int:
    """A comparison with a constant string keeps its mark with the string."""
    own, wanted = function.first_site + site, function.record["sites"][site][3]
    if own in scores or not isinstance(wanted, str):
        return own
    slots = string_slots(function.chart, wanted.encode("latin-1", "replace"), C.FW_PLANE_REGION)
    return next((slot for slot in slots if slot in scores and slot >= FIRST_SITE_SLOT), own)


def string_slots(chart: Chart, text: bytes, plane: int) -> Iterator[int]:
    """Of each place in a module's data where the text starts."""
    first = chart.module.first_cell + plane * chart.module.data_bytes
    offset = -1
    while (offset := chart.data.find(text, offset + 1)) >= 0:
        yield first + offset
