"""What the search makes of the time that a trace took."""

import dataclasses
import itertools

import pytest
from scripted import ScriptedSearch, outcome_of, trace_of

from fairwing.search.mutate.batches import havoc_batch
from fairwing.search.mutate.trim import trim_once
from fairwing.search.schedule.pace import Pace
from fairwing.search.stages.compare.climb import Climb
from fairwing.search.stages.growth.repeating import Repeating
from fairwing.search.stages.masks.masked import Masked
from fairwing.search.stages.stability import Stability
from fairwing.search.state import Turn

SLOW = b"<loop>" * 20
TIMED = {"is_timed": True}


def loops(data):
    return {0: 1} | ({1: 1} if b"<loop>" in data else {})


def after_finding(seconds, info=TIMED):
    run = ScriptedSearch(loops, b"seed", info=info)
    (seed,) = run.state.corpus.entries.values()
    trace = trace_of(SLOW, loops(SLOW))._replace(seconds=seconds)
    (new_entry,) = run.search.take(outcome_of(trace), Turn(parent=seed))
    run.worker.batches.clear()
    return run, new_entry.entry


def test_a_slow_entry_is_given_its_measured_cost():
    assert after_finding(0.2)[1].execution_seconds == 0.2


@pytest.mark.parametrize(
    ("seconds", "info"),
    [(0.0005, TIMED), (0.2, {}), (0.2, TIMED | {"switched_off": {"timing"}})],
    ids=["no slower than tracing explains", "repeatable", "switched off"],
)
def test_otherwise_the_cost_is_estimated(seconds, info):
    estimate = after_finding(0)[1].execution_seconds
    assert after_finding(seconds, info)[1].execution_seconds == estimate


@pytest.mark.parametrize(("seconds", "is_worked_on"), [(0.002, True), (0.2, False)])
def test_a_too_slow_entry_is_spared_the_work_that_takes_many_runs(seconds, is_worked_on):
    run, entry = after_finding(seconds)
    assert (run.visit(Stability)[0] is entry) == is_worked_on
    run.worker.batches.clear()
    run.finish(trim_once(run.state, entry))
    assert bool(run.worker.batches) == is_worked_on


@pytest.mark.parametrize(("seconds", "is_repeated"), [(0.002, True), (0.2, False)])
def test_a_too_slow_entry_is_not_repeated(seconds, is_repeated):
    run, entry = after_finding(seconds)
    visits = [run.visit(Repeating) for _ in range(4)]
    assert any(parent is entry and batches for parent, batches in visits) == is_repeated


@pytest.mark.parametrize(("seconds", "gets_mask"), [(0.0002, True), (0.2, False)])
def test_a_too_slow_entry_gets_havoc_in_the_place_of_a_mask(seconds, gets_mask):
    run, entry = after_finding(seconds)
    run.finish(run.state.stage(Masked).visit(Turn(), entry, 1))
    *_, last = run.worker.batches
    assert (last.mask is not None) == gets_mask


@pytest.mark.parametrize(("seconds", "executions"), [(0.01, 8), (0.4, 2)])
def test_a_very_slow_entry_gets_a_shorter_batch(seconds, executions):
    run, entry = after_finding(seconds)
    assert havoc_batch(run.state, entry).executions == executions


def test_a_climb_through_slow_mutants_raises_the_cost_of_its_entry():
    run, entry = after_finding(0)
    entry.is_trimmed, estimate = True, entry.execution_seconds
    next(climb := run.state.stage(Climb).climb(entry, 1))
    with pytest.raises(StopIteration):
        climb.send(dataclasses.replace(outcome_of(), executions=10, seconds=1.0))
    assert entry.execution_seconds > 100 * estimate


def test_the_time_that_slow_entries_have_had_does_not_make_them_usual():
    pace = Pace(100)
    for seconds in (1e-5, 1e-4, 1e-4, 0.05):
        pace.note_entry(seconds)
    pace.executions_so_far, pace.execution_clock, pace.clock = 200, 10, 10
    assert pace.is_too_slow(0.05)
    pace.clock = 1000
    assert not pace.is_too_slow(0.05)


def test_no_entry_is_too_slow_where_all_are_slow():
    pace = Pace(100)
    for seconds in (0.04, 0.05, 0.06):
        pace.note_entry(seconds)
    pace.executions_so_far, pace.execution_clock = 200, 10
    assert not pace.is_too_slow(0.06)


def test_a_stage_that_finds_every_entry_too_slow_gives_up_its_turn():
    run, _ = after_finding(0.2)
    run.state.pace.clock = 1
    for entry in run.state.corpus.entries.values():
        entry.execution_seconds = 10
    stage = run.state.stage(Repeating)
    jobs = itertools.takewhile(bool, (stage.claim(Turn()) for _ in range(10_000)))
    assert 0 < len([run.finish(job) for job in jobs]) < 10_000
