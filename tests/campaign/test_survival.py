"""The same command carries on after any fault, and nothing stored is lost."""

import hashlib
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest
from oracle import features_of
from support import (
    ASAN,
    BIN,
    COMPILERS,
    KEEP_WRITES,
    PUZZLES,
    ROOT,
    corpus,
    fairwing,
    findings,
    fuzz,
    harness,
    processes_of,
    seeds,
    start_fuzzing,
    status,
    wait_until,
)

from fairwing.model.batches import RunBatch
from fairwing.model.features import Guide
from fairwing.targets.harness import Harness
from fairwing.worker.worker import Worker

# Finds and refinements keep coming for a long time.
BUSY = harness(
    """
    for (size_t i = 0; i + 2 < size && i < 12; i += 3) sink = table[(data[i] << 8 | data[i + 1]) ^ data[i + 2] << 9];
    if (size > 3 && (uint32_t)(data[0] * 7919u + data[1]) * data[2] == 0x12345679) sink = 1;
    for (volatile int i = 0; i < 20000; i++) {}
    """,
    before="const uint8_t table[1 << 17] = {1};",
)
SMALL = harness(
    'if (STARTS("a")) sink = 1; if (STARTS("bb")) sink += 2; if (STARTS("BUG!")) abort();'
)
QUIET = harness('if (STARTS("a")) sink = 1; if (STARTS("bb")) sink += 2;')


def coverage(target, traces=None):
    """Measured from the files themselves, whatever the database says. `traces` is a cache."""
    traces, stored = {} if traces is None else traces, list(corpus().values())
    inputs = [data for data in stored if data not in traces]
    with Worker(Harness(target)) as worker:
        while inputs:
            outcome = worker.run(RunBatch(inputs[:64], report_all=True))
            inputs = inputs[outcome.steps_begun :]
            for trace in outcome.traces:
                traces[trace.data] = features_of(trace, Guide.ALL)
    return dict(sorted({feature for data in stored for feature in traces[data]}))


def includes(now, before):
    return all(now.get(slot, 0) >= score for slot, score in before.items())


def is_running():
    return Path("out/corpus").exists() and corpus()


def test_50_kills_at_random_moments_lose_nothing(build):
    target, chance, traces = build(BUSY.replace("i < 20000", "i < 1")), random.Random(5), {}
    seeds(b"first seed", b"second")
    stamps = {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path("seeds").iterdir()
    }
    fuzz(target, "--seeds", "seeds", runs=100)
    shutil.copytree("out", "first")
    files, before = set(corpus()), coverage(target, traces)
    resume = "fuzz", target, "--out", "out", "--seeds", "seeds", "--runs", 1000, "--seed", 2
    fairwing(*resume)
    # Entries are renamed into place, and those that they replace are removed.
    counts = {"os.rename": len(corpus().keys() - files), "os.remove": len(files - corpus().keys())}
    assert all(counts.values())
    for event in [*counts] * 25:
        shutil.rmtree("out")
        shutil.copytree("first", "out")
        moment = chance.randint(1, counts[event])
        fairwing(*resume, kill_at=(event, moment), expect=-signal.SIGKILL)
        wait_until(lambda: not processes_of(target))
        assert all(name == hashlib.sha1(data).hexdigest() for name, data in corpus().items())
        assert includes(coverage(target, traces), before)
    fairwing(*resume)
    assert {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in stamps} == stamps
    assert sorted(Path("seeds").iterdir()) == sorted(stamps)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_cleanly_even_during_a_hang(build, number):
    target = build(
        harness('if (STARTS("hang")) { fclose(fopen("hanging", "w")); for (;;) sink++; }')
    )
    with start_fuzzing(
        target, "--seeds", seeds(b"x", b"hang"), "--timeout", "1h", KEEP_WRITES
    ) as campaign:
        wait_until(Path("hanging").exists)
        campaign.send_signal(number)
        assert campaign.wait(60) == 0
        assert "executions" in campaign.stdout.read()
    assert corpus()
    assert not processes_of(target)


