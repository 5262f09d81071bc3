import subprocess

import pytest

from bench.experiment import Experiment
from bench.planted.bug import Bug, plant
from bench.programs import CLANG
from bench.removed import tables
from bench.removed.checks import range_checks, rewritten
from bench.removed.choice import choose
from bench.removed.judge import build_judge, judge_in
from bench.results import Result, Trial


def checks_in(body, file="a.c"):
    text = f'# 7 "{file}"\nint f(void) {{\n{body}\n}}\n'.encode()
    return {check.name: text[check.start : check.end].decode() for check in range_checks(text)}


@pytest.mark.parametrize(
    ("body", "checks"),
    [
        ("if (n > 4) return 1;", ["n > 4"]),
        ("if (!p || (n < 0) || n >= m) { log(n); goto out; }", ["n < 0", "n >= m"]),
        ("if (a && n > 4) do { (*e->error_exit)(e); } while (0);", ["a && n > 4"]),
        ("if (n == 4) return 1;", []),
        ("if (n > 4) n = 4;", []),
        ("if (n > 4) return 1; else n++;", []),
        ("if (n++ > 4 || size(p) > 4 || (n = m) > 4) return 1;", []),
    ],
)
def test_a_check_compares_by_order_changes_nothing_and_gives_up(body, checks):
    assert list(checks_in(body).values()) == checks


def test_a_check_is_named_by_its_place_and_the_system_keeps_its_own():
    body = "\nif (a < 1 || b < 1) return 0;"
    assert list(checks_in(body, "./lib/a.c")) == ["lib/a.c:9:1", "lib/a.c:9:2"]
    assert not checks_in(body, "/usr/include/a.h")


LIBRARY = b"""# 1 "library.c"
static char table[16];
int parse(const unsigned char *data, unsigned long size) {
  if (size < 6) return -1;
  if (data[0] > 15) return -1;
  if (data[1] > 100) return table[data[0]]++;
  if (__builtin_memcmp(data + 2, "key", 3)) return table[data[0]]++;
  if (data[5] > 13) return -1;
  if (data[5] > 200) return -1;
  return table[data[5]]++;
}
"""
HARNESS = """int parse(const unsigned char *, unsigned long);
int LLVMFuzzerTestOneInput(const unsigned char *data, unsigned long size) {
  return parse(data, size);
}
"""


@pytest.mark.builds
def test_a_removed_check_leaves_no_comparison():
    def assembly(removed):
        text = rewritten(LIBRARY, lambda name: "(0 && ({}))" if name in removed else "{}")
        command = [CLANG, "-O0", "-w", "-S", "-emit-llvm", "-xc", "-", "-o-"]
        return subprocess.run(command, input=text, capture_output=True, check=True).stdout

    assert assembly(()).count(b"icmp") == assembly({"library.c:7:1"}).count(b"icmp") + 1


@pytest.mark.builds
def test_only_a_crash_that_one_restored_check_prevents_is_credited(tmp_path):
    def file(name, data):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    build_judge(tmp_path, {"library": LIBRARY}, file("harness.c", HARNESS.encode()))
    seeds = [file("seed", b"\1\xffabc\1")]
    harmless, crash = file("harmless", b"\1\1key\x0f"), file("crash", b"\1\1key\x11")
    with judge_in(tmp_path) as judge:
        removed = choose(judge, seeds, tmp_path / "mutant", mutants=200)
        # The seed violates line 5, and blind mutants set off lines 3 and 4.
        assert removed == {"library.c:7:1", "library.c:8:1"}
        assert judge.violated(harmless, removed) == ["library.c:7:1"]
        assert judge.credits([harmless, *seeds, crash], removed) == {"library.c:7:1": crash}


def test_the_tables_keep_the_held_out_libraries_apart_and_their_misses_unsaid():
    def result(target, engine, **checks):
        return Result(Trial("removed", 60, target, engine, 1), 1, 1, 1, bugs=checks)

    def rows(table):
        lines = table(data).splitlines()[2:]
        return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]

    results = [result("zlib", "honggfuzz", a=1, b=2), result("zlib", "fairwing", a=3, c=4, d=9)]
    results += [result("libwebp", "honggfuzz", e=1, f=1), result("libwebp", "fairwing", e=2)]
    data = Experiment("removed", 60, results)
    assert rows(tables.against_best_peer) == [
        ["fairwing", "tuned", "honggfuzz", "1.50", "4 s", "1 of 2"],
        ["fairwing", "held out", "honggfuzz", "0.50", "never", "1 of 2"],
    ]
    assert rows(tables.misses) == [["zlib: b", "honggfuzz"]]


def test_a_planted_bug_follows_its_line_in_its_own_function_or_case():
    source = "int first(int n) {\n  n++;\n}\nstatic int second(int n) {\n  n++;\n  switch (n) {\n"
    source += "case LABEL: {\n  n++;\n}\n  }\n}\n"
    for function, line in {"first": 2, "second": 5, "LABEL": 8}.items():
        bug = Bug("name", "zlib", "a.c", function, "n++", b"", ("if (n == 7) BUG;",))
        assert plant(source, bug).splitlines().index(bug.statement()) == line
