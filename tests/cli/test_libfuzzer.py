"""The same harness and command line, under real libFuzzer and under Fairwing."""

import hashlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import (
    ASAN,
    BIN,
    DEFAULT_COMPILER,
    ROOT,
    fairwing,
    findings,
    fuzz,
    harness,
    run,
    seeds,
    wait_until,
    write,
)

SOURCE = harness(
    r"""
    if (STARTS("abort")) abort();
    if (STARTS("segv")) *(volatile int *)8 = 1;
    if (STARTS("exit")) exit(0);
    if (STARTS("write")) *(volatile uint8_t *)data = 'W';
    if (STARTS("spin")) for (;;) sink++;
    if (STARTS("huge")) { char *volatile block = malloc(300 << 20); memset(block, 1, 300 << 20); sleep(3); free(block); }
    if (STARTS("over")) sink = data[size];
    if (STARTS("leak")) { for (int i = 0; i < 9; i++) { void *volatile block = malloc(40); block = 0; } }
    if (STARTS("print")) { puts("out"); fputs("noise\n", stderr); }
    """.replace("STARTS(", "IS("),
    # By a hash, so that fuzzing does not come upon the failures that a case is not about.
    """
    NOINLINE __attribute__((no_sanitize("coverage"))) static int is(const uint8_t *data, size_t size, const char *word) {
      size_t at = 0;
      while (word[at] && at < size && data[at] == word[at]) at++;
      return !word[at] && size > at + 3 && data[size - 1] + 256 * data[size - 2] + 65536 * data[size - 3] == 0x212121;
    }
    #define IS(word) is(data, size, word)
    """,
)
PARSED = {
    "modules": r"^INFO: (Loaded) \d+ modules +\(\d+ inline 8-bit counters\): \d+ \[",
    "tables": r"^INFO: (Loaded) \d+ PC tables \(\d+ PCs\): ",
    "seeds": r"^INFO: (seed corpus: files: \d+ min: \d+b max: \d+b total: \d+b) rss: \d+Mb",
    "length": r"^INFO: -max_len is not provided; libFuzzer will not generate inputs larger than (\d+) bytes",
    "dictionary": r"^Dictionary: (\d+) entries",
    "events": r"^#\d+\t(INITED|DONE) +cov: \d+ ft: \d+ corp: \d+/\d+b( lim: \d+)? exec/s: \d+ rss: \d+Mb",
    "done": r"^Done (\d+) runs in \d+ second\(s\)",
    "artifact": r"^artifact_prefix='(.*)'; Test unit written to (.*)",
    "error": r"^==\d+== ?ERROR: (libFuzzer: [a-z -]*[a-z]|(?:Address|Leak)Sanitizer: [a-z-]+)",
    "summary": r"^SUMMARY: (libFuzzer: .*|AddressSanitizer: [a-z-]+)",
    "stats": r"^stat::(\w+): +\d+$",
    "merged": r"^MERGE-OUTER: (\d+) new files with \d+ new features added; \d+ new coverage edges",
    "running": r"^(Running:|Executed) (\S+)",
    "warning": r"^WARNING: unrecognized flag '(.*)'",
    "noise": r"^noise$",
}


@pytest.fixture(scope="module")
def harnesses(build):
    built = {}

    def both(*flags):
        if flags not in built:
            ours = build(SOURCE, *flags)
            real = ours.with_name("libfuzzer")
            command = [
                DEFAULT_COMPILER,
                "-O1",
                "-g",
                *flags,
                "-fsanitize=fuzzer",
                ours.with_suffix(".c"),
                "-o",
                real,
            ]
            subprocess.run(command, check=True)
            built[flags] = real, ours
        return built[flags]

    return both


