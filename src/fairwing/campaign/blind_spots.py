"""Notices a run that tested nothing, so that its verdict is not taken for more than it is."""

from collections.abc import Collection, Sequence
from pathlib import PurePath

from fairwing.campaign.advice import demangled, is_all_refused
from fairwing.engine.results import Snapshot
from fairwing.errors import AllSkippedError, SetupError
from fairwing.model.program import Blocker, ModuleKind
from fairwing.symbols import elf
from fairwing.symbols.graph import Graph
from fairwing.symbols.ownership import is_library
from fairwing.targets.target import Target

MOST_HARNESS_EDGES = 12  # with more, the code under test may be in the harness's own function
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
    elif target.why_all_rejected and run.rejected >= executions:
        reason = target.why_all_rejected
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


def why_shallow(
    target: Target, graph: Graph, nodes: Collection[int], blockers: Sequence[Blocker], entries: int
) -> str | None:
    """From the `nodes` that have run, and the `entries` that were worth keeping."""
    own = {node: [at for at in graph.places(node) if not is_library(at.file)] for node in nodes}
    # Code from a system header counts for the line that it was inlined into, and has no say.
    nodes = [at for at in nodes if own[at] and not is_library(graph.places(at)[0].file)]
    names = {place.function for places in own.values() for place in places}
    if names and len(nodes) <= MOST_HARNESS_EDGES and target.is_only_harness(names):
        called = {name for node in own if own[node] for name in graph.calls(node)}
        outside = target.uninstrumented(name for name in called if not graph.defines(name))
        if outside and _left_out(graph).issuperset(outside):
            return None  # the user knows that what happens there is not seen
        if outside:
            return (
                f"there is no coverage past the harness: {demangled(outside[0])} is not "
                "instrumented. Build the code under test with fairwing-cc too"
            )
        for blocker in blockers:
            if not target.is_only_harness({*names, *blocker.functions}):
                return (
                    f"there is no coverage past the harness: no input gets past {_at(blocker)}, so "
                    "it never calls the code under test. Give it --seeds that pass"
                )
    in_way = [at for at in blockers if at.behind > _MOST_FAILING_LINES or {*at.functions} - names]
    if entries <= 1 and in_way:
        return (
            f"the input makes no difference to what runs, and none gets past {_at(in_way[0])}. "
            "Check what the target needs there, and how it is set up"
        )
    return None


def _left_out(graph: Graph) -> set[str]:
    paths = (chart.module.path for chart in graph.charts if chart.module.kind is ModuleKind.PROBES)
    records = (record for path in paths for record in elf.source_records(path))
    return {name for record in records for name in record.get("left_out", ())}


def _at(blocker: Blocker) -> str:
    return f"{PurePath(blocker.location.file).name}:{blocker.location.line}"
