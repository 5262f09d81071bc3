"""Campaigns stay with their harnesses, and a project may have many."""

import resource
from pathlib import Path

from support import fairwing, findings, harness, seeds, status, write

from fairwing.store.folder import Folder

FAILS, PASSES = "def f(data):\n  raise KeyError\n", "def f(data):\n  pass\n"


def run_with(expect, **targets):
    write(fairwing_toml="".join(f'targets.{at}.target = "{to}"\n' for at, to in targets.items()))
    return fairwing("fuzz", "--runs=5", expect=expect).stderr


def fixed():
    return {name: each["fixed"] for each in findings(".fairwing") for name in each["targets"]}


def test_a_target_leaves_alone_the_campaign_of_another_harness_of_its_name():
    write(png_c=harness("if (size) abort();"), other_py=PASSES)
    alone = "fuzz", "png.c", "--sanitize=none", "--runs=5", "--seeds", seeds(b"x")
    fairwing(*alone, expect=1)
    assert "was the campaign of png.c" in run_with(0, png="other.py:f")
    ((aside, is_fixed),) = fixed().items()
    assert not is_fixed and f"png.c .fairwing/{aside}/findings" in fairwing("findings").stdout
    assert f"in .fairwing/{aside}" in fairwing(*alone, expect=1).stderr


def test_a_renamed_target_keeps_its_campaign_and_a_dropped_one_is_named():
    write(a_py=FAILS, b_py=FAILS.replace("Key", "Index"))
    run_with(1, before="a.py:f", dropped="b.py:f")
    write(a_py=PASSES)
    assert "dropped is no target of this project" in run_with(0, after="a.py:f")
    assert fixed() == {"after": True, "dropped": False}


def test_a_project_may_have_more_campaigns_than_a_process_has_descriptors():
    for number in range(40):
        with Folder(Path("out", str(number)), writable=True):
            pass
    few = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))}
    assert "39 " in fairwing("status", "out", **few).stdout
    fairwing("report", "out", **few)


def test_two_targets_that_swap_names_keep_their_own_findings():
    write(a_py=FAILS, b_py=PASSES)
    run_with(1, one="a.py:f", two="b.py:f")
    assert "is fixed" not in run_with(1, one="b.py:f", two="a.py:f")
    assert fixed() == {"two": False}
    assert status(".fairwing")["targets"].keys() == {"one", "two"}
