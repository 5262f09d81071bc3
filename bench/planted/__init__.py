"""Bugs that are planted at build time in the benchmark's copies of three libraries.

The places and conditions were chosen by a model that had seen the harnesses, the seeds and the
dictionaries, but no fuzzer's code or results.

The twenty of the start `triggers` lie in code that the seeds already reach. Their kinds are a
missing check on `size`, `depth`, `count` or `arithmetic`; `framing`, which is behind the format's
own lengths, compression or checksums; and a rare `combination` of features.
"""

from bench.planted import changes, first, overflows, tuned, untuned
from bench.planted.bug import Bug

BUGS = first.BUGS
# Drawn up in pairs of one library and one kind; a random draw split each pair.
TRIGGER_GROUPS = {"tuned": tuned.BUGS, "untuned": untuned.BUGS}
# By start.
PLANTED: dict[str, tuple[Bug, ...]] = {
    "bugs": BUGS,
    "triggers": tuned.BUGS + untuned.BUGS,
    "overflows": overflows.BUGS,
    "changes": changes.BUGS,
}
