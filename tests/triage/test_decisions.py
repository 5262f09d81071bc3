"""What triage makes of failures, against a scripted replayer."""

import contextlib
import itertools
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from fairwing.model.batches import Failure
from fairwing.model.findings import Signature
from fairwing.store.folder import Folder
from fairwing.targets.harness import Harness
from fairwing.triage.builds import Builds
from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.parse.report import read_report
from fairwing.triage.replayer import Failed
from fairwing.triage.triage import GROWTH_NOTE, Triage
from fairwing.worker.limits.time_limits import TimeLimits


def crash(data, bug="one"):
    return Failure(data, None, signal.SIGABRT, bug)


def diagnose(failure):
    """A failure's output names its bug, and after a blank its stack."""
    report = read_report(failure)
    signature = Signature((report.kind, failure.output.partition(" ")[0]))
    return Diagnosis(report, signature, None, (), failure.output, True)


@pytest.fixture
def triaged():
    """`target` maps the inputs that one process has run to a failure of the last, or to None."""

    def triaged(target, *failures, history=(), is_hasty=False):
        def replay(inputs, timeout_seconds=None, checksums=()):
            for count in range(1, len(inputs) + 1):
                if failure := target(inputs[:count]):
                    return Failed(count - 1, diagnose(failure), failure.data)
            return None

        replayer = SimpleNamespace(
            target=Harness(Path("harness")),
            limits=TimeLimits(None, is_hasty),
            diagnoser=SimpleNamespace(diagnose=diagnose, readable=lambda report: ""),
            replay=replay,
            replay_in_haste=replay,
            seconds_of=lambda data, checksums: None,
            custom_mutant=lambda data, seed: None,
            restart=lambda: None,
            was_abandoned=lambda: False,
            observe=lambda *arguments: (None, None),  # so that nothing is explained
        )
        notes, folder = [], cleanup.enter_context(Folder(Path("out"), writable=True))
        triage = Triage(
            folder, Builds([replayer]), lambda: list(history), (), lambda _: None, notes.append
        )
        for failure in failures:
            triage.record(failure)
        while triage.has_work:
            triage.work()
        return triage, list(triage.files.records.values()), notes

    with contextlib.ExitStack() as cleanup:
        yield triaged


def two_bugs(inputs):
    data = inputs[-1]
    return crash(data, "two") if data == b"B" else crash(data) if b"B" in data else None


def test_an_input_is_shrunk_but_not_into_another_bug(triaged):
    triage, (record,), _ = triaged(two_bugs, crash(b"xxxxBxxxx"))
    assert record.reproduces == "always"
    assert triage.files.inputs(record) in ([b"xB"], [b"Bx"])


def test_failures_of_one_bug_are_counted_under_one_finding(triaged):
    failures = crash(b"xB"), crash(b"B", "two"), crash(b"yB", "one other-stack"), crash(b"zB")
    _, records, _ = triaged(two_bugs, *failures)
    assert [(record.count, len(record.stack_ids)) for record in records] == [(3, 2), (1, 1)]


def test_a_crash_that_does_not_repeat_is_still_a_finding(triaged):
    triage, (record,), _ = triaged(lambda inputs: None, crash(b"once"))
    assert (record.reproduces, triage.filing.counting) == ("never", {record.id})


def test_a_crash_that_repeats_now_and_then_is_not_shrunk(triaged):
    turns = itertools.cycle([True, False])
    triage, (record,), _ = triaged(lambda inputs: next(turns) and crash(inputs[-1]), crash(b"abc"))
    assert (record.reproduces, triage.files.inputs(record)) == ("sometimes", [b"abc"])


def test_a_crash_that_needs_an_earlier_input_keeps_just_that_one(triaged):
    def target(inputs):
        return inputs[-1] == b"use" and b"free" in inputs and crash(b"use")

    triage, (record,), _ = triaged(target, crash(b"use"), history=[b"a", b"free", b"b"])
    assert (record.reproduces, triage.files.inputs(record)) == ("with-history", [b"free", b"use"])


def test_a_timeout_that_finishes_in_a_replay_is_a_slow_input(triaged):
    triage, records, _ = triaged(lambda inputs: None, Failure(b"slow", "time", 0, ""))
    assert (records, triage.slow_inputs) == ([], [b"slow"])


def test_a_slow_sequence_of_calls_is_not_offered_to_the_search(triaged):
    triage, _, _ = triaged(lambda inputs: None, Failure(b"slow", "time", 0, ""), is_hasty=True)
    triage.take_up_hangs()
    assert triage.has_suspects
    triage.work()
    assert not triage.slow_inputs


def test_memory_that_no_one_input_takes_is_a_note(triaged):
    _, records, notes = triaged(lambda inputs: None, Failure(b"last", "memory", 0, ""))
    assert (records, notes) == ([], [GROWTH_NOTE])


def test_a_hang_waits_for_spare_time_only_once_the_run_has_failed(triaged):
    def target(inputs):
        return Failure(b"slow", "time", 0, "loop") if inputs[-1] == b"slow" else crash(inputs[-1])

    triage, records, _ = triaged(target, crash(b"x"), target([b"slow"]), target([b"slow"]))
    assert [each.kind for each in records] == ["crash"]
    triage.take_up_hangs(spare_seconds=1)
    assert not triage.has_work
    triage.take_up_hangs(spare_seconds=60)
    while triage.has_work:
        triage.work()
    assert [each.kind for each in triage.files.records.values()] == ["crash", "timeout"]


@pytest.mark.parametrize(
    ("is_bad_access", "kept"), [(True, [1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 17]), (False, [])]
)
def test_some_repeats_of_a_bad_access_are_kept_as_variants(triaged, is_bad_access, kept):
    triage, (record,), _ = triaged(lambda inputs: None, crash(b"0"))
    for number in range(1, 20):
        diagnosis = diagnose(crash(data := b"%d" % number))
        access = diagnosis.signature if is_bad_access else None
        triage.filing.count(record, diagnosis._replace(access=access), data)
    assert sorted(int(at.read_bytes()) for at in triage.files.finding(record).variants) == kept
