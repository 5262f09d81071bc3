"""Which failures are one bug. Each program's inputs are listed by the bug that they set off."""

import contextlib
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ASAN, COMPILERS, harness, run, write

from fairwing.abi.source_table import hash_lines
from fairwing.binary.source_facts import plain_name
from fairwing.model.findings import Signature
from fairwing.options import TargetOptions
from fairwing.targets.recognise import recognise
from fairwing.triage.replayer import Replayer


def diagnoses(path, inputs, **settings):
    named = recognise([Path(path)], TargetOptions.parse(settings))
    with named.built(print) as target, Replayer(target) as replayer:
        return {text: replayer.replay_in_haste([text.encode()], 0.3).diagnosis for text in inputs}


def groups(path, bugs, **settings):
    """The inputs of each finding, and its id."""
    found = {}
    for text, diagnosis in diagnoses(path, " ".join(bugs).split(), **settings).items():
        signature = next(filter(diagnosis.signature.matches, found), diagnosis.signature)
        found[signature] = f"{found.get(signature, '')} {text}".lstrip()
    return {inputs: signature.id for signature, inputs in found.items()}


def switch(cases):
    return "\n".join(f'if (STARTS("{text}"))\n  {code}' for text, code in cases.items())


C_PROGRAM = harness(
    switch(
        {
            "name": "read_name(size);",
            "path": "read_path(size);",
            "hex1": "hex_short();",
            "hex2": "hex_long();",
            "hex3": "hex(kept = allocate(9), (const char *)data);",
            "u16a": "sink = read_pair(data + size - 1);",
            "u16b": "sink = read_pair(data + size);",
            "u16c": "sink = read_byte(data + size);",
            "own1": "table_entry(8);",
            "own2": "table_entry(9);",
            "req1": "require(!size);",
            "req2": "require(size > 9);",
            "log1": 'log_at(3, "first");',
            "log2": 'log_at(3, "second");',
            "hdr1": "check_header(data);",
            "hdr2": "check_header(data);",
            "nul1": "sink = skip_spaces(nothing);",
            "nul2": "sink = skip_spaces(nothing) + 1;",
            "use1": "sink = closed()->id;",
            "use2": "sink = closed()->flags;",
            "use3": "free(closed());",
            "rel1": "release_early();",
            "rel2": "release_late();",
            "lost": "kept = allocate(3), kept = 0;",
            "gone": "kept = allocate(5), kept = 0;",
            "lib1": "in_library();",
            "lib2": "in_library();",
            "bye1": "_exit(0);",
            "bye2": "_exit(0);",
            "[": "sink = value('[');",
            "{": "sink = value('{');",
            "deep": "sink = descend(1);",
            "low1": "sink = after_many_calls(80, 1);",
            "low2": "sink = after_many_calls(80, 2);",
        }
    ),
    r"""
    struct session { int id, flags; };
    static struct session *volatile current;
    static const char *volatile nothing;
    static void *volatile kept;
    static volatile int table[8];
    static void *allocate(size_t size) { void *block = malloc(size); if (!block) abort(); return block; }
    static void release(void *block) { free(block); }
    static void fill(void *to, size_t count) { memset(to, 1, count); }
    static void read_name(size_t size) { kept = allocate(2); fill(kept, size); }
    static void read_path(size_t size) { kept = allocate(3); fill(kept, size); }
    static void hex(volatile char *out, const char *in) { for (; *in != '.'; in++) *out++ = *in; }
    static void hex_short(void) { char out[2]; hex(out, "abcdef."); }
    static void hex_long(void) { char out[4]; hex(out, "abcdef."); }
    static int read_byte(const uint8_t *at) { return *at; }
    static int read_two(const uint8_t *at) {
      int high = read_byte(at);
      return high << 8 | read_byte(at + 1);
    }
    static int read_pair(const uint8_t *at) { return read_two(at) == 0x4242; }
    static void table_entry(int at) { sink = table[at]; }
    static void require(int holds) { assert(holds); }
    static void log_at(int level, const char *text) { fputs(text, stderr); if (level >= 3) abort(); }
    static void check_header(const uint8_t *data) { assert(data[0] != 'h'); }
    static int skip_spaces(const char *text) { while (*text == ' ') text++; return *text; }
    static void close_session(void) { release(current); }
    static struct session *closed(void) { current = allocate(sizeof *current); close_session(); return current; }
    static void release_early(void) { kept = allocate(1); release(kept); sink = read_byte(kept); }
    static void release_late(void) { kept = allocate(2); release(kept); sink = read_byte(kept); }
    NOINLINE __attribute__((no_sanitize("coverage"))) static void in_library(void) { if (sink != 77) table[sink + 8] = 1; }
    static int value(int opener);
    static int list(void) { return value('[') + sink; }
    static int object(void) { return value('{') + sink; }
    static int value(int opener) {
      volatile char token[512];
      token[0] = opener;
      return (token[0] == '[' ? list() : object()) + token[0];
    }
    static int descend(int depth) { volatile char frame[512]; frame[0] = depth; return descend(depth + 1) + frame[0]; }
    static int after_many_calls(int calls, int which) {
      if (calls) return after_many_calls(calls - 1, which) + sink;
      if (which == 1) return *(volatile int *)8;
      return *(volatile int *)16;
    }
    """,
)
STOPS = ["req1", "req2", "log1", "log2", "hdr1 hdr2", "bye1", "bye2"]
STRAYS = ["nul1", "nul2", "[ {", "deep", "low1", "low2"]
MISUSES = [
    "name",
    "path",
    "hex1",
    "hex2",
    "hex3",
    "u16a u16b",
    "u16c",
    "own1 own2",
    "use1 use2 use3",
]
MISUSES += ["rel1", "rel2", "lost", "gone", "lib1", "lib2"]
C_BUGS = STOPS + STRAYS + MISUSES


