"""A run whose inputs make no difference is healed if a restart can do that, and else is not green."""

import resource
import subprocess

import pytest
from support import PRELUDE, fuzz, fuzz_program, harness, run, seeds, write

GATE = "size > 5 && data[0] == 'a' && data[1] * 3 + data[2] == 400 && (data[3] ^ data[4]) == 0x5a && data[5] * 7 == 693"
BLIND = {"FAIRWING_WITHOUT": "staleness"}
WEARING_OUT = {
    "descriptors": 'FILE *log = fopen("/dev/null", "r"); if (!log) return 0;',
    "a pool": "static int taken; if (taken == 150) return 0; taken++;",
    "a flag that an error sets": "static int calls, is_broken; if (is_broken) return 0; is_broken = ++calls > 200 && size == 1;",
}


@pytest.fixture
def few_descriptors():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    yield {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))}


@pytest.mark.parametrize("what", WEARING_OUT)
def test_a_harness_that_wears_out_is_restarted(build, few_descriptors, what):
    target = build(harness(f"{WEARING_OUT[what]}\nif ({GATE}) abort();"))
    said = fuzz(target, "--stop-on-finding", runs=100_000, expect=1, **few_descriptors).stderr
    assert "restarted" in said
    fuzz(target, "--out=blind", runs=100_000, env=BLIND, **few_descriptors)


def test_a_python_function_whose_iterator_runs_dry_is_restarted():
    write(
        m_py="""
        tickets = iter(range(300))
        def f(text: str):
            if next(tickets, None) is None: return
            if text.startswith("open "):
                if text[5:8].upper() == "THE":
                    if text[8:].lower()[::-1] == "etag ": raise KeyError
        """
    )
    assert "restarted" in fuzz("m.py:f", "--include=m", "--stop-on-finding", runs=100_000, expect=1).stderr  # fmt: skip


def test_a_loop_whose_stream_stays_at_its_end_gets_a_process_for_each_input():
    write(
        p_cc="""
        #include <iostream>
        int main() {
          while (__AFL_LOOP(10000))
            for (std::string line; std::getline(std::cin, line);)
              if (line.size() > 5 && !__builtin_memcmp(&line[0], "ledger", 6)) __builtin_trap();
        }"""
    )
    run("fairwing-c++", "-O1", "p.cc", "-o", "p")
    options = "--stop-on-finding", "--seeds", seeds(b"a line of some length\n")
    assert "restarted" in fuzz_program("./p", options=options, runs=8000, expect=1).stderr


def test_a_harness_that_works_only_once_is_not_green(build):
    target = build(harness(f"static int calls; if (calls++) return 0;\nif ({GATE}) abort();"))
    assert "Have each input undo" in fuzz(target, "--seeds", seeds(b"abcdef"), expect=2).stderr


def test_a_cache_is_not_taken_for_wear(build):
    body = (
        f"static size_t last = -1; if (size == last) return 0; last = size;\nif ({GATE}) sink = 1;"
    )
    assert "restarted" not in fuzz(build(harness(body)), runs=50_000).stderr


LIBRARY = "int parse(const char *text, unsigned long size) { return size > 3 && text[2] == 9; }"


def test_a_library_with_no_probes_is_not_green():
    write(h_c=harness("if (size) sink = parse(data, size);", "int parse();"), lib_c=LIBRARY)
    subprocess.run(["cc", "-c", "lib.c"], check=True)
    run("fairwing-cc", "-w", "h.c", "lib.o", "-o", "h")
    assert "parse is not instrumented" in fuzz("./h", runs=3000, expect=2).stderr
    run("fairwing-cc", "-w", "h.c", "lib.c", "-o", "h", env={"FAIRWING_EXCLUDE": "lib.c"})
    fuzz("./h", runs=3000)


