"""The runtime's counterpart of the import rules."""

import graphlib
import re

from support import ROOT

RUNTIME = ROOT / "runtime"
# A folder may include only those before it. "." holds what they all share.
LAYERS = [
    "abi",
    "confine",
    "linked",
    ".",
    "calls",
    "coverage",
    "faults",
    "mutate",
    "worker",
    "libfuzzer",
    "python",
    "entries",
]


def includes():
    for path in RUNTIME.rglob("*.[ch]"):
        for name in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE):
            yield (
                path.relative_to(RUNTIME),
                (path.parent / name).resolve().relative_to(RUNTIME.resolve()),
            )


def test_includes_point_down():
    pairs = list(includes())
    upward = [(a, b) for a, b in pairs if LAYERS.index(str(a.parent)) < LAYERS.index(str(b.parent))]
    assert pairs and upward == []


def test_no_two_parts_need_each_other():
    sorter = graphlib.TopologicalSorter()
    for source, header in includes():
        if (part := source.with_suffix("")) != (needed := header.with_suffix("")):
            sorter.add(part, needed)
    order = [str(part) for part in sorter.static_order()]  # raises on a cycle
    assert order.index("coverage/marks") < order.index("worker/execute")
