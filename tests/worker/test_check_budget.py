"""How many inputs are checked, with no process."""

import pytest

from fairwing.worker.checking.check_budget import CheckBudget


def after(slowdown, is_repeatable=False):
    budget = CheckBudget(1, is_repeatable)
    for _ in range(200):
        budget.note_speeds((0.01, 1000), (slowdown * 0.001, 100))
    return budget.allowances()


def test_checks_take_the_same_time_however_slow_their_build_is():
    assert [10 * each for each in after(10)] == pytest.approx([2 * each for each in after(2)])


def test_a_run_that_must_repeat_goes_by_no_timing():
    assert after(10, is_repeatable=True) == after(2, is_repeatable=True)


def test_a_batch_with_no_pick_leaves_the_allowances_alone():
    budget = CheckBudget(1, False)
    before = budget.allowances()
    budget.note_speeds((0.01, 1000), (0, 0))
    assert budget.allowances() == before


def test_a_verification_is_paid_for_before_the_next_and_little_is_saved_up():
    budget = CheckBudget(1, False)
    budget.note_batch(1000)
    budget.note_vain_verification(1)
    budget.note_batch(10)
    assert not budget.may_verify
    budget.note_batch(50)
    assert budget.may_verify
