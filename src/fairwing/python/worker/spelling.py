"""Names each --allow, --include and --exclude that matches nothing, once the target is imported."""

import sys
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from importlib.machinery import PathFinder

from fairwing.python.failures.allowing import full_name, goes_by


def unknown_exceptions(names: Sequence[str]) -> Iterator[str]:
    classes = set(_subclasses(BaseException)) if names else set()
    for name in names:
        owner = name.rpartition(".")[0]
        if not any(goes_by(kind, name) for kind in classes) and not _may_come_later(owner):
            known = [full_name(kind) if owner else kind.__name__ for kind in classes]
            hint = _hint(name, known)
            yield f"--allow {name} names no exception that the target has loaded{hint}"


def unknown_modules(option: str, patterns: Sequence[str]) -> Iterator[str]:
    for pattern in patterns:
        is_loaded = any(fnmatchcase(name, pattern) for name in sys.modules)
        if not is_loaded and not _may_come_later(pattern.partition("*")[0].rstrip(".")):
            hint = _hint(pattern, list(sys.modules))
            yield f"{option} {pattern} matches no module that the target can import{hint}"


def _subclasses(kind: type) -> Iterator[type]:
    yield kind
    subclasses: list[type] = type.__subclasses__(kind)
    for subclass in subclasses:
        yield from _subclasses(subclass)


def _may_come_later(module: str) -> bool:
    """Whether an input could yet import it. Looking for it imports nothing."""
    if not module or module in sys.modules:
        return False
    name, path = "", None
    for part in module.split("."):
        name = f"{name}.{part}".lstrip(".")
        if name in sys.modules:
            path = getattr(sys.modules[name], "__path__", [])
        elif name in sys.builtin_module_names:
            path = []
        elif spec := PathFinder.find_spec(part, path):
            if spec.submodule_search_locations is None:
                return True  # what follows may be a class in it
            path = list(spec.submodule_search_locations)
        else:
            return False
    return True


def _hint(word: str, known: list[str]) -> str:
    import difflib

    close = difflib.get_close_matches(word, sorted(known), 1)
    return f"; did you mean {close[0]}?" if close else ""
