"""Triage has a bound, on a clock that the test moves."""

import pytest

from fairwing.campaign import overtime
from fairwing.campaign.overtime import Overtime
from fairwing.engine import budget
from fairwing.engine.budget import Budget


class Clock:
    now = 1000.0

    def monotonic(self):
        return self.now

    def until_late(self, run):
        while not run.is_late():
            self.now += 0.1


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    for module in (overtime, budget):
        monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.mark.parametrize("seconds", [2, 20, 120, 3600])
@pytest.mark.parametrize("has_stored", [False, True])
def test_endless_triage_ends_within_a_tenth_more_and_15_s(clock, seconds, has_stored):
    began, allowed = clock.now, Budget(seconds, executions_used=1)
    run = Overtime(allowed)
    run.begin_replaying()
    if has_stored:
        clock.until_late(run)
    run.begin_search()
    allowed.begin()
    while not allowed.is_spent():
        clock.now += 0.1
    searched = allowed.elapsed
    run.begin_finishing()
    clock.until_late(run)
    assert clock.now - began < 1.1 * seconds + 12
    assert allowed.elapsed == searched >= seconds / (2 if has_stored else 1)
