"""Long executions get a share of the time, and past it are cut short."""

import numpy as np
import pytest
from support import harness

from fairwing.abi.protocol import C
from fairwing.model.batches import EditBatch
from fairwing.options import TargetOptions
from fairwing.search.mutate.steps import make_steps
from fairwing.targets.harness import Harness
from fairwing.worker.limits.patience import Allowance
from fairwing.worker.worker import Worker

KNOWN = np.array([1, 1, 1, 0], np.uint8)  # the last edge has never been reached
LOOPS = harness(
    """
    while (data[0] == 'a') sink++;
    while (data[0] == 'b') sink--;
    """,
)


def admits(allowance, *hits):
    return allowance.admits(np.array(hits, np.uint8), KNOWN)


def test_long_executions_run_on_until_their_share_is_spent_and_again_once_it_is_earned():
    allowance = Allowance()
    assert admits(allowance, 1, 254, 0, 0) and admits(allowance, 1, 254, 0, 0)
    allowance.spend(1)
    assert not admits(allowance, 1, 254, 0, 0)
    allowance.earn(10)
    assert not admits(allowance, 1, 254, 0, 0)
    allowance.earn(10)
    assert admits(allowance, 1, 254, 0, 0)


@pytest.mark.parametrize("hits", [(1, 0, 254, 0), (1, 0, 0, 1)], ids=["new loop", "new edge"])
def test_one_that_does_something_new_runs_on_once_whatever_is_spent(hits):
    allowance = Allowance()
    allowance.spend(100)
    assert [admits(allowance, *hits) for _ in range(2)] == [True, False]
    assert not admits(allowance, 9, 9, 9, 0)


@pytest.fixture
def ending(build):
    with Worker(Harness(build(LOOPS), TargetOptions(timeout=0.3))) as worker:
        worker._patience._allowance.spend(1e6)

        def ending(letters, long_seconds=0.001):
            steps = make_steps(C.FW_EDIT_WRITE, [0] * len(letters), 1, list(letters))
            worker.begin(batch := EditBatch(b".", steps, None), 100)
            outcome = worker.finish(batch, 100, long_seconds)
            assert outcome.steps_begun == len(letters)
            return outcome.failure.limit if outcome.failure else outcome.was_cut and "cut"

        yield ending


def test_a_hang_is_reported_once_for_each_loop_and_then_cut_short(ending):
    letters = b".a", b".a", b".b", b".b", b".."
    assert [*map(ending, letters)] == ["time", "cut", "time", "cut", False]


def test_no_hang_is_cut_short_unless_that_is_asked_for_or_if_it_comes_first(ending):
    assert [ending(b".a"), ending(b".a", 0), ending(b"a")] == ["time"] * 3
