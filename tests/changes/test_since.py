"""--since, --diff and --baseline, through real builds."""

import contextlib
import difflib
import shutil
import subprocess
from pathlib import Path

import pytest
from support import (
    commit,
    fairwing,
    findings,
    fuzz,
    git,
    harness,
    line_of,
    run,
    seeds,
    status,
    write,
)

from fairwing.analysis.blockers import Reached
from fairwing.analysis.placed_changes import PlacedChanges
from fairwing.analysis.routes import route_for
from fairwing.binary.graph import Graph
from fairwing.model.changes import Nearness
from fairwing.project.description import changed_targets, find_project
from fairwing.store.coverage import read_coverage
from fairwing.store.folder import Folder
from fairwing.store.git import changes_since

LIBRARY = """\
#include "limit.h"
#define SPARE 1
volatile int total;
static int folded(void) { return 123456789; }
static void by_pointer(const char *s) {
  total = s[1];
}
void (*const handlers[])(const char *) = {by_pointer, 0};
void unused(int x) {
  total = x;
}
void parse(const char *s, unsigned long n) {
  if (n > LIMIT)
    total = 1;
  if (n == folded())
    handlers[total & 1](s);
}
"""
HARNESS = harness("parse((const char *)data, size);", "void parse(const char *, unsigned long);")


def nearness():
    """Of the campaign in `out`, as a project would judge it."""
    with Folder(Path("out"), writable=False) as folder:
        coverage = read_coverage(folder.database)
    graph = Graph(coverage.table_sets)
    totals = Reached(coverage.features).totals(graph)
    return PlacedChanges(graph, changes_since("HEAD", ())).nearness(totals, totals)


def after(old, new, file="lib.c"):
    """Runs with this one change, and gives what was said and whether it went on to fuzz."""
    write(lib_c=LIBRARY, limit_h="#define LIMIT 2\n", h_c=HARNESS)
    commit()
    Path(file).write_text(Path(file).read_text().replace(old, new))
    result = fuzz("h.c", "lib.c", "--sanitize=none", "--since=HEAD", runs=500)
    return result.stdout + result.stderr, status()["executions"] == 500


def test_the_summary_and_the_status_say_which_changed_lines_were_reached():
    new = "  total = 7;\n  // no code\n  if (n == 987654321)\n    total = s[9];\n  if (n > LIMIT)"
    said, has_fuzzed = after("  if (n > LIMIT)", new)
    line = line_of(Path("lib.c").read_text(), "s[9]")
    unreached = [{"file": "lib.c", "line": line}]
    assert status()["changes"] == {"lines": 3, "reached": 2, "unreached": unreached}
    assert has_fuzzed and f"not reached    lib.c: {line}\n" in said
    fuzz("out/target/h", runs=10)
    assert "changes" not in status()


@pytest.mark.parametrize(
    ("old", "new", "file", "wanted"),
    [
        ("total = x;", "total = x + 1;", "lib.c", Nearness.UNRELATED),
        ("volatile", "// a comment\nvolatile", "lib.c", Nearness.UNRELATED),
        ("s[1]", "s[2]", "lib.c", Nearness.MAY_REACH),
        ("LIMIT 2", "LIMIT 3", "limit.h", Nearness.REACHES),
        ("  if (n > LIMIT)\n", "", "lib.c", Nearness.REACHES),
        ("return 123456789", "return 123456780", "lib.c", Nearness.REACHES),
        ("#define SPARE 1\n", "", "lib.c", Nearness.REACHES),
    ],
)
def test_a_target_is_fuzzed_however_near_it_is_to_the_change(old, new, file, wanted):
    assert (after(old, new, file)[1], nearness()) == (True, wanted)


def test_a_file_that_is_built_under_another_name_is_known_by_its_functions():
    write(lib_c=LIBRARY, limit_h="#define LIMIT 2\n", h_c=HARNESS, README_md="Words\n")
    commit()
    write(lib_c=LIBRARY.replace("s[1]", "s[2]"), README_md="")
    run("fairwing-cc", "h.c", "-x", "c", shutil.copy("lib.c", "amalgamated.txt"), "-o", "h")
    fuzz("./h", "--since=HEAD", runs=50)
    assert (status()["executions"], status()["changes"]["absent"]) == (50, ["lib.c"])
    assert nearness() is Nearness.MAY_REACH


