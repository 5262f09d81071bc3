"""One entry for each bug: grouping, shrinking, history, and later runs."""

import random
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ASAN, KEEP_WRITES, corpus, fairwing, findings, fuzz, harness, seeds, status

from fairwing.model.batches import Failure
from fairwing.triage.lifecycle.filing import MOST_STACKS
from fairwing.triage.parse.report import read_report

THREE_BUGS = harness(
    """
    if (STARTS("one")) abort();
    if (STARTS("two"))
      *(volatile int *)0 = 2;
    if (STARTS("three"))
      abort();
    """
)


def inputs():
    return sorted(Path(finding["input"]).read_bytes() for finding in findings())


def test_a_run_keeps_going_past_a_crashing_seed_and_uses_its_whole_budget(build):
    result = fuzz(build(THREE_BUGS), "--seeds", seeds(b"one..."), runs=5000, expect=1)
    assert inputs() == [b"one", b"three", b"two"]
    assert status()["executions"] == 5000
    assert 'if (STARTS("one")) abort();' in result.stdout
    commands = [
        line.split(None, 1)[1] for line in result.stdout.splitlines() if "  replay " in line
    ]
    assert len(commands) == 3
    for command in commands:
        fairwing(*shlex.split(command)[1:], expect=1)


def test_one_bug_on_200_paths_is_one_finding_and_is_announced_once(build):
    paths = "".join(
        f"NOINLINE void path{n}(void) {{ bug({n}); sink = {n}; }}\n" for n in range(200)
    )
    cases = "".join(f"case {n}: path{n}(); break;\n" for n in range(200))
    before = "NOINLINE void bug(int n) { *(volatile int *)8 = n; }\n" + paths
    target = build(harness(f"if (size) switch (data[0]) {{\n{cases}}}", before))
    arguments = "--seeds", seeds(*(bytes([n]) for n in range(200)))
    first = fuzz(target, *arguments, runs=201, expect=1)
    (finding,) = findings()
    assert finding["count"] == 200
    assert len(finding["variants"]) == MOST_STACKS
    assert first.stderr.count("new crash") == 1
    assert "new crash" not in fuzz(target, *arguments, runs=50, expect=1).stderr


@pytest.mark.parametrize("inlining", ["NOINLINE", "static inline"])
def test_three_callers_of_one_die_are_three_findings(build, inlining):
    before = f"{inlining} void die(const char *why) {{ fputs(why, stderr); abort(); }}"
    body = "\n".join(f'if (STARTS("{name}"))\n  die("{name}");' for name in ("aa", "bb", "cc"))
    fuzz(build(harness(body, before)), "--seeds", seeds(b"aa", b"bb", b"cc"), runs=4, expect=1)
    assert inputs() == [b"aa", b"bb", b"cc"]


def test_ids_survive_moved_lines_and_a_later_run_says_what_is_fixed():
    def run_on(source):
        Path("parser.c").write_text(source)
        return fuzz("parser.c", "--sanitize", "none", "--seeds", "seeds", runs=10, expect=None)

    seeds(b"one", b"two", b"three")
    run_on(THREE_BUGS)
    ids = [finding["id"] for finding in findings()]
    moved = "\n\n" + THREE_BUGS.replace(
        '    if (STARTS("two"))', '    // moved\n    if (STARTS("two"))'
    )
    assert run_on(moved).returncode == 1
    assert [finding["id"] for finding in findings()] == ids

    result = run_on(moved.replace("*(volatile int *)0 = 2;", "sink = 2;"))
    assert [finding["fixed"] for finding in findings()].count(True) == 1
    assert "is fixed: SIGSEGV" in result.stderr
    assert run_on(harness("")).returncode == 0
    result = run_on(THREE_BUGS)
    assert (result.returncode, "is fixed" in result.stderr) == (1, False)
    assert [(finding["id"], finding["fixed"]) for finding in findings()] == [
        (n, False) for n in ids
    ]


def test_an_ignored_finding_leaves_the_exit_status_alone(build):
    target = build(harness('if (STARTS("BUG!")) abort();'))
    fuzz(target, "--stop-on-finding", runs=500_000, expect=1)
    assert status()["executions"] < 500_000
    fuzz(target, runs=10, expect=1)  # the stored finding still reproduces
    fuzz(target, "--ignore", findings()[0]["id"], runs=1000, expect=0)


def test_15_kb_shrink_to_the_essential_bytes_of_the_same_bug(build):
    body = """
    if (memmem(data, size, "[[", 2) && memmem(data, size, "]]", 2))
      sink = data[size];
    if (size < 2000 && memmem(data, size, "[[", 2))
      abort();
    """
    noise = bytes(random.Random(1).choices(b"abcdefgh \n", k=15_000))
    data = noise[:4001] + b"[[" + noise[4001:11_003] + b"]]" + noise[11_003:]
    Path("big").write_bytes(data)
    result = fairwing("shrink", build(harness(body), ASAN), "big", "-o", "small")
    assert Path("small").read_bytes() == b"[[]]"
    assert "heap-buffer-overflow" in result.stdout
    assert Path("big").read_bytes() == data


def test_shrink_refuses_an_input_that_does_not_fail_and_never_overwrites_it(build):
    Path("fine").write_text("fine")
    assert (
        "does not fail" in fairwing("shrink", build(THREE_BUGS), "fine", "-o", "x", expect=2).stderr
    )
    assert (
        "overwrite" in fairwing("shrink", build(THREE_BUGS), "fine", "-o", "fine", expect=2).stderr
    )


