"""No run is green while a bug is alive."""

from pathlib import Path

import pytest
from support import (
    ASAN,
    COMPILERS,
    PRELUDE,
    fairwing,
    findings,
    fuzz,
    fuzz_program,
    harness,
    run,
    seeds,
    write,
)

from fairwing.model.batches import Failure, RunBatch
from fairwing.store.folder import Folder
from fairwing.targets.harness import Harness
from fairwing.triage.builds import Builds
from fairwing.triage.parse.report import read_report
from fairwing.triage.replayer import Replayer
from fairwing.triage.triage import Triage
from fairwing.worker.worker import Worker

RACE = """
#include <pthread.h>
#include <stdatomic.h>
static volatile long total, alone[2];
static atomic_int added;
static void *add(void *races) {
  if (races) total++;
  for (int i = 0; i < 9; i++) if (alone[0] == 12345) alone[0] = strlen("probes in two threads");
  atomic_store_explicit(&added, 1, memory_order_relaxed);
  return 0;
}
static void test(const uint8_t *data, size_t size) {
  pthread_t other;
  added = 0;
  pthread_create(&other, 0, add, STARTS("BUG!") ? "" : 0);
  while (!atomic_load_explicit(&added, memory_order_relaxed)) sched_yield();
  total++;
  pthread_join(other, 0);
}
"""
MAIN = "int main(void) { uint8_t data[9]; test(data, fread(data, 1, 9, stdin)); }"


def bug(statement, before=""):
    return harness(f'if (STARTS("BUG!")) {{ {statement} }}', before)


@pytest.mark.parametrize("compiler", [COMPILERS[0], COMPILERS[-1]])
def test_a_data_race_in_a_harness_is_a_finding_and_probes_make_none(build, compiler):
    target = build(harness("test(data, size);", RACE), "-fsanitize=thread", compiler=compiler)
    fuzz(target, "--seeds", seeds(b"calm", b"BUG!"), runs=60, expect=1)
    assert [(each["kind"], each["summary"]) for each in findings()] == [("crash", "data race")]


def test_a_data_race_in_a_program_is_a_finding(build):
    target = build(PRELUDE + RACE + MAIN, "-fsanitize=thread")
    options = "--seeds", seeds(b"calm", b"BUG!"), "--env", "TSAN_OPTIONS=halt_on_error=0:exitcode=0"
    fuzz_program(target, options=options, runs=20, expect=1)
    assert [each["summary"] for each in findings()] == ["data race"]


RECOVERABLE = {
    "by its own defaults": (
        [ASAN, "-fsanitize-recover=address"],
        'const char *__asan_default_options(void) { return "halt_on_error=0"; }',
        "sink = data[size];",
    ),
    "by default": (["-fsanitize=undefined"], "", "sink = 0x7ffffffe + (int)size;"),
    "while it runs": (
        ["-fsanitize=memory", "-fsanitize-recover=memory"],
        "void __msan_set_keep_going(int);",
        '__msan_set_keep_going(1); int *volatile block = malloc(4); if (*block) puts("x");',
    ),
    "by the minimal runtime": (
        ["-fsanitize=undefined", "-fsanitize-minimal-runtime"],
        "",
        "sink = 0x7ffffffe + (int)size;",
    ),
    "in a child": (["-O1"], "int wait(int *);", "if (!fork()) abort(); wait(0);"),
    "by leaving at once": (["-O1"], "", "_exit(0);"),
}


@pytest.mark.parametrize("case", RECOVERABLE)
def test_a_failure_that_the_process_could_survive_fails_a_campaign_and_the_harness_alone(
    build, case
):
    flags, before, statement = RECOVERABLE[case]
    target = build(bug(statement, before), *flags)
    lenient = dict.fromkeys(["ASAN_OPTIONS", "UBSAN_OPTIONS"], "halt_on_error=0")
    fuzz(target, "--seeds", seeds(b"calm", b"BUG!"), runs=3, env=lenient, expect=1)
    (finding,) = findings()
    run(target, "seeds/seed-0", env=lenient)
    assert run(target, finding["input"], env=lenient, expect=None).returncode
    assert run(target, "seeds", "-runs=0", env=lenient, expect=None).returncode


