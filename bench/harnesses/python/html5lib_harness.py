"""Parses the input as HTML."""

import os
import sys

import atheris

for hook in os.environ.get("ATHERIS_HOOKS", "").split():
    atheris.enabled_hooks.add(hook)

with atheris.instrument_imports():
    import html5lib
    import html5lib.treebuilders.etree


def parse(data):
    try:  # noqa: SIM105 (contextlib would be instrumented too)
        html5lib.parse(data.decode(errors="replace"))
    except Exception:
        pass


if __name__ == "__main__":
    atheris.Setup(sys.argv, parse)
    atheris.Fuzz()