def observe(target, word, arguments, ignored):
    Path(target.name).mkdir()
    os.chdir(target.name)
    for folder in ("empty", "saved"):
        Path(folder).mkdir()
    seeds(b"a", f"{word} !!!".encode(), folder="corpus")
    write(some_dict='"one"\nname="two"\n')
    result = run(target, *arguments.split(), expect=None)
    lines = {
        name: sorted(
            {
                each[0] if name == "events" else each
                for each in re.findall(form, result.stderr, re.MULTILINE)
            }
        )
        for name, form in PARSED.items()
        if name not in ignored
    }
    artifacts = {
        str(path): path.read_bytes()
        for path in [*Path().iterdir(), *Path("saved").iterdir()]
        if path.is_file()
    }
    assert sorted(path.name for path in Path("corpus").iterdir()) == ["seed-0", "seed-1"]
    os.chdir("..")
    return result.returncode, artifacts, lines, result.stdout[:4]


REPLAYING = ("modules", "tables")  # a replay has no engine to speak of


@pytest.mark.parametrize(
    ("word", "arguments", "flags", "status", "ignored"),
    [
        ("fine", "-seed=1337 -runs=4 empty", (), 0, ()),
        ("fine", "corpus -runs=0", (), 0, ()),
        (
            "fine",
            "-runs=5000 -max_len=64 -dict=some.dict -print_final_stats=1 -odd=1 --theirs empty corpus",
            (),
            0,
            (),
        ),
        ("fine", "missing", (), 1, REPLAYING),
        ("print", "-runs=0 corpus", (), 0, ()),
        ("print", "-runs=0 -close_fd_mask=3 corpus", (), 0, ()),
        ("abort", "corpus -artifact_prefix=saved/x- -print_final_stats=1", (), 77, ()),
        (
            "abort",
            "corpus -exact_artifact_path=saved/it -error_exitcode=9 -close_fd_mask=2",
            (),
            9,
            (),
        ),
        ("segv", "corpus", (), 1, ("error", "summary")),  # there a sanitizer's runtime speaks
        ("exit", "corpus", (), 77, ()),
        ("write", "corpus", (), 77, ()),
        ("spin", "corpus -timeout=3 -max_total_time=1", (), 70, ()),
        ("huge", "corpus -rss_limit_mb=200", (), 71, ()),
        ("huge", "corpus -malloc_limit_mb=200", (ASAN,), 71, ()),
        ("over", "corpus", (ASAN,), 1, ()),
        ("leak", "corpus", (ASAN,), 77, ()),
        ("fine", "corpus/seed-0 corpus/seed-1 -runs=3", (), 0, REPLAYING),
        ("abort", "corpus/seed-0 corpus/seed-1", (), 77, REPLAYING),
        ("spin", "corpus/seed-1 -timeout=1", (), 70, REPLAYING),
        ("over", "corpus/seed-1", (ASAN,), 1, REPLAYING),
        ("leak", "corpus/seed-1", (ASAN,), 77, (*REPLAYING, "running")),
        ("abort", "-merge=1 empty corpus", (), 0, (*REPLAYING, "length")),
    ],
)
def test_statuses_artifacts_and_parsed_lines_are_libfuzzers(
    harnesses, word, arguments, flags, status, ignored
):
    real, ours = (observe(target, word, arguments, ignored) for target in harnesses(*flags))
    assert ours == real
    assert ours[0] == status


MAGIC = harness('if (STARTS("a")) sink = 1; if (memmem(data, size, "BUG!", 4)) abort();')


@pytest.mark.parametrize(("flag", "status"), [("-seed=1", 77), ("-fork=2", 77), ("-jobs=2", 1)])
def test_fuzzing_stops_at_the_first_crash_and_removes_nothing(build, flag, status):
    seeds(b"a" * 100, b"a" * 50, folder="corpus")
    # No seed reaches the comparison, so an entry is kept before the crash.
    gated = harness('if (STARTS("b") && memmem(data, size, "BUG!", 4)) abort();')
    run(build(gated), "corpus", flag, "-max_total_time=60", expect=status)
    assert all(b"BUG!" in path.read_bytes() for path in Path().glob("crash-*")) and any(
        Path().glob("crash-*")
    )
    new = [path for path in Path("corpus").iterdir() if not path.name.startswith("seed-")]
    assert len(list(Path("corpus").iterdir())) == len(new) + 2
    assert new and all(path.name == hashlib.sha1(path.read_bytes()).hexdigest() for path in new)