def test_a_package_that_is_installed_as_a_copy_is_known_for_the_projects(monkeypatch):
    source = "def parse(data):\n  return 1\n"
    for folder in ("src/app", ".env/site-packages/app"):
        Path(folder).mkdir(parents=True)
        Path(folder, "__init__.py").write_text(source)
    Path(".gitignore").write_text(".env")
    commit()
    for folder in ("src/app", ".env/site-packages/app"):
        Path(folder, "__init__.py").write_text(source.replace("1", "2"))
    write(t_py="import app\ndef f(data):\n  app.parse(data)\n")
    monkeypatch.setenv("PYTHONPATH", str(Path(".env/site-packages").resolve()))
    fuzz("t.py:f", "--since=HEAD", runs=50)
    assert status()["changes"] == {"lines": 2, "reached": 2, "unreached": []}


@pytest.mark.parametrize(
    ("old", "new", "is_near"),
    [
        ("return 1", "return 0", True),  # its base class calls it
        ("return 2", "return 0", True),  # a module with no functions names it
        ("return 3", "return 0", False),
        ("abs as", "round as", True),
    ],
)
def test_python_may_be_called_where_no_function_names_it(old, new, is_near):
    source = (
        "from builtins import abs as size\nfrom html.parser import HTMLParser\n"
        "class Page(HTMLParser):\n  def handle_pi(self, text):\n    return 1\n"
        "def listed():\n  return 2\ndef unused():\n  return 3\n"
    )
    target = "def f(data):\n  if len(data) == 123456789:\n    app.Page().feed(table.ALL[0]())\n"
    write(app_py=source, table_py="import app\nALL = [app.listed]\n", t_py=f"import app, table\n{target}")  # fmt: skip
    commit()
    write(app_py=source.replace(old, new))
    fuzz("t.py:f", "--since=HEAD", runs=50)
    assert (status()["executions"], bool(nearness())) == (50, is_near)


@pytest.mark.parametrize(
    ("source", "file"),
    [
        ("def op_a():\n  return 1\nTABLE = dict(globals())\n", "t.py"),
        ("class A(dict):\n  def a(self):\n    return 1\nclass B(A):\n  pass\nUSED = B\n", "t.py"),
        ("int PyInit_fast(void) { return 1; }\n", "fast.c"),
    ],
)
def test_a_python_target_is_fuzzed_and_in_doubt_is_near(source, file):
    for text in (source, source.replace("return 1", "return 2")):
        Path("t.py").write_text("def f(data):\n  pass\n")
        with Path(file).open("a" if file == "t.py" else "w") as changed:
            changed.write(text)
        if text is source:
            commit()
    fuzz("t.py:f", "--since=HEAD", runs=50)
    assert (status()["executions"], bool(nearness())) == (50, file == "t.py")


@pytest.mark.parametrize("function", ["rare", "other"])
def test_a_module_that_no_input_has_imported_is_named_as_untested(function):
    write(
        t_py="def f(data):\n  if len(data) == 123456789:\n    import late\n    late.late()\n",
        late_py="from rare import rare as late\n",
        rare_py="def rare():\n  return 1\n",
        other_py="def other():\n  return 1\n",
    )
    commit()
    Path(f"{function}.py").write_text(f"def {function}():\n  return 2\n")
    said = fuzz("t.py:f", "--since=HEAD", runs=300).stdout
    assert status()["executions"] == 300 and f"{function}.py: no target has this file" in said
    assert status()["changes"]["absent"] == [f"{function}.py"]


def test_a_python_line_that_only_a_failure_reaches_counts_as_reached():
    write(t_py="def f(data):\n  return data\n")
    commit()
    write(t_py="def f(data):\n  if data == b'!':\n    raise KeyError\n  return data\n")
    fuzz("t.py:f", "--since=HEAD", "--seeds", seeds(b"!"), runs=50, expect=1)
    assert status()["changes"] == {"lines": 2, "reached": 2, "unreached": []}


def unreached():
    return [at["line"] for at in status()["changes"]["unreached"]]


