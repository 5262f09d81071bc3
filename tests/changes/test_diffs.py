"""Which lines git, or a diff as people save it, says have changed."""

import contextlib
import difflib
import os
import subprocess
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support import commit, git

from fairwing.errors import SetupError
from fairwing.source.outline import outline_of
from fairwing.store.baseline import read_baseline
from fairwing.store.diffs import changes_from_git, changes_in
from fairwing.store.git import changes_since

BODY = "".join(f"int v{number};\n" for number in range(1, 21))
DIFF = "--- a/src/a.c\n+++ b/src/a.c\n@@ -1,3 +1,3 @@\n one\n\n-two\n+2\n"


def since(revision="main"):
    changes = changes_since(revision, (".c",))
    return {at.name: at.lines and (sorted(at.lines), sorted(at.gaps)) for at in changes}


def in_diff(raw):
    Path("change.diff").write_bytes(raw)
    return {at.name: sorted(at.lines) for at in changes_in(Path("change.diff"), Path.cwd())}


def test_a_branch_is_compared_with_where_it_left_and_with_the_working_tree(monkeypatch):
    Path("sub").mkdir()
    for name in ("moved.c", "endings.c", 'sub/a "é".c', "theirs.c", "gone.c"):
        Path(name).write_text(BODY.replace("v", name[0]))
    commit()
    git("branch", "topic")
    Path("theirs.c").write_text("changed on main\n")
    commit()
    git("switch", "topic")
    git("config", "diff.noprefix", "true")
    git("mv", "moved.c", "renamed.c")
    git("rm", "gone.c")
    commit()
    Path("renamed.c").write_text(Path("renamed.c").read_text().replace("m3;", "three;"))
    Path("endings.c").write_bytes(Path("endings.c").read_bytes().replace(b"\n", b"\r\n"))
    Path('sub/a "é".c').write_text(BODY.replace("v", "s") + "int added;\n")
    Path("untracked.c").write_text(BODY)
    monkeypatch.chdir("sub")
    assert since() == {"renamed.c": ([3], [3]), 'sub/a "é".c': ([21], []), "untracked.c": None}


@pytest.mark.parametrize(
    ("name", "old", "new", "gaps"),
    [
        ("a.c", "// note\n/* long\n * note\n */\na;\nb;\nc;\n", "a;\nc;\n", [2]),
        ("a.c", "a;\n#  define B\nc;\n", "a;\nc;\n", [2]),
        ("a.c", "a;\n/* why */ b;\nc;\n", "a;\nc;\n", [2]),
        ("a.c", "a;\nb;\nc;\n", "a;\n/*\nb;\n*/\nc;\n", [3, 5]),
        ("a.c", "a;\n/*\nb;\n*/\nc;\n", "a;\nb;\nc;\n", [2, 3]),
        ("a.c", "n = a\n    * b\n    + c;\n", "n = a\n    + c;\n", [2]),
        ("a.py", "#note\na\nb\n", "a\n", [2]),
        ("a.py", "a\nb\n", 'a\n"""\nb\n"""\n', [3, 5]),
    ],
)
def test_code_that_goes_leaves_a_gap_and_a_comment_does_not(name, old, new, gaps):
    Path(name).write_text(new)
    diff = difflib.unified_diff(old.splitlines(True), new.splitlines(True), name, name)
    Path("change.diff").write_text("".join(diff))
    assert [sorted(at.gaps) for at in changes_in(Path("change.diff"), Path.cwd())] == [gaps]


def test_a_function_whose_type_is_in_a_macro_is_known_by_its_name():
    Path("a.c").write_text("PUBLIC(int *) parse(int x) {\n}\n")
    assert "parse" in outline_of("a.c").functions[0].names


def test_a_diff_of_another_project_is_refused():
    with pytest.raises(SetupError, match=r"src/a\.c, but none of its files"):
        in_diff(DIFF.encode())