def test_workers_that_ignore_crashes_end_cleanly_and_libm_comes_with_the_flag(build):
    source = harness("if (size == 7) abort(); sink = (int)cbrt((double)size);", "#include <math.h>")
    flags = "-fork=2", "-ignore_crashes=1", "-runs=3000"
    assert "oom/timeout/crash: 0/0/" in run(build(source, "-fsanitize=fuzzer"), *flags).stderr
    assert any(Path().glob("crash-*"))


def test_a_crash_is_minimized_and_cleansed(build):
    Path("big").write_bytes(b"secret BUG! secret")
    run(build(MAGIC), "-minimize_crash=1", "-runs=1000", "big")
    run(build(MAGIC), "-cleanse_crash=1", "-exact_artifact_path=clean", "big")
    assert [path.read_bytes() for path in Path().glob("minimized-from-*")] == [b"BUG!"]
    assert Path("clean").read_bytes() == b"       BUG!       "
    Path("fine").write_text("fine")
    assert "did not crash" in run(build(MAGIC), "-minimize_crash=1", "fine", expect=1).stderr


@pytest.mark.parametrize(
    "hang",
    [
        "sleep(100);",
        "sigset_t all; sigfillset(&all); sigprocmask(SIG_BLOCK, &all, 0); for (;;) sink++;",
        "signal(SIGALRM, SIG_IGN); for (;;) sink++;",
    ],
)
def test_no_target_hides_a_timeout(build, hang):
    target = build(harness(f'if (STARTS("x")) {{ {hang} }}'))
    assert (
        "ERROR: libFuzzer: timeout after 1 seconds"
        in run(target, seeds(b"x"), "-timeout=1", expect=70).stderr
    )
    assert [path.read_bytes() for path in Path().glob("timeout-*")] == [b"x"]


def test_slow_growth_is_blamed_on_no_input(build):
    target = build(harness("static void *volatile kept; kept = memset(malloc(100000), 1, 100000);"))
    assert "no one input is to blame" in run(target, "-rss_limit_mb=128", "-runs=8000").stderr
    assert not any(Path().glob("oom-*"))


@pytest.mark.parametrize(
    ("ending", "status"), [(signal.SIGINT, 72), (signal.SIGUSR1, 0), (None, 0)]
)
def test_signals_and_the_stop_file_end_a_run(build, ending, status):
    with (
        Path("log").open("w") as log,
        subprocess.Popen(
            [build(harness("sink = size > 3;")), "-stop_file=stop"], stderr=log
        ) as process,
    ):
        wait_until(lambda: "INITED" in Path("log").read_text())
        process.send_signal(ending) if ending else Path("stop").write_text("x")
        assert process.wait(60) == status


def test_a_harness_finds_fairwing_on_the_path_or_says_how_to_get_it(build):
    recorded = os.fsencode(BIN / "fairwing") + b"\0"
    target = build(harness("sink = size > 3;"))
    contents = target.read_bytes()
    Path("moved").write_bytes(contents.replace(recorded, b"/gone".ljust(len(recorded), b"\0")))
    Path("moved").chmod(0o755)
    moved = Path("moved").resolve()
    assert "Done 4 runs" in run(target, "-runs=4", env={"PATH": "/nowhere"}).stderr
    assert "Done 4 runs" in run(moved, "-runs=4", env={"PATH": str(BIN)}).stderr
    assert "pip install" in run(moved, "-runs=4", env={"PATH": "/nowhere"}, expect=1).stderr


def test_a_program_with_its_own_main_runs_the_driver_and_may_change_flags(build):
    source = (
        MAGIC.replace("LLVMFuzzerTestOneInput", "callback")
        + """
    int LLVMFuzzerRunDriver(int *, char ***, int (*)(const uint8_t *, size_t));
    int main(int count, char **words) {
      if (count > 1 && !strcmp(words[1], "brief")) words[1] = "-runs=2";
      return LLVMFuzzerRunDriver(&count, &words, callback);
    }"""
    )
    assert "Done 2 runs" in run(build(source), "brief").stderr
    fuzz(build(source), "--stop-on-finding", runs=500_000, expect=1)


