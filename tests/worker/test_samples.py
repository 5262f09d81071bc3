"""What a real worker sets aside for checks."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import harness

from fairwing.abi.protocol import C
from fairwing.model.batches import EditBatch, HavocBatch, RunBatch
from fairwing.search.mutate.mutations import choices
from fairwing.search.mutate.steps import make_steps
from fairwing.targets.harness import Harness
from fairwing.worker.checking.samples import Samples
from fairwing.worker.worker import Worker

# Two branches, far enough apart to be in different patterns.
FILLER = "".join(f"if (size == {1000 + n}) sink = {n}; else sink++;" for n in range(80))
TWO_BRANCHES = harness(
    f"if (size < 2) return 0; if (data[0] & 1) sink = 1; {FILLER} if (data[0] & 2) sink = 2;"
)


@pytest.fixture
def worker(build):
    with Worker(Harness(build(TWO_BRANCHES))) as worker:
        yield worker


def unpacked(packed):
    return [bytes(packed.data[at : at + size]) for _, at, size, _ in packed.steps.tolist()]


@pytest.mark.parametrize(
    ("allowances", "picked"),
    [
        ([1, 0, 0], [0, 3]),
        ([0, 1, 0], [0, 3, 1, 2]),
        ([0, 0, 0.5], [3, 2, 3, 2]),
        ([0, 0, 0], []),
    ],
    ids=["patterns", "combinations", "any", "none"],
)
def test_each_allowance_buys_its_own_kind_of_input(worker, allowances, picked):
    worker.run(RunBatch([b"\0.", b"\3."]))  # so that no edge is news
    samples = Samples(worker.shared)
    samples.allow(allowances)
    steps = make_steps(C.FW_EDIT_WRITE, [0] * 8, 1, [0, 3, 1, 2] * 2)
    worker.run(EditBatch(b"\0.", steps, None))
    assert [data[0] for data in unpacked(samples.take())] == picked


@settings(max_examples=20)
@given(st.lists(st.sampled_from([0, 1, 5000, 300_000, 1 << 20]), min_size=1, max_size=9))
def test_the_history_is_an_unbroken_end_of_what_the_process_ran(worker, sizes):
    samples = Samples(worker.shared)
    inputs = [bytes([number]) * size for number, size in enumerate(sizes)]
    worker.restart()
    for data in inputs:
        worker.run(RunBatch([data]))
        assert unpacked(samples.take()) == [data]
    history = unpacked(samples.history())
    assert history == inputs[-len(history) :]
    assert sum(sizes[-len(history) - 1 :]) > C.FW_HISTORY_BYTES // 2 or history == inputs


@pytest.mark.parametrize("is_fenced", [True, False])
def test_behind_the_fence_a_plain_build_dies_of_reading_one_byte_past_its_input(build, is_fenced):
    with Worker(Harness(build(harness("sink = data[size - (size < 10)];")))) as worker:
        Samples(worker.shared).fence(is_fenced)
        growth = choices({C.FW_INSERT_BYTE: 1})
        failure = worker.run(
            HavocBatch(b"nine byte", 50, 1, growth, choices({1: 1}), 20, 20)
        ).failure
        assert bool(failure) == bool(worker.shared.progress.has_hit_fence) == is_fenced
