import math

import pytest

from bench import stats


def test_five_clean_wins_give_the_exact_p_value() -> None:
    p = stats.mann_whitney_p([6, 7, 8, 9, 10], [1, 2, 3, 4, 5])
    assert p == pytest.approx(2 / math.comb(10, 5))


def test_identical_samples_are_not_significant() -> None:
    assert stats.mann_whitney_p([4, 4, 4], [4, 4, 4]) == 1


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"), [([3, 4], [1, 2], 1), ([1], [2], 0), ([1, 3], [1, 2], 0.625)]
)
def test_a12_counts_wins_and_halves_ties(
    ours: list[float], theirs: list[float], expected: float
) -> None:
    assert stats.a12(ours, theirs) == expected


def test_scores_weigh_targets_equally_and_skip_engines_that_missed_one() -> None:
    medians = [{"a": 1000, "b": 500, "c": 10}, {"a": 8, "b": 10}]
    assert stats.normalised_scores(medians) == {"a": 90, "b": 75}


def test_a_branch_is_exclusive_only_if_no_trial_of_another_engine_reached_it() -> None:
    bitmaps = {"a": [0b00011, 0b00100], "b": [0b00001, 0b01000], "c": [0b11000]}
    assert stats.exclusive_counts(bitmaps) == {"a": 2, "b": 0, "c": 1}


def test_time_to_reach_is_the_first_snapshot_at_the_goal() -> None:
    timeline = [(0.0, 5), (2.0, 10), (4.0, 12)]
    assert stats.time_to_reach(timeline, 10) == 2
    assert stats.time_to_reach(timeline, 13) == math.inf
