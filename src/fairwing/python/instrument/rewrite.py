"""Puts probes in a module's tree. Code that runs once, at import, gets none.

No value's truth is tested that was not tested before: a counter in an expression is one more
operand of `and` or `or`, whose own truth lets the next one through.
"""

import ast
from collections.abc import Iterator

from fairwing.abi.feature_kinds import DIVISOR
from fairwing.python.instrument.operands import Operands
from fairwing.python.instrument.recursion import recursive_names
from fairwing.python.instrument.units import Probes

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_NOT_EVALUATED_HERE = ("annotation", "returns", "type_params", "pattern")


def rewrite(tree: ast.Module, path: str) -> Probes:
    probes = Probes(path, recursive_names(tree))
    _find_functions(tree, probes)
    return probes


def _children(node: ast.AST) -> Iterator[ast.AST]:
    if type(node).__name__ == "TypeAlias":
        return
    for field in node._fields:
        if field not in _NOT_EVALUATED_HERE:
            value = getattr(node, field, None)
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST) and child._fields:
                    yield child


def _find_functions(node: ast.AST, probes: Probes) -> None:
    if isinstance(node, _FUNCTIONS):
        _Function(probes, node.name).define(node)
    elif isinstance(node, ast.Lambda):
        _Function(probes, "<lambda>").visit(node)
    else:
        for child in _children(node):
            _find_functions(child, probes)


