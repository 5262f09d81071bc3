"""Imports a test's conftests in its worker, since their top-level code may set the test up."""

import importlib
import importlib.util
import json
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import SourceFileLoader
from types import ModuleType

_VARIABLE = "FAIRWING_CONFTESTS"


def environment(modules: Sequence[ModuleType]) -> list[str]:
    """The settings that make a worker import these, in this order."""
    places = [(module.__name__, module.__file__) for module in modules]
    return [f"{_VARIABLE}={json.dumps(places)}"] if places else []


def import_all(loader_for: Callable[[str, str], SourceFileLoader]) -> None:
    for name, path in json.loads(os.environ.pop(_VARIABLE, "[]")):
        if _is_found_by_name(name, path):
            importlib.import_module(name)
        else:  # the conftests of several folders may share one name
            loader = loader_for(name, path)
            spec = importlib.util.spec_from_file_location(name, path, loader=loader)
            assert spec
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            loader.exec_module(module)


def _is_found_by_name(name: str, path: str) -> bool:
    root = os.path.dirname(path)
    while os.path.isfile(f"{root}/__init__.py") and root != "/":
        root = os.path.dirname(root)
    if root != os.path.dirname(path) and root not in sys.path:
        sys.path.append(root)  # pytest can import a package that is not on the path
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return False
    return spec is not None and os.path.realpath(spec.origin or "") == os.path.realpath(path)
