"""Switches single abilities off, to measure them and to test their puzzles.

`FAIRWING_WITHOUT=floats,pruning` is read by the compiler, by Python's probes and by the search.
"""

import os

from fairwing.errors import SetupError

_NAMES = """floats wide indirect formats divisor callee index copy allocation arithmetic depth
    lengths checksums repetition growth wrap influence literals pruning rewording rewinding
    cutting sparing breadth frontier
    boundaries fence solve timing staleness replace differences values
    recording trials annotations
    calls files
    fills otherside
    namespaces landlock filter monitor"""


def switched_off() -> frozenset[str]:
    names = frozenset(filter(None, os.environ.get("FAIRWING_WITHOUT", "").split(",")))
    if unknown := names.difference(_NAMES.split()):  # or it would be measured to have no effect
        raise SetupError(f"FAIRWING_WITHOUT has {min(unknown)}; CONTRIBUTING.md lists the names")
    return names