def test_a_long_harness_is_no_cover_for_it_and_a_parser_of_its_own_gets_only_advice():
    options = "".join(f"if (size > {n} && data[{n}] == {n}) sink = {n}; " for n in range(12))
    write(lib_c=LIBRARY, h_c=harness(options + "sink = parse(data, size);", "int parse();"))
    own = f"int parse(); NOINLINE void own(const uint8_t *data, size_t size) {{ {options} parse(data, size); }}"
    write(own_c=harness("own(data, size);", own))
    subprocess.run(["cc", "-c", "lib.c"], check=True)
    for name, status in (("h", 2), ("own", 0)):
        run("fairwing-cc", "-w", f"{name}.c", "lib.o", "-o", name)
        said = fuzz(f"./{name}", runs=3000, expect=status)
        assert "parse is not instrumented" in said.stdout + said.stderr


def test_a_plugin_with_no_probes_is_not_green():
    before = '#include <dlfcn.h>\nstatic int (*parse)(const void *, size_t);\nint LLVMFuzzerInitialize() { parse = dlsym(dlopen("./lib.so", RTLD_NOW), "parse"); return 0; }'
    write(h_c=harness("sink = parse(data, size);", before), lib_c=LIBRARY)
    subprocess.run(["cc", "-shared", "-fPIC", "lib.c", "-o", "lib.so"], check=True)
    run("fairwing-cc", "-w", "h.c", "-o", "h")
    assert "lib.so" in fuzz("./h", runs=3000, expect=2).stderr
    run("fairwing-cc", "-shared", "-fPIC", "lib.c", "-o", "lib.so")
    fuzz("./h", runs=3000)


def test_a_program_that_gives_up_on_its_settings_is_not_green(build):
    source = """
        NOINLINE static int count(const char *text) { return *text == 'a' ? puts(text) : 0; }
        int main(void) {
          char text[64] = "";
          size_t size = fread(text, 1, 63, stdin);
          if (access("settings.ini", R_OK)) return 1;
          return count(text) + size;
        }"""
    assert (
        "gets past harness.c" in fuzz_program(build(PRELUDE + source), runs=1500, expect=2).stderr
    )
    write(settings_ini="")
    fuzz_program(build(PRELUDE + source), runs=1500)


def test_inputs_that_are_all_refused_are_not_green_unless_they_get_far():
    checks = "".join(f"    if len(text) < {n} or text[{n - 1}] != 'a': raise OSError\n" for n in range(1, 9))  # fmt: skip
    write(m_py=f"def at_once(text: str):\n    open('missing').read(len(text))\ndef late(text: str):\n{checks}    raise OSError")  # fmt: skip
    options = "--include=m", "--allow=OSError"
    assert "--allow names" in fuzz("m.py:at_once", *options, runs=1000, expect=2).stderr
    assert "--allow names" in fuzz("m.py:late", *options, "--out=late", runs=5000).stdout


def test_a_harness_that_swallows_the_failure_of_its_set_up_is_not_green():
    write(
        m_py="""
        def parse(data): return [at for at in data if at == 3]
        def f(data):
            try:
                open("settings").close()
                parse(data)
            except Exception: pass
        """
    )
    assert "before parse is called" in fuzz("m.py:f", "--include=m", runs=2000, expect=2).stderr
    write(settings="")
    fuzz("m.py:f", "--include=m", runs=2000)


def test_a_set_up_that_fails_behind_a_check_of_the_size_gets_advice(build):
    before = 'NOINLINE int begin(void) { return !access("settings", R_OK); }\nNOINLINE void parse(const uint8_t *at) { sink = *at; }'
    target = build(
        harness("if (size < 4) return 0;\nif (!begin()) return 0;\nparse(data);", before)
    )
    assert "no input gets past harness.c" in fuzz(target, runs=3000).stdout


def test_a_property_with_no_branch_that_always_holds_is_green(build):
    write(m_py="def f(text: str):\n    if text[::-1][::-1] != text:\n        print(text)\n        raise KeyError")  # fmt: skip
    fuzz("m.py:f", "--include=m", runs=2000)
    fuzz(build(harness('if (sink) {\nputs("no");\nabort();\n}')), "--out=c", runs=2000)
