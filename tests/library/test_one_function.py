"""Harnesses that are written from signatures."""

from pathlib import Path

import pytest
from support import COMPILERS, fairwing, findings, fuzz, seeds, write

from fairwing.library.function.functions import function_named, functions_in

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
char *strings(const char *a, const char *b, char **error) { *error = malloc(strlen(b) + 1); return malloc(strlen(a) + 1); }
int inflate(byte *dest, size_t *dest_len, const byte *in, size_t n) { return n && *dest_len ? dest[*dest_len - 1] = in[n - 1] : 0; }
long array(const int32_t *values, size_t count) { return count ? values[count - 1] : 0; }
static int stream(FILE *file) { return fgetc(file); }
int terminated(const char *s, size_t size) { return strlen(s) > size; }
int clashing(const char *left, size_t left_count, int byte, int take) { return left_count ? *left : byte ^ take; }
#define to 1
#define number 2
static int getline, strnlen;
int needs_state(struct parser *p, const char *text) { return *p->scratch = *text; }
int needs_length(const byte *key) { return key[15]; }
int needs_room(const char *text, char *out) { strcpy(out, text); return 0; }
int needs_position(const char *text, size_t offset) { return text[offset]; }
int needs_array(const char *text, uint32_t *digest) { return digest[3] = *text; }
int needs_owner(char *text) { free(text); return 0; }
int needs_path(const char *path) { return *path; }
int needs_cursor(const char **cursor) { return **cursor; }
int needs_format(const char *text, ...) { return 0; }
int main(void) { return 0; }
"""
CXX = """\
#include <fstream>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>
namespace n {
enum class Mode { a, b };
std::string text(const std::string &s, std::string_view v, Mode m, std::string *out) { if (s.empty()) throw std::runtime_error("no"); *out = v; return s; }
int items(std::span<const unsigned char> s, std::vector<int> v, int &count) { return count = (s.empty() ? 0 : s.back()) ^ (v.empty() ? 0 : v.back()); }
int needs_position(const std::string &s, int k) { return s[k]; }
int needs_path(std::string *path) { return path->empty(); }
int needs_file(const std::string &s) { return std::ifstream(s).get(); }
int needs_command(const char *s) { return *s && system(s); }
class Reader { public: static int open(const char *p, size_t n); int needs_object(const char *p); };
int Reader::open(const char *p, size_t n) { return n ? p[n - 1] : 0; }
int Reader::needs_object(const char *p) { return *p; }
}
"""


# These are only read, and never run. Each line ends with the roles of its parameters.
ROLES = """\
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int unknown(const void *, ...), elsewhere(const char *), counts(const char *), stores(int *);
static int deep(const char *s) { return system(s); } // gap
static int (*const table[])(const char *) = {deep};
int command(const char *s) { return *s && deep(s); } // gap
int by_table(const char *s, int k) { return *s && table[k](s); } // text number
int formatted(const unsigned char *p, size_t n) { char b[9]; memcpy(b, p, n); return remove(b); } // buffer length
int saved(int to, const char *p, size_t n) { return write(to, p, n) > 0; } // gap buffer length
int saved_below(int which) { return saved(which, "", 0); } // gap
int other_file(const char *s) { return *s && elsewhere(s); } // gap
int by_name(const char *cmd, const char *infile, size_t len, const char *profile) { return 0; } // gap gap length text
int seeded(const char *s) { return *s && fopen("/dev/urandom", "r"); } // text
int format(const char *s) { return *s && printf(s, 1); } // gap
int flags(const char *s, int flags) { return strlen(s) & flags; } // text number
int counted(const char *s, int n) { int t = 0; for (int i = 0; i < n; i++) t += s[i]; return t; } // buffer length
int counted_down(const char *s, int n) { int t = 0; while (n--) t += *s++; return t; } // buffer length
int times(const char *s, int n) { return strlen(s) * n; } // text gap
int unsure(const char *s, int n) { while (*s == ' ') s++; return n > 3; } // text length
int item(const char *s, int n) { return s[n]; } // text gap
int shifted(const char *s, int k) { return atoi(s + k); } // text gap
int shifted_below(const char *s, int which) { return shifted(s, which); } // text gap
int tabs(const char *s, size_t tab_size) { return *s * tab_size; } // text gap
int indented(const char *s, size_t indent) { return *s + indent; } // text number
int range(const char *a, const char *z) { while (a != z && *a) a++; return 0; } // buffer end
int range_below(const char *p, const char *q) { return range(p, q); } // buffer end
int distance(char *p, const char *bufend) { return bufend - p > 1 && p[1]; } // buffer end
int inclusive(const char *p, const char *last) { while (p <= last && *p) p++; return 0; } // gap gap
int surname(const char *first, const char *last) { return first == last || strcmp(first, last); } // text text
int unsure_end(const char *s, const char *end) { return *s == *end; } // text gap
int text_on(const char *s) { return unknown(s); } // gap
int result_on(const char *s, int *result) { return *s && unknown(s, result); } // text gap
int sized_on(const char *s, size_t size) { return unknown(s, size); } // buffer length
int known_on(const char *s, int *result) { return counts(s) + stores(result); } // text out
int written(int c, char *out, int *length) { *length = 2; out[*length - 1] = c; return 0; } // number gap out
void *made(int k) { return malloc(k * 8); } // gap
int cleared(const char *s, int *sums) { return !memset(sums, *s, 64); } // text gap
"""
OTHER = """\
#include <stdio.h>
int elsewhere(const char *s) { return !fopen(s, "w"); }
int counts(const char *s) { return *s; }
int stores(int *to) { return *to = 1; }
"""


@pytest.mark.parametrize("compiler", [COMPILERS[0], COMPILERS[-1]])
def test_roles_follow_from_how_parameters_are_used(compiler, monkeypatch):
    monkeypatch.setenv("FAIRWING_CC", compiler)
    write(lib_c=ROLES + "int no_text(int k) { return k && deep(\"\"); } // number", other_c=OTHER)  # fmt: skip
    functions = {at.signature.name: at for at in functions_in(Path("lib.c"), [], [Path("other.c")])}
    lines = Path("lib.c").read_text().splitlines()
    roles = {name: " ".join(each.role.name.lower() for each in at.arguments) for name, at in functions.items()}  # fmt: skip
    assert roles == {name: lines[at.signature.line - 1].split("// ")[1] for name, at in functions.items()}  # fmt: skip
    assert "#error" in (skeleton := functions["command"].harness(Path("lib.c")))
    assert "may name a file, a host or a command" in skeleton
    assert functions["no_text"].gaps == []  # it is confined


def test_lengths_go_by_name_and_flags_are_no_position():
    write(lib_c="""\
        #include <stddef.h>
        struct state { size_t flags; }; int unknown(struct state *);
        int apart(const char *src, char *dst, int srcSize, int dstCapacity) { return srcSize && dstCapacity ? dst[dstCapacity - 1] = src[srcSize - 1] : 0; }
        void shared(const char *from, char *to, size_t len) { while (len--) to[len] = from[len]; }
        int kept(const char *text, size_t size, size_t flags) { struct state s = {flags}; return size && *text && unknown(&s); }
    """)  # fmt: skip
    found = {at.signature.name: [(each.role.name, each.partner) for each in at.arguments] for at in functions_in(Path("lib.c"), [])}  # fmt: skip
    assert found["apart"] == [("BUFFER", 2), ("ROOM", 3), ("LENGTH", 0), ("LENGTH", 1)]
    assert found["shared"] == [("BUFFER", 2), ("GAP", None), ("LENGTH", 0)]
    assert found["kept"][2] == ("NUMBER", None)


def test_a_constructor_or_a_method_of_a_simple_class_has_no_gap():
    write(lib_cc="""\
        struct Made { Made(const char *text, unsigned long size); int n; };
        Made::Made(const char *text, unsigned long size) : n(size ? text[size - 1] : 0) {}
        struct Plain { Plain(); int parse(const char *text); int n; };
        Plain::Plain() : n(0) {}
        int Plain::parse(const char *text) { return n += *text; }
    """)  # fmt: skip
    for name in ("Made::Made", "Plain::parse"):
        fuzz(f"lib.cc:{name}", "--sanitize", "none", runs=100)


def test_the_last_parameter_of_a_function_that_may_unwind_is_followed(monkeypatch):
    monkeypatch.setenv("FAIRWING_CC", COMPILERS[0])
    write(lib_cc="struct Guard { ~Guard(); }; void call();\nint item(const char *s, int k) { Guard guard; call(); return s[k]; }")  # fmt: skip
    (function,) = functions_in(Path("lib.cc"), [], [])
    assert [each.role.name for each in function.arguments] == ["TEXT", "GAP"]


def test_types_that_share_members_are_resolved_once():
    members = ", ".join(f"m{n}" for n in range(200))
    records = "".join(f"struct s{n + 1} {{ struct s{n} {members}; }};\n" for n in range(3))
    write(lib_c=f"struct s0 {{ char c; }};\n{records}int f(int k, struct s3 *it) {{ return k; }}")
    function, _ = function_named(Path("lib.c").absolute(), "f", ())
    assert not function.signature.parameters[1].type.inner.has_pointers


@pytest.mark.parametrize(("name", "source", "count"), [("lib.c", C, 9), ("lib.cc", CXX, 3)], ids=["c", "c++"])  # fmt: skip
def test_sound_functions_give_no_finding_and_the_others_are_gaps(name, source, count):
    Path(name).write_text(source)
    flags = ["-std=c99", "-std=c++20", "-O0", "-Werror=implicit-function-declaration"]
    functions = functions_in(Path(name), flags)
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
    fuzz(f"all_{name}", "--one-build", f"--cflags={' '.join(flags)}", runs=3_000, expect=0)


def test_a_bug_in_a_static_function_is_found_with_no_harness():
    write(
        parser_c='int kind(char);\nstatic int parse(const char *s, int len) {\n  if (len > 1 && kind(*s)) return s[len];\n  return 0;\n}\n',
        lexer_c="int kind(char c) { return c == '<'; }",
    )  # fmt: skip
    options = "--one-build", "--cflags=-L . -l m", "--seeds", seeds(b"<ab")
    fuzz("parser.c:parse", "lexer.c", "parser.c", *options, runs=10, expect=1)
    (finding,) = findings()
    assert (finding["location"]["line"], Path(finding["input"]).stat().st_size) == (3, 2)


def test_the_command_lists_the_best_first_and_marks_gaps_so_that_they_do_not_build():
    write(lib_c=C.replace("static int getline, strnlen;", ""))
    listed = [line.split()[0] for line in fairwing("harness", "lib.c").stdout.splitlines()]
    assert (len(listed), listed[0], listed[-1]) == (9, "lib.c:inflate", "lib.c:stream")
    skeleton = fairwing("harness", "lib.c:needs_state").stdout
    assert "#error" in skeleton and "struct parser *fuzz_p = 0; /* GAP" in skeleton
    assert (
        "fairwing harness lib.c:needs_state"
        in fairwing("fuzz", "lib.c:needs_state", expect=2).stderr
    )
    assert "did you mean buffer?" in fairwing("harness", "lib.c:bufer", expect=2).stderr
