"""Abilities of the search, each shown to be needed, and the options that steer it."""

import sqlite3
from pathlib import Path

import pytest
from support import (
    KEEP_WRITES,
    corpus,
    fairwing,
    findings,
    fuzz,
    harness,
    line_of,
    seeds,
    slots_at,
    start_fuzzing,
    status,
    wait_until,
)

from fairwing.binary.program import Program
from fairwing.targets.harness import Harness
from fairwing.worker.worker import Worker

# The comparison is hidden from the probes, so only a whole token can pass it.
HIDDEN_EQUAL = """
NOINLINE __attribute__((no_sanitize("coverage")))
int equal(const uint8_t *data, size_t size, const char *word) {
  size_t i = 0;
  while (i < size && word[i] && data[i] == word[i]) i++;
  return !word[i];
}
"""
NESTED = harness(
    """
    const uint8_t *at = memmem(data, size, "<!RARE", 6);
    if (at && at + 7 < data + size) {
      if (at[6] == '1') sink = 1; // inside
      if (at[7] == '2') sink += 2;
    }
    for (size_t i = 0; i < size; i++) if (data[i] == 'x') sink = i;
    """
)


def test_tokens_come_from_constant_data_unless_static_is_off(build):
    source = harness(
        "sink = word[size > 9000]; if (equal(data, size, word)) abort();",
        HIDDEN_EQUAL + 'const char word[] = "XylophoneQuiz";',
    )
    fuzz(build(source), "--guide", "edges,counts,immediate", runs=500_000, expect=0)
    fuzz(build(source), "--stop-on-finding", runs=500_000, expect=1)


def test_a_dictionary_supplies_what_no_probe_can_see(build):
    target = build(harness('if (equal(data, size, "Open\\x01Sesame")) abort();', HIDDEN_EQUAL))
    Path("words.dict").write_text('broken line\nword="Open\\x01Sesame"\n')
    fuzz(target, runs=300_000, expect=0)
    result = fuzz(target, "--dict", "words.dict", "--stop-on-finding", runs=300_000, expect=1)
    assert "words.dict:1: skipped" in result.stderr


@pytest.mark.parametrize(
    ("value", "is_found"),
    [("x", True), ("__builtin_bswap64(x)", True), ("x ^ 0x0102030405060708", False)],
    ids=["little-endian", "big-endian", "not in the input"],
)
def test_operands_are_replaced_in_both_byte_orders_whatever_the_guide(build, value, is_found):
    body = f"""
    uint64_t x;
    if (size < 12) return 0;
    memcpy(&x, data + 3, 8);
    volatile uint64_t value = {value};
    if (value == 0x8c1d47e2a9305bf6) abort();
    """
    arguments = "--guide", "edges", "--stop-on-finding"
    fuzz(build(harness(body)), *arguments, runs=300_000, expect=int(is_found))


def test_length_grows_with_need_up_to_the_limit(build):
    target = build(harness("if (size >= 1 << 20 && data[700000] == data[0]) abort();"))
    fuzz(target, "--max-len", "1023K", runs=50_000, expect=0)
    fuzz(target, "--stop-on-finding", runs=500_000, expect=1)


def test_a_huge_table_does_not_hide_a_climb(build):
    body = """
    if (size < 10) return 0;
    sink = noise[data[8] << 8 | data[9]];
    volatile uint64_t value = 0;
    for (int i = 0; i < 8; i++) value = value << 8 | (uint8_t)(data[i] * 37 + i);
    if (value == 0x9e4c71d2a5b8f063) abort();
    """
    target = build(harness(body, "const uint8_t noise[65536] = {1};"))
    fuzz(target, "--stop-on-finding", runs=12_000_000, expect=1, env={"FAIRWING_WITHOUT": "solve"})
    assert status()["data_features"] > 2000


@pytest.mark.parametrize(
    "options", [["mixed"], ["only"], ["off"], ["only", "--sweep"], ["off", "--sweep"]]
)
def test_each_mode_repeats_exactly_and_runs_exactly(build, options):
    results = []
    for salt in "12":
        fuzz(build(NESTED), "--rare", *options, runs=30_001, env={"PYTHONHASHSEED": salt})
        assert status()["executions"] == 30_001
        results.append(corpus())
        Path("out").rename(f"out-{len(results)}")
    assert results[0] == results[1]
    assert any(b"<!RARE1" in data for data in results[0].values())


def test_runs_counts_every_call_of_the_harness(build):
    source = harness('write(log_file, "x", 1); if (size > 2 && data[1] == 7) sink = 1;', LOGGER)
    fuzz(build(source), "--seeds", seeds(b"abc", b"defg"), KEEP_WRITES, runs=4321)
    assert Path("calls").stat().st_size == 4321