def test_a_statement_with_no_instruction_is_reached_only_with_its_neighbours():
    body = "int folded = 4;\nsink = folded;\nif (size == 987654321)\n{\nreturn 0; /* early */\n}\nsink = 1;"
    write(h_c=harness("sink = 1;"))
    commit()
    write(h_c=(source := harness(body)))
    fuzz("h.c", "--sanitize=none", "--since=HEAD", runs=20)
    assert (status()["changes"]["lines"], unreached()) == (4, [line_of(source, "early")])


@pytest.mark.parametrize(
    ("rest", "options", "expect"),
    [("", [], 1), ("    if data[1:]:\n      pass\n", ["--allow=ValueError"], 0)],
)
def test_a_line_after_one_that_always_raises_is_not_reached(rest, options, expect):
    source = f"def f(data):\n  if data:\n    int('x')\n    len(data)\n{rest}"
    write(t_py=source.replace("len", "id"))
    commit()
    write(t_py=source)
    fuzz("t.py:f", "--since=HEAD", "--seeds", seeds(b"!"), *options, runs=20, expect=expect)
    assert unreached() == [4]


def test_a_build_that_is_older_than_the_change_is_named():
    write(h_c=harness("sink = 1;"))
    commit()
    run("fairwing-cc", "h.c", "-o", "h")
    write(h_c=harness("sink = 2;"))
    assert "another version of h.c" in fuzz("./h", "--since=HEAD", runs=50).stderr


GATE = "data[1] % 61 == {} % 59 + 1 && (data[4] * 3 ^ data[5]) % 53 == 9 && data[6] % 47 == 3"
CASES = "".join(f"case {n}:\nif ({GATE.format(n)}) sink = {n};\nbreak;\n" for n in range(100))
WIDE = harness(f"if (size < 8) return 0;\nswitch (data[0]) {{\n{CASES}}}")


def test_aiming_finds_a_new_bug_that_the_same_budget_otherwise_misses(build):
    changed = WIDE.replace("sink = 50;", "abort();")
    write(harness_c=changed)
    lines = difflib.unified_diff(*(at.splitlines(True) for at in (WIDE, changed)), "a/harness.c", "b/harness.c")  # fmt: skip
    Path("change.diff").write_text("".join(lines))
    start = "--seeds", seeds(*(bytes([n]) + bytes(7) for n in range(100))), "--stop-on-finding"
    fuzz(build(changed), *start, "--out=undirected", runs=5000, expect=0)
    fuzz(build(changed), *start, "--diff=change.diff", runs=5000, expect=1)


WORDY = harness(
    """unsigned hashes[9] = {0}, count = 0;
for (size_t at = 0; at < size && count < 9; at++)
  if (data[at] < ' ' || data[at] > '~') return 0;
  else if (data[at] == ' ') count += hashes[count] != 0;
  else hashes[count] = (hashes[count] ^ data[at]) * 16777619 + 1;
if (count != 7) return 0;
if (is_volatile(hashes[5])) abort();""",
    """NOINLINE __attribute__((no_sanitize("coverage"))) int is_volatile(unsigned hash) {
  unsigned wanted = 0;
  for (const char *at = "volatile"; *at; at++) wanted = (wanted ^ *at) * 16777619 + 1;
  return hash == wanted;
}""",
)


@pytest.mark.parametrize(("without", "expect"), [("", 1), ("rewording", 0)])
def test_a_word_of_the_aimed_code_is_tried_in_each_place(without, expect):
    write(h_c=WORDY, h_dict="".join(f'"word{number}"\n' for number in range(5000)))
    options = "--sanitize=none", "--seeds", seeds(b"a b c d e f g h"), "--stop-on-finding"
    place = f"--focus=h.c:{line_of(WORDY, 'abort();')}"
    fuzz("h.c", place, *options, runs=30_000, env={"FAIRWING_WITHOUT": without}, expect=expect)


CALLBACKS = harness(
    """handlers.on_end = finish;
if (size == 12345)
  handlers.on_end();
if (size > 1 && data[0] < 2) rows[data[0]].run();""",
    """static void finish(void) { sink = 1; }
static void sum(void) { sink = 2; }
static void product(void) { sink = 3; }
volatile struct { void (*on_end)(void); } handlers;
\n\n\n\n\n
struct { const char *name; void (*run)(void); } rows[] = {
  {"sum", sum},
  {"times", product},
};""",
)