@pytest.mark.parametrize(
    ("section", "status"), [("__libfuzzer_extra_counters", 1), ("unwatched", 0)]
)
def test_extra_counters_guide_the_search(build, section, status):
    source = harness(
        "walk(data, size);",
        f"""
        __attribute__((section("{section}"))) uint8_t depths[9];
        NOINLINE __attribute__((no_sanitize("coverage"))) void walk(const uint8_t *data, size_t size) {{
          for (size_t at = 0; at < size && data[at] == (uint8_t)(at * 37 + 11); at++) {{ depths[at] = 1; if (at == 7) abort(); }}
        }}""",
    )
    fuzz(build(source), "--stop-on-finding", runs=2_000_000, expect=status)


@pytest.mark.parametrize(("flags", "status"), [("", 1), ("-DWITHOUT_MUTATOR", 0)])
def test_the_example_mutator_gets_past_a_checksum(flags, status):
    fuzz(
        ROOT / "examples/custom_mutator/harness.c",
        "--cflags",
        flags,
        "--stop-on-finding",
        runs=300_000,
        expect=status,
    )
    assert [each["location"]["function"] for each in findings()] == ["parse"] * status


def test_only_the_custom_functions_make_inputs_and_their_failure_is_explained(build):
    source = harness(
        "if (size && data[0] != 'M' && data[0] != 'X') exit(3); if (size && data[0] == 'X') abort(); if (size > 5) sink = 1;",
        """
        size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max, unsigned seed) {
          if (getenv("BROKEN")) abort();
          memset(data, 'M', 1 + seed % 20); return 1 + seed % 20; }
        size_t LLVMFuzzerCustomCrossOver(const uint8_t *a, size_t m, const uint8_t *b, size_t n, uint8_t *out, size_t max, unsigned seed) {
          out[0] = n > 5 && b[0] == 'M' ? 'X' : 'M'; return 1; }""",
    )
    fuzz(build(source), runs=2000, expect=1)
    assert [each["kind"] for each in findings()] == ["crash"]
    assert (
        "the custom mutator or crossover failed"
        in fuzz(build(source), "--env", "BROKEN=1", expect=2).stderr
    )


def test_files_beside_a_target_are_picked_up_and_tokens_are_exported(build, harnesses):
    source = harness(
        """
        if (size > 12 || !strstr(getenv("ASAN_OPTIONS"), "x=1")) exit(1);
        if (holds(data, size, 0)) { sink = 1; if (holds(data, size, 1)) abort(); }
        """,
        r"""
        NOINLINE __attribute__((no_sanitize("coverage"))) int holds(const void *data, size_t size, int second) {
          return memmem(data, size, second ? "to\"\xffn" : "seed!", 5) != 0;
        }""",
    )
    Path("target").write_bytes(build(source).read_bytes())
    Path("target").chmod(0o755)
    write(
        target_options="[libfuzzer]\r\nmax_len = 12\r\n[asan]\r\nx=1\r\n",
        target_dict='"to\\"\\xffn"',
    )
    seeds(b"seed!")
    subprocess.run(
        [BIN / "python", "-m", "zipfile", "-c", "target_seed_corpus.zip", "seeds"], check=True
    )
    assert (
        "using target.options, target.dict, target_seed_corpus.zip"
        in fuzz("./target", runs=200_000, expect=1).stderr
    )
    assert [each["kind"] for each in findings()] == ["crash"]
    count = Path("out/learned.dict").read_text().count('\n"')
    assert (
        f"Dictionary: {count} entries"
        in run(harnesses()[0], "-runs=1", "-dict=out/learned.dict").stderr
    )
    assert '"to\\x22\\xffn"' in Path("out/learned.dict").read_text()
    write(target_options="[libfuzzer]\nmax_len = lots\n")
    assert "write a whole number" in fairwing("fuzz", "./target", expect=2).stderr
