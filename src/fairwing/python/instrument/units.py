"""Numbers the edges and sites of one file, and describes them as the site table does."""

import ast
from typing import Any, NamedTuple

from fairwing.abi import site_format

_PLACEHOLDER = "\0fairwing probe "


def placeholder(number: int) -> frozenset[str]:
    """Probes cannot be written in source, so the tree has these, and the code gets the probes.

    A frozenset has neither a sign nor items, so the compiler cannot fold a probe's operator away.
    """
    return frozenset([f"{_PLACEHOLDER}{number}"])


class OperandProbe(NamedTuple):
    kind: int
    unit: "Unit"
    first_site: int  # within the unit
    site_count: int
    operand_count: int
    constants: tuple[Any, ...]


class Unit:
    """A function, with the lambdas and comprehensions inside it."""

    def __init__(self, path: str, name: str) -> None:
        self._path, self.name = path, name
        self._places: dict[int, int] = {}  # by line
        self.edges: list[list[Any]] = []
        self.calls: list[list[str]] = []
        self.sites: list[list[Any]] = []

    def place(self, line: int) -> int:
        return self._places.setdefault(line, len(self._places))

    def add_edge(self, line: int, after: list[int], guard: list[int]) -> int:
        for earlier in after:
            self.edges[earlier][1].append(len(self.edges))
        self.edges.append([[self.place(line)], [], guard])
        self.calls.append([])
        return len(self.edges) - 1

    def add_line(self, edges: list[int], line: int) -> None:
        place = self.place(line)
        for edge in edges:
            if place not in self.edges[edge][0][-1:]:
                self.edges[edge][0].append(place)

    def record(self) -> bytes:
        return site_format.encode(
            {
                "name": self.name,
                "entry": 0,
                "places": [[self._path, line, self.name] for line in self._places],
                "edges": self.edges,
                "calls": self.calls,
                "counted": len(self.edges),
                "sites": self.sites,
                "ends": [[] for _ in self.edges],
                "unwinding": [],
            }
        )


def _passed_through(probe: ast.expr, operand: ast.expr) -> ast.expr:
    """`probe[operand]`. No binary operator would do: none can give back NotImplemented."""
    always = ast.copy_location(ast.Constant(True), operand)
    # This compiles to the probe alone, but without the warning that a constant has no items.
    hidden = ast.copy_location(ast.IfExp(always, probe, always), operand)
    return ast.copy_location(ast.Subscript(hidden, operand, ast.Load()), operand)


class Probes:
    def __init__(self, path: str, recursive: set[str]) -> None:
        self._path, self.recursive = path, recursive  # the names of functions
        self._units: list[Unit] = []
        self._observers: list[OperandProbe] = []
        self._wanted: list[tuple[Unit | None, int, int]] = []  # an edge, or an observer's operand

    def new_unit(self, name: str) -> Unit:
        self._units.append(Unit(self._path, name))
        return self._units[-1]

    def _placeholder(self, wanted: tuple[Unit | None, int, int], at: ast.AST) -> ast.expr:
        self._wanted.append(wanted)
        value: Any = placeholder(len(self._wanted) - 1)
        return ast.copy_location(ast.Constant(value), at)

    def counter(self, unit: Unit, edge: int, truth: bool, at: ast.AST) -> ast.expr:
        """An expression that counts the edge, and has this truth."""
        operator = ast.UAdd() if truth else ast.USub()
        return ast.copy_location(ast.UnaryOp(operator, self._placeholder((unit, edge, 0), at)), at)

    def observe(self, observer: OperandProbe, operands: list[ast.expr]) -> list[ast.expr]:
        """Expressions with the values of the operands."""
        self._observers.append(observer)
        number = len(self._observers) - 1
        return [
            _passed_through(self._placeholder((None, number, at), operand), operand)
            for at, operand in enumerate(operands)
        ]

    def layout(self) -> tuple[int, int, bytes, list[Any], list[Any]]:
        """Counts of edges and sites, the site table, the observers, and what each placeholder is.

        That is an edge's number, or an observer's number and the position of an operand.
        """
        firsts: dict[Unit, tuple[int, int]] = {}
        edges = sites = 0
        for unit in self._units:
            firsts[unit] = edges, sites
            edges, sites = edges + len(unit.edges), sites + len(unit.sites)
        observers = [
            (each.kind, firsts[each.unit][1] + each.first_site, *each[3:])
            for each in self._observers
        ]
        wanted = [
            firsts[unit][0] + number if unit else (number, at) for unit, number, at in self._wanted
        ]
        return edges, sites, b"".join(unit.record() for unit in self._units), observers, wanted