@pytest.fixture(scope="module")
def c_ids(build):
    return groups(build(C_PROGRAM, ASAN, "-O2"), C_BUGS)


def test_each_bug_in_c_is_one_finding(c_ids):
    assert list(c_ids) == C_BUGS


@pytest.mark.parametrize("compiler", [COMPILERS[0], COMPILERS[-1]])
def test_ids_depend_on_neither_the_optimiser_nor_the_compiler(build, c_ids, compiler):
    assert groups(build(C_PROGRAM, ASAN, "-O0", compiler=compiler), C_BUGS) == c_ids


def test_ids_do_not_depend_on_having_a_sanitizer(build, c_ids):
    assert groups(build(C_PROGRAM, "-O2"), STOPS + STRAYS).items() <= c_ids.items()


def test_ids_do_not_depend_on_the_sanitizers_options(build, c_ids):
    target = build(C_PROGRAM, ASAN, "-O2")
    options = (
        f"handle_abort=1:malloc_context_size=0:print_summary=0:strip_path_prefix={target.parent}/"
    )
    assert groups(target, C_BUGS, env=[f"ASAN_OPTIONS={options}"]) == c_ids
    some = ["name", "req1", "use1 use2 use3"]
    assert groups(target, some, env=["ASAN_OPTIONS=symbolize=1"]).items() <= c_ids.items()


def test_ids_depend_on_neither_the_folder_nor_the_sources_nor_the_debug_flag(c_ids):
    folder = Path(os.fsdecode(b"caf\xe9 (1)"))
    folder.mkdir()
    (folder / "harness.c").write_text(C_PROGRAM)
    with contextlib.chdir(folder):
        run("fairwing-cc", "-O1", "-fomit-frame-pointer", ASAN, "harness.c", "-o", "harness")
    (folder / "harness.c").unlink()
    assert groups(folder / "harness", C_BUGS) == c_ids


CXX_PROGRAM = harness(
    switch(
        {
            "fill1": "fill<short>(size);",
            "fill2": "fill<std::pair<int, long>>(size);",
            "thin": "check_image(data);",
            "flat": "check_image(data);",
            "long": "parse(data);",
            "type": "parse(data);",
            "at1": "sink = std::vector<int>(1).at(size);",
            "at2": "sink = std::vector<int>(2).at(size);",
        }
    ),
    r"""
    #include <stdexcept>
    #include <vector>
    extern "C" int LLVMFuzzerTestOneInput(const uint8_t *, size_t);
    template <class T> void fill(size_t count) {
      T *volatile items = new T[count];
      memset((void *)items, 0, (count + 1) * sizeof(T));
      delete[] items;
    }
    struct Logger {
      int level;
      const char *text;
      ~Logger() {
        fprintf(stderr, "F1226 Check failed: %s\n    @ 0x1234 main\n", text);
        if (level == 3) abort();
      }
    };
    #define CHECK(condition) if (!(condition)) Logger{3, #condition}
    static void check_image(const uint8_t *data) {
      CHECK(data[0] != 't');
      CHECK(data[0] != 'f');
    }
    static void parse(const uint8_t *data) {
      if (data[0] == 'l') throw std::runtime_error("too long");
      if (data[0] == 't') throw std::runtime_error("no such type");
    }
    """,
)


