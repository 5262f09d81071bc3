"""How many executions reached each line and function, over one target or several."""

import bisect
import collections
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from fairwing.analysis.reach import Reach
from fairwing.binary.graph import Graph
from fairwing.binary.source_facts import short_name
from fairwing.source.outline import outline_of


@dataclass
class FunctionCoverage:
    name: str
    line: int  # its first that holds code
    lines: set[int] = field(default_factory=set)
    is_within_reach: bool = False


@dataclass
class FileCoverage:
    hits: dict[int, int] = field(default_factory=dict)  # by line; 0: not reached
    functions: dict[int | str, FunctionCoverage] = field(default_factory=dict)

    @property
    def reached(self) -> int:
        return sum(map(bool, self.hits.values()))


class Lines:
    def __init__(self, is_shown: Callable[[str], bool]) -> None:
        """Functions are told apart only in the files that may be shown."""
        self.files: dict[str, FileCoverage] = collections.defaultdict(FileCoverage)
        self._extents = functools.cache(lambda path: _extents_in(path) if is_shown(path) else [])

    def add(self, graph: Graph, totals: Sequence[int]) -> None:
        """One target. A line that several of its edges run has the count of the commonest."""
        most: dict[tuple[str, int], int] = {}
        reach = Reach(graph, totals)
        for function in graph.functions:
            hits: dict[int, int] = {}  # by place; one that only a site has is left out
            for node, edge in enumerate(function.record["edges"], function.first_node):
                for at in edge[0]:
                    hits[at] = max(hits.get(at, 0), totals[node])
            is_within_reach = function in reach
            for at, count in hits.items():
                path, line, name = function.record["places"][at]
                most[path, line] = max(count, most.get((path, line), 0))
                self._function_at(path, line, name).is_within_reach |= is_within_reach
        for (path, line), count in most.items():
            hits = self.files[path].hits
            hits[line] = hits.get(line, 0) + count

    def _function_at(self, path: str, line: int, name: str) -> FunctionCoverage:
        """Overloads and methods share names, so it is known by where it stands, if possible."""
        extents, name = self._extents(path), short_name(name)
        at = bisect.bisect_right(extents, line, key=lambda each: each.start) - 1
        key = extents[at].start if at >= 0 and line in extents[at] else name
        functions = self.files[path].functions
        function = functions.get(key) or functions.setdefault(key, FunctionCoverage(name, line))
        if line < function.line:  # a lambda starts later than the function around it
            function.name, function.line = name, line
        function.lines.add(line)
        return function


def _extents_in(path: str) -> list[range]:
    return [] if path.endswith(".c") else [each.lines for each in outline_of(path).functions]


LCOV_MARK = "TN:fairwing\n"  # the name of the test


def lcov(files: dict[str, FileCoverage]) -> Iterator[str]:
    for path, file in files.items():
        if "\n" in path or "\r" in path:  # the format has no way to write it
            continue
        shown = [each for each in file.functions.values() if each.name.isprintable()]
        counts = collections.Counter(each.name for each in shown)
        functions = {
            each.name + (f"@{each.line}" if counts[each.name] > 1 else ""): each
            for each in sorted(shown, key=lambda each: each.line)
        }
        hits = {name: max(map(file.hits.__getitem__, at.lines)) for name, at in functions.items()}
        yield f"{LCOV_MARK}SF:{path}\n"
        yield from (f"FN:{each.line},{name}\n" for name, each in functions.items())
        yield from (f"FNDA:{count},{name}\n" for name, count in hits.items())
        yield f"FNF:{len(functions)}\nFNH:{sum(map(bool, hits.values()))}\n"
        yield from (f"DA:{line},{count}\n" for line, count in sorted(file.hits.items()))
        yield f"LF:{len(file.hits)}\nLH:{file.reached}\nend_of_record\n"
