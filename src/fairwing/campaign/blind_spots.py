"""Notices a run that tested nothing, so that its verdict is not taken for more than it is."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from fairwing.binary import elf
from fairwing.binary.graph import Graph
from fairwing.campaign.advice import demangled, is_all_refused
from fairwing.campaign.harness_code import is_only_harness, uninstrumented
from fairwing.engine.results import Snapshot
from fairwing.errors import AllSkippedError, SetupError
from fairwing.model.program import Blocker, ModuleKind
from fairwing.source.ownership import is_library
from fairwing.targets.python import PythonTarget
from fairwing.targets.target import Target

MOST_HARNESS_EDGES = 12  # with more, the code under test may be in the harness's own function
_TOOLCHAIN = re.compile(
    r"ld-|lib(c|m|dl|rt|pthread|resolv|gcc_s|(std)?c\+\+\w*|unwind|clang_rt|\wsan)\b"
)
_MOST_FAILING_LINES = 2  # behind a check that always holds: a message, and the abort or raise
_ENOUGH_EXECUTIONS = 10  # the first few may all have been empty


def why_input_is_unread(target: Target, run: Snapshot) -> str | None:
    is_unread = run.sound_executions >= _ENOUGH_EXECUTIONS and not run.has_read_input
    # With a second entry, the input does make a difference.
    return target.why_input_is_unread if is_unread and run.entries <= 1 else None


def untested(
    target: Target, run: Snapshot, executions: int, reason: str | None
) -> SetupError | None:
    """None if some input got as far as the code under test. `reason` is one that is known."""
    reason = why_input_is_unread(target, run) or reason
    if not executions:
        reason = "the run ended before its first input. Raise --runs or --time"
    elif run.rejected >= executions and not isinstance(target, PythonTarget):
        reason = "the harness rejected every input by returning -1. Give it --seeds that it accepts"
    elif run.was_refused and run.sound_executions >= _ENOUGH_EXECUTIONS and run.entries <= 1:
        reason = "every input ran the same code, and confinement refused the target something"
    elif run.skipped >= executions:
        return AllSkippedError(
            "nothing was tested: every input was skipped, or gave no arguments that the target "
            "accepts. Loosen what it assumes, or give it seeds that pass"
        )
    elif is_all_refused(run) and run.edges <= MOST_HARNESS_EDGES:
        reason = (
            "every input ended at once in an exception that --allow names. Do first what the "
            "target needs, or give it --seeds that it accepts"
        )
    return SetupError(f"nothing was tested: {reason}") if reason else None


class RunCoverage(NamedTuple):
    """How far a run has got."""

    graph: Graph
    nodes: Collection[int]  # that have run
    blockers: Sequence[Blocker]
    entries: int
    own_files: Collection[Path]  # the user's programs and libraries that are loaded


class Shallowness(NamedTuple):
    reason: str
    is_certain: bool = True  # False: the code under test may be what did run


def shallowness_of(target: Target, reach: RunCoverage) -> Shallowness | None:
    graph, blockers = reach.graph, reach.blockers
    own = {
        node: [at for at in graph.places(node) if not is_library(at.file)] for node in reach.nodes
    }
    places = {place for each in own.values() for place in each}
    names = {place.function for place in places}
    # Code from a system header counts for the line that it was inlined into, and has no say.
    edges = sum(bool(own[at]) and not is_library(graph.places(at)[0].file) for at in own)
    is_bare = bool(names) and edges <= MOST_HARNESS_EDGES and is_only_harness(target, names)
    if len({place.file for place in places}) == 1 or is_bare:
        called = {name for node in own if own[node] for name in graph.calls(node)}
        outside = uninstrumented(target, {name for name in called if not graph.defines(name)})
        left_out = _left_out(graph) if outside else set()
        unprobed = [demangled(name) for name in outside if name not in left_out]
        if unprobed := unprobed or _plugins(reach):
            is_certain = is_bare or (
                is_only_harness(target, names) and not target.has_process_per_input
            )
            return Shallowness(
                f"{'there is' if is_certain else 'There may be'} no coverage past the harness: "
                f"{unprobed[0]} is not instrumented. Build it with fairwing-cc too",
                is_certain,
            )
        if outside:
            return None  # the user knows that what happens there is not seen
    for blocker in blockers if is_bare else ():
        if not is_only_harness(target, {*names, *blocker.functions}):
            return Shallowness(
                f"there is no coverage past the harness: no input gets past {_at(blocker)}, so it "
                "never calls the code under test. Give it --seeds that pass"
            )
    in_way = [at for at in blockers if at.behind > _MOST_FAILING_LINES or {*at.functions} - names]
    if reach.entries <= 1 and in_way:
        return Shallowness(
            f"the input makes no difference to what runs, and none gets past {_at(in_way[0])}. "
            "Check what the target needs there, and how it is set up"
        )
    if reach.entries <= 1 and (missed := _never_called(reach)):
        return Shallowness(
            f"the input makes no difference to what runs, and every one ends before {missed} is "
            "called. Check whether the harness swallows an exception"
        )
    gates = [at for at in blockers if {*at.functions} - names]
    if gates and edges <= MOST_HARNESS_EDGES:
        return Shallowness(
            f"Little has run, as no input gets past {_at(gates[0])}. Check how the target is set "
            "up, or give it --seeds that pass",
            is_certain=False,
        )
    return None


def _never_called(reach: RunCoverage) -> str | None:
    """A function of the user's that has not run, though the code that calls it has begun to."""
    graph = reach.graph
    callers = {graph.owners[node].first_node for node in reach.nodes}
    callees = (at for node in reach.nodes for at in graph.onward(node))
    missed = (graph.places(at) for at in callees if graph.owners[at].first_node not in callers)
    return next((at[-1].function for at in missed if at and not is_library(at[-1].file)), None)


def _plugins(reach: RunCoverage) -> list[str]:
    """With no probes. A Python worker names its own, by the time that they take."""
    modules = [tables.module for tables in reach.graph.table_sets]
    if any(module.kind is ModuleKind.PYTHON for module in modules):
        return []
    others = set(reach.own_files) - {module.path for module in modules}
    return sorted(path.name for path in others if not _TOOLCHAIN.match(path.name))


def _left_out(graph: Graph) -> set[str]:
    paths = (
        tables.module.path for tables in graph.table_sets if tables.module.kind is ModuleKind.PROBES
    )
    records = (record for path in paths for record in elf.source_records(path))
    return {name for record in records for name in record.get("left_out", ())}


def _at(blocker: Blocker) -> str:
    return f"{PurePath(blocker.location.file).name}:{blocker.location.line}"
