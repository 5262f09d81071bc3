"""`export` and `report` add to the user's files, and a damaged finding is never called fixed."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BIN, PRELUDE, fairwing, findings, fuzz, fuzz_program, harness, seeds, write

from fairwing.errors import SetupError
from fairwing.store.results import write_all


def export_python(code, data, name="t.py"):
    shutil.rmtree("out", ignore_errors=True)
    Path(name).write_text(code)
    fuzz(f"{name}:f", "--seeds", seeds(data), runs=3, expect=1)
    return fairwing("export", "out", "-o", "tests").stdout


def test_export_keeps_earlier_tests_and_edits_and_adds_each_input_once():
    code = "def f(data):\n  if data == {!r}: raise KeyError".format
    export_python(code(b"one"), b"one")
    files = Path("tests/test_fuzz_t_f.py"), Path("tests/fuzz_support.py")
    for path in files:
        path.write_text(path.read_text().replace("'", '"') + "MINE = 1")
    before = [path.read_text() for path in files]
    assert "wrote 0 tests to tests, which had 1" in export_python(code(b"one"), b"one")
    assert [path.read_text() for path in files] == before
    export_python(code(b"two"), b"two")
    assert files[0].read_text().startswith(before[0] + "\n") and files[1].read_text() == before[1]
    assert len(set(re.findall(r"def (test_\w+)", files[0].read_text()))) == 2
    Path("other").mkdir()
    export_python(code(b"six"), b"six", "other/t.py")  # the same name, and another target
    assert len(list(Path("tests").glob("test_fuzz_t_f*.py"))) == 2


def ctest():
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "CC": "gcc"}
    script = "cmake -G Ninja -S tests -B build && cmake --build build && ctest --test-dir build"
    done = subprocess.run(script, shell=True, env=environment, capture_output=True, text=True)
    return done.stdout + done.stderr


def test_a_second_campaign_adds_to_the_list_for_cmake():
    write(h_c=harness("if (size == 1) abort();\nif (size == 2) sink = 1 << (30 + size);"))
    for data in (b"a", b"ab"):
        shutil.rmtree("out", ignore_errors=True)
        fuzz("h.c", "--one-build", "--seeds", seeds(data), runs=2, expect=1)
        assert "wrote 1 test" in fairwing("export", "out", "-o", "tests").stdout
    assert "2 tests failed out of 2" in (said := ctest()), said


def test_a_programs_words_and_output_stay_text(build):
    words = ["$<1:a>", "${HOME}", "a;b", 'q"\\', "\x1b[2J\n\u202e", "#"]
    literals = ", ".join(
        '"' + "".join(f"\\{at:03o}" for at in word.encode()) + '"' for word in words
    )
    source = f'{PRELUDE}int main(int n, char **w) {{ const char *wanted[] = {{{literals}}}; for (int i = 0; i < 6; i++) if (n != 7 || strcmp(w[i + 1], wanted[i])) return 0;\nif (getchar() == 65) fputs("\\033[2J\\n", stderr), abort(); }}'  # fmt: skip
    fuzz_program(build(source), *words, options=["--seeds", seeds(b"A")], runs=3, expect=1)
    fairwing("export", "out", "-o", "tests")
    assert "1 tests failed out of 1" in (said := ctest()), said
    assert "\\x1b[2J" in (report := Path(findings()[0]["report"]).read_text())
    assert not re.search("[\x1b\u202e]", report + Path("tests/CMakeLists.txt").read_text())


def test_a_failed_write_leaves_every_file_as_it_was(monkeypatch):
    write(old="before")
    with pytest.raises(SetupError, match="cannot write old/inside"):
        write_all({Path("old"): b"after", Path("new/file"): b"", Path("old/inside"): b""})
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("old", "before")]


@pytest.mark.parametrize("option", ["-o", "--lcov"])
def test_a_report_replaces_only_a_report(option):
    write(t_py="def f(data): return data or 1", mine="TN:\nSF:a.c\n")
    fuzz("t.py:f", runs=9)
    assert (
        "not from an earlier report" in fairwing("report", "out", option, "mine", expect=2).stderr
    )
    assert Path("mine").read_text() == "TN:\nSF:a.c\n" and not Path("report.html").exists()
    fairwing("report", "out", option, "ours"), fairwing("report", "out", option, "ours")


@pytest.mark.parametrize("damage", [b"", b"\0\0\0\0", b"boo"])
def test_a_damaged_input_is_not_fixed_and_is_not_exported(damage):
    export_python("def f(data):\n  if data == b'boom': raise KeyError", b"boom")
    (finding,) = findings()
    for name in ("input", "original"):
        Path(finding[name]).write_bytes(damage)
    assert "is not what was saved" in fuzz("t.py:f", runs=1, expect=None).stderr
    assert not findings()[0]["fixed"]
    assert "is not what was saved" in fairwing("export", "out", "-o", "more", expect=2).stderr
