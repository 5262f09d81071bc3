"""Source lines, and how many executions reached each."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fairwing.model.program import Location
from fairwing.symbols.graph import Graph

MAX_FILE_BYTES = 32 << 20


@dataclass
class FileCoverage:
    hits: dict[int, int] = field(default_factory=dict)  # by line; 0: not reached
    functions: dict[str, tuple[int, int]] = field(default_factory=dict)  # first line, and hits

    @property
    def reached(self) -> int:
        return sum(map(bool, self.hits.values()))


def line_coverage(graph: Graph, counts: dict[int, int]) -> dict[str, FileCoverage]:
    """By file. A line that several edges run has the count of the commonest."""
    files: dict[str, FileCoverage] = {}
    totals = graph.totals(counts)
    for function in graph.functions:
        places, edges = function.record["places"], function.record["edges"]
        hits: dict[int, int] = {}  # by place; one that only a site has is left out
        for node, edge in enumerate(edges, function.first_node):
            for at in edge[0]:
                hits[at] = max(hits.get(at, 0), totals[node])
        for at, count in hits.items():
            path, line, name = places[at]
            file = files.get(path) or files.setdefault(path, FileCoverage())
            file.hits[line] = max(count, file.hits.get(line, 0))
            first, most = file.functions.get(name, (line, 0))
            file.functions[name] = min(first, line), max(most, count)
    return dict(sorted(files.items()))


def lcov(files: dict[str, FileCoverage]) -> Iterator[str]:
    for path, file in files.items():
        if "\n" in path or "\r" in path:  # the format has no way to write it
            continue
        functions = {name: each for name, each in file.functions.items() if name.isprintable()}
        yield f"TN:\nSF:{path}\n"
        yield from (f"FN:{line},{name}\n" for name, (line, _) in functions.items())
        yield from (f"FNDA:{hits},{name}\n" for name, (_, hits) in functions.items())
        yield f"FNF:{len(functions)}\nFNH:{sum(hits > 0 for _, hits in functions.values())}\n"
        yield from (f"DA:{line},{hits}\n" for line, hits in sorted(file.hits.items()))
        yield f"LF:{len(file.hits)}\nLH:{file.reached}\nend_of_record\n"


class SourceFiles:
    def __init__(self, built_before: float | None) -> None:
        """`built_before` is a time after which an edit makes the lines doubtful."""
        self._built_before = built_before
        self._read: dict[str, tuple[list[bytes], str]] = {}

    def read(self, path: str) -> tuple[list[bytes], str]:
        """Its lines, and what is wrong with them."""
        if path not in self._read:
            self._read[path] = self._load(Path(path))
        return self._read[path]

    def _load(self, path: Path) -> tuple[list[bytes], str]:
        try:
            status = path.stat()
            if not path.is_file() or status.st_size > MAX_FILE_BYTES:
                return [], "It is not a file of at most 32 MiB."
            lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
        except (OSError, ValueError) as error:
            return [], f"Its source cannot be read: {getattr(error, 'strerror', error)}."
        is_edited = self._built_before and status.st_mtime > self._built_before
        return (
            lines,
            "It has changed since the last run began, so lines may have moved."
            if is_edited
            else "",
        )

    def excerpt(self, location: Location, context: int) -> list[tuple[int, str]]:
        lines, _ = self.read(location.file)
        numbers = range(
            max(1, location.line - context), min(len(lines), location.line + context) + 1
        )
        return [(number, lines[number - 1][:300].decode(errors="replace")) for number in numbers]


def shortener(paths: list[str]) -> dict[str, str]:
    """Without the folders that a file shares with this one, or with all the others."""
    here = os.getcwd().rstrip("/") + "/"  # noqa: PTH109
    others = [path for path in paths if not path.startswith(here) and path.startswith("/")]
    shared = os.path.commonpath([str(Path(path).parent) for path in others]) if others else ""
    return {
        path: path.removeprefix(here if path.startswith(here) else shared.rstrip("/") + "/")
        for path in paths
    }
