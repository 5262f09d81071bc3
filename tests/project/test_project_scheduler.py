"""The giving of turns, to campaigns that only say how their time went."""

import os
import signal
import subprocess
from multiprocessing import Pipe
from pathlib import Path
from types import SimpleNamespace

import pytest

from fairwing.campaign.campaign import CampaignResult
from fairwing.campaign.turns import SliceReport
from fairwing.errors import SetupError
from fairwing.launch import Run
from fairwing.model.changes import Nearness
from fairwing.model.findings import Status
from fairwing.project import scheduler as scheduler
from fairwing.project.member import Member
from fairwing.project.scheduler import ProjectScheduler, Terms


def ended(*failed, **more):
    found = [SimpleNamespace(id=key) for key in failed]
    return Run(CampaignResult(Status(), found, frozenset(failed), False, **more), Path(), [])


def steady(observer, slices):
    """Tells of each grant."""
    time_slice = slices.first
    while time_slice.seconds:
        observer.note(f"{slices.first.jobs} {time_slice.seconds}")
        time_slice = slices.next(SliceReport(time_slice.seconds, 0))
    return ended()


def hanging(observer, slices):
    observer.note(str(seconds := max(slices.first.seconds, slices.first.left)))
    return ended(last_turn_seconds=seconds)


def broken(observer, slices):
    raise SetupError("it is broken")


def played(terms, *starts):
    """Each member, with the numbers in each of its notes."""
    notes = {Member(str(at), start): [] for at, start in enumerate(starts)}
    listener = SimpleNamespace(told=lambda at, text: notes[at].append([*map(float, text.split())]))
    ProjectScheduler([*notes], terms, listener).run()
    return notes


@pytest.fixture(autouse=True)
def starting_takes_no_time(monkeypatch):
    monkeypatch.setattr(scheduler, "_RESTART_FACTOR", 0)


def test_what_failed_before_a_target_was_closed_still_counts():
    def flaky(observer, slices):
        is_first = not Path("ran").exists()
        Path("ran").touch()
        steady(observer, slices)
        if is_first:
            return ended("a", saved={"a": "x"}, earlier=Status(executions=1))
        return ended("b", unmatched=frozenset("a"), earlier=Status(executions=2))

    result = next(iter(played(Terms(6, most_open=1), flaky, steady))).result
    assert result.failed == {each.id for each in result.findings} == {"a", "b"}
    assert (result.saved, result.earlier.executions, result.unmatched) == ({"a": "x"}, 1, set())


def test_a_campaign_that_starts_again_is_told_what_it_has_had():
    def counting(observer, slices):
        observer.note(f"{slices.first.spent_executions} {slices.first.spent_seconds}")
        while slices.next(SliceReport(1, 0)).seconds:
            pass
        return ended()._replace(executions=10, seconds=1)

    notes, _ = played(Terms(8, most_open=1), counting, counting).values()
    assert notes[:3] == [[0, 0], [10, 1], [20, 2]]


def test_a_hang_leaves_the_others_their_first_turns():
    hung, *others = played(Terms(40), hanging, steady, steady, steady).values()
    assert (hung, others) == ([[37]], [[[1, 1]]] * 3)


def test_a_hang_is_not_waited_for_past_the_time_however_many_cores_there_are():
    hung, *_ = played(Terms(10, jobs=2), hanging, steady, steady).values()
    assert hung == [[9]]


@pytest.mark.parametrize("place", [0, 4])
def test_the_cores_of_broken_targets_go_to_the_rest(place):
    def patient(observer, slices):
        """Its turns take no time while it is narrow, so the order of events does not matter."""
        for _ in range(20_000):
            if slices.first.jobs == 4 or not slices.next(SliceReport(0, 0)).seconds:
                break
        return steady(observer, slices) if slices.first.jobs == 4 else ended()

    starts = [broken] * 4
    starts.insert(place, patient)
    turns = [*played(Terms(20, jobs=4), *starts).values()][place]
    assert {jobs for jobs, _ in turns} == {4}
    assert sum(seconds for _, seconds in turns) == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize("jobs", [1, 4])
def test_the_target_that_reaches_a_change_has_most_of_the_cores_time_and_the_rest_some(jobs):
    def at(nearness):
        def start(observer, slices):
            time_slice = slices.first
            while time_slice.seconds:
                # Narrow turns take next to no time, so the order of events does not matter.
                seconds = time_slice.seconds if slices.first.jobs == jobs else 1e-6
                observer.note(str(seconds))
                time_slice = slices.next(SliceReport(seconds, 0, nearness))
            return ended()

        return start

    starts = [*[at(Nearness.UNRELATED)] * 4, at(Nearness.REACHES)]
    *far, near = (sum(at for (at,) in each) for each in played(Terms(60, jobs), *starts).values())
    assert near > 40 and min(far) > 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_signal_costs_no_result_and_still_stops_a_target(number):
    def signalled(observer, slices):
        observer.began("", Path())
        signal.raise_signal(number)
        observer.note(str(subprocess.run(["sh", "-c", f"kill -{number:d} $$"]).returncode))
        return ended("a")

    ((member, notes),) = played(Terms(1), signalled).items()
    assert (member.result.failed, notes) == ({"a"}, [[-number]])


def test_a_target_that_alone_is_stopped_before_it_begins_has_not_passed():
    (member,) = played(Terms(1), lambda *_: signal.raise_signal(signal.SIGTERM))
    assert "before it had tested anything" in str(member.error)


def test_an_exception_ends_every_campaign_and_lets_it_save():
    def resting(observer, slices):
        observer.began("", Path())
        Path("resting").write_text(str(os.getpid()))
        while slices.next(SliceReport(1, 0)).seconds:
            pass
        Path("saved").touch()

    def stuck(observer, slices):
        observer.began("", Path())
        Path("stuck").write_text(str(os.getpid()))
        observer.note("no number")
        observer.connection.close()  # or the test would wait for the deadline
        ends = Pipe()
        ends[0].recv()

    with pytest.raises(ValueError, match="could not convert"):
        played(Terms(9), resting, stuck)
    assert Path("saved").exists()
    assert not any(Path("/proc", Path(at).read_text()).exists() for at in ("resting", "stuck"))
