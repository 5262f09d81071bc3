"""Tells Python's helpers from its other functions, as the pass does for C and C++."""

import ast
from collections.abc import Iterator

from fairwing.abi.source_table import MAX_HELPER_LINES, Conduct, Role, Use
from fairwing.source.outline import parsed_python

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_LOOPS = ast.For | ast.While | ast.comprehension
_BRANCHES = _LOOPS | ast.If | ast.IfExp | ast.BoolOp | ast.Assert


class PythonRoles:
    def __init__(self, source: bytes) -> None:
        nodes = ast.walk(parsed_python(source))
        self._functions = [node for node in nodes if isinstance(node, Function)]

    def at(self, line: int, name: str) -> Conduct | None:
        """Of the function that has this line, and with no line but this one."""
        around = [
            each
            for each in self._functions
            if each.lineno <= line <= (each.end_lineno or 0)
            and isinstance(each, ast.Lambda) == (name == "<lambda>")
        ]
        if not around:
            return None
        function = around[-1]  # the walk is breadth first
        nodes = list(_body(function))
        busy_lines = {node.lineno for node in nodes if isinstance(node, ast.Call | ast.Compare)}
        if len(busy_lines) > MAX_HELPER_LINES:
            return None
        parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
        role = Role.of(
            any(_tests_data(node, parameters) for node in nodes),
            sum(isinstance(node, _BRANCHES) for node in nodes),
            sum(isinstance(node, ast.Call) for node in nodes),
        )
        if role is Role.WRAPPER and any(isinstance(node, _LOOPS) for node in nodes):
            role = Role.HELPER  # C needs a loop to copy, and Python does not
        return Conduct(role, [(line, _use(nodes, parameters - {"self", "cls"}, line))])


def _body(function: Function) -> Iterator[ast.AST]:
    for statement in function.body if isinstance(function.body, list) else [function.body]:
        yield from ast.walk(statement)


def _is_text(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Constant) and isinstance(node.value, str | bytes) and bool(node.value)
    )


def _is_telling(node: ast.AST) -> bool:
    """A constant other than those that any code may test for, or a name that is written as one."""
    if isinstance(node, ast.Constant):
        return _is_text(node) or node.value not in (None, 0, 1, "", b"")
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return any(map(_is_telling, node.elts))
    return str(getattr(node, "id", None) or getattr(node, "attr", "")).isupper()


def _tests_data(node: ast.AST, parameters: set[str]) -> bool:
    if isinstance(node, ast.Compare):
        sides = [node.left, *node.comparators]
        others = [side for side in sides if not _is_telling(side)]
        is_precondition = all(getattr(side, "id", None) in parameters for side in others)
        return any(map(_is_text, sides)) or (len(others) < len(sides) and not is_precondition)
    if isinstance(node, ast.If | ast.While | ast.IfExp | ast.Assert):
        calls = (each for each in ast.walk(node.test) if isinstance(each, ast.Call))
        return any(_is_telling(argument) for call in calls for argument in call.args)
    return isinstance(node, ast.MatchValue)


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _given_names(nodes: list[ast.AST], parameters: set[str]) -> set[str]:
    """Those, and the variables that are made from them."""
    given = set(parameters)
    for node in nodes:
        if isinstance(node, ast.For | ast.comprehension):
            source, targets = node.iter, [node.target]
        elif isinstance(node, ast.Assign):
            source, targets = node.value, node.targets
        else:
            continue
        if _names(source) & given:
            given.update(*(_names(at) for at in targets if isinstance(at, ast.Name | ast.Tuple)))
    return given


def _use(nodes: list[ast.AST], parameters: set[str], line: int) -> Use:
    given = _given_names(nodes, parameters)
    here = [node for node in nodes if isinstance(node, ast.expr) and node.lineno == line]
    tables = [node.value for node in here if isinstance(node, ast.Subscript)]
    if not any(_names(at) & given for at in here) or not all(_names(at) & given for at in tables):
        return Use.OWN
    owners = tables + [node.value for node in here if isinstance(node, ast.Attribute)]
    is_direct = any(_names(node) & parameters for node in here) and all(
        getattr(owner, "id", None) in parameters for owner in owners
    )
    return Use.PASSED if is_direct else Use.REACHED