@pytest.mark.parametrize(
    ("text", "is_prototype"),
    [
        ("static const char *name(int kind, char **rest);", True),
        ("std::vector<int> a::b(void) const;", True),
        ("char buffer[SIZE] __attribute__((aligned(WORD)));", False),
        ("REGISTER(name, handler);", False),
        ("std::vector<int> table(10);", False),
        ("std::vector<int> table(size - padding);", False),
        ("void (*hook)(int);", False),
        ("typedef int handler(int);", False),
    ],
)
def test_only_a_prototype_is_without_effect(text, is_prototype):
    Path("a.cc").write_text(text)
    assert bool(outline_of("a.cc").statements) != is_prototype


def test_what_git_cannot_answer_is_explained(monkeypatch):
    with pytest.raises(SetupError, match="needs a git repository"):
        since()
    for text in "12":
        Path("a.c").write_text(text)
        commit()
    with pytest.raises(SetupError, match="names no commit"):
        since("--output=x")
    git("clone", "--depth=1", Path.cwd().as_uri(), "shallow")
    monkeypatch.chdir("shallow")
    with pytest.raises(SetupError, match=r"shallow.*fetch-depth: 0"):
        since("HEAD~1")


@pytest.mark.parametrize(
    "raw",
    [
        DIFF.encode(),
        DIFF.replace("\n", "\r\n").encode("utf-16"),
        DIFF.removesuffix("\n").encode("utf-8-sig"),
        DIFF.replace("+2", "\x1b[32m+2\x1b[m").encode(),
        DIFF.replace("b/src/a.c", "new/src/a.c\t2020-01-01 00:00:00").encode(),
        f"Subject: a patch\n\n---\n src/a.c | 2 +-\n\n{DIFF}-- \n2.39\n".encode(),
    ],
)
def test_a_diff_means_the_same_however_it_was_saved(raw):
    Path("src").mkdir()
    Path("src/a.c").write_text("one\n\n2\n")
    assert in_diff(raw) == {"src/a.c": [3]}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("just words\n", "no unified diff"),
        ("\n", "empty"),
        (f"diff --git a/src/a.c b/src/a.c\n{DIFF}".replace("\n", "\r"), "CR alone"),
        (DIFF.replace("1,3 @@", "1,9 @@"), "cut short"),
        (DIFF.partition("@@")[0], "cut short"),
        (f"{DIFF}+more\n", "longer than it says"),
        (DIFF.replace("@@ -1,3", "@@@ -1,3 -1,3"), "no hunk"),
        (DIFF.replace("-two\n+2", "-2\n+two"), "reversed"),
    ],
)
def test_what_is_no_whole_diff_of_the_working_tree_is_refused(text, reason):
    Path("src").mkdir()
    Path("src/a.c").write_text("one\n\n2\n")
    with pytest.raises(SetupError, match=rf"change\.diff.*{reason}"):
        in_diff(text.encode())


def test_a_series_is_followed_where_lines_move_and_refused_where_they_change_again():
    bug = BODY.replace("v15;", "bug;")
    for text in (BODY, bug, f"int first;\n{bug}"):
        Path("a.c").write_text(text)
        commit()
    series = ["git", "format-patch", "--stdout"]
    assert in_diff(subprocess.check_output([*series, "HEAD~2"])) == {"a.c": [1, 16]}
    Path("a.c").write_text(bug.replace("bug", "worse"))
    commit()
    with pytest.raises(SetupError, match="a later one changes"):
        in_diff(subprocess.check_output([*series, "HEAD~3"]))


def test_a_huge_diff_takes_memory_in_proportion_to_its_text():
    count = 10_000
    Path("a.c").write_text("int v;\n" * count)
    hunks = "".join(f"@@ -{n} +{n} @@\n-int u;\n+int v;\n" for n in range(1, count + 1))
    Path("change.diff").write_text(f"--- a.c\n+++ a.c\n{hunks}")
    tracemalloc.start()
    try:
        with Path("change.diff").open() as lines:
            (change,) = changes_from_git(lines, Path.cwd(), Path.cwd())
        assert len(change.lines) == count and tracemalloc.get_traced_memory()[1] < 300 * count
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("attribute", "command", "lines"),
    [
        ("-diff", "status", ([3], [3])),
        ("diff=x", "config diff.x.textconv true", ([3], [3])),
        ("diff=x", "config diff.x.binary true", ([3], [3])),
        ("text", "config diff.interHunkContext 9", ([3], [3])),
        ("text", "update-index --assume-unchanged a.c", ([3], [3])),
        ("text", "update-index --skip-worktree a.c", ([3], [3])),
        ("filter=x", "config filter.x.clean sha1sum", None),
    ],
)
def test_a_change_is_seen_however_git_is_configured(attribute, command, lines):
    Path(".gitattributes").write_text(f"a.c {attribute}\n")
    Path("a.c").write_text(BODY)
    commit()
    git(*command.split())
    Path("a.c").write_text(BODY.replace("v3;", "three;"))
    assert since() == {"a.c": lines}