def test_triage_that_was_interrupted_is_finished_by_the_next_run(build):
    # The second call is triage's first, and waits there.
    wait = 'if (mkdir("first", 0777) && !mkdir("second", 0777)) pause();'
    target = build(harness(f'if (STARTS("BUG!")) {{ {wait} abort(); }}', "#include <sys/stat.h>"))
    with start_fuzzing(
        target, "--seeds", seeds(b"BUG!...."), "--timeout", "1h", KEEP_WRITES
    ) as campaign:
        wait_until(Path("second").exists)
        campaign.terminate()
        assert campaign.wait(60) == 1
    assert Path(findings()[0]["input"]).read_bytes() == b"BUG!...."
    fuzz(target, KEEP_WRITES, runs=0, expect=1)
    (finding,) = findings()
    assert (finding["reproduces"], Path(finding["input"]).read_bytes()) == ("always", b"BUG!")


@pytest.mark.parametrize("victim", [0, -1], ids=["supervisor", "worker"])
def test_a_killed_worker_is_replaced_and_no_crash_is_filed(build, victim):
    target = build(BUSY)
    with start_fuzzing(target) as campaign:
        wait_until(is_running)
        os.kill(processes_of(target)[victim], signal.SIGKILL)
        executions = status()["executions"]
        wait_until(lambda: status()["executions"] > executions + 30_000)
        campaign.terminate()
        assert campaign.wait(60) == 0
    assert findings() == []


def test_a_second_campaign_is_refused_while_status_still_works(build):
    with start_fuzzing(build(QUIET)) as campaign:
        wait_until(is_running)
        assert "another campaign is running" in fuzz(build(QUIET), expect=2).stderr
        wait_until(lambda: status()["edges"])
        campaign.terminate()


def test_files_dropped_into_a_seed_folder_are_picked_up(build):
    hidden = 'NOINLINE __attribute__((no_sanitize("coverage"))) int secret(const uint8_t *d) { return *(uint64_t *)d == 0x3837363534333231; }'
    target = build(harness("if (size == 8 && secret(data)) abort();", hidden))
    with start_fuzzing(target, "--seeds", seeds(b"x"), "--stop-on-finding") as campaign:
        wait_until(is_running)
        Path("seeds/dropped").write_bytes(b"12345678")
        assert campaign.wait(60) == 1


def test_a_rebuilt_target_and_a_halved_corpus_carry_on(build):
    fuzz(build(BUSY), runs=3000)
    for name in sorted(corpus())[::2]:
        Path("out/corpus", name).unlink()
    left, earlier = corpus(), status()
    fuzz(build(QUIET), runs=3000)
    assert status()["executions"] == 6000
    assert status()["seconds"] > earlier["seconds"]
    assert status()["corpus"] == len(corpus())
    assert left.items() <= corpus().items()  # they may matter again with the other build


def test_a_resumed_run_keeps_its_coverage_and_goes_on_refining(build):
    target = build((PUZZLES / "wide_constant.c").read_text())
    fuzz(target, "--max-len", 8, runs=300)
    before, earlier, files = coverage(target), status(), corpus()
    fuzz(target, runs=1)  # too few to measure the corpus
    assert status()["data_features"] >= earlier["data_features"]
    fuzz(target, "--max-len", 8, runs=5000, seed=2)
    assert includes(coverage(target), before)
    assert files.keys() - corpus().keys()
    assert status()["refined"] > earlier["refined"]


@pytest.mark.parametrize("name", ["mine", hashlib.sha1(b"x" * 48).hexdigest()])
def test_a_file_added_by_hand_is_outdone_but_never_removed(build, name):
    Path("out/corpus").mkdir(parents=True)
    Path("out/corpus", name).write_bytes(b"x" * 48)
    better = seeds(b"\x8c" + b"x" * 47)  # the same edges, and the first byte is right
    fuzz(build((PUZZLES / "long_memcmp.c").read_text()), "--seeds", better, runs=10)
    assert status()["refined"] > 0
    assert corpus()[name] == b"x" * 48


