"""Lays a change over one build: which edges its lines are, and which of them have run."""

import bisect
import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from fairwing.analysis.reach import ROOTS, Reach
from fairwing.binary.graph import Graph
from fairwing.model.changes import ChangedLines, FileChange, Nearness
from fairwing.model.program import Location
from fairwing.source.outline import HEADER_SUFFIXES, SOURCE_SUFFIXES, Outline, outline_of
from fairwing.source.ownership import INSTALLED, is_library
from fairwing.source.stretches import stretches_of

_MOST_USES = 200  # lines, of a changed macro or table; past this, aiming at them is no aim

Lines = dict[int, list[int]]  # the nodes of each


class PlacedChanges:
    def __init__(self, graph: Graph, changes: Sequence[FileChange]) -> None:
        self._graph, self._changes = graph, changes
        self._by_path = {change.path: change for change in changes}
        self.change_of = functools.cache(self._change_of)
        self._built: dict[str, Lines] = {}  # by the name of the change
        self.built_paths: dict[str, FileChange] = {}
        for file, lines in graph.nodes_by_line(self.change_of).items():
            change = self.built_paths[file] = self.change_of(file) or changes[0]
            for line, nodes in lines.items():
                self._built.setdefault(change.name, {}).setdefault(line, []).extend(nodes)
        self.lines: dict[str, Lines] = {}  # that changed and hold code
        # Changed statements that the build has no code for, and the lines that run when each does.
        self._folded: dict[str, dict[int, range]] = {}
        self.goals: set[int] = set()  # the nodes of the lines, and of what stands for the rest
        self._absent: dict[FileChange, set[str]] = {}  # that this build lacks; its functions
        self._diffuse: set[FileChange] = set()  # outside functions, so any of them may depend on it
        names: set[str] = set()
        for change in changes:
            names.update(self._place(change))
        if names:
            self.goals.update(self._uses_of(names))

    def _change_of(self, file: str) -> FileChange | None:
        """A build may have been made from a copy of the sources, or in a container."""
        if "\0" in file or (real := os.path.realpath(file)) in self._by_path:
            return None if "\0" in file else self._by_path[real]
        if installed := INSTALLED.search(file):
            copied = (at for at in self._changes if f"/{at.name}".endswith(installed[1]))
            return min(copied, key=lambda each: len(each.name), default=None)
        alike = (each for each in self._changes if file.endswith(f"/{each.name}"))
        change = max(alike, key=lambda each: len(each.name), default=None)
        if not change or (is_library(file) and "/" not in change.name):
            return None
        is_neighbour = real.startswith(change.path.removesuffix(change.name))
        return None if is_neighbour and not is_library(file) else change

    def _place(self, change: FileChange) -> Iterator[str]:
        """Yields the names that it defines anew."""
        built = self._built.get(change.name, {})
        is_source = change.path.endswith(SOURCE_SUFFIXES) and not is_library(change.path)
        if not (is_source or built):
            return
        outline = outline_of(change.path) if is_source else Outline([], set(), [], [])
        changed = {*outline.code, *built} if change.lines is None else change.lines
        if exact := {line: built[line] for line in sorted(changed) if line in built}:
            self.lines[change.name] = exact
            self.goals.update(*exact.values())
        gaps = set(change.gaps - outline.code.intersection(changed))
        others = (outline.code.intersection(changed) - built.keys()) | gaps
        if not built and others:
            self._absent[change] = {name for each in outline.functions for name in each.names}
        is_shared = bool(built) or change.path.endswith(HEADER_SUFFIXES) or not outline.functions
        numbers = sorted(built)
        for function, names in outline.functions:
            inside = others.intersection(function)
            others -= inside
            # What was deleted from the end of a Python function stood before the line after it.
            if change.is_python and function.stop in gaps:
                inside.add(function[-1])
            gaps.difference_update(function[1:])
            if built and not change.is_python and (folded := inside.intersection(changed)):
                stretches = stretches_of(outline.text, function)
                for line in folded & stretches.keys():
                    self._folded.setdefault(change.name, {})[line] = stretches[line]
            if not exact.keys().isdisjoint(function):
                inside = inside.intersection(change.gaps)  # the rest are braces and the like
            elif inside and is_shared and built.keys().isdisjoint(function):
                self._diffuse.add(change)  # the optimiser has folded it into its callers
                yield from names
            for line in inside:
                at = bisect.bisect_left(numbers, line)
                near = [each for each in numbers[max(0, at - 1) : at + 1] if each in function]
                self.goals.update(*(built[each] for each in near))
        if gaps and is_shared:
            self._diffuse.add(change)
        for statement in outline.statements if is_shared else ():
            if hit := others.intersection(statement.lines):
                self._diffuse.add(change)
                text = " ".join(outline.text[line - 1] for line in {*hit, statement.lines[0]})
                yield from statement.names.intersection(re.findall(r"\w+", text))

    def _uses_of(self, names: Iterable[str]) -> list[int]:
        pattern = re.compile(rf"\b({'|'.join(map(re.escape, names))})\b")
        uses: dict[str, list[list[int]]] = {}
        for file, lines in self._graph.nodes_by_line(lambda file: not is_library(file)).items():
            text = outline_of(file).text
            for line, nodes in lines.items():
                for name in pattern.findall(text[line - 1]) if line <= len(text) else ():
                    uses.setdefault(name, []).append(nodes)
        return [n for each in uses.values() if len(each) <= _MOST_USES for at in each for n in at]

    def nearness(self, kept: Sequence[int], totals: Sequence[int]) -> Nearness:
        """`kept` says which nodes the corpus runs, and `totals` which any input has."""
        if any(kept[node] for node in self.goals):
            return Nearness.REACHES
        # A build may have a file under another name, as in an amalgamation.
        defined = {name for names in self._absent.values() for name in names} - set(ROOTS)
        if any(map(self._graph.defines, defined)):
            return Nearness.MAY_REACH
        if any(change.name in self._built for change in self._diffuse):
            return Nearness.MAY_REACH
        reach = Reach(self._graph, totals) if self.goals else ()
        is_within = any(self._graph.owners[node] in reach for node in self.goals)
        return Nearness.MAY_REACH if is_within else Nearness.UNRELATED

    def account(
        self, kept: Sequence[int], totals: Sequence[int], failures: Iterable[Location]
    ) -> ChangedLines:
        """In doubt, a line is not reached."""
        failed = {(at.file, at.line) for at in failures}
        ran = {(change.name, line) for file, line in failed if (change := self.change_of(file))}
        nodes = {node for lines in self.lines.values() for at in lines.values() for node in at}
        for name, folded in self._folded.items():
            for line in {at for each in set(folded.values()) for at in each}:
                nodes.update(self._built[name].get(line, ()))
        for node in filter(totals.__getitem__, nodes):
            for file, line in self._lines_run(node, bool(kept[node]), totals, failed):
                if change := self.change_of(file):
                    ran.add((change.name, line))
        reached = {
            name: {at: (name, at) in ran for at in lines} for name, lines in self.lines.items()
        }
        for name, folded in self._folded.items():
            has_run = {each: any((name, at) in ran for at in each) for each in set(folded.values())}
            reached.setdefault(name, {}).update({at: has_run[each] for at, each in folded.items()})
        absent = (each for each in self._absent if not each.path.endswith(HEADER_SUFFIXES))
        return ChangedLines(reached, frozenset(at.name for at in absent if at not in self._diffuse))

    def _lines_run(
        self, node: int, is_kept: bool, totals: Sequence[int], failed: set[tuple[str, int]]
    ) -> list[tuple[str, int]]:
        """An edge is counted as it begins, and a failure or an exception may cut it short."""
        lines = [(file, line) for file, line, _ in self._graph.raw_places(node)]
        following = self._graph.successors(node)
        if any(totals[each] for each in following):
            return lines
        stop = next((number for number, line in enumerate(lines) if line in failed), None)
        # In Python an input that raises may be kept too, so that shows nothing.
        if stop is not None and (following or not is_kept or lines[stop][0].endswith(".py")):
            return lines[: stop + 1]
        return lines[:1] if following else lines
