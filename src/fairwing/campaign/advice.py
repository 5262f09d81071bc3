"""Says at the end of a run what is plainly wrong with its target. Each threshold is a guess."""

import contextlib
import ctypes
import math
from pathlib import PurePath

from fairwing.binary.program import Program
from fairwing.engine.results import Snapshot
from fairwing.targets.python import PythonTarget
from fairwing.targets.target import Target

LEAST_EXECUTIONS = 1000  # before a share means anything
_LEAST_REFUSALS = 200
_SLOW_PER_SECOND = 100  # executions of one worker
_UNSTABLE_SHARE = 0.1
_REJECTED_SHARE = 0.5
_MOST_CHECKSUMS = 3


def is_all_refused(run: Snapshot) -> bool:
    """Whether a Python target has only ever raised what it is allowed to."""
    return run.refused >= _LEAST_REFUSALS and not run.has_returned


def advice_on_run(target: Target, run: Snapshot) -> list[str]:
    advice, executions = [], sum(stage["executions"] for stage in run.stages.values())
    # Of the batches in which nothing failed, since one hang would outweigh all the rest.
    rate = run.sound_executions / run.sound_seconds if run.sound_seconds > 1 else math.inf
    if rate < _SLOW_PER_SECOND:
        advice.append(
            f"The target is very slow: {rate:,.0f} executions a second. Do its set-up once, "
            "outside the harness; take out sleeps and file access; or lower --max-len"
        )
    if run.facts.unstable_edges > max(1, _UNSTABLE_SHARE * run.edges):
        advice.append(
            f"{run.facts.unstable_edges:,} of {run.edges:,} edges are "
            "unstable: one input does not always reach them. Reset the target's state for each "
            "input, and fix its random seeds and clocks"
        )
    if executions > LEAST_EXECUTIONS and run.rejected > _REJECTED_SHARE * executions:
        share = f"{min(1, run.rejected / executions):.0%}"
        advice.append(
            f"{share} of inputs raised an exception. Name the expected ones with --allow"
            if isinstance(target, PythonTarget)
            else f"The harness rejected {share} of inputs by returning -1. Give it --seeds that it "
            "accepts, or return 0 for near misses"
        )
    if is_all_refused(run):
        advice.append(
            "Every input ended in an exception that --allow names, so whatever follows the last "
            "check is untested. Give it --seeds that it accepts"
        )
    return advice


def advice_on_checksums(program: Program, run: Snapshot) -> list[str]:
    places = dict.fromkeys(program.site(slot).location for slot in run.facts.unmendable_checksums)
    return [
        f"{PurePath(place.file).name}:{place.line} in {place.function} seems to check a "
        "checksum, and most mutants fail it. Fairwing cannot mend it, because the stored value "
        "does not stand plainly in the input. Skip the check in builds for fuzzing"
        for place in places
        if place
    ][:_MOST_CHECKSUMS]


def demangled(symbol: str) -> str:
    with contextlib.suppress(OSError):
        demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
        demangle.restype = ctypes.c_char_p
        if symbol.startswith("_Z") and (name := demangle(symbol.encode(), None, None, None)):
            return str(name.decode())
    return symbol
