from pathlib import Path

import pytest

from bench import results
from bench.engines import parse_engines
from bench.results import Result, Trial
from bench.schedule import check_same_settings, interleave, unfinished
from bench.workspace import BenchError

PLAN = interleave(["zlib", "sqlite"], ["a", "b", "c"], "cold", 60, trials=3)


def test_every_trial_runs_once_and_rounds_do_not_overlap() -> None:
    assert len(set(PLAN)) == len(PLAN) == 18
    assert [trial.number for trial in PLAN] == [1] * 6 + [2] * 6 + [3] * 6


def test_each_engine_goes_first_in_turn() -> None:
    assert [trial.engine for trial in PLAN[::6]] == ["a", "b", "c"]


def test_a_result_survives_storage(tmp_path: Path) -> None:
    trial = Trial("warm", 60, "zlib", "fairwing:fast", 2)
    result = Result(trial, 3, 100, 7, timeline=[(0.0, 1), (60.0, 3)], bitmap=1 << 70_000 | 5)
    results.save(tmp_path, result)
    assert results.load(tmp_path) == [result]


def test_resuming_skips_finished_trials_and_repeats_interrupted_ones(tmp_path: Path) -> None:
    results.save(tmp_path, Result(PLAN[0], 1, 1, 1))
    interrupted = PLAN[1].folder(tmp_path)
    interrupted.mkdir(parents=True)
    (interrupted / "result.partial").write_text("{")
    assert unfinished(PLAN, results.load(tmp_path)) == PLAN[1:]


def test_a_shorter_trial_does_not_stand_in_for_a_longer_one() -> None:
    short = Result(Trial("cold", 10, "zlib", "a", 1), 1, 1, 1)
    assert unfinished(PLAN, [short]) == PLAN


def test_a_label_cannot_be_reused_with_other_variables() -> None:
    finished = [Result(Trial("cold", 60, "zlib", "fairwing:x", 1), 1, 1, 1, settings=["A=1"])]
    check_same_settings(parse_engines("fairwing:x:A=1,aflpp"), finished)
    with pytest.raises(BenchError, match="other settings"):
        check_same_settings(parse_engines("fairwing:x:A=2"), finished)
