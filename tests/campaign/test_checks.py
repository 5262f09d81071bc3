"""Searching one build, and checking its inputs on others."""

import shlex
from pathlib import Path

import pytest
from support import (
    ASAN,
    PRELUDE,
    corpus,
    fairwing,
    findings,
    fuzz,
    fuzz_program,
    harness,
    line_of,
    seeds,
    status,
    write,
)

MSAN, TSAN = "-fsanitize=memory", "-fsanitize=thread"
# No probe sees into this, so an input that it answers for has no feature of its own.
HIDDEN = '__attribute__((noinline, no_sanitize("coverage"))) static'

BEHIND_A_WORD = harness(
    """
    char *block = malloc(8);
    if (STARTS("word")) sink = block[size < 12 ? 0 : 8]; // overflow
    free(block);"""
)


def summaries():
    return sorted(each["summary"].split()[0] for each in findings())


def test_what_only_a_sanitizer_sees_is_found_shrunk_and_named_as_on_that_build(build):
    plain, sanitized = build(BEHIND_A_WORD), build(BEHIND_A_WORD, ASAN)
    assert "has no sanitizer" in fuzz(plain, "--out", "unchecked").stderr
    fuzz(sanitized, "--out", "alone", expect=1)
    result = fuzz(plain, "--check", sanitized, expect=1)
    (found,), (alone,) = findings(), findings("alone")
    assert (found["id"], found["reproduces"], found["build"]) == (alone["id"], "always", None)
    assert found["location"]["line"] == line_of(BEHIND_A_WORD, "// overflow")
    assert len(Path(found["input"]).read_bytes()) == 12
    assert f"fairwing replay {sanitized} " in result.stdout
    assert "has no sanitizer" not in result.stderr
    fairwing("replay", sanitized, "out/corpus")


def test_an_input_that_fails_its_check_does_not_use_up_the_edges_that_it_reached(build):
    source = harness(
        'if (size > 1 && data[0] == 1) { touch(data[1]); if (STARTS("\\1\\1word")) abort(); }',
        f"{HIDDEN} void touch(int at) {{ char *b = malloc(2); sink = b[at & 2]; free(b); }}",
    )
    arguments = "--check", build(source, ASAN), "--seeds", seeds(b"\1\2word")
    fuzz(build(source), *arguments, expect=1)
    assert summaries() == ["SIGABRT", "heap-buffer-overflow"]


@pytest.mark.parametrize(
    ("body", "runs"),
    [
        # Of the 256 paths through these branches, one alone fails.
        (
            "int path = 0;"
            + "".join(f"if (bit(data, {n})) path = step(path); else sink++;" for n in range(8))
            + "touch(path == 8);",
            6000,
        ),
        ("touch(bit(data, 0) & bit(data, 1) & bit(data, 2) & bit(data, 3));", 6000),
    ],
    ids=["a new combination of old edges", "a familiar path"],
)
def test_an_overflow_that_brings_no_feature_is_found(build, body, runs):
    helpers = f"""
        {HIDDEN} int bit(const uint8_t *data, int at) {{
          unsigned hash = at; for (int i = 0; i < 8; i++) hash = (hash + data[i]) * 2654435761u;
          return (hash ^ hash >> 15) * 2654435761u >> 31; }}
        {HIDDEN} int step(int path) {{ return path + 1; }}
        {HIDDEN} void touch(int at) {{ char *b = malloc(1); sink = b[at]; free(b); }}"""
    source = harness(f"if (size < 8) return 0; {body}", helpers)
    arguments = "--check", build(source, ASAN), "--seeds", seeds(b"12345678")
    fuzz(build(source), *arguments, runs=runs, expect=1)
    assert summaries() == ["heap-buffer-overflow"]


