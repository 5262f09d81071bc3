"""Each kind of failure becomes one finding that names its line."""

import json
import shutil
from pathlib import Path

import pytest
from support import ASAN, COMPILERS, fairwing, findings, fuzz, harness, line_of, seeds

UBSAN, MSAN = "-fsanitize=undefined", "-fsanitize=memory"
HELPERS = """
void *volatile kept;
NOINLINE int recurse(int depth) { volatile char frame[64] = {0}; return recurse(depth + 1) + frame[1]; }
"""
CASES = {
    "over-read": (ASAN, "sink = data[size];", "crash", "heap-buffer-overflow (read of size 1)"),
    "use after free": (
        ASAN,
        "kept = malloc(4); free(kept); sink = *(char *)kept;",
        "crash",
        "heap-use-after-free",
    ),
    "signed overflow": (
        UBSAN,
        "sink = 0x7ffffffe + (int)size;",
        "crash",
        "signed integer overflow",
    ),
    "uninitialised": (
        MSAN,
        'kept = malloc(4); if (*(int *)kept) puts("x");',
        "crash",
        "use-of-uninitialized-value",
    ),
    "null": ("-O1", "*(volatile int *)kept = 1;", "crash", "SIGSEGV"),
    "null with asan": (ASAN, "*(volatile int *)kept = 1;", "crash", "SEGV"),
    "assertion": ("-O1", "assert(size > 5000);", "crash", "Assertion `size > 5000' failed"),
    "trap": (ASAN, "__builtin_trap();", "crash", "SIG"),
    "exit": ("-O1", "exit(0);", "exit", "exited with status 0"),
    "leak": (ASAN, "kept = malloc(24); kept = 0;", "leak", "leak of 24 bytes"),
    "huge allocation": (ASAN, "kept = malloc(1 << 30); free(kept);", "oom", "memory"),
    "memory": (
        "-O1",
        "kept = malloc(1 << 28); for (int i = 0; i < 1 << 28; i += 64) ((volatile char *)kept)[i] = 1; free(kept);",
        "oom",
        "memory",
    ),
    "spin": ("-O1", "for (;;) sink++;", "timeout", "did not finish"),
}
LIMITS = "--timeout", "0.5s", "--memory", "128M"


def source_with(statement):
    return harness(f'if (STARTS("BUG!")) {{\n{statement} // here\n}}', HELPERS)


def find_one(target):
    fuzz(target, *LIMITS, "--seeds", seeds(b"fine", b"BUG! and more"), runs=3, expect=1)
    (finding,) = findings()
    return finding


@pytest.mark.parametrize("case", CASES)
def test_a_failure_is_saved_named_shrunk_and_replayed(build, case):
    flag, statement, kind, summary = CASES[case]
    source = source_with(statement)
    finding = find_one(build(source, flag))
    assert (finding["kind"], finding["reproduces"]) == (kind, "always")
    assert summary in finding["summary"]
    assert finding["location"]["function"] == "LLVMFuzzerTestOneInput"
    assert finding["location"]["line"] == line_of(source, "// here")
    assert Path(finding["original"]).read_bytes() == b"BUG! and more"
    assert Path(finding["input"]).read_bytes() == b"BUG!"
    assert "harness.c:" in Path(finding["report"]).read_text()
    fairwing("replay", build(source, flag), finding["input"], *LIMITS, expect=1)


@pytest.mark.parametrize("flag", ["-O1", ASAN])
def test_libcs_debug_information_adds_frames_and_changes_no_id(build, flag, monkeypatch):
    target = build(source_with("assert(size > 5000);"), flag)
    without = find_one(target)
    assert "assert.c" not in Path(without["report"]).read_text()
    shutil.rmtree("out")
    monkeypatch.delenv("LLVM_SYMBOLIZER_OPTS")
    finding = find_one(target)
    assert "assert.c" in Path(finding["report"]).read_text()
    assert (finding["id"], finding["location"]) == (without["id"], without["location"])


@pytest.mark.parametrize("compiler", COMPILERS)
def test_every_clang_keeps_asan(build, compiler):
    assert (
        "heap-buffer"
        in find_one(build(source_with("sink = data[size];"), ASAN, compiler=compiler))["summary"]
    )


@pytest.mark.parametrize("flag", ["-O1", ASAN])
def test_a_stack_overflow_is_one_finding_in_the_recursive_function(build, flag):
    finding = find_one(build(source_with("sink = recurse(0);"), flag))
    assert (finding["summary"], finding["location"]["function"]) == ("stack-overflow", "recurse")


def test_an_exit_that_skips_all_handlers_is_a_finding(build):
    assert find_one(build(source_with("_exit(0);")))["kind"] == "exit"


