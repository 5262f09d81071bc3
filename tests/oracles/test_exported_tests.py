"""A finding of an oracle becomes a test that fails just while its bug is there."""

import re
import subprocess
from pathlib import Path

import pytest
from support import commit, fairwing, findings, fuzz, fuzz_program, harness, run, seeds, write


def failing():
    """The ids of the tests that fail."""
    for command in ("cmake -S exported -B build", "cmake --build build"):
        done = subprocess.run(command.split(), capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    said = subprocess.run(["ctest", "--test-dir", "build"], capture_output=True, text=True).stdout
    assert "tests passed" in said
    return set(re.findall(r"_(\w{12}) \.* *\*\*\*", said))


LIBRARY = """\
#include <stdlib.h>
#include <string.h>
int work(const char *text, size_t size) {
  int count;
  if (size != 1) return 0;
  if (*text == 'f') {
    char *volatile first = malloc(1), *volatile second = first ? malloc(2) : 0;
    if (!first) abort();
    *second = 0;
    free(first), free(second);
  }
  if (*text != 'u') count = 1;
  if (count > 0) return *text == 'd' ? 5 : 1;
  return 2;
}
"""


def test_a_difference_a_fault_and_an_unset_variable_each_become_a_test_in_c():
    declarations = """int work(const char *, size_t);
        __attribute__((weak)) void fairwing_observe(const void *, size_t);"""
    body = 'int it = work((const char *)data, size); if (STARTS("d")) fairwing_observe(&it, 4);'
    write(h_c=harness(body, declarations), work_c=LIBRARY)
    commit()
    write(work_c=LIBRARY.replace("? 5", "? 6"))
    options = "--against=main", "--faults", "--seeds", seeds(b"f", b"u", b"d")
    fuzz("h.c", "work.c", *options, runs=10, expect=1)
    ids = {each["kind"]: each["id"] for each in findings()}
    assert ids.keys() == {"crash", "difference", "uninitialised"}
    fairwing("export", "out", "-o", "exported")
    assert failing() == set(ids.values())
    mended = LIBRARY.replace("int count;", "int count = 0;")
    write(work_c=mended.replace("*second = 0;", "if (second) *second = 0;"))
    assert failing() == set()


def test_a_programs_difference_becomes_a_test():
    source = '#include <stdio.h>\nint main(int n, char **words) { printf("%s %d", words[1], V); }'
    write(show_c=source)
    run("fairwing-cc", "show.c", "-DV=1", "-o", "old")
    run("fairwing-cc", "show.c", "-DV=2", "-o", "new")
    fuzz_program("./new", "@@", options=["--against=./old"], runs=10, expect=1)
    fairwing("export", "out", "-o", "exported")
    assert failing() == {findings()[0]["id"]}
    Path("old").replace("new")
    assert failing() == set()


def test_a_finding_that_no_test_could_show_says_why():
    body = "int *volatile it = new int; if (*it) sink++; delete it;"
    write(h_cc=harness(body).replace("int LLVMFuzzer", 'extern "C" int LLVMFuzzer'))
    fuzz("h.cc", "--one-build", runs=10, expect=1)
    said = fairwing("export", "out", "-o", "exported", expect=2).stderr
    assert f"{findings()[0]['id']} has no test, as it would need MemorySanitizer" in said


SHELF = """\
class Shelf:
    def __init__(self):
        self._count = 0
    def add(self) -> None:
        self._count += 1
    def count(self) -> int:
        return self._count
def words(text: str):
    if not text:
        raise ValueError
    yield from text.split()
"""


@pytest.mark.parametrize(
    ("target", "old", "new"),
    [("shelf.py:words", "split()", "split(' ')"), ("shelf.py:Shelf", "+= 1", "= 1")],
)
def test_a_difference_in_python_becomes_a_test(target, old, new):
    write(shelf_py=SHELF)
    commit()
    write(shelf_py=SHELF.replace(old, new))
    fuzz(target, "--against=main", "--allow=ValueError", "--stop-on-finding", expect=1)
    fairwing("export", "out", "-o", "exported")
    assert "should give" in run("pytest", "exported", expect=1).stdout
    write(shelf_py=SHELF)
    run("pytest", "exported")