def test_a_failure_that_needs_an_earlier_input_gets_a_sequence(build):
    body = """
    static int armed;
    if (STARTS("A")) armed = 1;
    if (STARTS("BB") && armed) { fputs("the first report\\n", stderr); abort(); }
    """
    target = build(harness(body))
    result = fuzz(target, "--seeds", seeds(b"A", b"x", b"BB"), runs=4, expect=1)
    (finding,) = findings()
    assert finding["reproduces"] == "with-history"
    assert "does not fail alone" in result.stdout
    assert "the first report" in Path(finding["report"]).read_text()
    assert [path.read_bytes() for path in sorted(Path(finding["sequence"]).iterdir())] == [
        b"A",
        b"BB",
    ]
    fairwing("replay", target, finding["input"], expect=0)
    fairwing("replay", target, finding["sequence"], expect=1)


@pytest.mark.parametrize(
    ("condition", "reproduces"), [("calls == 1", "never"), ("calls % 2", "sometimes")]
)
def test_a_flaky_failure_counts_and_says_so(build, condition, reproduces):
    body = f"""
    if (!STARTS("BUG")) return 0;
    FILE *file = fopen("calls", "a");
    fputc('x', file);
    long calls = ftell(file);
    fclose(file);
    if ({condition}) abort();
    """
    fuzz(build(harness(body)), "--seeds", seeds(b"BUG"), KEEP_WRITES, runs=2, expect=1)
    assert [finding["reproduces"] for finding in findings()] == [reproduces]


def test_a_noisy_target_keeps_its_last_words_and_they_stay_text(build):
    body = """
    fprintf(stderr, "%1000s\\n", "noise"), printf("%1000s\\n", "noise");
    if (STARTS("BUG!")) { fputs("last words \\x1b[2J\\n", stderr); abort(); }
    """
    target = build(harness(body))
    result = fuzz(target, "--stop-on-finding", runs=200_000, expect=1)
    report = Path(findings()[0]["report"]).read_text()
    assert "last words" in report
    assert len(report) + len(result.stdout + result.stderr) < 10_000
    shown = fairwing("replay", target, findings()[0]["input"], expect=1).stdout
    assert "last words \\x1b[2J" in shown
    assert "\x1b" not in shown


def test_rejected_inputs_are_never_kept(build):
    fuzz(build(harness("if (size % 2) return -1; if (size && data[0] == 'a') sink = 1;")))
    assert len(corpus()) > 1
    assert all(len(data) % 2 == 0 for data in corpus().values())


def test_merge_keeps_one_short_input_for_each_feature_and_leaves_out_crashes(build):
    source = harness(
        "if (size) sink = table[data[0]]; if (size > 5) abort();", "const char table[256] = {1};"
    )
    seeds(b"a", b"a..", b"b", b"b.", b"c", b"crashes")
    seeds(b"c", folder="merged")
    result = fairwing("merge", build(source), "seeds", "-o", "merged")
    assert "left out seeds/seed-5" in result.stderr
    contents = sorted(path.read_bytes() for path in Path("merged").iterdir())
    assert {data[:1] for data in contents} == {b"a", b"b", b"c"}
    assert len(contents) <= 4  # one longer input comes nearer to `size > 5`
    assert Path("merged/seed-0").read_bytes() == b"c"


FRAGMENTS = [
    "==1==ERROR: AddressSanitizer: ",
    "==1==ERROR: Fairwing: ",
    ": runtime error: ",
    "\n",
    "    #0 0x1  (/a+0x1)",
    "SUMMARY: ",
    "LeakSanitizer: ",
]


@given(
    st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=5)),
    st.sampled_from([0, 6, 9, 11, 40, 256]),
)
def test_any_output_gives_a_report(fragments, wait_status):
    report = read_report(Failure(b"", None, wait_status, "".join(fragments)))
    assert report.kind in ("crash", "exit", "leak", "oom")
    assert report.summary


def test_callers_are_told_apart_through_a_chain_of_helpers_that_compare(build):
    before = """
    NOINLINE void fw_remove(void) { abort(); }
    NOINLINE void die(int verbose) { if (verbose == 7) sink = 1; fw_remove(); }
    """
    body = 'if (STARTS("aa"))\n  die(sink);\nif (STARTS("bb"))\n  die(sink);'
    fuzz(build(harness(body, before)), "--seeds", seeds(b"aa", b"bb"), runs=3, expect=1)
    assert inputs() == [b"aa", b"bb"]
    assert findings()[0]["location"]["function"] == "fw_remove"  # also a name in the runtime


def test_a_hang_in_the_harness_does_not_swallow_another(build):
    body = 'if (STARTS("G")) for (;;) sink++;\nif (STARTS("H")) spin();'
    target = build(harness(body, "NOINLINE void spin(void) { for (;;) sink--; }"))
    fuzz(target, "--timeout", "0.2s", "--seeds", seeds(b"G", b"H"), runs=3, expect=1)
    assert inputs() == [b"G", b"H"]


def test_a_wild_index_is_one_finding_wherever_it_lands(build):
    target = build(harness("if (size) sink = data[(size_t)1 << data[0] % 45];"), ASAN)
    fuzz(target, "--seeds", seeds(b"\x01", b"\x2c"), runs=3, expect=1)
    assert [finding["count"] for finding in findings()] == [2]


def test_a_later_input_that_fails_alone_takes_over(build):
    body = """
    static int armed;
    if (STARTS("A")) armed = 1;
    if (STARTS("BB") ? armed : STARTS("CCC")) abort();
    """
    target = build(harness(body))
    fuzz(target, "--seeds", seeds(b"A", b"BB"), runs=3, expect=1)
    assert findings()[0]["reproduces"] == "with-history"
    fuzz(
        target,
        "--seeds",
        seeds(*(b"CCC%d" % n for n in range(4)), folder="more"),
        runs=20,
        expect=1,
    )
    assert (findings()[0]["reproduces"], inputs()) == ("always", [b"CCC"])
