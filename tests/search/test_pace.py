import numpy as np
import pytest

from fairwing.model.batches import Outcome
from fairwing.search.schedule.pace import Pace

EXECUTION_SECONDS = 1e-5


def run(pace, seconds, found):
    executions = int(seconds / EXECUTION_SECONDS)
    outcome = Outcome(executions, [], None, seconds, seconds, 0, 0, 0, np.empty(0, bool), b"")
    pace.note(outcome, found)


def batch_seconds(pace):
    return pace.executions(EXECUTION_SECONDS) * EXECUTION_SECONDS


def test_batches_lengthen_as_finds_thin_out_and_shorten_when_they_return():
    pace = Pace(1 << 20)
    for _ in range(100):
        run(pace, 0.5, found=True)
    assert batch_seconds(pace) == pytest.approx(0.025, rel=0.01)
    for _ in range(100):
        run(pace, 0.005, found=True)
    assert batch_seconds(pace) == pytest.approx(0.006, rel=0.01)


def test_rare_finds_leave_the_batches_of_a_young_run_short():
    pace = Pace(1 << 20)
    for _ in range(10):
        run(pace, 0.2, found=True)
    assert batch_seconds(pace) == pytest.approx(0.006, rel=0.01)


def test_inputs_may_grow_only_once_finds_dry_up_and_never_past_the_limit():
    pace = Pace(5000)
    for _ in range(100):
        run(pace, 0.1, found=True)
    assert pace.growth_limit == 256
    for _ in range(100):
        run(pace, 0.1, found=False)
    assert pace.growth_limit == 5000
