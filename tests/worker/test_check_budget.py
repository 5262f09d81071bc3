"""How many inputs are checked, with no process."""

import pytest

from fairwing.model.batches import Failure
from fairwing.worker.checking.check_budget import CheckBudget
from fairwing.worker.checking.fence import Fence
from fairwing.worker.checking.repeats import Repeats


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


def test_few_hangs_are_run_again_under_a_sanitizer():
    budget = CheckBudget(1, False)
    assert [budget.may_rerun_hang(0.1) for _ in range(2)] == [True, False]
    budget.note_batch(20)
    assert budget.may_rerun_hang(0.1)


def test_the_fence_is_lifted_for_a_while_by_many_faults_and_for_good_by_unconfirmed_ones():
    busy, mistaken = Fence(is_wanted=True), Fence(is_wanted=True)
    for _ in range(200):
        busy.note_fault(is_confirmed=True)
        mistaken.note_fault(is_confirmed=False)
    assert not busy.is_up
    for fence in (busy, mistaken):
        fence.note_batch(100)
    assert (busy.is_up, mistaken.is_up) == (True, False)


@pytest.mark.parametrize(("causes", "checks"), [(1, 5 + 6), (100, 100)])
def test_a_crash_is_checked_rarely_once_its_checks_show_nothing_new(causes, checks):
    repeats, crash, made = Repeats(), Failure(b"", None, 11, "#0 (plain+0x10)"), 0
    for _ in range(100):
        if not repeats.known(crash):
            repeats.note(crash, Failure(b"", None, 256, f"#0 (asan+0x{made % causes})"))
            made += 1
    assert made == checks
    assert not repeats.known(crash._replace(output="#0 (plain+0x20)"))
