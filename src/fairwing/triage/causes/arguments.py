"""Says which argument of a typed target a change of its input has changed."""

import ast
from typing import NamedTuple


class ChangedArgument(NamedTuple):
    name: str
    failing: str  # its value, as source
    passing: str


def changed_argument(failing: str, passing: str) -> ChangedArgument | None:
    """The innermost keyword whose value is all that differs between two calls in Python."""
    try:
        one: ast.AST = ast.parse(failing)
        other: ast.AST = ast.parse(passing)
    except (SyntaxError, ValueError, RecursionError):
        return None
    changed = None
    while True:
        ones, others = [*ast.iter_child_nodes(one)], [*ast.iter_child_nodes(other)]
        pairs = [(a, b) for a, b in zip(ones, others, strict=False) if ast.dump(a) != ast.dump(b)]
        if len(ones) != len(others) or len(pairs) != 1:
            return changed
        ((one, other),) = pairs
        if isinstance(one, ast.keyword) and isinstance(other, ast.keyword) and one.arg:
            changed = ChangedArgument(one.arg, ast.unparse(one.value), ast.unparse(other.value))