def test_each_bug_in_cxx_is_one_finding_with_its_message_in_either_library():
    write(harness_cc=CXX_PROGRAM)
    bugs = ["fill1 fill2", "thin", "flat", "long", "type", "at1", "at2"]
    found = []
    for flags in (["-O0"], ["-O2", "-stdlib=libc++"]):
        run("fairwing-c++", *flags, ASAN, "harness.cc", "-o", "harness")
        found.append(groups("harness", bugs))
        assert [
            each.report.summary for each in diagnoses("harness", ["thin", "long"]).values()
        ] == [
            "SIGABRT (aborted): F1226 Check failed: data[0] != 't'",
            "uncaught std::runtime_error: too long",
        ]
    assert (list(found[0]), found[0]) == (bugs, found[1])


LOGGING_PROGRAM = harness(
    switch(
        {
            "line1": "REQUIRE(size > 9);",
            "line2": "REQUIRE(size > 19);",
            "log1": 'logger.require(size > 9, "short");',
            "log2": 'logger.require(size > 19, "short");',
            "own1": "Header().read(data);",
            "own2": "Header().read(data);",
            "int": "put(size, 1);",
            "real": "put(size, 1.5);",
        }
    ),
    r"""
    extern "C" int LLVMFuzzerTestOneInput(const uint8_t *, size_t);
    struct Line {
      int level;
      ~Line() { flush(); }
      void flush() { if (level == 3) abort(); }
    };
    #define REQUIRE(condition) if (!(condition)) Line{3}
    struct Record { int level; const char *text; };
    struct Logger {
      void print(const Record &record) { fprintf(stderr, "%s\n", record.text); }
      void write(const Record &record) { print(record); if (record.level == 3) abort(); }
      void require(bool is_met, const char *text) { if (!is_met) write({3, text}); }
    } logger;
    struct Header {
      void check(const uint8_t *data) { if (data[0] == 'o') fprintf(stderr, "%.1s\n", data), abort(); }
      void read(const uint8_t *data) { check(data); }
    };
    static void put(size_t n, double value) {
      auto store = [n](auto each) { auto *volatile all = new decltype(each)[n]; if (n > 2) all[n] = each; };
      value == 1 ? store(1) : store(value);
    }
    """,
)


def test_a_logger_stops_for_its_caller_and_a_generic_lambda_is_one_function():
    write(harness_cc=LOGGING_PROGRAM)
    run("fairwing-c++", "-O1", ASAN, "harness.cc", "-o", "harness")
    bugs = ["line1", "line2", "log1", "log2", "own1 own2", "int real"]
    assert list(groups("harness", bugs)) == bugs


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_each_loop_and_each_wait_is_one_hang(build, level):
    body = switch(
        {
            "one": "scan(1);",
            "same": "scan(1);",
            "two": "scan(2);",
            "nap1": "nap();",
            "nap2": "nap();",
        }
    )
    before = """
    static void nap(void) { sleep(1000); }
    NOINLINE static void step(void) { for (int i = 0; i < 50; i++) sink++; }
    NOINLINE static void scan(int mode) {
      while (mode == 1 && sink >= 0) {
        step();
        sink = 0;
      }
      while (sink >= 0) {
        step();
        sink = 1;
      }
    }
    """
    bugs = ["one same", "two", "nap1", "nap2"]
    assert list(groups(build(harness(body, before), level), bugs)) == bugs


def test_a_build_that_records_no_helpers_still_tells_their_callers_apart(build):
    bugs = ["req1", "req2", "log1", "log2", "name", "path", "use1 use2"]
    assert list(groups(build(C_PROGRAM, ASAN, "-O2", compiler="gcc"), bugs)) == bugs


