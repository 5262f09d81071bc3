"""Says at the end of a run what is plainly wrong with its target. Each threshold is a guess."""

import contextlib
import ctypes
import math
from collections.abc import Collection, Sequence
from pathlib import PurePath

from fairwing.engine.results import Snapshot
from fairwing.model.program import Blocker
from fairwing.symbols.graph import Graph
from fairwing.symbols.program import Program
from fairwing.targets.target import Target

LEAST_EXECUTIONS = 1000  # before a share means anything
_SLOW_PER_SECOND = 100  # executions of one worker
_UNSTABLE_SHARE = 0.1
_REJECTED_SHARE = 0.5
_MOST_CHECKSUMS = 3
MOST_HARNESS_EDGES = 12  # with more, the code under test may be in the harness's own function


def advice_on_run(target: Target, run: Snapshot) -> list[str]:
    advice, executions = [], sum(stage["executions"] for stage in run.stages.values())
    # Of the batches in which nothing failed, since one hang would outweigh all the rest.
    rate = run.sound_executions / run.sound_seconds if run.sound_seconds > 1 else math.inf
    if rate < _SLOW_PER_SECOND:
        advice.append(
            f"The target is very slow: {rate:,.0f} executions a second. Do its set-up once, "
            "outside the harness; take out sleeps and file access; or lower --max-len"
        )
    if run.unstable_edges > max(1, _UNSTABLE_SHARE * run.edges):
        advice.append(
            f"{run.unstable_edges:,} of {run.edges:,} edges are "
            "unstable: one input does not always reach them. Reset the target's state for each "
            "input, and fix its random seeds and clocks"
        )
    if executions > LEAST_EXECUTIONS and run.rejected > _REJECTED_SHARE * executions:
        advice.append(target.advice_on_rejections(min(1, run.rejected / executions)))
    return advice


def advice_on_checksums(program: Program, run: Snapshot) -> list[str]:
    places = dict.fromkeys(program.site(slot).location for slot in run.unmendable_checksums)
    return [
        f"{PurePath(place.file).name}:{place.line} in {place.function} seems to check a "
        "checksum, and most mutants fail it. Fairwing cannot mend it, because the stored value "
        "does not stand plainly in the input. Skip the check in builds for fuzzing"
        for place in places
        if place
    ][:_MOST_CHECKSUMS]


def advice_on_reach(
    target: Target, graph: Graph, nodes: Collection[int], blockers: Sequence[Blocker]
) -> list[str]:
    """`nodes` are those that have run."""
    names = {place.function for node in nodes for place in graph.places(node)}
    if not names or len(nodes) > MOST_HARNESS_EDGES or not target.is_only_harness(names):
        return []
    called = {name for node in nodes for name in graph.calls(node)}
    if outside := target.uninstrumented(name for name in called if not graph.defines(name)):
        name = _demangled(outside[0])
        return [
            f"There is no coverage past the harness: {name} is not instrumented. Build "
            "the code under test with fairwing-cc too"
        ]
    if any(not target.is_only_harness({*names, *blocker.functions}) for blocker in blockers):
        return [
            "There is no coverage past the harness: it returns before it calls the code under "
            "test. Look at the first blocker, and give it --seeds that pass"
        ]
    return []


def _demangled(symbol: str) -> str:
    with contextlib.suppress(OSError):
        demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
        demangle.restype = ctypes.c_char_p
        if symbol.startswith("_Z") and (name := demangle(symbol.encode(), None, None, None)):
            return str(name.decode())
    return symbol
