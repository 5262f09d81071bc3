from scripted import outcome_of

from fairwing.worker.limits.time_limits import TimeLimits


def fitted(given, seed_seconds, is_repeatable=False):
    limits, outcome = TimeLimits(given), outcome_of()
    outcome.run_seconds = seed_seconds
    limits.note_seeds(outcome)
    limits.fit_to_seeds(is_repeatable)
    return limits


def test_the_search_follows_the_seeds_within_bounds():
    assert [fitted(None, seconds).search for seconds in (1e-6, 0.25, 100)] == [0.1, 5, 10]
    assert fitted(None, 1e-6, is_repeatable=True).search == 1


def test_a_hang_is_confirmed_under_a_longer_limit_than_it_was_suspected():
    assert [fitted(None, seconds).confirming for seconds in (1e-6, 0.25)] == [2, 10]


def test_a_slow_input_raises_the_limit_unless_it_would_be_a_hang():
    limits = fitted(None, 1e-6)
    limits.allow_slow_input(2.5)
    assert limits.search == 0.1
    limits.allow_slow_input(1.5)
    assert (limits.search, limits.confirming) == (3, 6)


def test_nothing_moves_a_limit_that_was_given():
    limits = fitted(0.5, 100)
    limits.allow_slow_input(0.9)
    assert (limits.search, limits.replay, limits.confirming) == (0.5, 0.5, 1)