PYTHON_PROGRAM = """
    import json, unittest
    TABLE = {}
    def require(condition, message):
        assert condition, message
    def first(items):
        return items[0]
    def look_up(key):
        return TABLE[key]
    def check_header(data):
        assert not data.startswith(b"hdr")
    def header(data):
        return json.loads("[1 2]" if data == b"json1" else '{"a" 1}')
    def body(data):
        return json.loads("[1 2]")
    def stripped(text):
        return text.strip() if text != "-" else ""
    def traced(function):
        def wrapper(*arguments):
            return function(*arguments)
        return wrapper
    @traced
    def value(data):
        return array(data) if data == b"[" else table(data)
    def array(data):
        return value(data)
    def table(data):
        return value(data)
    @traced
    def descend(data):
        return data == b"-" or descend(data)
    def wrapped(data):
        try:
            if data == b"wrap1": [][0]
            if data == b"wrap2": [][1]
        except IndexError:
            raise RuntimeError from None
    def target(data):
        if data == b"req1": require(False, "one")
        if data == b"req2": require(False, "two")
        if data == b"get1": first([])
        if data == b"get2": first(())
        if data == b"key1": look_up(1)
        if data == b"key2": look_up(2)
        if data == b"hdr1": check_header(data)
        if data == b"hdr2": check_header(data)
        if data == b"equal1": unittest.TestCase().assertEqual(1, 2)
        if data == b"equal2": unittest.TestCase().assertEqual(1, 3)
        if data in (b"json1", b"json2"): header(data)
        if data == b"json3": body(data)
        if data == b"none1": stripped(None)
        if data == b"none2": stripped(None)
        if data in (b"[", b"{"): value(data)
        if data == b"deep": descend(data)
        wrapped(data)
"""


def test_each_bug_in_python_is_one_finding_in_any_folder():
    bugs = ["req1", "req2", "get1", "get2", "key1 key2", "hdr1 hdr2", "equal1", "equal2"]
    bugs += ["json1 json2", "json3", "none1", "none2", "[ {", "deep", "wrap1", "wrap2"]
    found = []
    for folder in (Path("plain"), Path(os.fsdecode(b"my-packages/hypothesis/caf\xe9"))):
        folder.mkdir(parents=True)
        with contextlib.chdir(folder):
            write(t_py=PYTHON_PROGRAM)
        found.append(groups(f"{folder}/t.py:target", bugs, include=["t"]))
    assert (list(found[0]), found[0]) == (bugs, found[1])


def test_the_same_abort_in_two_harnesses_has_two_ids(build):
    targets = [build(harness(f'if (STARTS("{text}"))\n  abort();')) for text in ("png", "pn")]
    assert len({groups(target, ["png"])["png"] for target in targets}) == 2


@pytest.mark.parametrize(
    ("function", "name"),
    [
        ("void fill<std::pair<int, long> >(unsigned long)", "fill"),
        ("ns::Box<int>::put(int*, int) const", "ns::Box::put"),
        ("(anonymous namespace)::write(int)", "write(int)"),
        ("parse(std::vector<int> const&)", "parse(std::vector<int> const&)"),
        ("run(int*)::$_3::operator()(int) const", "run(int*)::$_::operator2829(int) const"),
        ("bool operator< <int>(Box<int>, Box<int>)", "operator3c"),
        ("scan.constprop.0", "scan"),
    ],
)
def test_a_name_loses_its_template_arguments_and_what_the_compiler_added(function, name):
    assert plain_name(function) == name


@given(st.lists(st.sampled_from([b"if (a)", b"abort();", b"x = y;", b"f(x);"]), max_size=8))
def test_spacing_comments_and_line_ends_do_not_rename_a_line(lines):
    spaced = b"".join(b"\t" + line.replace(b" ", b"  ") + b"\r\n  // why\r\n" for line in lines)
    assert hash_lines(spaced)[::2] == hash_lines(b"\n".join(lines))


signatures = st.builds(
    Signature, st.just(("crash",)), st.lists(st.sampled_from("abcd"), max_size=3).map(tuple)
)


@given(signatures, signatures)
def test_a_signature_that_takes_in_another_still_answers_to_both_ids(one, other):
    assert one.matches(other) == other.matches(one)
    assert {one.id, other.id} <= one.joined(other).ids
