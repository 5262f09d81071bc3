"""Checking out another revision."""

import subprocess
from pathlib import Path

import pytest
from support import commit, git, write

from fairwing.errors import SetupError
from fairwing.store.git import Revision


def state():
    listing = ["git", "status", "--porcelain", "--ignored"]
    return subprocess.check_output(listing), subprocess.check_output(["git", "ls-files", "--stage"])


def test_a_checkout_has_the_old_files_and_leaves_the_working_tree_alone(tmp_path_factory):
    write(kept_c="old\n", gone_c="gone\n", _gitignore="made.h\n")
    commit()
    write(kept_c="staged\n", made_h="generated\n", new_c="new\n")
    git("add", "kept.c")
    git("rm", "gone.c")
    before, into = state(), tmp_path_factory.mktemp("old")
    revision = Revision.named("main", Path.cwd(), "--against")
    revision.check_out(into)
    assert {at.name: at.read_text() for at in into.glob("*.[ch]")} == {
        "kept.c": "old\n",
        "gone.c": "gone\n",
    }
    revision.add_untracked(into)
    texts = [(into / name).read_text() for name in ("kept.c", "made.h", "new.c")]
    assert texts == ["old\n", "generated\n", "new\n"]
    assert state() == before


def test_an_unknown_revision_is_refused_in_the_name_of_who_asked():
    write(a_c="")
    commit()
    with pytest.raises(SetupError, match="--against nowhere names no commit"):
        Revision.named("nowhere", Path.cwd(), "--against")
