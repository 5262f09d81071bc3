"""Which lines of the user's own code have run."""

from collections.abc import Collection

from fairwing.binary.graph import Graph
from fairwing.source.ownership import Ownership


def own_lines(graph: Graph, has_run: Collection[int], own: Ownership) -> dict[str, list[list[int]]]:
    """By file: those that were reached, and all that hold code. `has_run` are nodes."""
    return {
        file: [[at for at, nodes in lines.items() if any(n in has_run for n in nodes)], [*lines]]
        for file, lines in graph.nodes_by_line(lambda file: not own.distance(file)).items()
    }
