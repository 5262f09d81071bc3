"""Parses the input as C, with PLY's LALR tables."""

import os
import sys

import atheris

for hook in os.environ.get("ATHERIS_HOOKS", "").split():
    atheris.enabled_hooks.add(hook)

with atheris.instrument_imports():
    import pycparser

    PARSER = pycparser.CParser()


def parse(data):
    # An error in a #line would leave its state to the next input.
    PARSER.clex.lexer.begin("INITIAL")
    try:  # noqa: SIM105 (contextlib would be instrumented too)
        PARSER.parse(data.decode(errors="replace"))
    except Exception:
        pass


if __name__ == "__main__":
    atheris.Setup(sys.argv, parse)
    atheris.Fuzz()