class _Function:
    def __init__(self, probes: Probes, name: str) -> None:
        self._probes, self._unit = probes, probes.new_unit(name)
        self._operands = Operands(probes, self._unit)
        self._open: list[int] = []  # the edges on which the present statement runs
        self._breaks: list[int] = []

    def define(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        first = node.body[0]
        has_docstring = (
            isinstance(first, ast.Expr)
            and isinstance(first.value, ast.Constant)
            and isinstance(first.value.value, str)
        )
        node.body[has_docstring:] = self._branch(node.body[has_docstring:], first, [], [])
        if node.name in self._probes.recursive:
            node.body[has_docstring + 1 : has_docstring + 1] = self._operands.depth(
                node.body[has_docstring]
            )

    def _branch(
        self, body: list[ast.stmt], at: ast.AST, after: list[int], guard: list[int]
    ) -> list[ast.stmt]:
        """The statements, as a new edge. `at` gives the line if there are none."""
        at = body[0] if body else at
        edge = self._unit.add_edge(at.lineno, after, guard)  # type: ignore[attr-defined]
        self._open = [edge]
        self._block(body)
        counter = ast.Expr(self._probes.counter(self._unit, edge, False, at))
        return [ast.copy_location(counter, at), *body]

    def _block(self, body: list[ast.stmt]) -> None:
        for statement in body:
            self._unit.add_line(self._open, statement.lineno)
            self.visit(statement)

    def _counter(self, truth: bool, at: ast.expr, guard: list[int]) -> ast.expr:
        edge = self._unit.add_edge(at.lineno, self._open, guard)
        return self._probes.counter(self._unit, edge, truth, at)

    def _counted(self, value: ast.expr, guard: list[int]) -> ast.expr:
        counter = self._counter(False, value, guard)
        self.visit(value)
        return ast.copy_location(ast.BoolOp(ast.Or(), [counter, value]), value)

    def _test(self, node: ast.expr) -> list[int]:
        """Returns the sites in it that may decide which way it goes."""
        sites = self._unit.sites
        first = len(sites)
        self.visit(node)
        return [at for at in range(first, len(sites)) if sites[at][0] != DIVISOR.name]

    def visit(self, node: ast.AST) -> None:
        if method := getattr(self, f"_visit_{type(node).__name__}", None):
            method(node)
        elif isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            _find_functions(node, self._probes)
        else:
            self._visit_children(node)

    def _visit_children(self, node: ast.AST) -> None:
        for child in _children(node):
            self.visit(child)

    def _visit_If(self, node: ast.If) -> None:
        before, ends = self._open, list[int]()
        tests: list[int] = []  # an elif has no counter, so its line goes to the sides after it

        def side(body: list[ast.stmt], at: ast.AST, guard: list[int]) -> list[ast.stmt]:
            edge = len(self._unit.edges)
            body = self._branch(body, at, before, guard)
            self._unit.edges[edge][0][1:1] = tests
            ends.extend(self._open)
            return body

        while True:
            guard = self._test(node.test)
            node.body = side(node.body, node, guard)
            if len(node.orelse) != 1 or not isinstance(node.orelse[0], ast.If):
                break
            node, self._open = node.orelse[0], before
            tests.append(self._unit.place(node.lineno))
        node.orelse = side(node.orelse, node.test, guard)
        self._open = ends

    def _loop(
        self, node: ast.While | ast.For | ast.AsyncFor, head: ast.expr, can_end: bool
    ) -> None:
        guard, before = self._test(head), self._open
        outer, self._breaks = self._breaks, []
        node.body = self._branch(node.body, node, before, guard)
        breaks, self._breaks, self._open = self._breaks, outer, []
        if can_end:
            node.orelse = self._branch(node.orelse, head, before, guard)
        self._open += breaks

    def _visit_While(self, node: ast.While) -> None:
        self._loop(node, node.test, not (isinstance(node.test, ast.Constant) and node.test.value))

    def _visit_For(self, node: ast.For) -> None:
        self._loop(node, node.iter, True)

    _visit_AsyncFor = _visit_For

    def _visit_Try(self, node: ast.Try) -> None:
        before = self._open
        self._block(node.body)
        if node.handlers and self._open:
            node.orelse = self._branch(node.orelse, node.body[-1], self._open, [])
        ends = self._open
        for handler in node.handlers:
            handler.body = self._branch(handler.body, handler, before, [])
            ends = ends + self._open
        self._open = before if node.finalbody else ends
        self._block(node.finalbody)

    _visit_TryStar = _visit_Try

    def _visit_With(self, node: ast.With) -> None:
        before = self._open
        for item in node.items:
            self.visit(item)
        self._block(node.body)
        self._open = self._open or before  # it may swallow what was raised

    _visit_AsyncWith = _visit_With

    def _visit_Match(self, node: ast.Match) -> None:
        self.visit(node.subject)
        before, ends = self._open, []
        for case, guard in zip(node.cases, self._operands.match(node), strict=True):
            self._open = before
            guard += self._test(case.guard) if case.guard else []
            case.body = self._branch(case.body, node, before, guard)
            ends += self._open
        last = node.cases[-1]
        takes_all = isinstance(last.pattern, ast.MatchAs) and not (
            last.pattern.pattern or last.guard
        )
        self._open = ends if takes_all else ends + before

    def _visit_Return(self, node: ast.Return | ast.Raise | ast.Continue | ast.Break) -> None:
        self._visit_children(node)
        self._breaks += self._open if isinstance(node, ast.Break) else []
        self._open = []

    _visit_Raise = _visit_Continue = _visit_Break = _visit_Return

    def _visit_BoolOp(self, node: ast.BoolOp) -> None:
        values, guard = [node.values[0]], self._test(node.values[0])
        for value in node.values[1:]:
            values += [self._counter(isinstance(node.op, ast.And), value, guard), value]
            guard = self._test(value)
        node.values = values

    def _visit_IfExp(self, node: ast.IfExp) -> None:
        guard = self._test(node.test)
        node.body, node.orelse = self._counted(node.body, guard), self._counted(node.orelse, guard)

    def _visit_Lambda(self, node: ast.Lambda) -> None:
        node.body = self._counted(node.body, [])

    def _visit_comprehension(self, node: ast.comprehension) -> None:
        self.visit(node.iter)
        conditions = [self._counter(True, node.target, [])]
        for condition in node.ifs:
            conditions += [condition, self._counter(True, condition, self._test(condition))]
        node.ifs = conditions

    def _visit_Compare(self, node: ast.Compare) -> None:
        self._visit_children(node)
        self._operands.compare(node)

    def _visit_BinOp(self, node: ast.BinOp) -> None:
        self._visit_children(node)
        node.right = self._operands.right_operand(node.left, node.op, node.right)

    def _visit_AugAssign(self, node: ast.AugAssign) -> None:
        self._visit_children(node)
        node.value = self._operands.right_operand(node.target, node.op, node.value)

    def _visit_Subscript(self, node: ast.Subscript) -> None:
        self._visit_children(node)
        self._operands.subscript(node)

    def _visit_Call(self, node: ast.Call) -> None:
        if name := getattr(node.func, "id", None) or getattr(node.func, "attr", None):
            for edge in self._open:
                if name not in self._unit.calls[edge]:
                    self._unit.calls[edge].append(name)
        self._visit_children(node)
        self._operands.call(node)
