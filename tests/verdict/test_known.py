"""Known means that very bug, and fixed needs proof."""

import shutil
from pathlib import Path

from support import commit, fairwing, findings, fuzz, harness, seeds, write

CODEC = """
def encode(text):
    if text == "old": return ""
    return text
def check(text: str) -> None:
    assert encode(text) == text
"""
HELPER = "NOINLINE static void must(int holds) {\nif (!holds) abort();\n}"


def baseline_of(*words):
    fuzz(*words, runs=3000, expect=1)
    Path("known.json").write_text(fairwing("findings", "out", "--json").stdout)
    return "--baseline=known.json"


def test_a_bug_that_takes_the_place_of_a_known_one_is_new_even_in_a_new_campaign():
    write(m_py=CODEC)
    known = baseline_of("m.py:check", "--include=m")
    fuzz("m.py:check", "--include=m", known, runs=1000)
    write(m_py=CODEC.replace('"old"', '"newer"'))
    for _ in range(2):
        assert "counts as new" in fuzz("m.py:check", "--include=m", known, runs=1000, expect=1).stderr  # fmt: skip
        shutil.rmtree("out")


def test_a_known_exception_stays_known_though_its_input_was_kept_to_guide_the_search():
    write(m_py="def f(data: bytes):\n  if len(data) > 2:\n    raise KeyError\n")
    known = baseline_of("m.py:f")
    assert any(len(at.read_bytes()) > 2 for at in Path("out/corpus").iterdir())
    fuzz("m.py:f", known, runs=100)


def test_an_input_that_passed_before_is_a_new_bug_beside_the_known_one():
    body = 'int ok = 1; if (STARTS("old")) ok = 0; if (STARTS("fine")) ok = sink + 1;\nassert(ok);'
    write(h_c=harness(body))
    known = baseline_of("h.c", "--sanitize=none")
    (old,) = findings()
    write(h_c=harness(body.replace("sink + 1", "sink")))
    for option in (known, f"--ignore={old['id']}"):
        fuzz("h.c", "--sanitize=none", option, runs=1000, expect=1)
        (new,) = [each for each in findings() if not each["ignored"]]
        assert Path(new["input"]).read_bytes().startswith(b"fine")
    write(h_c=harness(body))
    fuzz("h.c", "--sanitize=none", known, runs=1000)


def test_a_failure_on_a_changed_line_is_new_though_its_id_is_the_same():
    source = harness('must(!STARTS("old"));', HELPER)
    write(h_c=source, _gitignore="known.json")
    commit()
    known = baseline_of("h.c", "--sanitize=none")
    write(h_c="\n\n" + source)
    fuzz("h.c", "--sanitize=none", known, "--since=main", runs=1000)
    write(h_c=source.replace("must(!STARTS", "must( !STARTS"))
    said = fuzz("h.c", "--sanitize=none", known, "--since=main", runs=1000, expect=1).stderr
    assert "which has changed" in said


def test_an_input_that_means_another_call_proves_no_fix():
    source = "from typing import Literal\ndef f(mode: Literal['a', 'b', 'c'], n: bool):\n    assert mode != 'b'"  # fmt: skip
    write(m_py=source)
    fuzz("m.py:f", "--include=m", runs=100, expect=1)
    write(m_py=source.replace("['a', 'b',", "[*'def', 'a', 'b', *'ghi',"))
    said = fuzz("m.py:f", "--include=m", runs=1, expect=1).stderr
    assert "no longer makes the call" in said and not findings()[0]["fixed"]
    write(m_py=source.replace("assert", "return"))
    fuzz("m.py:f", "--include=m", runs=1)
    assert findings()[0]["fixed"]


def test_a_fix_that_adds_a_parameter_with_a_default_is_a_fix():
    write(m_py="def f(text: str, count: int):\n    assert text != 'bug'")
    fuzz("m.py:f", "--include=m", runs=2000, expect=1)
    write(m_py="def f(text: str, count: int, strict: bool = False):\n    return text != 'bug'")
    fuzz("m.py:f", "--include=m", runs=1)
    assert findings()[0]["fixed"]


def test_a_finding_is_not_fixed_by_dropping_the_arguments_that_showed_it():
    before = "static int strict; int LLVMFuzzerInitialize(int *n, char ***w) { strict = *n > 1; return 0; }"
    write(h_c=harness('if (strict && STARTS("bug")) abort();', before))
    options = "h.c", "--sanitize=none", "--seeds", seeds(b"bug")
    fuzz(*options, "--args=--strict", runs=5, expect=1)
    assert "--args" in fuzz(*options, runs=5, expect=None).stderr
    assert not findings()[0]["fixed"]


def test_nor_by_dropping_the_flag_that_built_it_unless_its_source_has_changed():
    write(h_c=(source := harness("#ifdef STRICT\nif (size == 3) abort();\n#endif")))
    options = "h.c", "--sanitize=none", "--seeds", seeds(b"bug")
    fuzz(*options, "--cflags=-DSTRICT", runs=5, expect=1)
    assert "only hidden by other --cflags" in fuzz(*options, runs=5).stderr
    write(h_c=source.replace("abort()", "sink = 1"))
    assert "is fixed" in fuzz(*options, runs=5).stderr