def test_a_failure_after_the_target_was_removed_waits_for_the_next_run(build):
    target = build(harness('if (size == 1 && !access("now", F_OK)) abort();'))
    shutil.copy(target, "copy")
    with start_fuzzing("./copy", KEEP_WRITES) as campaign:
        wait_until(is_running)
        Path("copy").unlink()
        Path("now").touch()
        assert campaign.wait(60) == 2
        assert "rebuilt or removed" in campaign.stdout.read()
    fuzz(target, runs=0, expect=1)


@pytest.mark.parametrize(
    "damage", [b"", b"not a database" * 500, None], ids=["emptied", "overwritten", "cut"]
)
def test_a_damaged_database_loses_no_entry_or_finding(build, damage):
    fuzz(build(SMALL), "--seeds", seeds(b"BUG!"), runs=2000, expect=1)
    earlier, (finding,) = status(), findings()
    database = Path("out/campaign.db")
    database.write_bytes(database.read_bytes()[:5000] if damage is None else damage)
    if damage != b"":
        assert "is damaged" in fairwing("status", "out", expect=2).stderr
    fuzz(build(SMALL), runs=100, expect=1)
    assert status()["edges"] == earlier["edges"]
    assert [(each["id"], each["reproduces"]) for each in findings()] == [(finding["id"], "always")]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_folder_of_each_released_format_opens_whole(build, version):
    shutil.copytree(ROOT / f"tests/campaign/format-{version}", "out")
    with sqlite3.connect("out/campaign.db") as database:
        database.executescript(Path("out/campaign.sql").read_text())
    files = corpus()
    assert (status()["executions"], status()["corpus"]) == (2000, len(files))
    (finding,) = findings()
    assert (finding["kind"], Path(finding["input"]).read_bytes()) == ("crash", b"BUG!")
    assert ("has saved no coverage" in fairwing("report", "out").stderr) == (version == 1)
    assert finding["id"] in Path("report.html").read_text()
    fuzz(build(SMALL), runs=100, expect=1)
    assert status()["executions"] == 2100
    assert "has saved no coverage" not in fairwing("report", "out").stderr
    assert [each["id"] for each in findings()] == [finding["id"]]


def test_a_folder_from_a_later_release_is_refused_untouched(build):
    fuzz(build(QUIET), runs=100)
    with sqlite3.connect("out/campaign.db") as database:
        database.execute("PRAGMA user_version = 999")
    files = corpus()
    assert "Upgrade Fairwing" in fuzz(build(QUIET), expect=2).stderr
    assert corpus() == files


def test_a_full_disk_stops_the_run_with_a_message_and_loses_nothing(build):
    target = build(BUSY)
    fuzz(target, runs=2000)
    before = coverage(target)
    Path("out/.partial").symlink_to("/dev/full")  # where each file is written before it is named
    assert "No space left on device" in fuzz(target, runs=5000, seed=2, expect=2).stderr
    assert includes(coverage(target), before)
    fuzz(target, runs=5000, seed=2)
    assert len(coverage(target)) > len(before)


def test_a_target_that_sometimes_dies_at_start_up_is_started_again(build):
    before = """
    __attribute__((constructor)) static void start(void) {
      FILE *file = fopen("starts", "a");
      fputc('x', file);
      long starts = ftell(file);
      fclose(file);
      if (starts % 4 == 1 || getenv("ALWAYS")) raise(SIGSEGV);
    }
    """
    target = build(harness("if (size) sink = 1;", before))
    assert "dies at start-up" in fuzz(target, KEEP_WRITES, expect=0).stderr
    assert "died before its first input" in fuzz(target, "--env", "ALWAYS=1", expect=2).stderr
    assert findings() == []


def test_50_starts_of_a_clean_asan_target_from_the_oldest_clang_give_no_failure(build):
    for _ in range(50):
        with Worker(Harness(build(QUIET, ASAN, compiler=COMPILERS[0]))) as worker:
            assert worker.run(RunBatch([b"a"])).failure is None