# One input in 256 writes past `name`, which only the inputs after it notice.
CORRUPTING = f"""
    static struct {{ char name[8]; volatile char is_corrupt; }} state;
    {HIDDEN} void store(const uint8_t *data, size_t size) {{
      unsigned hash = 1; for (size_t i = 0; i < size; i++) hash = (hash + data[i]) * 2654435761u;
      int at = (hash ^ hash >> 15) * 2654435761u >> 24 == 7 ? 8 : 0;
      char *block = malloc(8);
      sink = block[at];
      free(block);
      ((volatile char *)&state)[at] = 1;
    }}"""


def test_a_crash_that_corrupted_memory_brings_on_is_laid_to_the_input_that_corrupted_it(build):
    source = harness("if (state.is_corrupt) abort(); store(data, size);", CORRUPTING)
    result = fuzz(build(source), "--check", build(source, ASAN), runs=5000, expect=1)
    assert [(f["summary"].split()[0], f["reproduces"]) for f in findings()] == [
        ("heap-buffer-overflow", "always")
    ]
    assert "corrupting" not in result.stderr


def test_edges_that_only_corrupted_memory_reaches_are_not_kept(build):
    source = harness("if (state.is_corrupt) sink = 1; store(data, size);", CORRUPTING)
    fuzz(build(source), "--out", "unchecked", runs=5000)
    fuzz(build(source), "--check", build(source, ASAN), runs=5000, expect=1)
    assert status()["edges"] == status("unchecked")["edges"] - 1


def test_a_crash_of_the_plain_build_alone_is_a_finding_that_names_that_build(build):
    source = harness('if (!__has_feature(address_sanitizer) && STARTS("bug")) abort();')
    plain, sanitized = build(source), build(source, ASAN)
    result = fuzz(plain, "--check", sanitized, runs=3000, expect=1)
    (found,) = findings()
    assert (found["build"], Path(found["input"]).read_bytes()) == (str(plain), b"bug")
    assert f"fairwing replay {plain} " in result.stdout
    assert "cannot be checked" in fuzz(sanitized, runs=10, expect=1).stderr
    fuzz(plain, "--check", sanitized, runs=1, expect=1)


def test_a_crash_that_nothing_explains_is_not_green(build):
    source = harness("static int n; if (!__has_feature(address_sanitizer) && ++n == 40) abort();")
    result = fuzz(build(source), "--check", build(source, ASAN), runs=2000, expect=1)
    assert "may be corrupting its memory" in result.stderr
    assert summaries() == ["SIGABRT"]


THREE_BUGS = harness(
    """
    int *volatile block = malloc(4);
    pthread_t thread;
    if (STARTS("A")) sink = block[1] * 0;
    if (STARTS("M") && *block) sink = 1;
    if (STARTS("T")) pthread_create(&thread, 0, bump, 0), bump(0), pthread_join(thread, 0);
    free(block);""",
    """#include <pthread.h>
    static volatile int counter, turn;
    static void *bump(void *unused) {
      int mine = __atomic_fetch_add(&turn, 1, __ATOMIC_RELAXED);
      if (mine % 2) usleep(2000); // or the two may both miss the other's write
      counter++;
      return 0;
    }""",
).replace("sink = block[1] * 0", "sink = ((volatile int *)block)[1]")


def test_one_campaign_has_three_sanitizers_and_each_finding_replays_on_its_own(build):
    checks = [f"--check={build(THREE_BUGS, each)}" for each in (ASAN, MSAN, TSAN)]
    arguments = *checks, "--seeds", seeds(b"A", b"M", b"T")
    result = fuzz(build(THREE_BUGS), *arguments, runs=4, expect=1)
    assert summaries() == ["data", "heap-buffer-overflow", "use-of-uninitialized-value"]
    lines = [line for line in result.stdout.splitlines() if "fairwing replay" in line]
    for line in lines:
        fairwing(*shlex.split(line)[2:], expect=1)
    assert len(lines) == 3
    result = fuzz(build(THREE_BUGS), checks[0], runs=1, expect=1)
    assert result.stderr.count("cannot be checked") == 2
    assert not any(each["fixed"] for each in findings())