def test_the_way_to_a_callback_is_guessed_from_its_member_or_its_table(build):
    fuzz(build(CALLBACKS, "-O0"), runs=1)
    with Folder(Path("out"), writable=False) as folder:
        graph = Graph(read_coverage(folder.database).table_sets)
    for goal, text in (("finish", "handlers.on_end();"), ("product", "sink = 2;")):
        route = route_for(graph, [goal], (), is_lenient=False)
        before = [node for each in route.goals for node in route.before[each]]
        assert line_of(CALLBACKS, text) in {at.line for n in before for at in graph.places(n)}
    assert b"times" in route.hints


def test_a_baseline_keeps_old_bugs_from_failing_a_run_and_not_new_ones(build):
    target = build(harness('if (STARTS("old")) abort();\nif (STARTS("new")) __builtin_trap();'))
    fuzz(target, "--seeds", seeds(b"old"), runs=2, expect=1)
    Path("known.json").write_text(fairwing("findings", "out", "--json").stdout)
    said = fuzz(target, "--out=fresh", "--seeds=seeds", "--baseline=known.json", runs=2).stdout
    assert "known: crash" in said
    fuzz(target, "--seeds", seeds(b"old", b"new"), "--baseline=known.json", runs=9, expect=1)
    ignored = {Path(each["input"]).read_bytes(): each["ignored"] for each in findings()}
    assert ignored == {b"old": True, b"new": False}


@pytest.mark.parametrize(
    ("old", "new", "names"),
    [
        ("runs = 1", "runs = 2", set()),
        ('"-DA",', '"-DB",', {"a"}),
        ('  "-DA",\n', "", {"a"}),
        ("one_build = true\n", "", {"a"}),
        ('"ab.c"\n', '"ab.c"\n[targets."c.d"]\ntarget = "c.c"\n', {"c.d"}),
        ("# note", "# other", set()),
    ],
)
def test_a_change_to_a_targets_table_is_a_change_to_that_target(old, new, names):
    text = 'runs = 1\n[targets.a]\ntarget = "a.c"\ncflags = [\n  "-DA",\n]\none_build = true\n[targets.ab]\n# note\ntarget = "ab.c"\n'  # fmt: skip
    write(fairwing_toml=text)
    commit()
    write(fairwing_toml=text.replace(old, new))
    assert changed_targets(find_project(), changes_since("HEAD", ())) == names


def test_a_bug_that_a_data_file_brings_is_found_beside_a_change_to_another_target():
    write(
        a_py="def f(data):\n  return 1",
        b_py="LIMIT = open('limit.bin', 'rb').read()[0]\ndef f(data):\n  return 1 // LIMIT",
        limit_bin="\1\0",
        fairwing_toml='[targets]\na.target = "a.py:f"\nb.target = "b.py:f"',
    )
    commit()
    write(a_py="def f(data):\n  return 2", limit_bin="\0\0")
    said = fairwing("fuzz", "--since=HEAD", "--runs=20", expect=1).stdout
    assert "ZeroDivisionError" in said and "1 of 1 reached" in said


def test_a_hook_sees_a_new_submodule_inside_a_submodule_while_a_merge_is_in_conflict():
    write(t_py="from lib.inner import m\ndef f(data):\n  m.g()\n", notes_txt="base\n")
    Path("lib/inner").mkdir(parents=True)
    Path("lib/readme").touch()
    with contextlib.chdir("lib"):
        commit()
    commit()
    git("branch", "other")
    for branch in ("other", "main"):
        git("switch", branch)
        write(notes_txt=f"{branch}\n")
        commit()
    with pytest.raises(subprocess.CalledProcessError):
        git("merge", "other")
    with contextlib.chdir("lib/inner"):
        write(m_py="def g():\n  return 1\n")
        commit()
    git("-C", "lib", "add", "inner")
    hook = {"GIT_DIR": ".git", "GIT_INDEX_FILE": ".git/index"}
    fuzz("t.py:f", "--since=HEAD", runs=20, env=hook)
    assert status()["changes"] == {"lines": 1, "reached": 1, "unreached": []}