LOGGER = """
#include <fcntl.h>
static int log_file;
int LLVMFuzzerInitialize(int *argc, char ***argv) {
  log_file = open("calls", O_WRONLY | O_CREAT | O_APPEND, 0600);
  return 0;
}
"""


def test_the_sweep_tries_what_havoc_is_unlikely_to(build):
    check = """
    NOINLINE __attribute__((no_sanitize("coverage"))) int check(const uint8_t *data) {
      for (int i = 0; i < 60; i++) if (data[i] != (i == 41 ? 0xe1 : i == 42 ? 0x66 : 'a')) return 0;
      return 1;
    }
    """  # four bits are flipped, across two bytes
    target = build(harness("if (size == 60 && check(data)) abort();", check))
    arguments = "--seeds", seeds(b"a" * 60), "--rare", "off", "--stop-on-finding"
    fuzz(target, *arguments, runs=400_000, expect=0)
    fuzz(target, *arguments, "--sweep", runs=400_000, expect=1)


def test_shadow_mode_measures_both_stages_and_changes_nothing(build):
    arguments = "--seeds", seeds(b"....<!RARE...."), "--rare", "only"
    fuzz(build(NESTED), *arguments, runs=200_000)
    Path("out").rename("plain")
    fuzz(build(NESTED), *arguments, "--shadow", runs=200_000)
    assert corpus() == corpus("plain")
    assert status()["executions"] == 200_000
    assert "shadow" not in status("plain")
    for stage in ("deterministic", "havoc"):
        shares = status()["shadow"][stage]
        assert shares["masked"] > shares["plain"] + 0.1


def test_hit_counts_survive_a_resume(build):
    def most_hits():
        with sqlite3.connect("out/campaign.db") as database:
            ((counts,),) = database.execute("SELECT counts FROM hit_counts")
        return max(memoryview(counts).cast("Q"))

    target = build(harness("sink = size;"))
    fuzz(target, runs=5000)
    assert 4900 < (first := most_hits()) <= 5000  # a look adds no hit
    fuzz(target, runs=3000)
    assert 2900 < most_hits() - first <= 3000


def test_a_slow_input_that_reaches_new_code_is_kept(build):
    target = build(harness("if (size == 3 && data[0] == 'S') usleep(130000);"))
    with start_fuzzing(target) as campaign:
        wait_until(
            lambda: (
                Path("out/corpus").exists()
                and any(len(d) == 3 and d[0] == 83 for d in corpus().values())
            )
        )
        campaign.terminate()
        assert campaign.wait(60) == 0


def test_rare_only_does_not_stall_on_an_edge_that_never_comes_again(build):
    source = harness('static int calls; if (++calls == 3) sink = 1; if (STARTS("on")) abort();')
    fuzz(build(source), "--rare", "only", "--stop-on-finding", runs=200_000, expect=1)


def test_focus_waits_for_its_code_and_then_spends_more_on_it(build):
    def share_inside(*arguments):
        result = fuzz(build(NESTED), *arguments, runs=1_000_000)
        with sqlite3.connect("out/campaign.db") as database:
            ((counts,),) = database.execute("SELECT counts FROM hit_counts")
        edges = edges_at(build(NESTED), place)
        Path("out").rename(f"out-{len(arguments)}")
        return sum(memoryview(counts).cast("Q")[edge] for edge in edges) / 1e6, result.stderr

    place = f"harness.c:{line_of(NESTED, '// inside')}"
    unfocused, _ = share_inside()
    focused, messages = share_inside("--focus", place)
    assert f"nothing reaches {place} yet" in messages
    assert focused > 1.5 * unfocused


def edges_at(target, place):
    with Worker(Harness(target)) as worker:
        worker.start()
        return slots_at(Program(worker.shared), place)


def test_a_focus_that_names_nothing_is_refused(build):
    places = "--focus", "no_such_function", "--focus", "harness.c"
    result = fairwing("fuzz", build(NESTED), *places, expect=2)
    assert "no instrumented function is named no_such_function" in result.stderr


def test_a_bug_behind_a_shallow_crash_is_still_found(build):
    body = """
    if (size < 6) return 0;
    if (data[0] != 'k' || data[1] % 4) *(volatile int *)0 = 1;
    if (!memcmp(data + 2, "deep", 4)) abort();
    """
    fuzz(build(harness(body)), "--seeds", seeds(b"k\0...."), runs=3000, expect=1)
    assert sorted(finding["summary"][:7] for finding in findings()) == ["SIGABRT", "SIGSEGV"]
