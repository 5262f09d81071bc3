"""What a campaign says about the user's own code and files, and what it leaves out."""

import os
import re
from pathlib import Path

from support import fairwing, fuzz, harness, run, seeds, start_fuzzing, write

from fairwing.source.ownership import Ownership


def test_installed_code_is_the_users_own_only_if_it_is_named():
    installed = "/p/.venv/lib/python3.11/site-packages/lib"
    paths = ["/p/a.py", "/p2/a.py", f"{installed}/a.py", "/usr/include/a.h"]
    assert list(map(Ownership(["/p"]).distance, paths)) == [0, 1, 2, 2]
    assert list(map(Ownership([installed]).distance, paths)) == [1, 1, 0, 2]


def files_in_lcov(*options):
    fairwing("report", "out", "--lcov=lines", *options)
    return {Path(name).name for name in re.findall("SF:(.*)", Path("lines").read_text())}


def test_blockers_and_lines_are_those_of_the_users_own_python():
    write(t_py="import shlex\ndef f(text: str):\n  if hash(shlex.quote(text)) == 5:\n    return shlex.split(text)")  # fmt: skip
    said = fuzz("t.py:f", runs=3000).stdout
    assert set(re.findall(r"(\S+):\d+ in ", said)) == {"t.py"}
    assert files_in_lcov() == {"t.py"}
    assert files_in_lcov("--own", Path(os.__file__).with_name("shlex.py")) == {"shlex.py"}


def test_own_chooses_among_c_sources():
    gate = "int {}(const char *s, unsigned long n) {{\n if (n > 99999)\n return s[n - 1] * 3;\n return 0;\n}}"  # fmt: skip
    for name in ("mine", "vendor"):
        Path(name).mkdir()
        Path(name, f"{name}.c").write_text(gate.format(name))
    write(h_c=harness("sink = mine(data, size) + vendor(data, size);", "int mine(), vendor();"))
    run("fairwing-cc", "-w", "-O0", "-g", "h.c", "mine/mine.c", "vendor/vendor.c", "-o", "h")
    said = fuzz("./h", "--own=mine", "--max-len=9", runs=2000).stdout
    assert set(re.findall(r"(\S+):\d+ in ", said)) == {"mine/mine.c"}
    assert files_in_lcov() == {"mine.c"}
    assert "--own gone does not exist" in fuzz("./h", "--own=gone", expect=2).stderr


def first_line_with(words, target, *options):
    with start_fuzzing(target, "--time=80", *options) as process:
        line = next((line for line in process.stdout if words in line), "")
        process.terminate()
    return line


def test_time_in_an_extension_without_probes_is_named():
    write(spin_c="void spin(void) { for (volatile int i = 0; i < 300000; i++) {} }")
    os.system("cc -shared -fPIC spin.c -o spin.so")
    write(
        t_py="import ctypes\nspin = ctypes.CDLL('./spin.so').spin\ndef f(data):\n  if data: spin()"
    )
    assert "spin.so" in first_line_with("no probes", "t.py:f", "--include=t")


def test_replay_shows_what_a_harness_printed_before_it_crashed(build):
    target = build(harness('printf("got %zu", size); if (size) abort();'))
    assert "got 3\n" in fairwing("replay", target, seeds(b"abc"), expect=1).stdout
