"""Libraries with planted bugs, fuzzed from their headers."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest
from support import BIN, COMPILERS, commit, fairwing, findings, fuzz, run, status, write

from fairwing.abi.protocol import C
from fairwing.library.build.workshop import Workshop
from fairwing.library.steps import calls_in, encoded
from fairwing.model.batches import HavocBatch
from fairwing.model.sequences import HEAD_BYTES, head_of
from fairwing.options import TargetOptions
from fairwing.search.mutate.mutations import choices
from fairwing.targets.recognise import recognise
from fairwing.worker.worker import Worker

HEADER = """\
#include <stddef.h>
typedef struct list list;
typedef struct item item;
list *list_new(void);
void list_free(list *l);
item *item_new(const char *name);
void item_free(item *it);
int list_add(list *l, item *it);
item *list_at(list *l, size_t index);
item *list_pop(list *l);
char *item_copy_name(const item *it);
void list_sort(list *l);
size_t list_measure_best(const list *l);
int list_first_letter(const list *l);
"""
SOURCE = """\
#include "list.h"
#include <assert.h>
#include <stdlib.h>
#include <string.h>
struct item { char *name; };
struct list { item *items[4], *best; size_t count; };
list *list_new(void) { return calloc(1, sizeof(list)); }
void list_free(list *l) { while (l->count) item_free(l->items[--l->count]); free(l); }
item *item_new(const char *name) { item *it = malloc(sizeof *it); it->name = strdup(name); return it; }
void item_free(item *it) { free(it->name); free(it); }
int list_add(list *l, item *it) { if (l->count == 4) return -1; l->items[l->count++] = it; return 0; }
item *list_at(list *l, size_t index) { return index < l->count ? l->items[index] : NULL; }
item *list_pop(list *l) { l->best = NULL; return l->count ? l->items[--l->count] : NULL; }
char *item_copy_name(const item *it) { return strdup(it->name); }
void list_sort(list *l) { if (l->count == 2 && !strcmp(l->items[1]->name, "best")) l->best = l->items[0]; }
size_t list_measure_best(const list *l) { return l->best ? l->best->name[strlen(l->best->name) + PAST] : 0; }
int list_first_letter(const list *l) { assert(l->count); return *l->items[0]->name; }
"""


def sure():
    return [each for each in findings() if not each["doubt"] and not each["fixed"]]


def test_a_bug_behind_an_order_of_calls_is_found_shown_exported_and_mended():
    write(list_h=HEADER, list_c=SOURCE.replace("PAST", "1"))
    fuzz("list.h", "list.c", "--stop-on-finding", runs=400_000, expect=1)
    (finding,) = sure()
    assert finding["location"]["function"] == "list_measure_best"
    calls = [
        at.split("(")[0].split()[-1] for at in finding["arguments"].split("\n") if "list_" in at
    ]
    assert calls == ["list_new", "list_add", "list_add", "list_sort", "list_measure_best"]
    assert "list_add it taken" in Path("out/rules.txt").read_text()

    fairwing("export", "out", "-o", "tests")
    run("cmake", "-S", "tests", "-B", "built", "-GNinja")

    def test_passes():
        run("cmake", "--build", "built")
        return not run("ctest", "--test-dir", "built", "--no-tests=error", expect=None).returncode

    assert not test_passes()
    write(list_c=SOURCE.replace("PAST", "0"))
    assert test_passes()

    # Nothing is leaked or freed twice, and a precondition is no finding.
    summary = fuzz("list.h", "list.c", runs=50_000).stdout
    assert not sure() and "may be the caller's fault" in summary
    (doubted,) = [each for each in findings() if each["doubt"]]
    assert doubted["location"]["function"] == "list_first_letter"
    assert status()["findings"] == 1  # the fixed one
    assert status()["functions"] == {"reached": 11, "total": 11, "untested": []}


def test_that_bug_stands_if_calls_are_never_changed():
    write(list_h=HEADER, list_c=SOURCE.replace("PAST", "1"))
    fuzz("list.h", "list.c", "--one-build", runs=100_000, env={"FAIRWING_WITHOUT": "calls"})
    assert not sure()


SCANNER = """\
#include <stddef.h>
class Scanner {
 public:
  typedef size_t (*Read)(void *buffer, size_t size);
  explicit Scanner(Read read) : read_(read), marks_(new char[3]) {}
  Scanner(const Scanner &) = delete;
  ~Scanner() { delete[] marks_; }
  bool next() {
    char letter;
    if (!read_(&letter, 1)) return false;
    if (letter == '!') throw 1;
    if (letter == '#') marks_[count_++] = letter;
    return true;
  }
 private:
  Read read_;
  char *marks_;
  int count_ = 0;
};
"""


@pytest.mark.parametrize("compiler", [COMPILERS[0], COMPILERS[-1]])
def test_a_class_that_reads_through_a_callback_has_its_bug_found(compiler):
    write(scan_hpp=SCANNER)
    words = (
        "fuzz",
        "scan.hpp",
        "--out=out",
        "--one-build",
        "--stop-on-finding",
        "--runs=200000",
        "--seed=1",
    )
    run("fairwing", *words, expect=1, env={"FAIRWING_CC": compiler})
    (finding,) = sure()
    assert finding["arguments"].count("#") - finding["arguments"].count("#include") == 4
    assert 'input = ""' not in finding["arguments"]
    write(program_cc=finding["arguments"])
    subprocess.run(
        [compiler.replace("clang", "clang++"), "-fsyntax-only", "program.cc"], check=True
    )


def test_shrinking_drops_objects_that_stand_between_a_call_and_its_own():
    write(scan_hpp=SCANNER)
    with recognise([Path("scan.hpp")], TargetOptions()).built(lambda activity: None) as built:
        calls = {each.name: each for each in built.learnt.api.calls}

    def new(text):
        return encoded(calls["Scanner::Scanner"], {0: text})

    def read(newer):
        return encoded(calls["Scanner::next"], {0: newer})

    (destructor,) = (each for name, each in calls.items() if "delete" in name)
    needless = new(b"") + new(b"") + encoded(destructor, {})
    Path("input").write_bytes(
        new(b"") + new(b"##") + read(1) * 2 + needless + new(b"##") + read(3) * 2
    )
    fairwing("shrink", "scan.hpp", "input", "--output=small")
    shown = fairwing("replay", "scan.hpp", "small", expect=1).stdout
    assert shown.count("new Scanner") == 2 and "delete scanner" not in shown


CMAKE = """\
cmake_minimum_required(VERSION 2.8)
project(tiny C)
configure_file(room.h.in room.h)
file(RENAME ${CMAKE_SOURCE_DIR}/notes.txt ${CMAKE_SOURCE_DIR}/gone.txt)
add_library(tiny src/tiny.c)
target_include_directories(tiny PRIVATE ${CMAKE_BINARY_DIR} src)
target_compile_definitions(tiny PRIVATE MARK=64 NDEBUG)
add_executable(tool tool.c)
install(TARGETS tiny DESTINATION lib)
install(FILES src/tiny.h DESTINATION include)
"""
MESON = """\
project('tiny', 'c')
configure_file(input: 'room.h.in', output: 'room.h', copy: true)
library('tiny', 'src/tiny.c', c_args: '-DMARK=64', install: true)
install_headers('src/tiny.h')
"""
MAKE = "libtiny.a: src/tiny.c\n\tcp room.h.in room.h\n\t$(CC) -DMARK=64 -I. -c src/tiny.c\n\tar rc $@ tiny.o\n"


def write_checkout():
    Path("src").mkdir()
    Path("room.h.in").write_text("#define ROOM 8\n")
    write(notes_txt="kept", tool_c='#include "tiny.h"\nint main(void) { return 0; }')
    Path("src/tiny.h").write_text("int tiny_set(const char *text, unsigned long size);\n")
    Path("src/helpers.h").write_text("void helper(void);\n")
    Path("src/tiny.c").write_text(
        '#include <string.h>\n#include "room.h"\nchar name[ROOM];\n'
        "int tiny_set(const char *text, unsigned long size) { return size && *text == MARK && memcpy(name, text, size); }\n"
    )


@pytest.mark.parametrize(("name", "text"), [("CMakeLists.txt", CMAKE), ("meson.build", MESON), ("Makefile", MAKE)], ids=["cmake", "meson", "make"])  # fmt: skip
def test_a_checkout_is_fuzzed_with_no_arguments_and_stays_clean(name, text):
    write_checkout()
    Path(name).write_text(text)
    commit()
    words = "--one-build", "--runs=20000", "--seed=1", "--stop-on-finding"
    assert (
        "global-buffer-overflow"
        in fairwing("fuzz", *words, expect=1, env={"PATH": f"{BIN}:/usr/bin"}).stdout
    )
    changes = subprocess.run(["git", "status", "--short"], capture_output=True, text=True).stdout
    assert changes.split() == ["??", ".fairwing/"]


def test_a_project_in_a_folder_is_configured_without_the_tests_that_it_cannot_build():
    Path("tiny").mkdir()
    with contextlib.chdir("tiny"):
        write_checkout()
        extras = 'option(TINY_BUILD_TESTS "" ON)\nif(TINY_BUILD_TESTS)\nfind_package(Absent REQUIRED)\nendif()\n'
        Path("CMakeLists.txt").write_text(CMAKE.replace("file(RENAME", extras + "file(RENAME"))
    commit()
    words = "--one-build", "--runs=20000", "--seed=1", "--stop-on-finding"
    done = fairwing("fuzz", *words, expect=1)
    assert "global-buffer-overflow" in done.stdout
    assert "guessed" not in done.stderr


def test_a_program_whose_main_is_behind_a_macro_is_no_part_of_the_library():
    write(
        tiny_h="int tiny_first(const char *text);",
        tiny_c="int tiny_first(const char *text) { return *text; }",
        cli_c="#define ENTRY main\nint ENTRY(void) { return 0; }",
    )
    assert "1 of 1" in fairwing("fuzz", "--one-build", "--runs=100", expect=0).stdout


def test_init_writes_the_headers_and_harnesses_and_replaces_nothing():
    write_checkout()
    write(room_h="#define ROOM 8", fuzz_set_c='#include "tiny.h"\nint LLVMFuzzerTestOneInput(const char *d, unsigned long n) { return tiny_set(d, n); }')  # fmt: skip
    Path("build").mkdir()
    entry = {"directory": str(Path("build").absolute()), "file": "../src/tiny.c", "command": "cc -D MARK=64 -I.. -Werror -c ../src/tiny.c"}  # fmt: skip
    Path("build/compile_commands.json").write_text(json.dumps([entry]))
    fairwing("init")
    text = Path("fairwing.toml").read_text()
    assert '[targets.tiny]\ntarget = "src/tiny.h"' in text
    assert '[targets.fuzz_set]\ntarget = [\n  "fuzz_set.c",\n  "src/tiny.h",\n]' in text
    assert "is there already" in fairwing("init", expect=2).stderr
    assert Path("fairwing.toml").read_text() == text
    words = "--one-build", "--runs=20000", "--seed=1", "--stop-on-finding"
    fairwing("fuzz", "--only=fuzz_set", *words, expect=1)
    fairwing("fuzz", "src/tiny.c:tiny_set", "--out=out", *words, expect=1)


def test_a_harness_from_another_project_is_linked_with_the_library_of_its_header(monkeypatch):
    write(Makefile="all:\n\tfalse\n", fuzz_set_c='#include "tiny.h"\nint LLVMFuzzerTestOneInput(const char *d, unsigned long n) { return tiny_set(d, n); }')  # fmt: skip
    Path("tiny").mkdir()
    monkeypatch.chdir("tiny")
    write_checkout()
    Path("CMakeLists.txt").write_text(CMAKE)
    commit()
    words = "--one-build", "--runs=20000", "--seed=1", "--stop-on-finding"
    said = fairwing("fuzz", "../fuzz_set.c", "src/tiny.h", *words, expect=1).stdout
    assert "global-buffer-overflow" in said


def test_a_header_in_a_folder_that_is_not_there_is_named():
    assert "/no/such/tiny.h" in fairwing("fuzz", "/no/such/tiny.h", expect=2).stderr


def test_an_error_is_shown_however_many_warnings_come_first():
    write(h_c="#warning early\n" * 50 + "#error the cause\n")
    assert "error: the cause" in fairwing("fuzz", "h.c", expect=2).stderr


def test_what_cannot_be_worked_out_names_the_option_to_give():
    assert "Give a target" in fairwing("fuzz", expect=2).stderr
    write(lone_h="int lone(const char *text);", broken_h='#include "missing.h"')
    assert "none of the sources defines it" in fairwing("fuzz", "lone.h", expect=2).stderr
    assert "--cflags" in fairwing("fuzz", "broken.h", expect=2).stderr
    assert (
        "has no compile_commands.json" in fairwing("fuzz", "lone.h", "--build=.", expect=2).stderr
    )
    assert not Path(".fairwing/lone").exists()


def test_mutations_of_calls_vary_and_those_of_bytes_leave_the_calls_whole():
    write(
        list_h=HEADER,
        list_c=SOURCE.replace("PAST", "0").replace("assert(l->count);", "if (!l->count) return 0;"),
    )
    target = recognise([Path("list.h"), Path("list.c")], TargetOptions(sanitize="none"))
    with target.built(lambda activity: None) as built, Worker(built) as worker:
        calls = {each.key: each for each in built.learnt.api.calls}
        names = "list_new", "item_new", "list_add"
        parent = b"".join(
            encoded(calls[each], {0: b"name"} if each == "item_new" else {}) for each in names
        )
        worker.shared.donors.extend([parent + encoded(calls["list_sort"], {})])

        def mutants(*mutations):
            table, depths = choices(dict.fromkeys(mutations, 1)), choices({1: 1})
            for seed in range(60):  # the input stays in place after a batch's one mutant
                assert not worker.run(HavocBatch(parent, 2, seed, table, depths, 256, 256)).failure
                yield worker.shared.current_input()

        def heads(data):
            return tuple(each[:HEAD_BYTES] for each in calls_in(data))

        known = {head_of(each) for each in calls}
        for mutation in (C.FW_INSERT_CALL, C.FW_DELETE_CALL, C.FW_COPY_CALLS):
            made = {*map(heads, mutants(mutation))} - {heads(parent)}
            assert len(made) >= 3 and all(known.issuperset(each) for each in made)
        for mutations in (
            [C.FW_CHANGE_ARGUMENT],
            [C.FW_FLIP_BIT, C.FW_DELETE_BLOCK, C.FW_INSERT_RUN],
        ):
            made = {*mutants(*mutations)}
            assert len(made) > 3 and {*map(heads, made)} == {heads(parent)}


def test_an_object_that_one_part_makes_and_another_trips_over_has_a_doubt():
    write(
        parts_h="""
        typedef struct red_reader *red_reader_ptr;
        typedef red_reader_ptr blue_reader_ptr;
        red_reader_ptr red_new_reader(void);
        blue_reader_ptr blue_new_reader(void);
        void red_free_reader(red_reader_ptr reader);
        void blue_free_reader(blue_reader_ptr reader);
        void red_read(red_reader_ptr reader, const char *text);
        """,
        parts_c="""
        #include "parts.h"
        #include <stdlib.h>
        struct red_reader { char *marks; };
        static red_reader_ptr made(size_t size) { red_reader_ptr it = malloc(sizeof *it); it->marks = malloc(size); return it; }
        red_reader_ptr red_new_reader(void) { return made(8); }
        blue_reader_ptr blue_new_reader(void) { return made(2); }
        void red_free_reader(red_reader_ptr reader) { free(reader->marks); free(reader); }
        void blue_free_reader(blue_reader_ptr reader) { red_free_reader(reader); }
        void red_read(red_reader_ptr reader, const char *text) { if (*text == '<') reader->marks[4] = 1; }
        """,
    )
    fuzz("parts.h", "parts.c", "--one-build", runs=5000)
    assert [at["doubt"] for at in findings()] == [
        "red_read may not take what blue_new_reader makes"
    ]


def test_configuring_with_another_compiler_leaves_the_first_ones_files(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    (makefile := Path("Makefile").absolute()).touch()
    made = []
    for compiler in COMPILERS[0], COMPILERS[-1], COMPILERS[0]:
        monkeypatch.setenv("FAIRWING_CC", compiler)
        with (shop := Workshop(Path.cwd(), [makefile], "make", Path.cwd())).opened() as is_new:
            made.append(is_new)
        assert shop.build.is_dir()
    assert made == [True, COMPILERS[0] != COMPILERS[-1], False]


def test_a_repeated_call_that_zeroes_an_unset_member_reads_no_unset_memory():
    write(
        pen_h="typedef struct pen pen; pen *pen_new(void); void pen_free(pen *p); void pen_lift(pen *p);",
        pen_c="""
        #include "pen.h"
        #include <stdlib.h>
        struct pen { int is_down; };
        pen *pen_new(void) { return malloc(sizeof(pen)); }
        void pen_free(pen *p) { free(p); }
        void pen_lift(pen *p) { p->is_down = 0; }
        """,
    )
    fuzz("pen.h", "pen.c", runs=5000)
    assert not findings() and status()["functions"]["reached"] == 3