@pytest.mark.parametrize(
    "statement",
    [
        "sleep(1000);",
        "sigset_t all; sigfillset(&all); sigprocmask(SIG_BLOCK, &all, 0); for (;;) sink++;",
        "signal(SIGALRM, SIG_IGN); signal(SIGXCPU, SIG_IGN); for (;;) sink++;",
    ],
    ids=["sleeps", "blocks signals", "ignores signals"],
)
def test_no_target_can_hide_a_hang(build, statement):
    assert find_one(build(source_with(statement)))["kind"] == "timeout"


def test_a_fault_while_the_allocator_is_locked_is_still_saved(build):
    before = """
    static volatile int locked;
    void *__libc_malloc(size_t);
    void *malloc(size_t size) { while (locked) {} return __libc_malloc(size); }
    """
    source = harness('if (STARTS("BUG!")) { locked = 1; *(volatile int *)0 = 1; }', before)
    assert "SIGSEGV" in find_one(build(source))["summary"]


def test_an_input_that_is_only_slow_is_no_finding(build):
    target = build(source_with("usleep(2100000);"))
    fuzz(target, "--timeout", "2s", "--seeds", seeds(b"BUG!"), runs=2, expect=0)
    fuzz(target, "--timeout", "0.2s", "--seeds", "seeds", runs=3, expect=1)


def test_memory_that_grows_slowly_blames_no_input(build):
    target = build(harness("kept = malloc(100000); memset(kept, 1, 100000);", HELPERS))
    result = fuzz(target, "--memory", "128M", runs=20_000, expect=0)
    assert "memory grows from one input to the next" in result.stderr
    assert findings() == []


def test_a_cache_is_no_leak(build):
    before = "static __thread void *volatile cache[256];"
    source = harness("if (size && !cache[data[0]]) cache[data[0]] = malloc(8);", before)
    fuzz(build(source, ASAN), runs=20_000, expect=0)


def test_a_clean_target_has_no_findings_under_msan(build):
    body = 'if (size > 4 && !memcmp(data, "abcd", 4) && data[4] > 9) sink = strlen("x");'
    fuzz(build(harness(body), MSAN), runs=50_000, expect=0)


def test_the_users_sanitizer_options_and_suppressions_are_respected(build):
    leaky = build(source_with("kept = malloc(24); kept = 0;"), ASAN)
    arguments = "--seeds", seeds(b"BUG!")
    fuzz(leaky, *arguments, "--env", "ASAN_OPTIONS=detect_leaks=0", runs=100, expect=0)
    Path("known").write_text("leak:LLVMFuzzerTestOneInput\n")
    suppress = f"LSAN_OPTIONS=suppressions={Path('known').resolve()}"
    fuzz(leaky, *arguments, "--env", suppress, runs=10, expect=0)
    fuzz(leaky, *arguments, runs=100, expect=1)


def test_sarif_names_the_line(build):
    source = source_with("abort();")
    finding = find_one(build(source))
    (run,) = json.loads(fairwing("findings", "out", "--sarif").stdout)["runs"]
    (result,) = run["results"]
    place = result["locations"][0]["physicalLocation"]
    assert place["region"]["startLine"] == line_of(source, "// here")
    assert place["artifactLocation"]["uri"].endswith("harness.c")
    assert result["partialFingerprints"]["fairwingId/v1"] == finding["id"]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [result["ruleId"]]


def test_a_target_that_silences_standard_error_keeps_its_reports(build):
    before = (
        'int LLVMFuzzerInitialize(int *c, char ***v) { return !freopen("/dev/null", "w", stderr); }'
    )
    finding = find_one(build(harness('if (STARTS("BUG!")) sink = data[size];', before), ASAN))
    assert "heap-buffer-overflow" in finding["summary"]


@pytest.mark.parametrize(("flag", "summary"), [(ASAN, "SEGV"), ("-O1", "SIGSEGV")])
def test_a_crash_in_a_forked_child_is_a_finding(build, flag, summary):
    statement = "int wait(int *); if (!fork()) *(volatile int *)kept = 1; wait(0);"
    assert summary in find_one(build(source_with(statement), flag))["summary"]


def test_a_comparison_at_the_end_of_a_page_is_no_crash(build):
    body = """
    static char *pages;
    if (!pages) pages = mmap(0, 1 << 17, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), mprotect(pages + 65536, 65536, 0);
    memset(pages + 65534, 'x', 2);
    sink = strncmp(pages + 65534, "hello world", 11);
    """
    fuzz(build(harness(body, "#include <sys/mman.h>")), runs=500, expect=0)
