"""No flag, handler or option of ours hides a failure, and nothing of ours causes one."""

from pathlib import Path

import pytest
from support import (
    ASAN,
    PRELUDE,
    fairwing,
    findings,
    fuzz,
    fuzz_program,
    harness,
    needs_namespaces,
    run,
    seeds,
    write,
)

from fairwing.compiler.driver.arguments import with_checks_kept, with_sanitizer_flags


def summary_of(*words, seed=b"bug"):
    fuzz(*words, "--seeds", seeds(seed), runs=5, expect=1)
    (found,) = findings()
    return found["summary"]


@pytest.mark.parametrize(
    "statement",
    [
        "std::vector<int> v; v.reserve(9); return v[size] & 0;",
        "std::optional<int> none; if (size > 9) none = 1; return *none & 0;",
        'std::string_view text("some text", 2); return text[size] & 0;',
    ],
)
def test_the_cxx_librarys_assertions_are_on(statement):
    headers = "".join(f"#include <{name}>\n" for name in ("optional", "string_view", "vector"))
    write(h_cc=f'{headers}extern "C" int LLVMFuzzerTestOneInput(const char *, size_t size) {{ if (size != 3) return 0; {statement} }}')  # fmt: skip
    assert "ssertion" in summary_of("h.cc", "--one-build")


def test_only_a_release_builds_macros_are_dropped():
    words = ["-DNDEBUG", "-D", "NDEBUG=1", "-Wp,-DNDEBUG,-DA", "-DNDEBUG_LEVEL", "-DNDEBUG=keep"]
    assert with_checks_kept(words) == ["-Wp,-DA", "-DNDEBUG_LEVEL", "-DNDEBUG=keep"]
    assert "-D_FORTIFY_SOURCE=2" in with_sanitizer_flags(["-D_FORTIFY_SOURCE=2"])
    assert not any("=3" in at for at in with_sanitizer_flags(["-Wp,-D_FORTIFY_SOURCE=3", ASAN]))


def test_an_assertion_holds_under_ndebug_from_a_response_file():
    write(h_c=harness('assert(!STARTS("bug"));'), flags_rsp="-O2 -D NDEBUG")
    run("fairwing-cc", "@flags.rsp", "h.c", "-o", "h")
    assert "ssertion" in summary_of("./h")


def test_an_inherited_pythonoptimize_drops_no_assertion():
    write(m_py='def f(data):\n    assert data != b"bug"')
    fuzz("m.py:f", "--seeds", seeds(b"bug"), runs=5, expect=1, env={"PYTHONOPTIMIZE": "1"})


def test_a_fortified_copy_is_still_watched(build):
    source = harness("static char title[32]; if (size == 3) memcpy(title, data, data[0] & 15); sink = title[sink];")  # fmt: skip
    target = build(source, "-O2", "-D_FORTIFY_SOURCE=2", ASAN)
    assert "heap-buffer-overflow" in summary_of(target, seed=b"\tab")


HANDLERS = {
    "signal and _exit": ("signal(SIGSEGV, leave_at_once)", "*(volatile int *)8 = 1"),
    "sigaction and exit": ("sigaction(SIGABRT, &(struct sigaction){.sa_handler = leave}, 0)", "abort()"),
    "a division": ("signal(SIGFPE, leave)", "sink = 7 / sink"),
}  # fmt: skip


@pytest.mark.parametrize("way", HANDLERS)
def test_a_handler_that_exits_hides_no_crash_of_a_program(build, way):
    setting, fault = HANDLERS[way]
    source = f"""{PRELUDE}
        void leave(int number) {{ exit(0); }}
        void leave_at_once(int number) {{ _exit(3); }}
        int main(void) {{
          {setting};
          if (getchar() == 'b') {fault};
        }}"""
    fuzz_program(build(source), options=["--seeds", seeds(b"a", b"b")], runs=5, expect=1)
    (found,) = findings()
    assert (found["kind"], found["location"]["function"]) == ("crash", "main")


def test_nor_does_a_librarys_handler_and_the_library_works_without_fairwing():
    write(lib_c=PRELUDE + "static void leave(int n) { _exit(3); }\nvoid begin(void) { signal(SIGSEGV, leave); }")  # fmt: skip
    write(p_c=PRELUDE + "void begin(void); int main(void) { begin(); if (getchar() == 'b') *(volatile int *)8 = 1; }")  # fmt: skip
    run("fairwing-cc", "-shared", "-fPIC", "-Wl,-z,defs", "lib.c", "-o", "lib.so")
    for compiler in ("/usr/bin/cc", "fairwing-cc"):
        run(compiler, "p.c", Path("lib.so").absolute(), "-o", "p")
        run(Path("p").absolute(), input="b", expect=3)
    fuzz_program("./p", options=["--seeds", seeds(b"a", b"b")], runs=5, expect=1)