def test_a_thread_that_fails_after_its_input_has_returned_is_a_failure(build):
    before = """
    #include <pthread.h>
    static void *late(void *unused) { while (access("now", F_OK)) usleep(1000); abort(); }
    """
    target = build(bug("pthread_t thread; pthread_create(&thread, 0, late, 0);", before))
    with Worker(Harness(target).with_options(writable=(Path.cwd(),))) as worker:
        assert worker.run(RunBatch([b"BUG!"])).failure is None
        Path("now").touch()
        worker.shared.done_signal.wait(60)  # its supervisor has seen it die
        worker.shared.done_signal.post()
        assert read_report(worker.run(RunBatch([b"calm"])).failure).summary == "SIGABRT (aborted)"


def test_the_search_gets_past_short_inputs_that_all_fail(build):
    fuzz(build(harness("assert(size > 5);\nif (data[0] > 127) abort();")), runs=1000, expect=1)
    assert len(findings()) == 2


def test_a_hang_that_the_end_of_the_run_cuts_short_is_still_examined(build):
    target = build(bug("sleep(1000);"))
    arguments = "--out", "out", "--seeds", seeds(b"BUG!"), "--timeout", "2s"
    fairwing("fuzz", target, *arguments, "--time", "0.5", expect=1)
    assert [each["kind"] for each in findings()] == ["timeout"]


def test_a_leak_is_found_after_the_search_has_used_up_its_checks(build):
    body = """
    static void *volatile cache[256], *volatile last;
    if (size == 1 && !cache[data[0]]) cache[data[0]] = malloc(8);
    if (STARTS("BUG!")) for (int i = 0; i < 9; i++) last = malloc(24), last = 0;
    """
    inputs = seeds(*(bytes([n]) for n in range(40)), b"BUG!")
    fuzz(build(harness(body), ASAN), "--seeds", inputs, runs=42, expect=1)
    assert [(each["kind"], Path(each["input"]).read_bytes()) for each in findings()] == [
        ("leak", b"BUG!")
    ]


def test_a_program_is_checked_for_leaks_on_request_and_says_so_otherwise(build):
    source = 'static void *volatile last; static void test(const uint8_t *data, size_t size) { if (STARTS("BUG!")) for (int i = 0; i < 9; i++) last = malloc(24), last = 0; }'
    target, options = build(PRELUDE + source + MAIN, ASAN), ["--seeds", seeds(b"calm", b"BUG!")]
    assert "only with --env" in fuzz_program(target, options=options, runs=3).stderr
    options += ["--env", "ASAN_OPTIONS=detect_leaks=1"]
    fuzz_program(target, options=options, runs=9, expect=1)
    assert [each["kind"] for each in findings()] == ["leak"]


def test_no_suspect_is_dropped_however_many_look_alike(build):
    target = Harness(build(bug("abort();")))
    with Folder(Path("out"), writable=True) as folder, Replayer(target) as replayer:
        triage = Triage(folder, Builds([replayer]), list, (), lambda finding: None, print)
        for data in [*(b"slow %d" % n for n in range(20)), b"BUG!"]:
            triage.record(Failure(data, "time", 0, ""))
        assert (triage.is_behind, len(folder.database.suspects())) == (True, 21)
        while triage.has_work:
            triage.work()
        assert [finding.input.read_bytes() for finding in triage.files.findings()] == [b"BUG!"]
        assert not folder.database.suspects()


def test_a_run_that_tested_nothing_is_not_green(build):
    def refusal(*arguments, **options):
        return fuzz(*arguments, expect=2, **options).stderr.partition("nothing was tested: ")[2]

    assert "Raise --runs" in refusal(build(bug("")), runs=0)
    assert "rejected every input" in refusal(build(harness("return -1;")), runs=50)
    write(
        t_py="""
        import unittest
        def skips(data): raise unittest.SkipTest
        """,
        h_py="""
        from hypothesis import assume, given, strategies as st
        @given(st.integers())
        def assumes(number): assume(False)
        """,
    )
    assert "skipped" in refusal("t.py:skips", "--allow", "SkipTest", "--include", "t", runs=20)
    assert "skipped" in refusal("h.py:assumes", "--include", "h", runs=20)
    Path("empty").mkdir()
    assert "nothing was tested" in fairwing("replay", build(bug("")), "empty", expect=2).stderr


def test_only_a_build_with_no_sanitizer_gets_a_note_and_only_one(build):
    assert fuzz(build(bug("")), "--jobs", 2, runs=99).stderr.count("has no sanitizer") == 1
    assert "has no sanitizer" not in fuzz(build(bug(""), ASAN), runs=9).stderr
