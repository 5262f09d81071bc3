import subprocess
from pathlib import Path

import aarch64
import pytest
from support import (
    ASAN,
    COMPILERS,
    fairwing,
    features,
    findings,
    fuzz,
    harness,
    line_of,
    run,
    status,
    write,
)

from fairwing import api
from fairwing.compiler.probes.selection import Selection

MAGIC = harness('if (STARTS("BUG!")) abort();')
LIBRARY = """
#include <stdlib.h>
const unsigned char table[256] = {['Q'] = 1};
int check(const char *word, const unsigned char *data) {
  if (table[data[0]] && data[1] == word[1]) abort();
  return 0;
}
"""


def test_a_harness_replays_files_without_python(build):
    Path("good").write_text("fine")
    Path("bad").write_text("BUG!")
    assert run(build(MAGIC), "good").returncode == 0
    assert (
        "in LLVMFuzzerTestOneInput"
        in run(build(MAGIC), "bad", "--unconfined", expect=77, env={"PYTHONHOME": "/none"}).stderr
    )


def test_a_program_with_its_own_main_runs_as_usual_and_is_no_harness():
    write(
        tool_c="#include <stdio.h>\nint main(int n, char **v) { puts(v[1]); return n == 2 ? 7 : 0; }"
    )
    run("fairwing-cc", "-O2", "-fsanitize=fuzzer-no-link", "tool.c", "-o", "tool")
    assert run(Path("tool").resolve(), "hello", expect=7).stdout == "hello\n"
    assert "is not a harness" in fairwing("fuzz", "./tool", expect=2).stderr


def test_other_uses_of_the_compiler_are_clangs_own():
    write(a_c="#define X 5\nint x = X;\n")
    assert "int x = 5;" in run("fairwing-cc", "-E", "a.c").stdout
    assert "clang version" in run("fairwing-cc", "--version").stdout
    quiet = run("fairwing-cc", "-Werror", "-MD", "-c", "a.c", "-o", "odd name.o")
    assert quiet.stdout + quiet.stderr == ""
    assert Path("odd name.d").read_text().startswith("odd\\ name.o: a.c")


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_shared_inline_functions_and_collected_sections_keep_their_lines(linker):
    shared = (
        "inline __attribute__((noinline)) int shared(int x) { if (x == 1234) throw x; return 1; }\n"
    )
    write(
        one_cc=shared + "int unused(int x) { return x == 77 ? shared(x) : 3; }\n",
        two_cc=shared
        + 'extern "C" int LLVMFuzzerTestOneInput(const unsigned char *d, unsigned long n) {\n'
        + "  try { if (n == 99) shared(d[0]); return shared(d[0]) - 1; } catch (int) { return 0; } }",
    )
    flags = ["-O1", "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}"]
    flags.append("-Wl,-z,max-page-size=65536")  # as on AArch64: it leaves holes between segments
    run("fairwing-c++", *flags, "one.cc", "two.cc", "-o", "harness")
    sites = [
        (each["location"]["function"], each["constant"])
        for each in features("./harness", b"a")["data"]
        if "location" in each
    ]
    assert sorted(sites) == [("LLVMFuzzerTestOneInput", 99), ("shared", 1234)]


@pytest.mark.parametrize("flags", [(), (ASAN,)], ids=["plain", "asan"])
def test_a_shared_library_has_its_own_data_and_sees_the_executables(flags):
    write(
        lib_c=LIBRARY,
        main_c=harness(
            "if (size > 1) check(word, data);",
            'int check(const char *, const unsigned char *); const char word[] = "xy";',
        ),
    )
    strict = ["-Wl,-z,defs", "-Wl,--no-undefined"]
    run("fairwing-cc", "-O1", *flags, "-fPIC", "-shared", *strict, "lib.c", "-o", "libcheck.so")
    run(
        "fairwing-cc", "-O1", *flags, "main.c", "-L.", "-lcheck", "-Wl,-rpath,$ORIGIN", "-o", "main"
    )
    cells = {(e["symbol"], e["offset"]) for e in features("./main", b"Qz")["data"] if "symbol" in e}
    assert cells == {("table", ord("Q")), ("word", 1)}
    fuzz("./main", "--stop-on-finding", runs=500_000, expect=1)
    assert findings()[0]["location"]["function"] == "check"


