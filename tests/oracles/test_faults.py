"""--faults."""

from pathlib import Path

from support import fairwing, findings, fuzz, harness, line_of, seeds, write

LIBRARY = """\
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
char *volatile kept;
static void *(*volatile allocate)(size_t) = malloc;
static void die(void) { abort(); }
void handle(const char *text, size_t size) {
  if (size < 1) return;
  if (*text == 'n') {
    kept = allocate(size); /* unchecked */
    *kept = 1; /* used */
    free(kept);
  }
  if (*text == 'l') {
    char *block = calloc(1, 4);
    if (!block) return;
    kept = block = realloc(block, 64); /* loses the block */
    free(kept);
    kept = 0;
  }
  if (*text == 'r') {
    char room[4], copy[4];
    int file = open("/dev/zero", O_RDONLY);
    memcpy(copy, room, read(file, room, 4)); /* trusts the count */
    kept = copy, kept = 0;
    close(file);
  }
  if (*text == 't') {
    if (!(kept = strdup("a"))) kept = strdup("b");
    free(kept);
    if (!(kept = malloc(1))) die();
    free(kept);
    if (!(kept = malloc(2))) exit(1);
    free(kept);
  }
}
"""
HARNESS = harness(
    "char *own = copy_of(data, size); handle(own, size); free(own);",
    """void handle(const char *, size_t);
    NOINLINE char *copy_of(const void *it, size_t n) { return memcpy(malloc(n + 1), it, n); }""",
)
SOURCES = "h.c", "list.c"


def test_only_mishandled_faults_are_findings_and_each_replays_until_it_is_fixed():
    write(list_c=LIBRARY, h_c=HARNESS)
    fuzz(*SOURCES, "--seeds", seeds(b"null", b"leak", b"read", b"tolerated"), runs=100)
    fuzz(*SOURCES, "--faults", runs=100, expect=1)
    found = {Path(each["input"]).read_bytes(): each for each in findings()}
    places = {name: each["summary"].partition(" when ")[2] for name, each in found.items()}
    assert places == {
        b"n": f"malloc fails at list.c:{line_of(LIBRARY, 'unchecked')}",
        b"l": f"realloc fails at list.c:{line_of(LIBRARY, 'loses')}",
        b"r": f"read fails at list.c:{line_of(LIBRARY, 'trusts')}",
    }
    assert found[b"l"]["kind"] == "leak"
    assert found[b"n"]["location"]["line"] == line_of(LIBRARY, "used")
    assert found[b"n"]["id"] in fairwing("replay", *SOURCES, found[b"n"]["input"], expect=1).stdout

    # Another call comes first, the line of one fault is reworded, and another is mended.
    edited = LIBRARY.replace(
        "if (size < 1) return;", "if (size < 1) return;\nfree(kept = malloc(9));"
    )
    edited = edited.replace("realloc(block, 64)", "realloc(block, 65)")
    write(list_c=edited.replace("*kept = 1;", "if (kept) *kept = 1;"))
    fuzz(*SOURCES, runs=100, expect=1)
    fixed = {each["id"]: each["fixed"] for each in findings()}
    assert fixed == {each["id"]: name == b"n" for name, each in found.items()}


def test_a_second_try_that_is_not_checked_needs_a_fault_that_lasts():
    body = "char *it; for (int i = 0; i < 2 && !(it = malloc(4)); i++) {} *it = 1; sink = *it; free(it);"
    write(h_c=harness("twice();", f"NOINLINE void twice(void) {{ {body} }}"))
    fuzz("h.c", "--faults", runs=10, expect=1)
    assert ["malloc keeps failing" in each["summary"] for each in findings()] == [True]


def test_faults_are_refused_where_they_cannot_be_injected(build):
    assert "-DFAIRWING_HOOKS" in fuzz(build(harness("")), "--faults", expect=2).stderr
    write(it_py="def target(data): pass")
    assert "is for C or C++" in fuzz("it.py:target", "--faults", expect=2).stderr
