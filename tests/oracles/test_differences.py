"""--against, through real compilers and processes."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import (
    commit,
    fairwing,
    findings,
    fuzz,
    fuzz_program,
    git,
    harness,
    line_of,
    run,
    seeds,
    write,
)

OBSERVE = "__attribute__((weak)) void fairwing_observe(const void *, size_t);\n"
AGAINST = "--against", "main"


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def live():
    return [each for each in findings() if not each["fixed"]]


def input_of(finding):
    return Path(finding["input"]).read_bytes()


ESCAPES = """\
#include <stddef.h>
static int is_blank(char letter) {
  return letter == ' ' || letter == '\\t';
}
static char upper(char letter) {
  return letter - 32;
}
size_t unescape(const char *text, size_t size, char *out, size_t capacity) {
  size_t count = 0;
  for (size_t at = 0; at < size && count < capacity; at++) {
    char letter = text[at];
    if (is_blank(letter)) continue;
    if (letter == '%' && at + 1 < size) letter = upper(text[++at]);
    out[count++] = letter;
  }
  return count;
}
"""


def test_a_difference_is_put_down_to_its_change_and_replays_until_it_is_fixed():
    write(escape_c=ESCAPES)
    commit()
    edit("escape.c", "letter == ' ' || letter == '\\t'", "letter == '\\t' || letter == 32")
    edit("escape.c", "letter - 32", "letter - 31")
    fuzz("escape.c:unescape", *AGAINST, runs=5000, expect=1)
    (found,) = findings()
    assert (found["kind"], found["reproduces"]) == ("difference", "always")
    assert found["location"]["line"] == line_of(ESCAPES, "letter - 32")
    assert found["summary"].startswith("sets out to ") and ", where main sets" in found["summary"]
    assert len(input_of(found)) <= 4
    replayed = fairwing("replay", "escape.c:unescape", found["input"], expect=1)
    assert found["id"] in replayed.stdout
    assert subprocess.check_output(["git", "status", "-s", "-uno"]) == b" M escape.c\n"
    edit("escape.c", "letter - 31", "letter - 0x20")
    fuzz("escape.c:unescape", *AGAINST, runs=5000)
    assert [each["fixed"] for each in findings()] == [True]


def test_a_new_harness_is_compared_with_sources_that_have_moved_between_files():
    Path("include").mkdir()
    write(**{"include/sum_h": "#define STEP 3\nint sum(const unsigned char *, unsigned long);"})
    body = "int sum(const unsigned char *it, unsigned long n) { return n > 2 ? it[2] * STEP : 0; }"
    write(sum_c=f'#include "sum.h"\n{body}\n', other_c="int other;\n")
    commit()
    write(sum_c="int unused;\n", split_c=f'#include "sum.h"\n{body}\n')
    observing = "int it = sum(data, size); fairwing_observe(&it, sizeof it);"
    write(h_c=harness(observing, OBSERVE + '#include "sum.h"'))
    words = "sum.c", "split.c", "other.c", "--cflags=-Iinclude", "--sanitize=none", *AGAINST
    fuzz("h.c", *words, runs=2000)
    edit("include/sum.h", "STEP 3", "STEP 4")
    fuzz("h.c", *words, runs=2000, expect=1)
    assert [each["kind"] for each in findings()] == ["difference"]


def test_a_harness_that_observes_nothing_is_not_green(build):
    ours, theirs = (build(harness(f"sink = size + {step};")) for step in (1, 2))
    said = fuzz(ours, "--against", theirs, runs=500, expect=2).stderr
    assert "nothing was compared" in said and "fairwing_observe" in said


NOISY = r"""
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
int main(int count, char **words) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  int first = fgetc(fopen(words[1], "rb"));
  printf("%s read %s at %ld.%ld as %d into %p\n", words[0], words[1], (long)now.tv_sec, now.tv_nsec,
         getpid(), malloc(1));
  fprintf(stderr, "the wording is %d\n", VERSION);
  printf("class %d\n", first == 'Q' && VERSION == 2);
  return first == 'Z' && VERSION == 2;
}
"""


def test_programs_differ_in_output_and_status_and_not_in_times_paths_or_addresses():
    write(noisy_c=NOISY)
    run("fairwing-cc", "noisy.c", "-DVERSION=1", "-o", "old")
    run("fairwing-cc", "noisy.c", "-DVERSION=2", "-o", "new")
    options = "--against", "./old", "--seeds", seeds(b"Q", b"Z", b"other")
    fuzz_program("./new", "@@", options=options, runs=20, expect=1)
    assert sorted(map(input_of, findings())) == [b"Q", b"Z"]


SHAPES = """\
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>
struct Part { char kind; double weight; std::string name; short marks[2]; };
struct Whole { std::vector<Part> parts; std::map<std::string, int> counts; std::optional<int> id; };
template <int Version> Whole parse(const std::string &text) {
  if (text == "!") Version == 2 ? throw std::range_error("") : throw std::length_error("a");
  Whole whole{{{'k', 0.5, text, {1, 2}}}, {{text, 1}}, 7};
  if (text == "#" && Version == 2) whole.counts[text] = 2;
  return whole;
}
Whole first(const std::string &text) { return parse<1>(text); }
Whole second(const std::string &text) { return parse<2>(text); }
"""


def test_functions_of_cxx_differ_inside_containers_and_in_what_they_throw():
    write(shapes_cc=SHAPES)
    options = "--against=second", "--sanitize=none", "--seeds", seeds(b"!", b"#", b"text")
    fuzz("shapes.cc:first", *options, runs=100, expect=1)
    thrown, returned = sorted((each["summary"] for each in findings()), reverse=True)
    assert "length_error, where second throws" in thrown and "range_error" in thrown
    assert returned == "returns .counts 1, where second returns .counts 2"


def test_a_field_that_is_never_set_and_scratch_past_a_result_are_no_difference():
    source = """
        #include <stddef.h>
        #include <string.h>
        size_t copy(const char *text, size_t size, char *out, size_t capacity) {
          if (size >= capacity) return 0;
          memcpy(out, text, size);
          return size;
        }
        struct span { const char *start; long error; char name[8], sign; };
        struct span find(const char *text, size_t size) {
          struct span it;
          it.sign = size > 1, it.start = memchr(text, 'x', size), it.name[0] = 0;
          return it;
        }
        """
    write(both_c=source)
    commit()
    edit("both.c", "  return size;", "  out[size] = '#';\n  return size;")
    edit("both.c", "it.name[0] = 0", "it.name[0] = 0, it.name[1] = 5")
    fuzz("both.c:copy", *AGAINST, "--sanitize=none", runs=1000)
    edit("both.c", "size > 1,", "size > 9,")
    fuzz("both.c:find", *AGAINST, "--sanitize=none", runs=1000, expect=1)
    (found,) = findings()
    assert found["summary"] == "returns .sign 0, where main returns .sign 1"


DELETED = """\
def price(code: str) -> int:
    if code == "STAFF-ONLY":
        return 0
    return len(code)