def test_a_sanitized_target_keeps_its_own_findings_beside_those_of_a_check(build):
    arguments = "--check", build(THREE_BUGS, MSAN), "--seeds", seeds(b"A", b"M")
    fuzz(build(THREE_BUGS, ASAN), *arguments, runs=3, expect=1)
    assert {each["summary"].split()[0]: each["build"] for each in findings()} == {
        "heap-buffer-overflow": None,
        "use-of-uninitialized-value": str(build(THREE_BUGS, MSAN)),
    }


def test_a_leak_is_found_by_the_check(build):
    source = harness('if (STARTS("leak")) kept = malloc(9), kept = 0;', "void *volatile kept;")
    fuzz(build(source), "--check", build(source, ASAN), runs=3000, expect=1)
    assert [each["kind"] for each in findings()] == ["leak"]


def test_jobs_check_their_own_inputs(build):
    arguments = "--check", build(BEHIND_A_WORD, ASAN), "--jobs", 2, "--stop-on-finding"
    fuzz(build(BEHIND_A_WORD), *arguments, runs=10**8, expect=1)
    assert summaries() == ["heap-buffer-overflow"]


def test_a_checked_run_repeats(build):
    for out in ("one", "two"):
        fuzz(build(BEHIND_A_WORD), "--check", build(BEHIND_A_WORD, ASAN), "--out", out, expect=1)
    assert corpus("one") == corpus("two") != {}
    assert findings("one")[0]["count"] == findings("two")[0]["count"]


def test_a_whole_program_is_checked_with_the_same_arguments(build):
    source = f"""{PRELUDE}
        int main(int count, char **words) {{
          char *data = malloc(4);
          size_t size = fread(data, 1, 4, fopen(words[1], "r"));
          if (STARTS("bug!")) sink = data[size];
        }}"""
    options = "--check", build(source, ASAN), "--stop-on-finding"
    result = fuzz_program(build(source), "@@", options=options, expect=1)
    assert summaries() == ["heap-buffer-overflow"]
    assert f"-- {build(source, ASAN)} @@" in result.stdout


def test_sources_are_built_twice_unless_one_build_is_asked_for():
    write(two_c=BEHIND_A_WORD)
    fuzz("two.c", expect=1)
    fuzz("two.c", "--one-build", "--out", "one", expect=1)
    assert sorted(path.name for path in Path("out/target").iterdir()) == ["two", "two.plain"]
    assert [path.name for path in Path("one/target").iterdir()] == ["two"]
    assert [each["id"] for each in findings()] == [each["id"] for each in findings("one")]


def test_sources_that_need_their_sanitizer_are_searched_with_it():
    write(
        t_c=harness(
            "sink = __asan_address_is_poisoned(&size);", "int __asan_address_is_poisoned();"
        )
    )
    assert "do not build without their sanitizers" in fuzz("t.c", runs=10).stderr


def test_a_check_that_cannot_serve_is_named(build):
    write(t_c=BEHIND_A_WORD, t_py="def f(data): pass")
    plain = build(BEHIND_A_WORD)
    for target, check, message in (
        (plain, "nowhere", "--check nowhere is no file"),
        (plain, "t.c", "--check t.c is a source file"),
        (plain, "/bin/true", "/bin/true is not instrumented"),
        ("t.py:f", plain, "--check is for other builds of a C or C++ target"),
    ):
        assert message in fuzz(target, "--check", check, expect=2).stderr
    assert not Path("out").exists()
    notes = fuzz(plain, "--check", plain, runs=10).stderr
    assert "is given more than once" in notes and "has no sanitizer" in notes


def test_a_fault_at_the_fence_is_asans_finding_or_else_none(build):
    source = harness("if (size > 1) sink = data[size - (data[1] != 7)];")
    fuzz(build(source), "--check", build(source, ASAN), expect=1)
    assert summaries() == ["heap-buffer-overflow"]
    # Only a build with no sanitizer reads too far here, and malloc would leave it room to.
    source = harness("if (size == 5) sink = data[size - __has_feature(address_sanitizer)];")
    result = fuzz(build(source), "--check", build(source, ASAN), "--out", "other")
    assert findings("other") == [] and "corrupting" not in result.stderr
