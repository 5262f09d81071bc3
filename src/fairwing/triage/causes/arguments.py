"""Says what a change of its input has changed in the calls that a typed target makes."""

import ast
import difflib
from typing import NamedTuple

from fairwing.source.excerpts import shortened


class ChangedCall(NamedTuple):
    keyword: str | None  # of the one argument that differs; None: the rest are whole lines
    failing: str  # as source; either may be empty
    passing: str

    @property
    def subject(self) -> str:
        if self.keyword:
            return f"argument `{self.keyword}`"
        return f"{'a value in ' * bool(self.passing)}`{self.failing}`"

    @property
    def change(self) -> str:
        """What the passing input has."""
        if self.keyword:
            return f"has {self.keyword}={self.passing}"
        return f"has `{self.passing}`" if self.passing else f"lacks `{self.failing}`"


def changed_call(failing: str, passing: str) -> ChangedCall | None:
    """Both are Python or C. None if the failing one has nothing that the other lacks."""
    if changed := _changed_keyword(failing, passing):
        return changed
    lines, others = ([line.strip() for line in each.splitlines()] for each in (failing, passing))
    for edit, first, _, other, _ in difflib.SequenceMatcher(
        None, lines, others, False
    ).get_opcodes():
        if edit in ("replace", "delete"):
            pair = lines[first], others[other] if edit == "replace" else ""
            return ChangedCall(None, *(shortened(each.rstrip(";")) for each in pair))
    return None


def _changed_keyword(failing: str, passing: str) -> ChangedCall | None:
    """The innermost one whose value is all that differs."""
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
            values = (shortened(ast.unparse(each.value)) for each in (one, other))
            changed = ChangedCall(one.arg, *values)
