"""Switches single abilities of the search off, to measure them and to test their puzzles.

`FAIRWING_WITHOUT=floats,pump` is read by the compiler, by Python's probes and by the search.
"""

import os


def switched_off() -> frozenset[str]:
    return frozenset(filter(None, os.environ.get("FAIRWING_WITHOUT", "").split(",")))
