"""Blockers as a user reads them: in own code, once each, with the condition and what moves it."""

import re
from pathlib import Path

from support import fairwing, fuzz, line_of, run, seeds, write

from fairwing.report.contents import Contents
from fairwing.store.campaigns import opened

PARSER = """\
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>
volatile int sink;
struct Parser {
  int lenient_ = 0;
  void forgive() {
    lenient_ = 1;
  }
} parser;
void api() { parser.forgive(); }
template <class T> __attribute__((noinline)) void add(T value) {
  if (value == 77777)
    sink = 1;
}
void add(const char *text) { sink = *text; }
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  std::vector<int> items;
  for (size_t i = 0; i < size; i++) items.push_back(data[i]);
  add<int>(size), add<long>(size), add("");
  char *copy = (char *)calloc(size + 9, 1);
  if (!copy) {
    sink = 2;
    sink = 3;
    return 0;
  }
  memcpy(copy, data, size);
  if (size == 1)
    abort();
  if (size > 2 &&
      !strcmp(copy, "keyword")) {
    sink = 4;
    sink = 5;
  }
  unsigned crc = size * 31 + *copy;
  if (crc == 0x12345678)
    sink = 6;
  if (parser.lenient_)
    sink = 7;
  free(copy);
  return 0;
}
"""


def blockers():
    with opened(Path("out")) as campaigns:
        return [each.blocker for each in Contents(campaigns, lambda *_: "").blockers]


def test_each_blocker_of_cxx_is_true_and_distinct():
    write(p_cc=PARSER)
    run("fairwing-c++", "-O2", "p.cc", "-o", "p")
    fuzz("./p", "--seeds", seeds(b"a", b"abc"), runs=3, expect=1)
    found = {each.condition: each for each in blockers()}
    assert set(found) == {
        'if (size > 2 && !strcmp(copy, "keyword"))',
        "if (value == 77777)",
        "if (crc == 0x12345678)",
        "if (parser.lenient_)",
        "if (!copy)",
    }
    assert len(blockers()) == 5 and list(found)[-1] == "if (!copy)"
    assert found["if (value == 77777)"].location[1:] == (line_of(PARSER, "77777"), "add")
    assert not any(each.remedy for each in found.values())  # so short a run makes no experiment
    fairwing("report", "out", "--lcov=lines")
    names = [line.partition(",")[2] for line in Path("lines").read_text().splitlines() if line.startswith("FN:")]  # fmt: skip
    assert len(names) == len(set(names)) and sum(name.startswith("add@") for name in names) == 2


READER = """\
#include <stdio.h>
#include <stdlib.h>
volatile int sink, strict, mode = 3;
void (*volatile hook)(void);
__attribute__((noinline)) size_t copied(size_t size) { return size + sink * 0; }
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {
  if (size < 4 || data[0] != 'K') return 0;
  volatile int level = data[2];
  if (level > 300)
    puts("high");
  if (mode == 70)
    puts("mode");
  if (hook)
    puts("hook");
  if (copied(size) != size)
    puts("short");
  if (size > 5000)
    puts("long");
  switch (data[3] % 4 + strict) {
    case 0: case 1: sink = 1; break;
    case 2: sink = 2; break;
    case 9:
      puts("nine");
  }
  char *volatile copy = malloc(size);
  if (!copy)
    puts("memory");
  free(copy);
  return 0;
}
"""


def remedies():
    """Without the number of runs."""
    return {each.condition: re.sub(r" in [\d,]+ runs that got here", "", each.remedy) for each in blockers()}  # fmt: skip


def test_a_seed_is_advised_only_where_the_input_was_seen_to_move_the_condition():
    write(r_c=READER)
    run("fairwing-cc", "-O0", "r.c", "-o", "r")
    said = fuzz("./r", "--seeds", seeds(b"Kabc"), "--max-len=9", runs=3000).stdout
    found, seed = remedies(), "If a real input goes the other way, add it as a seed."
    assert re.fullmatch(rf"Byte 2 of the closest input can move `level`: it was from \d+ to \d+. {seed}", found["if (level > 300)"])  # fmt: skip
    assert (
        found["if (size > 5000)"] == f"The input's length moves `size`: it was from 4 to 9. {seed}"
    )
    assert found["switch (data[3] % 4 + strict) ... case 9"].startswith("Byte 3 of the closest")
    assert found["if (mode == 70)"].startswith("The input did not move `mode`, which was 3")
    assert found["if (copied(size) != size)"].startswith("The input did not move what it compares")
    assert found["if (hook)"].startswith("No probe shows")
    assert "a failure of malloc" in found["if (!copy)"] and list(found)[-1] == "if (!copy)"
    assert sum("seed" in each for each in found.values()) == 3
    assert blockers()[0].remedy in said


def test_nothing_is_ruled_out_where_a_custom_mutator_keeps_bytes_from_being_tried():
    write(r_c=READER + "size_t LLVMFuzzerCustomMutator(char *data, size_t size) { return size; }")
    run("fairwing-cc", "-O0", "r.c", "-o", "r")
    fuzz("./r", "--seeds", seeds(b"Kabc"), runs=1000)
    remedy = remedies()["if (mode == 70)"]
    assert remedy.startswith("`mode` was 3") and remedy.endswith("not every byte was tried.")


def test_the_closest_input_gets_to_a_blocker_that_has_no_comparison():
    write(r_c=READER)
    run("fairwing-cc", "-O0", "r.c", "-o", "r")
    fuzz("./r", "--seeds", seeds(b"Kabc"), runs=5)
    with opened(Path("out")) as campaigns:
        shown = Contents(campaigns, lambda *_: "").blockers
    assert [each.sample.data[:1] for each in shown if "hook" in each.blocker.condition] == [b"K"]


def test_the_same_experiments_serve_python():
    write(
        t_py="LIMIT = [3]\ndef f(data):\n  if LIMIT[0] == 7:\n    return 1\n"
        "  if data and data[0] // 2 == 400:\n    return 2\n"
    )
    fuzz("t.py:f", runs=1000)
    assert [each.partition(":")[0].partition(",")[0] for _, each in sorted(remedies().items())] == [
        "The input did not move `LIMIT[0]`",
        "Byte 0 of the closest input can move `data[0] // 2`",
    ]


def test_a_harness_that_holds_the_code_under_test_is_not_said_to_stop_short():
    checks = "".join(f"if (size > {n} && data[{n}] == 'a') sink = {n};\n" for n in range(12))
    write(
        lib_c="int helper(void) { return 1; }",
        h_c=f"int helper(void); volatile int sink;\nint LLVMFuzzerTestOneInput(const char *data, unsigned long size) {{\n{checks}return !helper(); }}",
    )
    run("fairwing-cc", "-c", "lib.c", env={"FAIRWING_EXCLUDE": "lib.c"})
    run("fairwing-cc", "h.c", "lib.o", "-o", "h")
    assert "past the harness" not in fuzz("./h", runs=2000).stdout