"""


def test_a_case_that_was_deleted_is_found_by_searching_the_other_side():
    write(shop_py=DELETED)
    commit()
    write(shop_py="def price(code: str) -> int:\n    return len(code)\n")
    fuzz("shop.py:price", *AGAINST, runs=3000, env={"FAIRWING_WITHOUT": "otherside"})
    fuzz("shop.py:price", *AGAINST, runs=3000, expect=1)
    (found,) = findings()
    assert found["arguments"] == "price(code='STAFF-ONLY')"
    assert found["summary"] == "returns 10, where main returns 0"


BEFORE = """\
import random, time
class Tags:
    def __init__(self, words):
        self.words, self._cache, self.made = set(words), {}, time.time()
def tags(text, limit=3):
    if "!" in text:
        raise ValueError("no")
    words = text.split()[:limit]
    return Tags(words), object(), random.random(), __file__, list(set(words))
"""
AFTER = """\
import random, time
from typing import Optional
class Tags:
    def __init__(self, words):
        self.made, self._memo, self.words = time.time(), [], {*reversed(words)}
def tags(line: str, limit: Optional[int] = 3, *, upper: bool = False):
    if line.count("!"):
        raise ValueError(f"{line!r} shouts")
    words = (line.upper() if upper else line).split()[:limit]
    return Tags(words), object(), random.random(), __file__, sorted(set(words))
"""


def test_a_refactoring_that_adds_types_and_changes_only_what_nobody_can_rely_on_passes():
    write(tags_py=BEFORE)
    commit()
    write(tags_py=AFTER)
    fuzz("tags.py:tags", *AGAINST, "--allow=ValueError", runs=800)


def test_another_type_of_exception_is_a_difference_even_if_it_is_allowed():
    write(
        tags_py="def tags(data: bytes):\n    if data == b'!':\n        raise ValueError\n    return 1"
    )
    commit()
    edit("tags.py", "raise ValueError", "raise UnicodeError")
    fuzz("tags.py:tags", *AGAINST, "--allow=ValueError", runs=3000, expect=1)
    assert [at["summary"] for at in findings()] == [
        "raises UnicodeError, where main raises ValueError"
    ]


TWO = """\
def kind(text: str) -> int:
    if text.startswith("<"):
        return 1
    if text.startswith("["):
        return 2
    return 0
