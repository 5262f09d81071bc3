"""No run is red without a bug."""

import os
import subprocess
from pathlib import Path

import pytest
from support import (
    ASAN,
    BIN,
    PRELUDE,
    fairwing,
    findings,
    fuzz,
    fuzz_program,
    harness,
    seeds,
    status,
)

from fairwing.model.batches import RunBatch
from fairwing.options import TargetOptions
from fairwing.targets.harness import Harness
from fairwing.worker.limits.stopwatch import Stopwatch, Thread, threads_under
from fairwing.worker.worker import Worker


def seconds_counted(*dry_runs):
    """Each look is a second after the last."""
    clock, threads = iter(range(99)), iter(dry_runs)
    stopwatch = Stopwatch(lambda: next(threads), lambda: next(clock))
    return [stopwatch.read() for _ in dry_runs][-1]


def test_only_running_and_sleeping_count_as_an_executions_time():
    def runnable(*seconds):
        return [Thread(number, True, each) for number, each in enumerate(seconds)]

    asleep = [Thread(9, False, 0)]
    assert seconds_counted(runnable(5), runnable(6), runnable(7)) == 2
    assert seconds_counted(asleep, asleep, asleep) == 2
    assert seconds_counted(runnable(5), runnable(5.25), runnable(5.5)) == 0.5
    assert seconds_counted(asleep + runnable(0, 0), asleep + runnable(0.25, 0.25)) == 0.25
    assert 0 < seconds_counted(runnable(5), runnable(5)) < 0.1


def test_the_threads_of_children_are_seen():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        assert {os.getpid(), child.pid} <= {thread.id for thread in threads_under(os.getpid())}


def test_work_under_the_limit_is_no_hang_however_crowded_the_core(build):
    body = """
    struct timespec began, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &began);
    do clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - began.tv_sec) * 1000 + (now.tv_nsec - began.tv_nsec) / 1000000 < 60);
    """
    target = Harness(build(harness(body, "#include <time.h>")), TargetOptions(timeout=0.2))
    core = {min(os.sched_getaffinity(0))}
    # Each leads a session, since the kernel may give one session a single share.
    rivals = [
        subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True)
        for _ in range(7)
    ]
    try:
        with Worker(target) as worker:
            worker.start()
            for pid in (worker.shared.struct.worker_pid, *(rival.pid for rival in rivals)):
                os.sched_setaffinity(pid, core)
            assert worker.run(RunBatch([b"x"])).failure is None
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()


@pytest.mark.parametrize("guard", ["", "if (size < 4) return 0;"], ids=["any", "only a long one"])
def test_a_slow_first_call_is_set_up_on_whichever_input_it_comes(build, guard):
    body = f"""{guard}
    static int is_ready;
    if (!is_ready++) usleep(500000);
    if (STARTS("BUG!")) abort();
    if (STARTS("apple")) sink = 1;
    """
    target = build(harness(body))
    fuzz(target, "--seeds", seeds(b"apple", b"BUG!"), "--timeout", "100ms", runs=8, expect=1)
    assert [(each["kind"], each["reproduces"]) for each in findings()] == [("crash", "always")]
    assert b"apple" in [path.read_bytes() for path in Path("out/corpus").iterdir()]
    fairwing("replay", target, "seeds/seed-0", "--timeout", "100ms")


SERVER = """
#include <pthread.h>
#include <semaphore.h>
static sem_t asked, answered;
static int letter;
static void *serve(void *unused) {
  for (;;) {
    while (sem_wait(&asked)) {}
    if (letter == 'B') abort();
    sem_post(&answered);
  }
}
__attribute__((constructor)) static void start(void) {
  pthread_t server;
  sem_init(&asked, 0, 0), sem_init(&answered, 0, 0), pthread_create(&server, 0, serve, 0);
}
void ask(int given) { letter = given; sem_post(&asked); while (sem_wait(&answered)) {} }
"""


@pytest.mark.parametrize("home", ["the program", "a library"])
def test_a_program_may_start_threads_before_main(build, home):
    main = "void ask(int); int main(void) { ask(getchar()); }"
    if home == "a library":
        library = build(PRELUDE + SERVER, "-shared", "-fPIC")
        target = build(PRELUDE + main, "-Wl,--no-as-needed", str(library))
    else:
        target = build(PRELUDE + SERVER + main, ASAN)
    fuzz_program(target, options=["--seeds", seeds(b"a", b"B")], runs=30, expect=1)
    assert [(each["kind"], each["location"]["function"]) for each in findings()] == [
        ("crash", "serve")
    ]
    assert status()["edges"] > 2


def test_the_targets_own_suppressions_hold(build):
    before = """
    static void *volatile last;
    const char *__lsan_default_suppressions(void) { return "leak:intern"; }
    static void intern(void) { last = malloc(40), last = 0; }
    """
    body = """
    for (int i = 0; i < 9 && STARTS("keep"); i++) intern();
    for (int i = 0; i < 9 && STARTS("lose"); i++) last = malloc(72), last = 0;
    """
    fuzz(build(harness(body, before), ASAN), "--seeds", seeds(b"keep", b"lose"), runs=3, expect=1)
    assert [each["summary"].endswith("648 bytes") for each in findings()] == [True]


@pytest.mark.parametrize(("seed", "expected"), [(b"calm", 0), (b"BUG!", 1)])
def test_a_reader_that_has_gone_changes_no_verdict(build, seed, expected):
    target = build(harness('puts("noise"), fflush(stdout); if (STARTS("BUG!")) abort();'))
    reading, writing = os.pipe()
    os.close(reading)

    def status_of(*command):
        return subprocess.run(command, stdout=writing, stderr=writing, timeout=90).returncode

    arguments = "--out", "out", "--seeds", seeds(seed), "--runs", "2"
    assert status_of(BIN / "fairwing", "fuzz", target, *arguments) == expected
    assert status_of(BIN / "fairwing", "findings", "out", "--json") == 0
    assert (
        status_of("sh", "-c", '"$@" >&- 2>&-', "-", BIN / "fairwing", "replay", target, "seeds")
        == expected
    )
    assert (status_of(target, "-runs=9"), list(Path().glob("crash-*"))) == (141, [])
    os.close(writing)


def test_leak_checks_may_be_called_off_during_a_batch(build):
    body = "static void *volatile kept[9]; kept[size] = malloc(1);"
    with Worker(Harness(build(harness(body), ASAN)), forks=False) as worker:
        worker.leak_checks = 1
        worker.begin(batch := RunBatch([b"a"]), 1)
        worker.leak_checks = 0
        worker.finish(batch, 60)
        assert worker.shared.progress.leak_checks == 1
        assert worker.run(RunBatch([b"bb"])).executions == 1
