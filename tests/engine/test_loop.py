"""The engine's loop, against a scripted worker."""

import math
from types import SimpleNamespace

import pytest
from scripted import Crash, ScriptedSearch, ScriptedWorker

from fairwing.engine.budget import Budget
from fairwing.engine.intake import Intake
from fairwing.engine.loop import Feed, Loop
from fairwing.engine.plan import Plan
from fairwing.model.batches import RunBatch
from fairwing.search.schedule.scheduler import Scheduler
from fairwing.worker.pool import PoolMember


def by_length(data):
    if data == b"crash":
        raise Crash
    return {min(len(data), 100): 1}


class Rig:
    """The loop's host, its pool and its worker at once. `events` has what they were asked."""

    def __init__(self, runs=10_000, **plan):
        self.events, self.leak_checks = [], 0
        self.registry = self.shared = self
        self.plan = Plan(None, budget=Budget(executions=runs), **plan)
        self.search, self.scripted = ScriptedSearch(by_length).search, ScriptedWorker(by_length)
        self.intake = Intake(self.plan, self, SimpleNamespace(modules=[]), self.search)

    first = property(lambda self: self)
    revision = update = count_hits = announce = add_tokens = set_checksums = mute = lambda *_: 0

    def begin(self, batch, allowed):
        self.events.append("begin")

    def limit_executions(self, count):
        self.allowed = count

    def finish(self, batch, seconds, long_seconds):
        self.events.append("finish")
        return self.scripted.run(batch, self.allowed)

    def failed(self, failure):
        self.events.append(failure.data)

    def attend(self):
        self.events.append("attend")

    def job(self, name, *inputs, **more):
        for data in inputs:
            yield RunBatch([data], **more)
            self.events.append(name)

    def feed(self, job=None, deadline=math.inf):
        scheduler = Scheduler(self.search)
        return Feed(scheduler, job or scheduler.jobs(), deadline)

    def serve(self, *feeds):
        Loop(self.intake, self).serve(PoolMember(self), feeds, self.plan.budget.is_spent)
        return self.events


def test_the_host_hears_of_a_failure_before_the_job_does_and_is_attended_to_after_each_batch():
    rig = Rig()
    assert rig.serve(rig.feed(rig.job("job", b"crash", b"fine"))) == [
        *("begin", "finish", b"crash", "job", "attend"),
        *("begin", "finish", "job", "attend"),
    ]
    assert rig.intake.inputs() == [b"fine"]


def test_of_two_jobs_one_is_told_its_outcome_while_the_other_runs():
    rig = Rig()
    feeds = rig.feed(rig.job("a", b"1", b"22")), rig.feed(rig.job("b", b"333"))
    assert rig.serve(*feeds) == [
        *("begin", "finish"),
        *("begin", "a", "finish"),
        *("begin", "b", "finish", "a"),
    ]


@pytest.mark.parametrize("feeds", [1, 2])
@pytest.mark.parametrize("runs", [1, 100, 1234])
def test_a_budget_of_executions_is_met_exactly(runs, feeds):
    rig = Rig(runs)
    rig.serve(*(rig.feed() for _ in range(feeds)))
    assert rig.plan.budget.executions_used == rig.scripted.hits.sum() == runs


def test_a_job_with_a_deadline_adds_to_the_corpus_but_not_to_the_executions():
    rig = Rig()
    assert "attend" not in rig.serve(rig.feed(rig.job("job", b"1"), deadline=1e18))
    assert (rig.plan.budget.executions_used, rig.intake.inputs()) == (0, [b"1"])


def test_a_batch_that_only_observes_changes_nothing():
    rig = Rig()
    rig.serve(rig.feed(rig.job("job", b"crash", observe_only=True)))
    assert (rig.plan.budget.executions_used, b"crash" in rig.events) == (0, False)


@pytest.mark.parametrize(("renews", "checks"), [(True, 2), (False, 0)])
def test_leak_checks_come_back_slowly_if_the_plan_says_so(renews, checks):
    rig = Rig(renews_leak_checks=renews)
    rig.serve(rig.feed(rig.job("job", *[b"1"] * 250)))
    assert (rig.leak_checks, rig.intake.has_skipped_leak_checks) == (checks, True)
