import sysconfig
from pathlib import Path

import pytest
from support import ASAN, KEEP_WRITES, fairwing, findings, fuzz, run, seeds, status, write


def test_exceptions_are_grouped_counted_and_cost_no_restart():
    write(
        t_py="""
        import json, os
        class Unprintable(Exception):
            def __str__(self): raise ValueError
        def die(): raise RuntimeError("\\x1b[2Jdead")
        def one(data):
            if data == b"one": die()
        def two(data):
            if data == b"two": die()
        def deep(): return deep()
        def decode(data): return json.loads(data[1:].decode("latin-1") + "[")
        def target(data):
            if data == b"pid": print(os.getpid(), file=open("pids", "a"))
            one(data), two(data)
            if data == b"odd": raise Unprintable
            if data == b"deep": deep()
            if data == b"known": raise KeyError
            if data[:1] == b"j": decode(data)
        """
    )
    result = fuzz(
        "t.py:target",
        "--allow",
        "LookupError",
        "--include",
        "t",
        KEEP_WRITES,
        runs=30_000,
        expect=1,
    )
    found = sorted(
        (
            each["summary"].split(":")[0],
            each["location"]["function"],
            Path(each["input"]).read_bytes(),
        )
        for each in findings()
    )
    assert found == [
        ("RecursionError", "deep", b"deep"),
        ("RuntimeError", "die", b"one"),
        ("RuntimeError", "die", b"two"),
        ("json.decoder.JSONDecodeError", "decode", b"j"),
        ("t.Unprintable", "target", b"odd"),
    ]
    assert len(set(Path("pids").read_text().split())) == 1
    assert "\x1b" not in result.stdout + result.stderr
    flood = next(each for each in findings() if "JSON" in each["summary"])
    assert flood["count"] > 4 and "in decode\n    def decode" in Path(flood["report"]).read_text()


def test_a_hang_shows_a_python_stack():
    write(t_py="def spin():\n  while True: pass\ndef target(data):\n  if data == b'x': spin()")
    fuzz("t.py:target", "--seeds", seeds(b"x"), "--timeout", "300ms", runs=2, expect=1)
    (finding,) = findings()
    assert (finding["kind"], finding["location"]["function"]) == ("timeout", "spin")
    assert "line 4 in target" in Path(finding["report"]).read_text()


def test_an_import_that_an_input_sets_off_keeps_its_slots_across_restarts():
    write(
        late_py="WORDS = {'magic': 0}\ndef look(data):\n  if data[1:].decode('latin-1') in WORDS: raise RuntimeError",
        t_py="import os\ndef target(data):\n  if data[:1] == b'!': os._exit(1)\n  if data[:1] == b'L':\n    import late\n    late.look(data)",
    )
    fuzz("t.py:target", "--include", "late", runs=30_000, expect=1)
    assert sorted(each["kind"] for each in findings()) == ["exception", "exit"]
    assert status()["edges_total"] == 8


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("import no_such_module", "t.py:f", "No module named 'no_such_module'"),
        ("def f(:", "t.py:f", "SyntaxError"),
        (
            "def parse(data): pass",
            "t.py:prase",
            "no function prase. These can be fuzzed: parse",
        ),
        ("def f(): pass", "t.py:f", "takes an argument"),
        ("import atheris\ndef parse(data): pass", "t.py", "write FILE.py:FUNCTION"),
        ("", "no.such.module:f", "No module named 'no'"),
        ("", "missing.py:f", "does not exist"),
    ],
)
def test_a_target_that_cannot_load_is_explained(source, target, message):
    write(t_py=source)
    assert message in fuzz(target, expect=2).stderr


def test_a_package_works_by_name_and_by_file_with_no_compiler():
    Path("pack").mkdir()
    Path("pack/__init__.py").write_text("WORD = b'BUG!'")
    Path("pack/mod.py").write_text("from . import WORD\ndef f(data):\n  assert data != WORD")
    fuzz("pack.mod:f", "--stop-on-finding", env={"PATH": "", "FAIRWING_CC": ""}, expect=1)
    assert (
        findings()[0]["id"]
        in fairwing("replay", "pack/mod.py:f", findings()[0]["input"], expect=1).stdout
    )


EXTENSION = """
#define PY_SSIZE_T_CLEAN
#include <Python.h>
static __attribute__((noinline)) void forget(void) { for (int i = 0; i < 9; i++) { void *volatile block = malloc(40); block = 0; } }
static PyObject *parse(PyObject *self, PyObject *input) {
  char *data = PyBytes_AsString(input), *volatile block = malloc(4);
  if (!strncmp(data, "overflow", 8)) block[4] = 1;
  if (!strncmp(data, "LEAK", 4)) forget();
  free(block);
  return PyUnicode_FromFormat("%d bytes", (int)PyBytes_Size(input));
}
static PyMethodDef methods[] = {{"parse", parse, METH_O}, {0}};
PyMODINIT_FUNC PyInit_native(void) { static PyModuleDef d = {PyModuleDef_HEAD_INIT, "native", 0, -1, methods}; return PyModule_Create(&d); }
"""


def test_an_extension_gives_c_coverage_under_asan_with_a_python_mutator():
    write(
        native_c=EXTENSION,
        script_py="""
        import atheris, sys, zlib
        try:
            import native
        except ImportError:
            native = None
        def seal(body): return body + zlib.crc32(body).to_bytes(4)
        def mutate(data, max_size, seed): return seal(atheris.Mutate(data[:-4], max_size - 4))
        def test(data):
            if hash(seal(data[:-4])) - hash(data) == 0:
                native.parse(data[:-4])
        atheris.Setup(sys.argv, test, custom_mutator=mutate)
        atheris.Fuzz()
        """,
    )
    run(
        "fairwing-cc",
        "-O1",
        "-g",
        ASAN,
        "-fno-omit-frame-pointer",
        "-shared",
        "-fPIC",
        f"-I{sysconfig.get_path('include')}",
        "native.c",
        "-o",
        "native.so",
    )
    fuzz("script.py", "--timeout", "10", runs=6000, expect=1)
    assert sorted((each["kind"], each["location"]["function"]) for each in findings()) == [
        ("crash", "parse"),
        ("leak", "forget"),
    ]


def test_a_wrapper_hides_no_bug_and_an_elif_has_its_line():
    write(
        t_py="""\
        def inner(data):
            if data == b"a": return [][0]
            elif data == b"b": return {}[0]
            elif data == b"c": return 1
        def target(data):
            try: inner(data)
            except Exception as error: raise RuntimeError from error
        """
    )
    fuzz("t.py:target", runs=2000, expect=1)
    assert sorted(Path(each["input"]).read_bytes() for each in findings()) == [b"a", b"b"]
    fairwing("report", "out", "--lcov", "lines")
    assert [
        line
        for line in Path("lines").read_text().split()
        if line.startswith("DA:") and line.endswith(",0")
    ] == ["DA:7,0"]
