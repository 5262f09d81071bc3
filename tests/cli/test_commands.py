"""The commands as a new user meets them, and what they say to bad input."""

import json
import os
import pty
import re
import subprocess
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    BIN,
    DEFAULT_COMPILER,
    ROOT,
    corpus,
    fairwing,
    findings,
    fuzz,
    harness,
    run,
    seeds,
    status,
    write,
)

from fairwing import terminal
from fairwing.errors import SetupError
from fairwing.options import values

QUIET = harness('if (STARTS("a")) sink = 1;')


def refused(*arguments, **options):
    result = fairwing(*arguments, expect=2, **options)
    assert not Path(".fairwing").exists()
    return result.stderr


def test_the_demo_is_built_from_sources_and_its_bug_found():
    sources = sorted((ROOT / "examples/demo").glob("*.c"))
    result = fairwing(
        "fuzz", *sources, "--stop-on-finding", "--runs", 50_000_000, "--seed", 1, expect=1
    )
    assert "out of bounds" in result.stdout
    (finding,) = json.loads(fairwing("findings", "--json").stdout)["findings"]
    assert finding["location"]["file"].endswith("parser.c")
    fairwing("replay", *sources, finding["input"], expect=1)


def test_sources_get_asan_and_ubsan_unless_told_otherwise():
    Path("lib.c").write_text("int add(int a, int b) { return a + b * FACTOR; }")
    Path("main.cc").write_text(
        '#include <string>\nextern "C" int add(int, int);\n'
        'extern "C" int LLVMFuzzerTestOneInput(const char *d, size_t n) {\n'
        '  if (std::string(d, n) == "big") add(2147483647, n);\n  return 0; }'
    )
    flags = "--cflags", "-DFACTOR=2 -std=c++17"
    fuzz("main.cc", "lib.c", *flags, "--sanitize", "none", expect=0)
    fuzz("main.cc", "lib.c", *flags, "--stop-on-finding", expect=1)
    assert "signed integer overflow" in findings()[0]["summary"]


def test_a_later_command_compiles_only_what_has_changed(tmp_path):
    def built(expect, home):
        env = {"XDG_CACHE_HOME": str(home)}
        said = fairwing("replay", "h.c", "other.c", "input", expect=expect, env=env).stderr
        return re.findall(r"building (\S+)", said)

    write(h_c=harness('#include "limit.h"\nassert(size > LIMIT);'), other_c="int other;")
    write(limit_h="#define LIMIT 1")
    Path("input").write_text("text")
    assert built(0, tmp_path / "home") == ["h.c", "other.c"]
    assert built(0, tmp_path / "home") == []
    write(limit_h="#define LIMIT 100000")
    assert built(1, tmp_path / "home") == ["h.c"]
    assert built(1, tmp_path / "h.c" / "no folder") == ["h.c", "other.c"]


def test_initialize_runs_once_before_any_input(build):
    before = (
        "int ready; int LLVMFuzzerInitialize(int *c, char ***v) { ready += *c == 1; return 0; }"
    )
    fuzz(build(harness("if (ready != 1) abort();", before)), runs=100, expect=0)


def test_targets_with_one_name_get_their_own_folders(build):
    one, other = build(QUIET), build(harness("if (size) sink = 2;"))
    fairwing("fuzz", one, "--runs", 100)
    assert json.loads(fairwing("status", "--json").stdout)["executions"] == 100
    fairwing("fuzz", other, "--runs", 7)
    fairwing("fuzz", one, "--runs", 100)
    assert sorted(status(path)["executions"] for path in Path(".fairwing").iterdir()) == [7, 200]
    assert ".fairwing/harness .fairwing/harness-" in fairwing("status", expect=2).stderr


def test_time_budgets_end_a_run(build):
    fairwing("fuzz", build(QUIET), "--out", "timed", "--time", "0.5")
    fairwing("fuzz", build(QUIET), "--out", "idle", "--until-idle", "500ms")
    assert min(status("timed")["seconds"], status("idle")["seconds"]) >= 0.5


def test_seeds_come_from_files_folders_and_zips_and_a_long_one_is_named(build):
    target = build(harness("if (size) sink = table[data[0]];", "const char table[256] = {1};"))
    seeds(b"a", b"z" * 101, folder="folder")
    Path("file").write_text("b")
    with zipfile.ZipFile("seeds.zip", "w") as archive:
        archive.writestr("deep/inside", "c")
    arguments = "--seeds", "folder", "--seeds", "file", "--seeds", "seeds.zip", "--max-len", 100
    result = fuzz(target, *arguments, runs=4)
    assert sorted(corpus().values()) == [b"", b"a", b"b", b"c"]
    assert "folder/seed-1 has 101 bytes" in result.stderr