def test_nor_does_a_handler_of_uncaught_exceptions():
    write(
        p_cc="""#include <cstdio>
        #include <cstdlib>
        #include <exception>
        static void leave() { std::exit(3); }
        int main() {
          std::set_terminate(leave);
          if (std::set_terminate(leave) != leave) return 9;
          if (getchar() == 'b') throw 1;
        }"""
    )
    run("fairwing-c++", "-O1", "p.cc", "-o", "p")
    run(Path("p").absolute(), input="b", expect=3)
    fuzz_program("./p", options=["--seeds", seeds(b"a", b"b")], runs=5, expect=1)
    assert [each["kind"] for each in findings()] == ["crash"]


def test_a_fault_that_a_handler_recovers_from_is_no_finding(build):
    source = f"""{PRELUDE}#include <setjmp.h>
        static sigjmp_buf back;
        static void recover(int number) {{ siglongjmp(back, 1); }}
        int main(void) {{
          signal(SIGSEGV, recover);
          if (!sigsetjmp(back, 1)) sink = *(volatile int *)8;
          if (getchar() == 'b') exit(4);
        }}"""
    fuzz_program(build(source), options=["--seeds", seeds(b"a", b"b")], runs=300)


LATE_USE = """
    static char *volatile tile, *volatile kept[64];
    if (!STARTS("bug")) return 0;
    char *volatile header = malloc(8000);
    free(header);
    for (int i = 0; i < 32; i++) free(tile = malloc(1 << 20));
    for (int i = 0; i < 64; i++) kept[i] = malloc(8000);
    header[0] = 1;
    for (int i = 0; i < 64; i++) free(kept[i]);"""


def test_a_use_long_after_the_free_is_found_in_spite_of_the_searchs_small_quarantine(build):
    assert "use-after-free" in summary_of(build(harness(LATE_USE), ASAN))


@pytest.mark.parametrize("where", ["0", "size - 1", "size / 2"])
def test_a_write_to_the_input_is_a_finding(build, where):
    target = build(harness(f'if (STARTS("bug")) ((uint8_t *)data)[{where}] ^= 1;'))
    assert "writes to its input" in summary_of(target, seed=b"bug" + bytes(200))


def test_a_wrapped_malloc_that_fails_is_only_the_targets(build):
    before = "static int left = -1; void *__real_malloc(size_t); void *__wrap_malloc(size_t n) { return left && left-- ? __real_malloc(n) : 0; }"  # fmt: skip
    body = "static void *volatile block; left = size ? *data & 1 : 9; free(block = malloc(8));"
    fuzz(build(harness(body, before), ASAN, "-Wl,--wrap=malloc"), runs=500)


def test_a_harness_that_counts_its_own_allocations_sees_none_of_ours(build):
    before = "static int blocks; void *__real_calloc(size_t, size_t), *__real_malloc(size_t); void *__wrap_calloc(size_t a, size_t b) { return blocks++, __real_calloc(a, b); } void *__wrap_malloc(size_t n) { return blocks++, __real_malloc(n); }"  # fmt: skip
    body = "static int calls; if (calls++ && blocks) abort(); blocks = 0; if (size > 3) sink = 1;"
    fuzz(build(harness(body, before), "-Wl,--wrap=malloc,--wrap=calloc"), runs=3000)


@needs_namespaces
def test_workers_do_not_share_a_lock_file(build):
    body = 'int lock = open("lock", O_CREAT | O_EXCL, 0600); if (lock < 0 && errno == EEXIST) abort(); if (size) usleep(200); close(lock); unlink("lock");'  # fmt: skip
    target = build(harness(body, "#include <errno.h>\n#include <fcntl.h>"))
    fairwing("fuzz", target, "--out=out", "--jobs=2", "--runs=900")


def test_a_program_that_changes_a_read_only_page_is_not_blamed_for_the_rewinder(build):
    source = f"""{PRELUDE}#include <sys/mman.h>
        static const volatile int uses __attribute__((section(".data.rel.ro")));
        int main(void) {{
          void *page = (void *)((uintptr_t)&uses & ~4095ul);
          if (getchar() != 'u' || getchar() != 's') return 0;
          if (uses) abort();
          mprotect(page, 4096, PROT_READ | PROT_WRITE), *(volatile int *)&uses = 1, mprotect(page, 4096, PROT_READ);
        }}"""
    fuzz_program(build(source, "-Wl,-z,relro,-z,now"), runs=3000)


def test_arguments_reach_the_harness_in_the_search_and_in_its_replay_line():
    before = 'static int strict; int LLVMFuzzerInitialize(int *n, char ***w) { strict = *n == 3 && !strcmp((*w)[2], "a b"); return 0; }'  # fmt: skip
    write(h_c=harness('if (strict && STARTS("bug")) abort();', before))
    said = fuzz("h.c", "--sanitize=none", "--args=-mode 'a b'", runs=3000, expect=1).stdout
    line = next(line for line in said.splitlines() if line.startswith("  replay "))
    Path("again.sh").write_text(line.removeprefix("  replay "))
    run("/bin/sh", "again.sh", expect=1)
