"""Prints an exception as its target's author would want to read it."""

import os
import re
import traceback
from types import TracebackType

STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
_MACHINERY = (
    os.path.dirname(__file__) + "/",
    "<frozen importlib",
    STANDARD_LIBRARY + "importlib/_",
)
_HYPOTHESIS = re.compile(r"/(site|dist)-packages/hypothesis/")
_MAX_CHARACTERS = 6000


def is_machinery(path: str) -> bool:
    """The worker, importing, or Hypothesis."""
    return path.startswith(_MACHINERY) or bool(_HYPOTHESIS.search(path))


def is_standard_library(path: str) -> bool:
    return path.startswith(STANDARD_LIBRARY) and "-packages/" not in path


def formatted(exception: BaseException, trace: TracebackType | None) -> str:
    summary = traceback.TracebackException(type(exception), exception, trace)
    summary.stack[:] = [frame for frame in summary.stack if not is_machinery(frame.filename)]
    text, half = "".join(summary.format()), _MAX_CHARACTERS // 2
    return text if len(text) <= 2 * half else f"{text[:half]}\n...\n{text[-half:]}"
