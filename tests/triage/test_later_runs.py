"""What a finding keeps, when it counts as fixed, and which ids mean it."""

import shutil
import sqlite3
from pathlib import Path

import pytest
from support import ASAN, ROOT, fairwing, findings, fuzz, harness, run, seeds, write


def contents(paths):
    return sorted(Path(path).read_bytes() for path in paths)


def overflow(guard=""):
    before = f"""
    NOINLINE static void copy_name(const uint8_t *data, size_t size) {{
      if (data[0] != 'a' && data[0] != 'b') return;
      {guard}
      char *volatile name = malloc(8);
      memcpy(name, data, size);
      free(name);
    }}"""
    body = 'if (STARTS("a"))\n  copy_name(data, size);\nif (STARTS("b"))\n  copy_name(data, size);'
    return harness(body, before)


def test_a_finding_is_fixed_only_once_every_input_that_it_keeps_passes(build):
    def run_with(guard, expect):
        result = fuzz(
            build(overflow(guard), ASAN),
            "--seeds",
            seeds(b"z", folder="calm"),
            runs=1,
            expect=expect,
        )
        (finding,) = findings()
        assert (finding["id"], finding["fixed"]) == (first["id"], not expect)
        assert ("is fixed" in result.stderr) == (not expect)
        return finding

    long_a, long_b = b"a" * 50, b"b" * 60
    fuzz(build(overflow(), ASAN), "--seeds", seeds(long_a, long_a + b".", long_b), runs=4, expect=1)
    (first,) = findings()
    assert (first["summary"], first["targets"]) == (
        "heap-buffer-overflow (write of size 9)",
        ["harness"],
    )
    assert "WRITE of size 9 " in Path(first["report"]).read_text()
    assert contents([first["original"]]) == [long_a]
    assert contents(first["variants"]) == [long_a + b".", long_b]  # a repeat, and another stack

    finding = run_with("if (size < 20) return;", expect=1)
    assert contents([finding["input"]]) == [b"a" * 20]
    assert contents(finding["variants"]) == [b"a" * 9, long_a + b".", long_b]
    assert contents([run_with("if (data[0] == 'a') return;", expect=1)["input"]]) == [b"b" * 9]
    run_with("return;", expect=0)


def test_an_input_that_fails_differently_is_reported_as_that_and_is_not_ignored(build):
    def two_bugs(first, second):
        return build(
            harness(
                f'if (STARTS("BUG!") && {first}) abort();\nif (STARTS("BUG!") && {second}) *(volatile int *)8 = 1;'.replace(
                    "abort();", "\n  check(0);"
                ),
                "static void check(int ok) { assert(ok); }",
            )
        )

    fuzz(two_bugs(1, 0), "--seeds", seeds(b"BUG!"), runs=2, expect=1)
    (old,) = findings()
    result = fuzz(two_bugs(0, 1), "--ignore", old["id"], runs=1, expect=1)
    (new,) = findings()
    assert f"{old['id']} is not fixed: it now fails as {new['id']}" in result.stderr
    assert (new["summary"], new["formerly"]) == ("SIGSEGV (segmentation fault)", [old["id"]])
    fuzz(two_bugs(1, 0), runs=1, expect=1)
    assert [(each["id"], each["fixed"]) for each in findings()] == [(old["id"], False)]
    fuzz(two_bugs(0, 0), runs=1, expect=0)
    assert [each["fixed"] for each in findings()] == [True, True]


@pytest.mark.parametrize("compiler", ["clang", "gcc"])
def test_moving_the_sources_fixes_nothing(compiler):
    write(harness_c=harness('if (STARTS("BUG!"))\n  *(volatile int *)8 = 1;'))
    run(
        "fairwing-cc",
        "-g",
        "harness.c",
        "-o",
        "h",
        env={"FAIRWING_CC": "gcc"} if compiler == "gcc" else {},
    )
    fuzz("./h", "--seeds", seeds(b"BUG!"), runs=2, expect=1)
    before = [(findings()[0]["id"], False)]
    for source, destination in (("harness.c", "moved.c"), ("moved.c", "harness.c")):
        Path(source).rename(destination)
        fuzz("./h", "--seeds", "seeds", runs=3, expect=1)
        assert [(each["id"], each["fixed"]) for each in findings()] == before


def test_a_new_allow_fixes_nothing_but_raising_what_is_allowed_does():
    write(t_py="def target(data):\n  if data == b'x': raise KeyError")
    fuzz("t.py:target", "--seeds", seeds(b"x"), runs=2, expect=1)
    allowed = "--allow", "KeyError,ValueError"
    assert "only hidden by --allow" in fuzz("t.py:target", *allowed, runs=2).stderr
    assert not findings()[0]["fixed"]
    write(t_py="def target(data):\n  if data == b'x': raise ValueError")
    fuzz("t.py:target", *allowed, runs=2)
    assert findings()[0]["fixed"]


def test_neither_an_option_nor_a_build_that_cannot_see_a_bug_fixes_it(build):
    source = harness(
        'static void *volatile last; for (int i = 0; i < 9 && STARTS("BUG!"); i++) last = malloc(8), last = 0;'
    )
    fuzz(build(source, ASAN), "--seeds", seeds(b"BUG!"), runs=2, expect=1)
    hidden = fuzz(build(source, ASAN), "--env", "ASAN_OPTIONS=detect_leaks=0", runs=1)
    assert "only hidden by ASAN_OPTIONS" in hidden.stderr
    assert "lacks -fsanitize=leak" in fuzz(build(source), runs=1, expect=1).stderr
    assert not findings()[0]["fixed"]


EARLIER = harness(
    """
    if (STARTS("name")) read_name(data, size);
    if (STARTS("path")) read_path(data, size);
    if (STARTS("stop")) die();
    """,
    """
    static void *volatile kept;
    static void copy(void *to, const void *from, size_t count) { memcpy(to, from, count); }
    static void read_name(const uint8_t *data, size_t size) { copy(kept = malloc(2), data, size); }
    static void read_path(const uint8_t *data, size_t size) { copy(kept = malloc(3), data, size); }
    static void die(void) { abort(); }
    """,
)
EARLIER_COPY = "ca79a909bd0d"  # which format 2 gave both overflows


def test_an_id_that_matches_nothing_gets_a_note(build):
    arguments = build(EARLIER, ASAN), "--seeds", seeds(b"stop")
    assert "matches no finding" in fuzz(*arguments, "--ignore=fff", runs=2, expect=1).stderr
    key = findings()[0]["id"]
    assert f"did you mean {key}?" in fuzz(*arguments, "--ignore", key[:-1], runs=1, expect=1).stderr


def test_a_stored_finding_that_merged_two_bugs_keeps_its_id_for_the_first(build):
    shutil.copytree(ROOT / "tests/campaign/format-2", "out")
    (home,) = Path("out/findings").iterdir()
    with sqlite3.connect("out/campaign.db") as database:
        database.executescript(
            Path("out/campaign.sql")
            .read_text()
            .replace(home.name, EARLIER_COPY)
            .replace("SIGABRT (aborted)", "heap-buffer-overflow")
        )
    for name in ("input", "original"):
        (home / name).write_text("name")
    home.rename(home.with_name(EARLIER_COPY))
    fuzz(build(EARLIER, ASAN), "--seeds", seeds(b"path"), runs=7, expect=1)
    first, second = findings()
    assert (first["id"], contents([first["input"], second["input"]])) == (
        EARLIER_COPY,
        [b"name", b"path"],
    )
    assert second["id"] in fairwing("findings", "out").stdout