def test_a_crash_dumps_no_core_whatever_the_system_would_do(build):
    before = "#include <sys/resource.h>"
    body = "struct rlimit core; getrlimit(RLIMIT_CORE, &core); if (size && !core.rlim_cur) abort();"

    def allow_cores():
        _, most = resource.getrlimit(resource.RLIMIT_CORE)
        resource.setrlimit(resource.RLIMIT_CORE, (most, most))

    fuzz(build(harness(body, before)), runs=20, expect=1, preexec_fn=allow_cores)
    assert [finding["kind"] for finding in findings()] == ["crash"]


UNRULY = {
    "closes descriptors": "for (int n = 0; n < 256; n++) close(n); check(data, size);",
    "changes directory": 'if (chdir("/")) return 0; check(data, size);',
    "forks": 'int status; if (!fork()) { sink = STARTS("BUG!") ? 7 : 0; _exit(sink); } wait(&status); if (WEXITSTATUS(status)) abort();',
    "forks and returns": "if (size == 2 && !fork()) return 0; wait(0); check(data, size);",
    "starts a thread": "pthread_t thread; given = data, length = size; pthread_create(&thread, 0, in_thread, 0); pthread_join(thread, 0);",
}
UNRULY_HELPERS = """
#include <pthread.h>
#include <sys/wait.h>
static const uint8_t *given; static size_t length;
NOINLINE void check(const uint8_t *data, size_t size) { if (STARTS("BUG!")) abort(); }
void *in_thread(void *unused) { check(given, length); return 0; }
"""


@pytest.mark.parametrize("habit", UNRULY)
def test_an_unruly_target_is_still_fuzzed(build, habit):
    target = build(harness(UNRULY[habit], UNRULY_HELPERS))
    fuzz(target, "--stop-on-finding", runs=100_000, expect=1)
    assert [Path(finding["input"]).read_bytes() for finding in findings()] == [b"BUG!"]
    assert not processes_of(target)


def test_a_busy_background_thread_shows_as_unstable_and_does_not_swell_the_corpus(build):
    before = """
    #include <pthread.h>
    static void *spin(void *unused) { for (unsigned n = 0;; n++) if (n % 3) sink = n; else usleep(1); }
    int LLVMFuzzerInitialize(int *argc, char ***argv) { pthread_t thread; return pthread_create(&thread, 0, spin, 0); }
    """
    body = 'static unsigned calls; if (calls++ & 1) sink = 5; if (STARTS("BUG!")) abort();'
    result = fuzz(build(harness(body, before)), runs=1_000_000, expect=1)
    assert len(corpus()) < 60
    assert status()["unstable_edges"] > 0
    assert "(0.0% unstable)" not in result.stdout


def test_what_a_target_starts_dies_with_a_killed_campaign(build):
    target = build(harness("static int once; if (!once++ && !fork()) for (;;) pause();"))
    with start_fuzzing(target) as campaign:
        wait_until(lambda: len(processes_of(target)) == 3)
        campaign.kill()
    wait_until(lambda: not processes_of(target))


def test_ctrl_z_stops_the_target_too_so_that_it_cannot_outgrow_its_memory_unwatched(build):
    target = build(harness('if (size) { fclose(fopen("began", "w")); while (access("go", F_OK)) usleep(999); }'))  # fmt: skip

    def states():
        return [Path(f"/proc/{pid}/stat").read_text().split()[2] for pid in processes_of(target)]

    command = [BIN / "fairwing", "fuzz", target, "--runs=2", "--timeout=1h", "--seeds", seeds(b"a")]
    with subprocess.Popen([*command, KEEP_WRITES], process_group=0) as campaign:
        wait_until(Path("began").exists)
        campaign.send_signal(signal.SIGTSTP)
        os.waitpid(campaign.pid, os.WUNTRACED)
        wait_until(lambda: "T" in states())
        Path("go").touch()
        campaign.send_signal(signal.SIGCONT)
    assert campaign.returncode == 0