def test_a_submodule_is_compared_with_the_commit_that_it_was_at(monkeypatch):
    Path("lib").mkdir()
    Path("lib/a.c").write_text(BODY)
    with contextlib.chdir("lib"):
        commit()
    commit()
    git("config", "diff.ignoreSubmodules", "all")
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    Path("lib/a.c").write_text(f"{BODY}int added;\n")
    git("-C", "lib", "commit", "--all", "--message=more")
    Path("lib/new.c").write_text(BODY)
    assert since() == {"lib/a.c": ([21], []), "lib/new.c": None}
    Path("lib").rename(".whole")
    git("clone", "--depth=1", Path(".whole").resolve().as_uri(), "lib")
    with pytest.raises(SetupError, match=r"submodule lib .* git -C lib fetch origin \w{40}"):
        since()


def test_a_repository_of_another_user_is_named_as_that(monkeypatch):
    Path("a.c").write_text(BODY)
    commit()
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    with pytest.raises(SetupError, match=r"(?s)another user owns it.*safe\.directory"):
        since()


@given(*[st.lists(st.sampled_from(["a;", "b;", "++ c;", "-- d;", ""]), max_size=12)] * 2)
def test_the_changed_lines_of_any_diff_are_those_that_it_adds(old, new):
    Path("f.c").write_text("".join(f"{line}\n" for line in new))
    diff = list(difflib.unified_diff(old, new, "a/f.c", "b/f.c", lineterm=""))
    assume(diff)
    lines = in_diff("".join(f"{line}\n" for line in diff).encode()).get("f.c", [])
    assert [new[line - 1] for line in lines] == [at[1:] for at in diff[2:] if at.startswith("+")]


def test_a_baseline_knows_live_findings_and_refuses_anything_else():
    path = Path("known.json")
    text = '{"findings": [{"id": "a", "formerly": ["b"]}, {"id": "c", "fixed": true}]}'
    path.write_text(text, "utf-16")
    assert read_baseline(path).keys() == {"a", "b"}
    for text in ("", "[]", '{"runs": []}', '{"findings": [1]}'):
        path.write_text(text)
        with pytest.raises(SetupError, match="findings --json"):
            read_baseline(path)
    os.mkfifo("pipe")
    with pytest.raises(SetupError, match="nothing writes"):
        read_baseline(Path("pipe"))


def test_an_outline_tells_functions_from_what_stands_between_them():
    Path("a.cc").write_text(
        '#include <x>\n#define LIMIT \\\n  8\nnamespace n {\nint declared(int);\n/* a {\n comment */\n'
        'const char *table[] = {\n  "}",\n};\nstatic int\nf(int a) const {\n  if (a) { a++; }\n}\n}\n'
    )  # fmt: skip
    outline = outline_of("a.cc")
    assert outline.functions == [(range(11, 15), {"f"})]
    assert [(at.lines, set(at.names)) for at in outline.statements] == [
        (range(2, 4), {"LIMIT"}),
        (range(8, 11), {"table"}),
    ]
    assert not {6, 7} & outline.code


def test_an_outline_is_not_misled_by_a_name_or_by_the_arms_of_a_conditional():
    Path("a.c").write_text(
        "int operators[] = {1};\nvoid f(int a) {\n#ifdef X\n  if (a) {\n#else\n  if (!a) {\n#endif\n"
        "  }\n}\nvoid g(void) {\n}\n"
    )
    outline = outline_of("a.c")
    assert outline.functions == [(range(2, 10), {"f"}), (range(10, 12), {"g"})]
    assert outline.statements == [(range(1, 2), {"operators"})]