"""


def test_an_intended_difference_is_accepted_and_hides_no_other():
    write(two_py=TWO)
    commit()
    edit("two.py", "return 1", "return 10")
    fuzz("two.py:kind", *AGAINST, runs=3000, expect=1)
    (intended,) = findings()
    Path("known.json").write_text(json.dumps({"findings": [intended]}))
    fuzz("two.py:kind", *AGAINST, "--ignore", intended["id"], runs=1000)
    edit("two.py", "return 2", "return 3")
    fairwing("fuzz", "two.py:kind", *AGAINST, "--baseline=known.json", "--runs=3000", "--seed=2", expect=1)  # fmt: skip
    listed = findings(".fairwing/two.kind")
    assert {(at["location"]["line"], at["ignored"]) for at in listed} == {(3, True), (5, False)}
    said = fuzz("two.py:kind", runs=100).stderr
    assert "only hidden by the lack of --against" in said and len(live()) == 1


def test_another_release_of_a_package_takes_its_place_wherever_it_is_imported_from():
    for folder, limit in (("src/stock", 3), ("release/stock", 4)):
        Path(folder).mkdir(parents=True)
        Path(folder, "__init__.py").write_text("from stock.rules import fits\n")
        Path(folder, "rules.py").write_text(f"def fits(text):\n    return len(text) < {limit}\n")
    write(check_py="import stock\ndef check(text: str):\n    return stock.fits(text)\n")
    fuzz("check.py:check", "--against=release", "--env=PYTHONPATH=src", runs=3000, expect=1)
    (found,) = findings()
    assert len(input_of(found)) == 3
    assert found["location"]["file"].endswith("src/stock/rules.py")


def test_another_function_gets_the_arguments_that_the_targets_types_ask_for():
    write(fast_py="def size(text: str):\n    return len(text) - (text == 'é')\n")
    given = "--against=builtins:len", "--seeds", seeds("é".encode(), "üö".encode())
    fuzz("fast.py:size", *given, runs=100, expect=1)
    assert [each["arguments"] for each in findings()] == ["size(text='é')"]


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ("mian", "names no commit of this repository"),
        ("price", "is the target itself"),
        ("empty", "has no module or package"),
        ("first", "has no function price"),
    ],
)
def test_what_cannot_be_compared_with_is_refused(other, words):
    write(shop_py="")
    commit()
    git("tag", "first")
    write(shop_py=DELETED)
    Path("empty").mkdir()
    assert words in fuzz("shop.py:price", "--against", other, expect=2).stderr


def test_a_copy_that_is_installed_gives_way_to_the_revisions_with_several_workers():
    Path("src/stock").mkdir(parents=True)
    Path("src/stock/__init__.py").write_text("def size(text: str):\n    return len(text)\n")
    write(_gitignore="site-packages\n")
    commit()
    edit("src/stock/__init__.py", "len(text)", "len(text) + (text == 'a')")
    shutil.copytree("src", "site-packages")
    options = "--env=PYTHONPATH=site-packages", "--seeds", seeds(b"a"), "--jobs=2"
    fuzz("stock:size", *AGAINST, *options, runs=500, expect=1)
    assert [each["summary"] for each in findings()] == ["returns 2, where main returns 1"]


def test_a_build_of_the_other_side_that_takes_todays_code_is_refused():
    write(step_h="static int step(int it) { return it + 1; }\n")
    write(next_c=f'#include "{Path.cwd()}/step.h"\nint next(int it) {{ return step(it); }}\n')
    commit()
    edit("step.h", "+ 1", "- 1")
    said = fuzz("next.c:next", *AGAINST, "--sanitize=none", expect=2).stderr
    assert "was built with today's step.h" in said


TALLY = """\
#include "tally.h"
#include <stdlib.h>
struct tally { int count; };
tally *tally_new(void) { return calloc(1, sizeof(tally)); }
void tally_free(tally *it) { free(it); }
int tally_add(tally *it) { return ++it->count; }
"""


def test_an_api_differs_in_a_result_and_not_for_a_function_that_is_new():
    declarations = "tally *tally_new(void); void tally_free(tally *it); int tally_add(tally *it);"
    write(tally_h=f"typedef struct tally tally;\n{declarations}\n", tally_c=TALLY)
    commit()
    edit("tally.h", "int tally_add", "void tally_clear(tally *it); int tally_add")
    edit(
        "tally.c", "int tally_add", "void tally_clear(tally *it) { it->count = 7; }\nint tally_add"
    )
    edit("tally.c", "++it->count;", "it->count == 2 ? 0 : ++it->count;")
    said = fuzz("tally.h", "tally.c", *AGAINST, "--sanitize=none", runs=5000, expect=1).stderr
    assert "lacks or declares them otherwise: tally_clear" in said
    assert [at["summary"] for at in findings()] == ["tally_add gives 0, where main gives 3"]
