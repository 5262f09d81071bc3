"""Finds a module's stub file."""

import os
import sys
from typing import Any


def stub_of(names: dict[str, Any]) -> str | None:
    """Beside the module that has these globals, or in a package of stubs."""
    if not (file := names.get("__file__")):
        return None
    top, *inner = names.get("__name__", "").split(".")
    inner += ["__init__"] if "__path__" in names else []
    elsewhere = (os.path.join(at, f"{top}-stubs", *inner or ["__init__"]) for at in sys.path)
    beside = os.path.join(os.path.dirname(file), os.path.basename(file).partition(".")[0])
    return next(filter(os.path.isfile, (f"{at}.pyi" for at in (beside, *elsewhere))), None)