def test_a_file_name_stays_text(build):
    Path("seeds").mkdir()
    Path("seeds/\x1b[31m\nevil").write_text("too long")
    result = fuzz(build(QUIET), "--seeds", "seeds", "--max-len", 2, runs=4)
    assert "seeds/\\x1b[31m\\nevil has 8 bytes" in result.stderr


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_gets_a_live_view_and_colour_unless_refused(build, no_colour):
    ours, theirs = pty.openpty()
    target = build(harness('if (STARTS("BUG!")) abort();'))
    command = [BIN / "fairwing", "fuzz", target, "--seeds", seeds(b"BUG!"), "--runs", "5"]
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": no_colour}
    subprocess.run(command, stdout=theirs, stderr=theirs, env=environment, timeout=60)
    screen = os.read(ours, 1 << 16).decode()
    os.close(ours), os.close(theirs)
    assert "\r\x1b[2K" in screen  # it redraws in place
    assert ("\x1b[1;31m" in screen) == (not no_colour)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int broken(", "harness.c does not compile"),
        ("int other(void) { return 1; }", "there is no harness function"),
        ("int main(void) { return 0; }", "is not a harness"),
    ],
)
def test_sources_that_make_no_harness(source, message):
    Path("harness.c").write_text(source)
    assert message in refused("fuzz", "harness.c")


def test_a_missing_compiler():
    Path("harness.c").write_text(QUIET)
    assert "FAIRWING_CC is no-such" in refused("fuzz", "harness.c", env={"FAIRWING_CC": "no-such"})
    nothing = {"FAIRWING_CC": "", "PATH": "/nonexistent"}
    assert "apt-get install clang" in refused("fuzz", "harness.c", env=nothing)
    assert "apt-get install clang" in fairwing("doctor", expect=2, env=nothing).stdout


def test_doctor_is_content_here():
    assert "missing" not in fairwing("doctor").stdout


def test_targets_that_cannot_be_fuzzed():
    Path("plain.c").write_text("int main(void) { return 0; }")
    subprocess.run([DEFAULT_COMPILER, "plain.c", "-o", "plain"], check=True)
    Path("notes.txt").write_text("hello")
    assert "is not instrumented" in refused("fuzz", "./plain")
    assert "neither a program nor" in refused("fuzz", "notes.txt")
    assert "does not exist" in refused("fuzz", "absent")
    assert "there is no campaign" in refused("status")
    Path("harness.c").write_text(QUIET)
    subprocess.run([DEFAULT_COMPILER, "-c", "harness.c"], check=True)
    run("fairwing-cc", "harness.o", "-o", "linked")
    assert "is not instrumented" in fuzz("./linked", expect=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--seeds absent", "cannot read absent"),
        ("--seeds broken.zip", "cannot read broken.zip"),
        ("--seeds /dev/zero", "is not a file"),
        ("--seeds . --out inside", "only ever read"),
        ("--dict absent", "cannot read the dictionary"),
        ("--time soon", "write it as 90"),
        ("--timeout 0", "not a length of time"),
        ("--memory lots", "write it as 4096"),
        ("--max-len 1G", "from 1 to 32M"),
        ("--runs -5", "--runs"),
        ("--guide edges,luck", "no signal 'luck'"),
        ("--guide counts", "needs edges"),
        ("--rare often", "often"),
        ("--rare off --shadow", "drop one"),
        ("--env NAME", "NAME=VALUE"),
        ("--cflags -O3", "already built"),
        ("--out broken.zip", "choose another --out"),
        ("--no-such-option", "--no-such-option"),
    ],
)
def test_a_malformed_option(build, arguments, message):
    Path("broken.zip").write_text("not a zip")
    assert message in refused("fuzz", build(QUIET), *arguments.split())


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("90s", 90), ("10m", 600), ("1h30m", 5400), ("250ms", 0.25)]
)
def test_durations(text, seconds):
    assert values.duration("--time", text) == seconds


@given(st.text("0123456789.smhKMGib -e"))
def test_any_value_is_read_or_refused(text):
    for read in (lambda: values.duration("-t", text), lambda: values.size("-s", text, 1, 1 << 30)):
        try:
            assert read() > 0
        except SetupError as error:
            assert text in str(error)


@given(st.text(st.characters(exclude_characters="\0", codec="utf-8"), max_size=8))
def test_a_printed_command_gives_the_shell_the_same_word(word):
    command = terminal.command_line(["printf", "%s", word])
    assert command == terminal.one_line(command)
    assert subprocess.run(["bash", "-c", command], capture_output=True).stdout == word.encode()


def test_usage_shows_arguments_as_the_manual_writes_them():
    usage = fairwing("replay", "--help").stdout.splitlines()[0]
    assert usage == "Usage: fairwing replay [OPTIONS] TARGET PATH..."
