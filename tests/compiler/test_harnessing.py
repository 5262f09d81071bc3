"""Harnesses that are written from signatures."""

from pathlib import Path

import pytest
from support import fairwing, findings, fuzz, seeds, write

from fairwing.harnessing.functions import functions_in

C = """\
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
typedef unsigned char byte;
typedef enum { FAST, SLOW, MODE_COUNT } mode;
struct header { int width, height; };
struct parser { char *scratch; };
int buffer(const byte *p, uint8_t n, mode m, struct header *h) { h->width = (int[]){1, 2}[m]; return n ? p[n - 1] : 0; }
int backwards(size_t size, const void *data, double scale, int *used) { *used = 1; return size && *(char *)data; }
int range(const char *begin, const char *end, _Bool strict) { return begin < end ? end[-1] : strict; }
char *strings(const char *a, const char *b, char **error) { *error = strdup(b); return strdup(a); }
int inflate(byte *dest, size_t *dest_len, const byte *in, size_t n) { return n && *dest_len ? dest[*dest_len - 1] = in[n - 1] : 0; }
long array(const int32_t *values, size_t count) { return count ? values[count - 1] : 0; }
static int stream(FILE *file) { return fgetc(file); }
int needs_state(struct parser *p, const char *text) { return *p->scratch = *text; }
int needs_length(const byte *key) { return key[15]; }
int needs_room(const char *text, char *out) { strcpy(out, text); return 0; }
int needs_position(const char *text, size_t offset) { return text[offset]; }
int needs_array(const char *text, uint32_t *digest) { return digest[3] = *text; }
int needs_owner(char *text) { free(text); return 0; }
int needs_path(const char *path) { return remove(path); }
int needs_cursor(const char **cursor) { return **cursor; }
int needs_format(const char *text, ...) { return 0; }
int main(void) { return 0; }
"""
CXX = """\
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>
namespace n {
enum class Mode { a, b };
std::string text(const std::string &s, std::string_view v, Mode m, std::string *out) { if (s.empty()) throw std::runtime_error("no"); *out = v; return s; }
int items(std::span<const unsigned char> s, std::vector<int> v, int &count) { return count = (s.empty() ? 0 : s.back()) ^ (v.empty() ? 0 : v.back()); }
class Reader { public: static int open(const char *p, size_t n); int needs_object(const char *p); };
int Reader::open(const char *p, size_t n) { return n ? p[n - 1] : 0; }
int Reader::needs_object(const char *p) { return *p; }
}
"""


@pytest.mark.parametrize(("name", "source", "count"), [("lib.c", C, 7), ("lib.cc", CXX, 3)], ids=["c", "c++"])  # fmt: skip
def test_sound_functions_give_no_finding_and_the_others_are_gaps(name, source, count):
    Path(name).write_text(source)
    functions = functions_in(Path(name), ["-std=c++20"])
    assert [at.signature.name for at in functions if bool(at.gaps) != ("needs_" in at.signature.name)] == []  # fmt: skip
    ready = [each for each in functions if not each.gaps]
    assert len(ready) == count
    # One build runs them all, since each would take a second.
    first, *others = (each.harness(Path(name)) for each in sorted(ready, key=lambda at: -len(at.harness(Path(name)))))  # fmt: skip
    helpers = dict.fromkeys(part for text in (first, *others) for part in text.split("\n\n")[1:-1])
    bodies = [text.split("\n\n")[-1].replace("LLVMFuzzerTestOneInput", f"run_{n}") for n, text in enumerate((first, *others))]  # fmt: skip
    calls = "".join(f"run_{n}(d, n);" for n in range(count))
    entry = 'extern "C" ' * name.endswith("cc") + f"int LLVMFuzzerTestOneInput(const uint8_t *d, size_t n) {{ {calls} return 0; }}"  # fmt: skip
    Path(f"all_{name}").write_text("\n".join([*helpers, *bodies, entry]))
    fuzz(f"all_{name}", "--one-build", "--cflags=-std=c++20 -O0", runs=10_000, expect=0)


def test_a_bug_in_a_static_function_is_found_with_no_harness():
    write(
        parser_c='int kind(char);\nstatic int parse(const char *s, int len) {\n  if (len > 1 && kind(*s)) return s[len];\n  return 0;\n}\n',
        lexer_c="int kind(char c) { return c == '<'; }",
    )  # fmt: skip
    fuzz("parser.c:parse", "lexer.c", "parser.c", "--seeds", seeds(b"<ab"), runs=10, expect=1)
    (finding,) = findings()
    assert (finding["location"]["line"], Path(finding["input"]).stat().st_size) == (3, 2)


def test_the_command_lists_the_best_first_and_marks_gaps_so_that_they_do_not_build():
    write(lib_c=C)
    listed = [line.split()[0] for line in fairwing("harness", "lib.c").stdout.splitlines()]
    assert (len(listed), listed[0], listed[-1]) == (7, "lib.c:inflate", "lib.c:stream")
    skeleton = fairwing("harness", "lib.c:needs_state").stdout
    assert "#error" in skeleton and "struct parser *p = 0; /* GAP" in skeleton
    assert (
        "fairwing harness lib.c:needs_state"
        in fairwing("fuzz", "lib.c:needs_state", expect=2).stderr
    )
    assert "did you mean buffer?" in fairwing("harness", "lib.c:bufer", expect=2).stderr