def test_a_plugin_that_comes_and_goes_is_counted_once():
    body = f"""
    if (size < 3 || data[0] != 'P') return 0;
    for (int descriptor = 3; descriptor < 201; descriptor++) close(descriptor);
    void *plugin = dlopen("{Path.cwd()}/plugin.so", RTLD_NOW);
    ((int (*)(const char *, const uint8_t *))dlsym(plugin, "check"))("xy", data + 1);
    dlclose(plugin);
    """
    write(lib_c=LIBRARY, main_c=harness(body, "#include <dlfcn.h>"))
    run("fairwing-cc", "-O1", "-fPIC", "-shared", "lib.c", "-o", "plugin.so")
    run("fairwing-cc", "-O1", "main.c", "-ldl", "-o", "main")
    fuzz("./main", "--stop-on-finding", runs=500_000, expect=1)
    assert findings()[0]["location"]["function"] == "check"
    assert status()["edges"] <= status()["edges_total"] < 20


def test_ubsan_checks_get_no_counters_or_probes(build):
    source = harness("if (size > 3) sink = ((int)size * data[0] + data[1]) / (data[2] | 1) << 1;")
    totals = []
    for flags in (
        (),
        ("-fsanitize=undefined",),
        ("-fsanitize=undefined", "-fno-sanitize-recover=all"),
    ):
        found = features(build(source, *flags), b"abcd")
        totals.append((len(found["edges"]), len(found["data"])))
    assert totals == [(2, 2)] * 3  # the size and the divisor


def test_a_comparison_that_must_be_a_tail_call_compiles(build):
    before = (
        "int same(const char *a, const char *b) { __attribute__((musttail)) return strcmp(a, b); }"
    )
    found = features(build(harness('sink = same("a", size ? "b" : "c");', before), "-O0"), b"x")
    assert "region" in [each["kind"] for each in found["data"]]


def test_a_function_may_opt_out(build):
    helper = 'NOINLINE __attribute__((no_sanitize("coverage"))) void hidden(int x) { if (x == 5) sink = 1; }'
    found = features(build(harness("hidden(size);", helper)), b"a")
    assert (len(found["edges"]), found["data"]) == (1, [])


def test_a_bug_is_found_and_located_on_aarch64(monkeypatch):
    source = harness(
        'if (STARTS("KEY") && size > 6 && *(uint32_t *)(data + 3) == 0xc0ffee42)\nabort();'
    )
    write(h_c=source)
    Path("runtime").mkdir()
    run(
        *aarch64.compiler(aarch64.build_runtime(Path("runtime").resolve())), "-O2", "h.c", "-o", "h"
    )
    aarch64.emulate(monkeypatch.setattr)
    (finding,) = api.fuzz("./h", runs=200_000, seed=1, stop_on_finding=True).findings
    assert finding.input.read_bytes() == b"KEY\x42\xee\xff\xc0"
    assert finding.location.line == line_of(source, "abort();")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_an_ignore_list_means_the_same_however_it_was_saved(encoding):
    Path("list").write_bytes("fun:crc*\r\nsrc:é/*\r\n".encode(encoding))
    wants = Selection(["-fsanitize-coverage-ignorelist=list"]).wants
    assert [wants(["a.c"], ["crc32"]), wants(["é/a.c"], ["f"]), wants(["a.c"], ["f"])] == [False, False, True]  # fmt: skip


@pytest.mark.parametrize("compiler", [COMPILERS[0], COMPILERS[-1]])
def test_flags_that_add_a_pass_have_their_effect(compiler):
    write(p_c="static int twice(int n) { return 2 * n; }\nint main(int n, char **w) { return twice(**w) < 0; }")  # fmt: skip
    env = {"FAIRWING_CC": compiler}
    run("fairwing-cc", "-O2", "-pg", "-fmemory-profile", "-S", "p.c", env=env)
    assert "mcount" in Path("p.s").read_text() and "__memprof" in Path("p.s").read_text()
    run("fairwing-cc", "-O2", "--coverage", "p.c", "-o", "p", env=env)
    subprocess.run("./p", check=True)
    assert b"twice" in next(Path().glob("*.gcno")).read_bytes() and list(Path().glob("*.gcda"))


def test_flags_that_are_left_out_are_named_when_a_harness_is_linked():
    write(magic_c=MAGIC)
    assert "left out -flto:" in run("fairwing-cc", "-flto", "magic.c").stderr


def test_a_harness_with_another_c_library_is_refused_at_once(build):
    target = build(harness(""), "-Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1")
    assert "linked with musl" in fuzz(target, expect=2).stderr


def test_a_link_is_the_same_with_a_cache_that_is_cold_warm_or_cannot_be_written():
    write(h_c=harness(""))
    run("fairwing-cc", "-c", "h.c")
    for name, cache in (("cold", "cache"), ("warm", "cache"), ("none", "h.c")):
        run("fairwing-cc", "h.o", "-o", name, env={"XDG_CACHE_HOME": str(Path(cache).resolve())})
    assert len({Path(name).read_bytes() for name in ("cold", "warm", "none")}) == 1
    assert len(list(Path("cache/fairwing/objects").iterdir())) == 1
