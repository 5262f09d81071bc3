"""Blockers as a user reads them: in own code, once each, with the condition and what to do."""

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


def test_each_blocker_of_cxx_is_true_distinct_and_says_what_to_do():
    write(p_cc=PARSER)
    run("fairwing-c++", "-O2", "p.cc", "-o", "p")
    fuzz("./p", "--seeds", seeds(b"a", b"abc"), runs=3, expect=1)
    found = {each.condition: each for each in blockers()}
    assert {condition: each.cause.name for condition, each in found.items()} == {
        'if (size > 2 && !strcmp(copy, "keyword"))': "TOKEN",
        "if (value == 77777)": "INPUT",
        "if (crc == 0x12345678)": "CHECKSUM",
        "if (parser.lenient_)": "SETTING",
        "if (!copy)": "ALLOCATION",
    }
    assert len(blockers()) == 5 and list(found)[-1] == "if (!copy)"
    assert found["if (value == 77777)"].location[1:] == (line_of(PARSER, "77777"), "add")
    assert "never calls forgive (p.cc:9)" in found["if (parser.lenient_)"].remedy
    fairwing("report", "out", "--lcov=lines")
    names = [line.partition(",")[2] for line in Path("lines").read_text().splitlines() if line.startswith("FN:")]  # fmt: skip
    assert len(names) == len(set(names)) and sum(name.startswith("add@") for name in names) == 2


LEXER = """\
enum kind { WORD, NUMBER, QUOTE };
volatile int sink;
int g_quotes;
void allow_quotes(int on) { g_quotes = on; }
enum kind lex(const char *text) {
  if (g_quotes)
    return QUOTE;
  return WORD;
}
int LLVMFuzzerTestOneInput(const char *data, unsigned long size) {
  enum kind kind = lex(data);
  if (kind == QUOTE) {
    sink = 1;
    sink = 2;
    sink = 3;
  }
  if (QUOTE - 2 || kind == QUOTE) {
    sink = 4;
    sink = 5;
  }
  return 0;
}
"""


def test_a_remedy_leads_to_where_a_value_is_made_and_is_not_repeated_before_others():
    write(l_c=LEXER)
    run("fairwing-cc", "-O0", "-w", "l.c", "-o", "l")
    fuzz("./l", runs=3)
    made = "Nothing makes QUOTE yet. It is made in lex (l.c:7), behind `if (g_quotes)`"
    set_by = "The harness never calls allow_quotes (l.c:4), which sets g_quotes"
    assert [each.remedy.rpartition(". ")[0] for each in blockers()] == [made, set_by, made]


def test_a_remedy_in_python_names_the_call_or_the_parameter_that_decides():
    write(
        t_py="def add(plugins):\n  for each in plugins:\n    each()\n"
        "def f(data):\n  add(())\n  found = data.partition(b'key')[1].strip()\n  if found:\n    return 1\n"
    )
    fuzz("t.py:f", runs=1)
    assert {each.remedy.partition(". ")[0] for each in blockers()} == {
        "add always gets the same kind of `plugins`",
        "No input has got the right `found` from `data.partition(b'key')[1].strip()`",
    }


def test_a_harness_that_holds_the_code_under_test_is_not_said_to_stop_short():
    checks = "".join(f"if (size > {n} && data[{n}] == 'a') sink = {n};\n" for n in range(12))
    write(
        lib_c="int helper(void) { return 1; }",
        h_c=f"int helper(void); volatile int sink;\nint LLVMFuzzerTestOneInput(const char *data, unsigned long size) {{\n{checks}return !helper(); }}",
    )
    run("fairwing-cc", "-c", "lib.c", env={"FAIRWING_EXCLUDE": "lib.c"})
    run("fairwing-cc", "h.c", "lib.o", "-o", "h")
    assert "past the harness" not in fuzz("./h", runs=2000).stdout
