"""Finds the edges that --focus or a change names, and the way there."""

import functools
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePath

from fairwing.abi.protocol import C
from fairwing.abi.source_table import read_source
from fairwing.analysis.blockers import string_slots
from fairwing.analysis.placed_changes import PlacedChanges
from fairwing.analysis.pointers import Pointers
from fairwing.binary.graph import Function, Graph
from fairwing.errors import SetupError
from fairwing.model.changes import FileChange, Route
from fairwing.source.outline import SOURCE_SUFFIXES
from fairwing.source.ownership import is_library

_MOST_NODES = 4000  # on the way to the goals, the nearest first; a guess
# These are guesses too.
_MOST_UNCALLED, _NEAR_CALLS = 8, 1  # functions whose callers are guessed, so near to a goal
_MOST_HINTS = 48
_COMMON_SHARE = 0.02  # of functions; a word in the names of more is only the program's own jargon
_PART_OF_NAME = re.compile(r"[A-Z]{3,}(?![a-z])|[A-Z]?[a-z]{3,}|[A-Z][a-z]{2}")
_LINES = re.compile(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?", re.DOTALL)
_BUILT = "was built by fairwing-cc with clang and without -g0"


class NoSuchCodeError(SetupError):
    """The build has nothing of that name."""


def route_for(
    graph: Graph, focus: Sequence[str], changes: Sequence[FileChange], is_lenient: bool
) -> Route:
    """With `is_lenient`, a focus may be in another target's code."""
    goals = PlacedChanges(graph, changes).goals if changes else set()
    missing = []
    for place in focus:
        try:
            goals.update(nodes_at(graph, place))
        except NoSuchCodeError:
            if not is_lenient:
                raise
            missing.append(place)
    return _route_to(graph, goals)._replace(missing=missing)


def nodes_at(graph: Graph, place: str) -> list[int]:
    """Of a FUNCTION, FILE, FILE:LINE or FILE:FIRST-LAST. There must be some."""
    span = _LINES.fullmatch(place)
    if not (span or "/" in place or place.endswith(SOURCE_SUFFIXES) or os.path.isfile(place)):  # noqa: PTH113
        return _nodes_in(graph, place)
    file, lines = span[1] if span else place, dict[int, list[int]]()
    for each in graph.nodes_by_line(functools.partial(_names_file, file)).values():
        for line, nodes in each.items():
            lines.setdefault(line, []).extend(nodes)
    if not lines:
        nor = f", nor has any line of {file}" if span else ""
        raise NoSuchCodeError(
            f"{place} has no instrumented code{nor}. Check the name, and that the file {_BUILT}"
        )
    first, last = (int(span[2]), int(span[3] or span[2])) if span else (0, max(lines))
    if first > last:
        raise SetupError(f"{place} runs backwards; write {file}:{last}-{first}")
    if not (
        found := {node for at, nodes in lines.items() if first <= at <= last for node in nodes}
    ):
        nearest = min(lines, key=lambda number: (abs(number - first), -number))
        raise NoSuchCodeError(
            f"{place} has no instrumented code; the nearest line that has is {nearest}"
        )
    return sorted(found)


def _nodes_in(graph: Graph, function: str) -> list[int]:
    name = re.split(r"::|\.", function)[-1]  # debug information has names without their scope
    nodes = []
    for each in graph.functions:
        places = each.record["places"]
        if own := {at for at, place in enumerate(places) if place[2].partition("<")[0] == name}:
            nodes += [node for node in each.nodes if not own.isdisjoint(graph.edge(node)[0])]
    if not nodes:
        import difflib

        names = {place[2] for each in graph.functions for place in each.record["places"]}
        close = "".join(f" Did you mean {at}?" for at in difflib.get_close_matches(name, names, 1))
        raise NoSuchCodeError(
            f"no instrumented function is named {function}.{close} Check the name, and that its "
            f"file {_BUILT}"
        )
    return nodes


def _names_file(name: str, path: str) -> bool:
    parts = PurePath(name).parts
    return PurePath(path).parts[-len(parts) :] == parts or (
        os.path.realpath(name) == os.path.realpath(path)
    )


def _route_to(graph: Graph, goals: Collection[int]) -> Route:
    if not goals:
        return Route()
    before: dict[int, list[int]] = {}
    for node in range(len(graph.owners)):
        for following in graph.onward(node):
            before.setdefault(following, []).append(node)
    nodes, pointers, guesses = sorted(goals), Pointers(graph), 0
    seen = dict.fromkeys(nodes, 0)  # with the number of calls from each to a goal
    for node in nodes:
        function, calls = graph.owners[node], seen[node]
        is_entry = node == function.first_node + function.record["entry"]
        if is_entry and node not in before and calls <= _NEAR_CALLS and guesses < _MOST_UNCALLED:
            before[node], guesses = pointers.nodes_before(function), guesses + 1
            calls = _NEAR_CALLS  # no guess is built on another
        if len(nodes) < len(goals) + _MOST_NODES:
            nodes += (fresh := [each for each in before.get(node, ()) if each not in seen])
            seen |= dict.fromkeys(fresh, calls + is_entry)
    guards = {node: list(_slots_of(graph.owners[node], graph.guards(node))) for node in nodes}
    return Route(
        sorted(goals),
        {node: graph.counters(node) for node in nodes},
        {node: [each for each in before.get(node, ()) if each in seen] for node in nodes},
        guards,
        sorted({slot for node in goals for slot in _sites_on(graph, node)}),
        _hints_of(graph, sorted(goals)[:_MOST_HINTS], pointers.text),
    )


def _hints_of(graph: Graph, goals: Sequence[int], more: Sequence[str]) -> list[bytes]:
    """Code is named after what it handles, so its names often have the input's keywords in them."""
    lines_of = functools.cache(lambda file: read_source(file).splitlines())
    places = [at for node in goals for at in graph.places(node) if not is_library(at.file)]
    texts = [*more, *(graph.owners[node].record["name"] for node in goals)]
    texts += (b"".join(lines_of(at.file)[at.line - 1 : at.line]).decode("latin-1") for at in places)
    jargon = Counter(word for at in graph.functions for word in _words(at.record["name"]))
    most = max(_MOST_UNCALLED, _COMMON_SHARE * len(graph.functions))
    return [word.encode() for word in _words(" ".join(texts)) if jargon[word] <= most][:_MOST_HINTS]


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(map(str.lower, _PART_OF_NAME.findall(text))))


def _sites_on(graph: Graph, node: int) -> Iterator[int]:
    function, places = graph.owners[node], graph.edge(node)[0]
    sites = [number for number, site in enumerate(function.record["sites"]) if site[1] in places]
    return _slots_of(function, sites)


def _slots_of(function: Function, sites: Sequence[int]) -> Iterator[int]:
    """A comparison with a constant string keeps its mark with the string."""
    for site in sites:
        yield function.first_site + site
        if isinstance(text := function.record["sites"][site][3], str) and len(text) > 1:
            needle = text.encode("latin-1", "replace") + b"\0"
            yield from string_slots(function.tables, needle, C.FW_PLANE_REGION)
