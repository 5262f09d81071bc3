"""fairwing bisect, on repositories that the tests make."""

import subprocess
from pathlib import Path

import pytest
from support import commit, fairwing, findings, fuzz, git, harness, seeds, write

PARSER = """\
NAMES = ["a", "b", "c"]
def {name}(data):
    if data[:1] == b"n" and {limit}:
        return NAMES[len(data)]{rest}
def target(data):
    {name}(data)
"""


def version(name="pick", limit="len(data) < 3", rest="", text=None):
    Path("p.py").write_text(text or PARSER.format(name=name, limit=limit, rest=rest))
    commit()
    return said_by_git("rev-parse", "HEAD")


def said_by_git(*words):
    return subprocess.check_output(["git", *words], text=True).strip()


def bisect(good, *words, target="p.py:target", **options):
    if not Path("out").exists():
        fuzz(target, "--seeds", seeds(b"nnn", folder="out-seeds"), runs=2, expect=1)
    return fairwing("bisect", "out", findings()[0]["id"], "--good", good, *words, **options)


def test_a_finding_is_followed_through_edits_of_its_line_and_past_other_failures():
    good = version()
    version(limit="1 / (len(data) - 3)")  # another bug, on the same input
    version(rest="  # mended")
    guilty = version(limit="len(data) < 4")
    version(limit="len(data) < 4", rest=" * 2")
    version("choose", limit="len(data) < 4", rest=" * 2")
    Path("p.py").write_text(Path("p.py").read_text() + "# unsaved\n")
    before = said_by_git("status", "--porcelain", "p.py"), said_by_git("for-each-ref")
    assert bisect(good).stdout == f"It came in with {guilty[:12]} step\n"
    assert (said_by_git("status", "--porcelain", "p.py"), said_by_git("for-each-ref")) == before
    assert not list(Path(".git").glob("BISECT*"))


def test_commits_that_cannot_be_tried_are_all_named():
    good, broken, last = version(), version(text="def ("), version(limit="True")
    assert bisect(good).stdout.splitlines()[1:] == [f"  {at[:12]} step" for at in (broken, last)]


def test_the_commit_may_be_on_a_branch_that_was_merged():
    good = version()
    git("switch", "--create", "side")
    guilty = version(limit="True")
    git("switch", "main")
    write(notes_txt="more")
    commit()
    git("merge", "--no-edit", "side")
    assert guilty[:12] in bisect(good).stdout


def test_ends_that_are_not_what_they_are_said_to_be_are_refused():
    good, bad = version(), version(limit="True")
    version(limit="True", rest="  # later")
    for words, problem in [
        ((bad,), "has this finding too"),
        (("HEAD",), "name one from before the bug"),
        (("nothing",), "names no commit"),
    ]:
        assert problem in bisect(*words, expect=2).stderr
    version()
    assert "give a commit that has it with --bad" in bisect(good, expect=2).stderr
    assert bad[:12] in bisect(good, "--bad", "HEAD~").stdout
    assert "has no finding 123" in fairwing("bisect", "out", 123, "--good", good, expect=2).stderr


@pytest.mark.parametrize("is_built", [False, True])
def test_c_is_bisected_from_its_sources_and_headers(build, is_built):
    source = harness("if (size > LIMIT) abort();", '#include "limit.h"')
    commits = []
    for limit in (9, 8, 2):
        write(limit_h=f"#define LIMIT {limit}\n", h_c=source)
        commits.append(version(text=f"# {limit}"))
    if is_built:
        built = build(harness("if (size > 2) abort();"))
        assert "git bisect run" in bisect(commits[0], target=built, expect=2).stderr
    else:
        fuzz("h.c", "--sanitize=none", "--seeds", seeds(b"nnn"), runs=2, expect=1)
        assert commits[-1][:12] in bisect(commits[0]).stdout
