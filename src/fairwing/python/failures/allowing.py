"""Which exceptions a name on the command line or on a mark stands for."""

import builtins
import sys
from collections.abc import Sequence

from fairwing.python.failures.accidents import accidents_in

SKIPS = ("Skipped", "XFailed", "SkipTest")  # pytest's and unittest's


def full_name(kind: type) -> str:
    is_short = kind.__module__ in ("builtins", "__main__")
    return kind.__qualname__ if is_short else f"{kind.__module__}.{kind.__qualname__}"


def listed(options: Sequence[str]) -> list[str]:
    """Each may be a list with commas."""
    return [name.strip() for option in options for name in option.split(",") if name.strip()]


def failure_in(exception: BaseException, names: Sequence[str]) -> BaseException | None:
    """Itself, or if it is allowed, an accident that it wraps and that is not."""
    return wrapped_in(exception, names) if is_allowed(type(exception), names) else exception


def wrapped_in(allowed: BaseException, names: Sequence[str]) -> BaseException | None:
    if allowed.__context__ is allowed.__cause__ is None or type(allowed).__name__ in SKIPS:
        return None
    return next((at for at in accidents_in(allowed) if not is_allowed(type(at), names)), None)


def is_allowed(kind: type, names: Sequence[str]) -> bool:
    return any(goes_by(base, name) for base in kind.__mro__ for name in names)


def goes_by(kind: type, name: str) -> bool:
    """A class may be known by any module that exports it, as json.JSONDecodeError is."""
    owner, _, last = name.rpartition(".")
    if last == kind.__name__ and (
        not owner or f".{owner}." in f".{kind.__module__}.{kind.__qualname__}"
    ):
        return True
    first, *rest = name.split(".")
    thing = sys.modules.get(first) if rest else getattr(builtins, first, None)
    for end, part in enumerate(rest, 2):
        module = sys.modules.get(".".join([first, *rest][:end]))
        thing = module or getattr(thing, part, None)
    return thing is kind
