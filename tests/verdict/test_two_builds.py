"""The plain build that is searched hides no bug that the sanitized one would show."""

import pytest
from support import findings, fuzz, harness, write

TABLE = "static const int widths[4] = {1, 2, 4, 8};\n"
DROPPED = {
    "a result": (
        "width_of(data, size);",
        TABLE + 'static int width_of(const uint8_t *data, size_t size) { return size > 8 && STARTS("TIFFHEAD") ? widths[data[8] & 7] : 0; }',
    ),
    "a struct that is filled in": (
        "struct image image; read_image(data, size, &image);",
        TABLE + 'struct image { int width; }; static void read_image(const uint8_t *data, size_t size, struct image *to) { if (size > 8 && STARTS("TIFFHEAD")) to->width = widths[data[8] & 7]; }',
    ),
    "a result that a helper stores": (
        "try_it(data, size);",
        TABLE + 'static int width_of(const uint8_t *data, size_t size) { return size > 8 && STARTS("TIFFHEAD") ? widths[data[8] & 7] : 0; }\n'
        "static void try_it(const uint8_t *data, size_t size) { int width = width_of(data, size); (void)width; }",
    ),
}  # fmt: skip


def found(*words, runs=50_000):
    fuzz(*words, "--stop-on-finding", runs=runs, expect=1)
    return findings()[0]["summary"]


@pytest.mark.parametrize("what", DROPPED)
def test_work_is_searched_though_the_harness_drops(what):
    write(h_c=harness(*DROPPED[what]))
    assert "out of bounds" in found("h.c")


def test_a_method_in_a_header_is_searched_though_its_object_is_dropped():
    write(
        reader_h="""
        #include <cstring>
        struct Reader {
          int kinds[4] = {1, 2, 3, 4}, kind = 0;
          Reader(const char *text, size_t size) { if (size > 8 && !memcmp(text, "kind of ", 8)) kind = kinds[text[8] & 7]; }
        };""",
        h_cc='#include "reader.h"\nextern "C" int LLVMFuzzerTestOneInput(const char *d, size_t n) { Reader reader(d, n); return 0; }',
    )
    assert "out of bounds" in found("h.cc")


@pytest.mark.parametrize(
    "condition",
    [
        "size >= 8 && *(const uint32_t *)(data + 4) == 0x51c3a7e9",
        "size >= 2 && *(const uint16_t *)data == 0xbeef",
        'STARTS("audit the heap")',
        "size > 3 && data[0] == 3 && data[1] == 99 && data[2] == 200 && data[3] == 7",
    ],
)
def test_code_that_only_the_sanitized_build_has_is_searched_there(condition):
    audit = f"void audit(const uint8_t *data, size_t size) {{\n#if __has_feature(address_sanitizer)\nif ({condition}) abort();\n#endif\n}}"
    body = "if (size > 3 && data[0] == 'A') sink++;\naudit(data, size);"
    write(h_c=harness(body, "void audit(const uint8_t *, size_t);"), audit_c=harness("", audit).rpartition("int LLVM")[0])  # fmt: skip
    said = fuzz("h.c", "audit.c", "--stop-on-finding", runs=300_000, expect=1).stderr
    assert "has the comparisons at audit.c" in said


def test_builds_of_the_same_code_leave_the_search_on_the_plain_one():
    cases = "".join(f"case '{at}': " for at in "|.-^?*+{}()[]")
    escape = f"int c = *data;\nswitch (c) {{\ncase 'n': c = 10; break;\ncase 'r': c = 13; break;\n{cases}break;\ndefault: return 0;\n}}\nsink = c;"
    write(h_c=harness(f'if (STARTS("word")) sink = data[size - 1] * 70001 == 1234567;\nif (!size) return 0;\n{escape}'))  # fmt: skip
    assert "that build is searched" not in fuzz("h.c", runs=100).stderr


def test_the_optimisers_own_rewording_leaves_the_search_on_the_plain_one():
    write(
        h_cc="""
        #include <deque>
        #include <string>
        char word[400];
        std::deque<int *> queue;
        extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
          std::string text(data, size);
          text.erase(size / 2, size % 3);
          const char *at = text.c_str();
          for (int i = 0; *at != ' ' && *at != '\\t' &&
               *at != '\\n' && *at != '\\r' &&
               *at && i < 399;)
            word[i++] = *at++;
          queue.assign(size, nullptr);
          queue.insert(queue.begin() + size / 3, nullptr);
          return 0;
        }"""
    )
    assert "that build is searched" not in fuzz("h.cc", runs=100).stderr


@pytest.mark.parametrize(
    "body",
    [
        "static char *ring; static int used; if (!ring) ring = malloc(20000); ring[used] = size; if (used++ == 20000) used = 0;",
        "static char *first; static int count; if (!count++) first = malloc(8); if (count == 30000) free(first); if (count == 30001) sink = *first;",
        "static short ticket; static char seen[1 << 15]; ticket = (short)(ticket + 1u); sink = ++seen[ticket];",
    ],
)
def test_a_bug_that_needs_a_long_history_is_found(body):
    write(h_c=harness(body))
    fuzz("h.c", "--stop-on-finding", runs=200_000, expect=1)
