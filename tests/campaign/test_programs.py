"""Whole programs under the fork server."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import (
    ASAN,
    KEEP_WRITES,
    PRELUDE,
    corpus,
    fairwing,
    findings,
    fuzz,
    fuzz_program,
    harness,
    run,
    seeds,
    status,
    wait_until,
)


def program(body, before=""):
    return f"""{PRELUDE}{before}
    int main(int count, char **words) {{
      FILE *file = count > 1 ? fopen(strchr(words[1], '/') ? strchr(words[1], '/') : words[1], "rb") : stdin;
      uint8_t data[256];
      size_t size = fread(data, 1, sizeof data, file);
      {body}
      return size % 5;
    }}"""


MAGIC = program('if (STARTS("BUG!")) abort();')


@pytest.mark.parametrize("arguments", [["@@"], ["--in=@@"], []], ids=["file", "inside", "stdin"])
def test_a_bug_is_found_shrunk_and_replayed_as_printed(build, arguments):
    result = fuzz_program(build(MAGIC), *arguments, options=["--stop-on-finding"], expect=1)
    (finding,) = findings()  # the program's own exit statuses are none
    assert (Path(finding["input"]).read_bytes(), finding["location"]["function"]) == (
        b"BUG!",
        "main",
    )
    printed = shlex.split(result.stdout.split("replay ", 1)[1])
    assert finding["id"] in fairwing(*printed[1:], expect=1).stdout


@pytest.mark.parametrize(
    ("guide", "expected"), [("edges,counts,static,immediate", 1), ("edges,counts", 0)]
)
def test_data_coverage_works_across_the_fork(build, guide, expected):
    body = """
    volatile uint32_t value = 0;
    for (size_t i = 0; i < 4; i++) value = value << 8 | (data[i] ^ 0x5a);
    if (size > 3 && value == 0x9e4c71d2) abort();
    """
    options = ["--guide", guide, "--stop-on-finding", "--seeds", seeds(b"four")]
    fuzz_program(
        build(program(body)), options=options, runs=60_000 if expected else 6000, expect=expected
    )


def test_sanitizer_reports_and_hangs_are_findings(build):
    body = """
    if (STARTS("over")) { char *volatile block = malloc(1); sink = block[1]; } // over
    if (STARTS("sign")) sink = 0x7fffffff + (int)size; // sign
    if (STARTS("spin")) for (;;) sink ^= 1;
    """
    target = build(program(body), "-fsanitize=address,undefined")
    fuzz_program(
        target,
        "@@",
        options=["--seeds", seeds(b"over", b"sign", b"spin"), "--timeout", "400ms"],
        runs=4,
        expect=1,
    )
    found = {
        each["summary"].split(":")[0].split(" (")[0]: each["location"]["function"]
        for each in findings()
    }
    assert found == dict.fromkeys(
        ["heap-buffer-overflow", "undefined behaviour", "did not finish in time"], "main"
    )


def test_other_commands_take_a_program(build):
    target = build(
        source := program(
            'if (STARTS("key"))\nsink = 1; // key\nif (memmem(data, size, "BUG!", 4)) abort();'
        )
    )
    Path("key").write_text("keyab")
    Path("bad").write_text("a long BUG! indeed")
    line = source[: source.index("// key")].count("\n") + 1
    fairwing("shrink", "bad", "-o", "small", "--", target, "@@")
    assert Path("small").read_bytes() == b"BUG!"
    assert "added 1 of 2" in fairwing("merge", "key", "bad", "-o", "merged", "--", target).stdout
    mask = json.loads(
        fairwing("mask", "key", "--at", f"harness.c:{line}", "--json", "--", target, "@@").stdout
    )
    assert mask["overwrite"] == [False, False, False, True, True]


AFL = """
__AFL_FUZZ_INIT();
__AFL_COVERAGE();
int main(void) {
  fputs("s", fopen("starts", "a")); fflush(NULL);
  __AFL_INIT();
  fputs("f", fopen("forks", "a")); fflush(NULL);
  unsigned char *data = __AFL_FUZZ_TESTCASE_BUF;
  while (__AFL_LOOP(1000)) {
    size_t size = __AFL_FUZZ_TESTCASE_LEN;
    __AFL_COVERAGE_ON();
    printf("%zu\\n", size);
    if (getenv("BUGGY") && STARTS("BUG!")) abort();
  }
}"""


def test_the_afl_macros_defer_loop_and_share_memory(build):
    target = build(PRELUDE + AFL, "-Wall", "-Wno-unused-variable", "-Werror")
    alone = {"FAIRWING_WITHOUT": "staleness"}  # or a second process would be compared with it
    fuzz_program(target, options=[KEEP_WRITES], runs=3000, env=alone)
    assert (Path("starts").read_text(), Path("forks").read_text(), status()["executions"]) == (
        "s",
        "fff",
        3000,
    )
    assert run(target, input="abc").stdout == "3\n"  # once, from standard input
    fuzz_program(target, options=[KEEP_WRITES, "--env", "BUGGY=1", "--stop-on-finding"], expect=1)


def test_a_loop_reads_each_input_from_standard_input(build):
    body = 'while (__AFL_LOOP(100)) { char data[9]; size_t size = fread(data, 1, 9, stdin); if (STARTS("BUG!")) abort(); }'
    fuzz_program(
        build(f"{PRELUDE}int main(void) {{ {body} }}", ASAN),
        options=["--stop-on-finding"],
        expect=1,
    )
    assert findings()[0]["reproduces"] == "always"


def test_a_program_that_never_reads_has_tested_nothing(build):
    Path("fixed").write_text("a")
    assert "write @@" in fuzz_program(build(MAGIC), "fixed", runs=200, expect=2).stderr
    assert (
        "never reads the file"
        in fuzz_program(build(MAGIC), "fixed", "@@", runs=50, expect=2).stderr
    )
    assert "write @@" not in fuzz_program(build(MAGIC), runs=200, expect=None).stderr


def test_the_input_file_has_its_suffix_and_may_be_removed(build):
    target = build(
        program(
            'if (!strstr(words[1], "input.xml")) abort(); unlink(words[1]); fputs(words[1], fopen("name", "w"));'
        )
    )
    fuzz_program(target, "@@", options=["--suffix", "xml", KEEP_WRITES], runs=50)
    assert not Path(Path("name").read_text()).parent.exists()


def test_an_afl_output_folder_gives_its_inputs_and_not_its_statistics(build):
    for name, data in {
        "queue/id:0": b"1",
        "queue/.state/x": b"22",
        "crashes/README.txt": b"333",
        "crashes/id:0": b"4444",
        "fuzzer_stats": b"55555",
    }.items():
        Path("afl/default", name).parent.mkdir(parents=True, exist_ok=True)
        Path("afl/default", name).write_bytes(data)
    fuzz(
        build(harness("sink = table[size % 8];", "const int table[8] = {1, 2};")),
        "--seeds",
        "afl",
        runs=3,
    )
    assert sorted(corpus().values()) == [b"", b"1", b"4444"]


def test_misuse_is_explained(build):
    assert "is not instrumented" in fairwing("fuzz", "--", "true", "@@", expect=2).stderr
    assert "does not exist" in fairwing("fuzz", "--", "./missing", "@@", expect=2).stderr
    assert f"-- {build(MAGIC)} @@" in fairwing("fuzz", build(MAGIC), expect=2).stderr
    assert not any(Path().iterdir())


def test_two_dashes_before_a_harness_only_end_the_options(build):
    Path("-odd").write_text("BUG!")
    fairwing("replay", "--", build(harness('if (STARTS("BUG!")) exit(0);')), "-odd", expect=1)


def test_the_folders_for_inputs_go_when_the_run_is_killed_before_any_target_starts():
    script = "from fairwing.worker.process.process import input_file\nwith input_file('') as path: print(path, flush=True), input()"  # fmt: skip
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:  # fmt: skip
        folder = Path(process.stdout.readline()).parent
        assert folder.is_dir()
        process.kill()
    wait_until(lambda: not folder.exists())
