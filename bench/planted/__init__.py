"""Bugs that are planted at build time in the benchmark's copies of three libraries.

The places and conditions were chosen by a model that had seen the harnesses, the seeds and the
dictionaries, but no fuzzer's code or results.
"""

from bench.planted import first
from bench.planted.bug import Bug

BUGS = first.BUGS
# By start.
PLANTED: dict[str, tuple[Bug, ...]] = {"bugs": BUGS}
