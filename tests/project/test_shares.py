"""Who gets the next turn, with no process and no clock."""

import collections

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairwing.model.changes import Nearness
from fairwing.project.shares import Shares, jobs_for_each


def turns_of(rates, count, nearness=lambda key: None):
    """`rates` gives what a target finds in its nth turn."""
    shares, turns = Shares(rates), collections.Counter()
    for _ in range(count):
        key = shares.order()[0]
        shares.charge(key, 1.0, rates[key](turns[key]), nearness(key))
        turns[key] += 1
    return turns


@pytest.mark.parametrize("place", [0, 9])
def test_time_goes_to_the_target_that_yields_wherever_it_stands_and_none_starves(place):
    turns = turns_of({key: lambda n, key=key: 20 * (key == place) for key in range(10)}, 400)
    assert turns[place] > 280
    assert min(turns.values()) >= 10


def test_time_moves_on_from_a_target_that_has_dried_up():
    turns = turns_of({"burst": lambda n: 500 * (n < 3), "steady": lambda n: 5}, 200)
    assert turns["steady"] > 150


def test_targets_that_find_nothing_or_are_still_loading_share_evenly():
    turns = turns_of({"a": lambda n: 0, "b": lambda n: 0, "loading": lambda n: None}, 90)
    assert set(turns.values()) <= {29, 30, 31}


@pytest.mark.parametrize("best", [Nearness.MAY_REACH, Nearness.REACHES])
def test_the_target_nearest_to_a_change_has_most_time_whatever_the_rest_find(best):
    rates = {key: lambda n, key=key: 50 * key for key in range(20)}
    turns = turns_of(rates, 800, lambda key: Nearness(key % best) if key else best)
    assert turns[0] > 400 and min(turns.values()) >= 9


@given(st.integers(1, 128), st.integers(1, 200))
def test_jobs_are_divided_so_that_few_idle_and_some_target_waits(jobs, targets):
    each = jobs_for_each(jobs, targets)
    assert 1 <= each <= jobs
    assert jobs % each <= jobs // 8
    assert jobs // each < max(targets, 2)
