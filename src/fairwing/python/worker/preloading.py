"""Tells from a failed import that an extension module needs a sanitizer's runtime."""

import os
import re

_UNDEFINED = re.compile(r"(/.*): undefined symbol: __(?:asan|ubsan)_")


def library_in(failure: str) -> str | None:
    """Its path may hold spaces, and other paths may stand before it on the line."""
    for match in _UNDEFINED.finditer(failure):
        text = match[1]
        endings = (text[slash.start() :] for slash in re.finditer("/", text))
        if path := next(filter(os.path.isfile, endings), None):
            return path
    return None
