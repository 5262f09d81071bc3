from pathlib import Path

import numpy as np
import pytest
from support import harness

from fairwing import installation
from fairwing.abi.protocol import FIRST_SITE_SLOT, C
from fairwing.binary.elf import Build, build_of
from fairwing.errors import SetupError
from fairwing.model.batches import DryRunBatch, EditBatch, RunBatch
from fairwing.model.features import Goal
from fairwing.options import TargetOptions
from fairwing.search.mutate.steps import make_steps
from fairwing.targets.harness import Harness
from fairwing.worker.worker import Worker

SOURCE = harness(
    """
    if (size < 2) return 0;
    sink = table[data[0]];
    if (data[1] == 'r') return -1;
    if (data[1] == 'c') abort();
    while (data[1] == 'h') sink++;
    """,
    before="const uint8_t table[256] = {1, 2, 3};",
)


def unchanged(data, goal=None):
    """Runs one input as a mutant would be run: against the known marks."""
    return EditBatch(data, make_steps(C.FW_EDIT_FLIP, [0], 0), goal)


@pytest.fixture
def worker(build):
    with Worker(Harness(build(SOURCE), TargetOptions(timeout=0.5))) as worker:
        yield worker


@pytest.mark.parametrize(
    "run", [unchanged, lambda data: RunBatch([data])], ids=["mutant", "traced"]
)
@pytest.mark.parametrize("ending", [b"r", b"c", b"h"], ids=["rejected", "crashed", "hung"])
def test_an_input_that_is_not_kept_leaves_no_mark_raised(worker, run, ending):
    assert worker.run(run(b"a.")).traces
    outcome = worker.run(run(b"b" + ending))
    assert (outcome.traces, outcome.failure is None) == ([], ending == b"r")
    assert not worker.run(run(b"a.")).traces  # what was known is still known
    assert [trace.data for trace in worker.run(run(b"b.")).traces] == [b"b."]


def test_a_trace_comes_with_the_time_that_it_took(build):
    spin = """
        struct timespec began, now;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &began);
        do clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        while (size && (now.tv_sec - began.tv_sec) * 1e9 + now.tv_nsec - began.tv_nsec < 5e7);
    """
    target = build(harness(spin, before="#include <time.h>"))
    with Worker(Harness(target, TargetOptions())) as worker:
        slow, quick = worker.run(RunBatch([b"slow", b""])).traces
    assert 0 < quick.seconds < 0.05 <= slow.seconds


def test_finds_made_before_a_death_survive_it(worker):
    outcome = worker.run(RunBatch([b"a.", b"b.", b"cc", b"d."]))
    assert [trace.data for trace in outcome.traces] == [b"a.", b"b."]
    assert (outcome.failure.data, outcome.steps_begun, outcome.executions) == (b"cc", 3, 3)


def test_a_watched_slot_is_reported_although_it_is_known(worker):
    (trace,) = worker.run(RunBatch([b"a."])).traces
    goal = Goal.single(int(trace.slots.max()), 8)  # the table's cell
    assert worker.run(unchanged(b"a.", goal)).kept_goal.tolist() == [True]
    assert worker.run(unchanged(b"b.", goal)).kept_goal.tolist() == [False]
    assert not worker.run(unchanged(b"a.")).traces


@pytest.mark.parametrize(
    "environment", [{}, {"FAIRWING_PORTABLE_SCAN": "1"}], ids=["best", "portable"]
)
def test_hit_counts_count_every_execution_of_an_edge(build, environment):
    with Worker(Harness(build(SOURCE)).with_variables(environment)) as worker:
        (trace,) = worker.run(RunBatch([b"a."])).traces
        edges = trace.slots[trace.slots < FIRST_SITE_SLOT].copy()
        worker.run(EditBatch(b"a.", make_steps(C.FW_EDIT_FLIP, np.zeros(1000), 0), None))
        assert worker.shared.hits[edges].tolist() == [1001] * len(edges)
        assert worker.shared.hits[:100].sum() == 1001 * len(edges)
        assert worker.run(unchanged(b"a")).traces  # the scan also sees a new edge


def test_a_harness_with_another_layout_is_refused(build):
    ours = installation.layout().to_bytes(4, "little")
    target = build(harness(""))
    assert build_of(target) is Build.HARNESS
    Path("other").write_bytes(target.read_bytes().replace(ours, bytes([1, 0, 0, 0])))
    with pytest.raises(SetupError, match="another release of Fairwing; rebuild it"):
        build_of(Path("other"))


def test_a_step_that_passes_the_memory_limit_between_two_ticks_fails(build, monkeypatch):
    body = """
    char *volatile block = malloc(size << 20);
    memset(block, 1, size << 20);
    free(block);
    """
    target = Harness(build(harness(body)), TargetOptions(memory=64 << 20))
    with Worker(target) as worker:
        monkeypatch.setattr(worker.watchdog, "is_over_memory", lambda: False)
        small, large, small_again = (
            worker.run(DryRunBatch([bytes(size)], C.FW_REQUEST_PEAKS, is_patient=True)).failure
            for size in (8, 80, 8)
        )
    assert (small, small_again) == (None, None)
    assert (large.data, large.limit) == (bytes(80), "memory")
