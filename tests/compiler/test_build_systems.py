"""Only the compiler changes, and a project comes out as it does with plain clang."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import (
    ASAN,
    BIN,
    DEFAULT_COMPILER,
    fairwing,
    features,
    findings,
    fuzz,
    harness,
    run,
    write,
)

PLAIN = {"CC": DEFAULT_COMPILER, "CXX": DEFAULT_COMPILER.replace("clang", "clang++")}
OURS = {"CC": str(BIN / "fairwing-cc"), "CXX": str(BIN / "fairwing-c++")}


def project():
    write(
        check_cc="""
        #include <cstdlib>
        #include <string>
        extern "C" int check(const char *data, unsigned long size) {
          try { if (std::string(data, size) == "BUG!") throw std::string("x"); } catch (const std::string &) { abort(); }
          return 0;
        }""",
        tool_c='int check(const char *, unsigned long);\nint main(void) { return 7 + check("fine", 4); }',
        harness_c="int check(const char *, unsigned long);\nint LLVMFuzzerTestOneInput(const char *d, unsigned long n) { return check(d, n); }",
    )


def shell(script, compilers):
    environment = os.environ | compilers | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    result = subprocess.run(script, shell=True, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def check_built(tool, target):
    run(Path(tool).resolve(), expect=7)
    fuzz(target, "--stop-on-finding", runs=500_000, expect=1)
    assert findings()[0]["location"]["function"] == "check"


def test_autoconf_and_libtool():
    project()
    write(
        configure_ac="""
        AC_INIT([p], [1])
        AM_INIT_AUTOMAKE([foreign])
        AC_PROG_CC
        AC_PROG_CXX
        LT_INIT([disable-static])
        AC_CHECK_FUNCS([memmem no_such_function])
        AC_CONFIG_HEADERS([config.h])
        AC_CONFIG_FILES([Makefile])
        AC_OUTPUT
        """,
        Makefile_am="""
        lib_LTLIBRARIES = libcheck.la
        libcheck_la_SOURCES = check.cc
        libcheck_la_LDFLAGS = -no-undefined -Wl,--no-undefined
        bin_PROGRAMS = tool harness
        LDADD = libcheck.la
        """,
    )
    shell("autoreconf -i && mkdir ours && cd ours && ../configure && make", OURS)
    checks = re.findall(r"(define|undef) HAVE_(\w+)", Path("ours/config.h").read_text())
    assert [name for verdict, name in checks if verdict == "undef"] == ["NO_SUCH_FUNCTION"]
    assert ("define", "MEMMEM") in checks
    run(Path("ours/tool").resolve(), expect=7)
    # The harness is behind libtool's wrapper script, so it runs as a whole program.
    fairwing(
        "fuzz",
        "--out",
        "out",
        "--stop-on-finding",
        "--runs",
        50_000,
        "--",
        "ours/harness",
        "@@",
        expect=1,
    )
    assert findings()[0]["location"]["function"] == "check"


def test_cmake_with_interprocedural_optimisation():
    project()
    write(
        CMakeLists_txt="""
        cmake_minimum_required(VERSION 3.18)
        project(p C CXX)
        include(CheckSymbolExists)
        include(CheckCCompilerFlag)
        check_symbol_exists(no_such_function stdlib.h HAS_NOTHING)
        check_c_compiler_flag(-Wshadow HAS_SHADOW)
        set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
        add_library(check STATIC check.cc)
        link_libraries(check)
        add_executable(tool tool.c)
        add_executable(harness harness.c)
        target_link_options(harness PRIVATE -fsanitize=fuzzer)
        message(STATUS "results ${HAS_NOTHING};${HAS_SHADOW};${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES};${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES}")
        """
    )
    plain, ours = shell("cmake -B plain", PLAIN), shell("cmake -B ours && cmake --build ours", OURS)
    assert re.findall("results.*", ours) == re.findall("results.*stdc.*", plain)
    assert not re.search(r"_(AR|RANLIB):.*NOTFOUND", Path("ours/CMakeCache.txt").read_text())
    check_built("ours/tool", "ours/harness")


def test_meson():
    project()
    write(
        meson_build="""
        project('p', 'c', 'cpp', default_options: ['werror=true'])
        c = meson.get_compiler('c')
        message('results', c.has_function('no_such_function'), c.has_argument('-Wshadow'), c.sizeof('long'), c.get_id(), c.get_linker_id())
        check = shared_library('check', 'check.cc')
        executable('tool', 'tool.c', link_with: check)
        executable('harness', 'harness.c', link_with: check)
        """
    )
    plain, ours = (
        shell("meson setup plain", PLAIN),
        shell("meson setup ours && meson compile -C ours", OURS),
    )
    assert re.findall("results.*", ours) == re.findall("results false true.*", plain) != []
    check_built("ours/tool", "ours/harness")


@pytest.mark.parametrize(
    "command",
    [
        "-Werror -c a.c b.c",
        "-Werror -S a.c",
        "-Werror -MD -MF deps -MT other -c a.c -o out.o && cat deps",
        "-MM a.c",
        "-Werror -x c -c - -o out.o < a.c",
        "-Werror @flags",
        "-Werror -c plain.s macros.S",
        "-Werror -O3 -flto a.c b.c macros.S -o both && ./both",
        "-Werror -x c-header a.h -o a.pch && $CC -Werror -include-pch a.pch -c a.c",
        "-c broken.c || echo refused",
    ],
)
def test_a_command_gives_the_same_files_and_words_as_with_clang(command):
    results = []
    for name, compilers in (("plain", PLAIN), ("ours", OURS)):
        Path(name).mkdir()
        os.chdir(name)
        no_stack = '.section .note.GNU-stack,"",%progbits\n'
        write(
            a_h="int b(void);\n",
            a_c='#include "a.h"\nint main(void) { return b(); }\n',
            b_c="int b(void) { return 0; }\n",
            broken_c="int x = ;\n",
            plain_s=no_stack,
            macros_S="#define X 1\n" + no_stack,
            flags="-O2 -fsanitize=fuzzer-no-link -c a.c -o 'odd name.o'",
        )
        results.append((shell(f"($CC {command}) 2>&1", compilers), sorted(Path().iterdir())))
        os.chdir("..")
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("environment", "flags", "left"),
    [
        ({"FAIRWING_EXCLUDE": "sec*"}, [], {"first", "third"}),
        ({"FAIRWING_EXCLUDE": "vendor/*"}, [], {"first", "second"}),
        ({"AFL_LLVM_DENYLIST": "list"}, [], {"second", "third"}),
        ({}, ["-fsanitize-coverage-allowlist=list"], {"first"}),
    ],
)
def test_files_and_functions_are_left_out_by_pattern(environment, flags, left):
    Path("vendor").mkdir()
    Path("vendor/c.c").write_text("volatile int v; void third(int n) { if (n == 300) v = 1; }")
    Path("list").write_text("# a comment\r\nfun:first\r\n")
    helpers = "\n".join(
        f"static void {name}(int n) {{ if (n == {n}00) sink = {n}; }}"
        for n, name in ((1, "first"), (2, "second"))
    )
    write(a_c=harness("first(size); second(size); third(size);", f"{helpers}\nvoid third(int);"))
    run("fairwing-cc", "-O2", *flags, "a.c", "vendor/c.c", "-o", "harness", env=environment)
    assert {each["location"]["function"] for each in features("./harness", b"a")["data"]} == left


def clang_without_libllvm():
    """Runs its jobs through a script, which links no LLVM."""
    real = Path(shutil.which(DEFAULT_COMPILER)).resolve()
    write(
        backend=f'#!/bin/sh\nexec {real} "$@"\n',
        clang=f"""\
        #!/bin/sh
        [ "$1" = "-###" ] || exec {real} "$@"
        {real} "$@" 2>&1 | sed 's|^ "{real}"| "{Path.cwd()}/backend"|' >&2
        """,
    )
    for name in ("backend", "clang"):
        Path(name).chmod(0o755)
    return str(Path("clang").resolve())


@pytest.mark.parametrize("flags", [(), (ASAN,)], ids=["plain", "asan"])
@pytest.mark.parametrize(
    "compiler", [lambda: "gcc", clang_without_libllvm], ids=["gcc", "static clang"]
)
def test_a_compiler_without_the_pass_uses_its_own_hooks_and_says_so(compiler, flags):
    environment = {"FAIRWING_CC": compiler()}
    write(
        lib_c='#include <string.h>\n#include <stdlib.h>\nvoid check(const char *d) { unsigned n; memcpy(&n, d + 4, 4);\nif (n == 0x51f3a9c7 && !memcmp(d, "BUG!", 4)) abort(); }',
        main_c=harness("if (size > 7) check(data);", "void check(const void *);"),
    )
    strict = ["-Wl,-z,defs"]
    quiet = run(
        "fairwing-cc",
        "-O1",
        *flags,
        *strict,
        "-shared",
        "-fPIC",
        "lib.c",
        "-o",
        "libc1.so",
        env=environment,
    )
    linked = run(
        "fairwing-cc",
        "-O1",
        *flags,
        "main.c",
        "-L.",
        "-lc1",
        "-Wl,-rpath,$ORIGIN",
        "-o",
        "main",
        env=environment,
    )
    assert (quiet.stderr, linked.stderr.count("own coverage hooks")) == ("", 1)
    assert (
        "own coverage hooks" in fuzz("./main", "--stop-on-finding", runs=500_000, expect=1).stderr
    )
    assert findings()[0]["location"]["function"] == "check"


@pytest.mark.parametrize("flags", [(), (ASAN,)], ids=["plain", "asan"])
def test_objects_built_for_libfuzzer_link_and_give_feedback(flags):
    write(
        a_c=harness(
            'if (size > 9 && data[9] == 200 && STARTS("a long BUG")) sink = 1;\nif (size > 11 && data[11] == 7 && STARTS("keyword")) abort();'
        )
    )
    subprocess.run(
        [DEFAULT_COMPILER, "-O1", "-g", *flags, "-fsanitize=fuzzer-no-link", "-c", "a.c"],
        check=True,
    )
    run("fairwing-cc", *flags, "a.o", "-lFuzzingEngine", "-o", "harness")
    fuzz("./harness", "--stop-on-finding", runs=500_000, expect=1)


def test_the_constant_data_of_a_plugin_counts_and_the_program_runs_alone():
    write(
        plugin_c="const char table[256] = {1}; int look(int at) { return table[at]; }",
        main_c="""
        #include <dlfcn.h>
        #include <stdio.h>
        int main(void) { return ((int (*)(int))dlsym(dlopen("./plugin.so", RTLD_NOW), "look"))(getchar() & 255); }
        """,
    )
    run("fairwing-cc", "-O1", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so")
    run("fairwing-cc", "-O1", "main.c", "-o", "main")
    run(Path("main").resolve(), input="\0", expect=1)
    Path("input").write_text("A")
    assert "table+65" in fairwing("features", "input", "--", "./main").stdout
