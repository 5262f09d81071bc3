"""Uninitialised memory, found by default from sources."""

from pathlib import Path

from support import fairwing, findings, fuzz, harness, line_of, seeds, write

UNSET = harness(
    """
    if (STARTS("local")) {
      int count;
      if (size > 99) count = 1;
      if (count > 0) sink++; /* on a local */
    }
    if (STARTS("array")) {
      char name[80];
      name[0] = 'a';
      if (strnlen(name, 4) == 1) sink++;
    }
    if (STARTS("heap")) {
      int *pair = get(2 * sizeof *pair);
      pair[0] = 1;
      if (pair[1]) sink++; /* on a block */
      free(pair);
    }
    if (STARTS("grown")) {
      char *text = realloc(calloc(4, 1), 8);
      if (text[3]) abort();
      if (text[6]) sink++;
      free(text);
    }
    """,
    "NOINLINE void *get(size_t size) { void *it = malloc(size); if (!it) abort(); return it; }",
)
SEEDS = b"local 1", b"array 2", b"heap 3", b"grown 4"


def test_each_finding_names_its_variable_or_block_and_is_fixed_when_that_is_set():
    write(h_c=UNSET)
    fuzz("h.c", "--seeds", seeds(*SEEDS), runs=100, env={"FAIRWING_WITHOUT": "fills"})
    fuzz("h.c", runs=100, expect=1)
    found = {Path(each["input"]).read_bytes(): each for each in findings()}
    assert {each["kind"] for each in found.values()} == {"uninitialised"}
    assert {name: each["location"]["line"] for name, each in found.items()} == {
        b"local": line_of(UNSET, "int count;"),
        b"array": line_of(UNSET, "char name[80];"),
        b"heap": line_of(UNSET, "int *pair"),
        b"grown": line_of(UNSET, "char *text"),
    }
    summaries = {name: each["summary"] for name, each in found.items()}
    assert "variable count" in summaries[b"local"]
    assert summaries[b"local"].endswith(f"branch at h.c:{line_of(UNSET, 'on a local')}")
    assert summaries[b"heap"].startswith("byte 4 of a block of 8 ")
    assert summaries[b"grown"].startswith("byte 6 of a block of 8 ")
    fairwing("replay", "h.c", "seeds/seed-0", expect=1)
    write(h_c=UNSET.replace("int count;", "int count = 0;"))
    fuzz("h.c", runs=100, expect=1)
    assert [each["id"] for each in findings() if each["fixed"]] == [found[b"local"]["id"]]
    said = fuzz("h.c", "--sanitize=none", runs=100, expect=1).stderr
    assert said.count("cannot be checked") == 3


def test_a_result_that_is_never_set_is_found_in_a_function_and_a_member_in_cxx():
    source = """
        struct Reader { Reader(bool is_strict) { if (is_strict) limit = 9; } int limit; };
        int room(int mode) {
          Reader *reader = new Reader(mode != 12);
          int limit = reader->limit;
          delete reader;
          return limit;
        }
        """
    write(reader_cc=source)
    fuzz("reader.cc:room", runs=2000, expect=1)
    (found,) = findings()
    assert found["summary"] == "byte 0 of a block of 4 is never set, and decides the result"


SLIDE = """NOINLINE void slide(volatile char *at, unsigned by) {
  unsigned it = (unsigned char)*at;
  *at = it > by + 9 ? (it - by) / (by | 3) : 0;
}"""


def test_chance_state_padding_and_values_that_are_never_used_are_no_finding():
    body = """
    static unsigned calls;
    static char *cache;
    struct { char kind; long value; } one, other;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (!cache) cache = calloc(1, 1);
    if (++calls % 3 == 0) sink++;
    if (now.tv_nsec >> 6 & 1) sink += 2;
    if (getpid() & 1) sink += 3;
    char *block = malloc(64), *copy = malloc(64);
    int late;
    if (size > 3) late = data[3], one.kind = data[2], block[0] = data[0];
    memcpy(copy, block, 64), other = one;
    for (volatile char *at = copy + 1; at < copy + 64; at++) slide(at, size);
    if (size > 3 && (late == 'a' || other.kind == 'b' || copy[0] == 'c')) sink++;
    free(block), free(copy);
    """
    write(h_c=harness(body, f"#include <time.h>\n{SLIDE}"))
    fuzz("h.c", runs=20_000)
    fairwing("replay", "h.c", "out")
