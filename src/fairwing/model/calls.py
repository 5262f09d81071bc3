"""Whether an input still makes the call that it made when it failed."""

import ast
import re

# What says nothing of the input: a note, what a step returned, an address, and the last step.
_INCIDENTAL = re.compile(
    r"^#(?! Draw ).*|^[\w, ()]+ = (?=state\.)|(?<= at )0x[0-9a-f]+|^state\.teardown\(\)$"
)


def is_same_call(then: str, now: str | None) -> bool:
    """One that no longer fails may go on to further draws and steps, or have new invariants."""
    later = iter(_lines(now or ""))
    return now is not None and all(
        any(_is_same_line(line, other) for other in later) for line in _lines(then)
    )


def _lines(source: str) -> list[str]:
    return [bare for line in source.split("\n") if (bare := _INCIDENTAL.sub("", line))]


def _is_same_line(then: str, now: str) -> bool:
    try:
        return then == now or _is_same(*(ast.parse(at, mode="eval").body for at in (then, now)))
    except (SyntaxError, ValueError, RecursionError):
        return False


def _is_same(then: ast.expr, now: ast.expr) -> bool:
    """A fix may rename a parameter or a field, or add one, and leave each value where it was."""
    if isinstance(then, ast.List | ast.Tuple) and isinstance(now, ast.List | ast.Tuple):
        return len(then.elts) == len(now.elts) and all(map(_is_same, then.elts, now.elts))
    if not (isinstance(then, ast.Call) and isinstance(now, ast.Call)):
        return ast.dump(then) == ast.dump(now)
    if len(then.args) != len(now.args) or len(then.keywords) > len(now.keywords):
        return False
    old, new = ({each.arg: each.value for each in call.keywords} for call in (then, now))
    renamed = (value for name, value in new.items() if name not in old)
    values = [new[name] if name in new else next(renamed) for name in old]
    return all(
        map(_is_same, [then.func, *then.args, *old.values()], [now.func, *now.args, *values])
    )
