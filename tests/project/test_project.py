"""Several targets under one command."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import typer
from support import (
    BIN,
    corpus,
    fairwing,
    findings,
    git,
    harness,
    processes_of,
    seeds,
    status,
    wait_until,
    write,
)

from fairwing import launch
from fairwing.campaign.campaign import CampaignResult
from fairwing.campaign.turns import TimeSlice
from fairwing.cli import fuzz as command
from fairwing.errors import SetupError
from fairwing.model.findings import Status
from fairwing.options import FuzzOptions
from fairwing.project.anchoring import anchored
from fairwing.project.description import Description, find_project, layered
from fairwing.project.results import usual_folder
from fairwing.project.running import ProjectRun, _Project
from fairwing.store.finding_files import FindingFiles, Record
from fairwing.store.folder import Folder

LIBRARY = """\
#include <stdlib.h>
#include "mark.h"
volatile int total;
void parse(const char *s, unsigned long n) {
  if (n && s[0] == MARK) abort();
}
void only_in_two(void) {
  total = 2;
}
void small(void) { total = 3; }
void large(void) {
  total = 4;
  total = 5;
}
"""
DECLARATIONS = "void parse(const char *, unsigned long), only_in_two(void);"
PROJECT = """\
sanitize = "none"
allow = ["KeyError"]
seeds = ["seeds"]
[targets.one]
target = ["one.c", "l*.c"]
[targets.two]
target = ["two.c", "lib.c"]
[targets.py]
target = "t.py:f"
"""


def built_by(*arguments, expect):
    said = fairwing("fuzz", "--runs=300", *arguments, expect=expect)
    return sorted(re.findall(r"building (\S+)", said.stderr)), said


def test_a_project_is_built_once_and_has_one_status_and_one_report(monkeypatch):
    git("init")
    call = "parse((const char *)data, size);"
    write(
        lib_c=LIBRARY,
        mark_h="#define MARK '!'",
        one_c=harness(call, DECLARATIONS),
        two_c=harness(f"only_in_two(); {call}", DECLARATIONS),
        t_py="def f(data):\n  if data: raise KeyError",
        fairwing_toml=PROJECT,
    )
    seeds(b"!")
    assert built_by("--jobs=2", expect=1)[0] == ["lib.c", "one.c", "two.c"]
    (finding,) = findings(".fairwing")
    assert finding["targets"] == ["one", "two"]
    totals = json.loads(fairwing("status", "--json").stdout)
    assert (totals["executions"], totals["findings"]) == (900, 1)
    assert totals["targets"]["two"] == status(".fairwing/two")

    fairwing("report", "--lcov=lines")
    assert re.search(r"FNDA:[1-9]\d*,only_in_two", Path("lines").read_text())
    unreachable = re.search(r'<section id="unreachable">(.*?)</section>', Path("report.html").read_text(), re.S)  # fmt: skip
    assert re.findall(r" in <code>(\w+)", unreachable[1]) == ["large", "small"]

    Path("lib.c").touch()
    monkeypatch.chdir("seeds")
    built, said = built_by("--ignore", finding["id"], expect=0)
    assert (built, "matches no" in said.stderr) == ([], False)
    Path("../mark.h").write_text("#define MARK 1000")
    assert built_by("--only=two", expect=0)[0] == ["lib.c"]
    (finding,) = json.loads(fairwing("findings", "--json").stdout)["findings"]
    assert (finding["fixed"], finding["targets"]) == (False, ["one"])


def test_broken_targets_are_named_and_the_rest_go_on():
    write(
        bad_c="int broken(",
        bad_py="import no_such_module",
        good_py="def f(data):\n  if data == b'x': raise KeyError",
        pyproject_toml="""
            [tool.fairwing.targets]
            compiles = { target = "bad.c", sanitize = "none" }
            imports = { target = "bad.py:f" }
            spelling = { target = "good.py:f", seed_s = 1 }
            good = { target = "good.py:f" }
            """,
    )
    said = fairwing("fuzz", "--runs=50", "--seeds", seeds(b"x"), expect=2)
    for text in ("bad.c does not compile", "no_such_module", "did you mean seed"):
        assert text in said.stderr
    assert "KeyError" in said.stdout
    assert status(".fairwing")["broken"].keys() == {"compiles", "imports", "spelling"}


@pytest.fixture
def folder(build):
    Path("fuzzers").mkdir()
    quiet = build(harness("if (size) sink = table[data[0]];", "const char table[256] = {1};"))
    for name in ("a", "b", "c"):
        shutil.copy(quiet, f"fuzzers/{name}")
    Path("fuzzers/a.dict").write_text('"token"')
    return "fuzzers"


@pytest.mark.parametrize("jobs", [1, 4])
def test_the_harnesses_of_a_folder_share_one_time(folder, jobs):
    fairwing("fuzz", folder, "--out=out", "--time=3", f"--jobs={jobs}")
    seconds = [each["seconds"] for each in status()["targets"].values()]
    assert len(seconds) == 3 and min(seconds) >= 0.1 and sum(seconds) >= 2.5
    assert jobs > 1 or sum(seconds) < 9  # which a budget for each would come to


def test_a_killed_project_leaves_no_process_and_resumes_with_nothing_lost(folder):
    with subprocess.Popen([BIN / "fairwing", "fuzz", folder, "--out=out"], stderr=subprocess.PIPE) as process:  # fmt: skip
        wait_until(lambda: Path("out/c/corpus").exists() and status()["targets"]["b"]["corpus"])
        process.kill()
    wait_until(lambda: not any(processes_of(f"{folder}/{name}") for name in "abc"))
    before, kept = status()["targets"]["a"], corpus("out/a")
    fairwing("fuzz", folder, "--out=out", f"--runs={len(kept) + 1}")
    after = status()["targets"]["a"]
    assert after["executions"] > before["executions"] > 0
    assert after["data_features"] >= before["data_features"] > 0


def test_ctrl_c_ends_every_target_in_good_order(folder):
    with subprocess.Popen([BIN / "fairwing", "fuzz", folder, "--out=out"], stdout=subprocess.PIPE) as process:  # fmt: skip
        wait_until(lambda: Path("out/c/campaign.db").exists() and status("out/c")["executions"])
        process.terminate()
        assert (process.wait(), b"executions" in process.stdout.read()) == (0, True)


def stopped_when_waiting(*words, number=signal.SIGTERM, env=None):
    """Something of the run makes the file `waiting`, and then waits for `go`."""
    command = [BIN / "fairwing", "fuzz", "--writable=.", *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | (env or {})) as process:  # fmt: skip
        try:
            wait_until(Path("waiting").exists)
            process.send_signal(number)
            if env:  # a compiler is waited for
                Path("go").touch()
            return process.communicate(timeout=60)[1], process.returncode
        finally:
            process.kill()


WAITS = "import os, time\nopen('waiting', 'w').close()\ntime.sleep(600)\n"
PASSES = "def f(data):\n  pass\n"


@pytest.mark.parametrize("words", [[], ["h.c"]])
def test_a_run_that_is_stopped_during_its_build_has_not_passed(words):
    write(
        h_c=harness(""),
        fairwing_toml='[targets.h]\ntarget = "h.c"',
        cc_sh="#!/bin/sh\ntouch waiting\nuntil [ -e go ]; do sleep 0.02; done\nexit 1",
    )
    Path("cc.sh").chmod(0o755)
    said, code = stopped_when_waiting(*words, env={"FAIRWING_CC": "./cc.sh"})
    assert (code, "nothing was tested" in said) == (2, True)


@pytest.mark.parametrize("words", [["t.py:f"], ["--only=t"], []])
def test_a_target_that_is_stopped_as_it_starts_has_not_passed(words):
    targets = '[targets]\ngood.target = "good.py:f"\nt.target = "t.py:f"'
    write(good_py=PASSES, t_py=WAITS + PASSES, fairwing_toml=targets)
    said, code = stopped_when_waiting(*words)
    assert (code, "nothing was tested" in said, "tested in t " in said) == (2, True, not words)


def test_a_campaign_that_starts_again_has_only_the_rest_of_its_runs():
    write(t_py=PASSES)
    first = TimeSlice(60, spent_executions=30)
    slices = SimpleNamespace(first=first, next=lambda _: first)
    assert launch.run([Path("t.py:f")], FuzzOptions.parse({"runs": 50}), Mock(), slices).executions == 20  # fmt: skip


def test_the_command_wins_over_a_target_and_that_over_the_top_and_lists_add_up():
    text = 'max-len = 1\ntimeout = 1\ncflags = ["-DA=a b"]\n[targets.t]\ntarget = "t.c"\nmax_len = 2\ntimeout = 2\ncflags = "-O1"'  # fmt: skip
    Path("fairwing.toml").write_text(text.replace("\n", "\r\n"), "utf-8-sig")
    project = find_project()
    options = layered(layered(project.options, project.targets["t"].options), FuzzOptions.parse({"timeout": 3}))  # fmt: skip
    assert (options.max_len, options.timeout, options.cflags) == (2, 3, ("-DA=a b", "-O1"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time = ", "not valid TOML"),
        ("time = 1", "has no targets"),
        ("tmie = 1\n[targets.t]", "did you mean time"),
        ('sweep = "false"\n[targets.t]', "true or false"),
        ('time = "soon"\n[targets.t]', "write it as 90"),
        ('[targets."../t"]', "cannot name a folder"),
    ],
)
def test_a_wrong_project_file_is_explained(text, message):
    Path("fairwing.toml").write_text(text)
    with pytest.raises(SetupError, match=rf"fairwing\.toml.*{message}"):
        find_project()


@pytest.mark.parametrize(
    ("given", "meant", "is_noted"),
    [
        ("-Iinc -I ../up -isystem inc -L. -I/usr -I=x", "-I$/inc -I $/../up -isystem $/inc -L$ -I/usr -I=x", False),
        ("-include a.h -include stdio.h -imacrosa.h", "-include $/a.h -include stdio.h -imacros$/a.h", False),
        ("lib.a @a.h -fsanitize-ignorelist=a.h --sysroot=inc", "$/lib.a @$/a.h -fsanitize-ignorelist=$/a.h --sysroot=$/inc", False),
        ("-O1 -DA=1 -D a.h -lm", "-O1 -DA=1 -D a.h -lm", False),
        ("-Wl,-rpath,inc", "-Wl,-rpath,inc", True),
    ],
)  # fmt: skip
def test_paths_that_are_given_in_a_subfolder_are_that_folders(given, meant, is_noted):
    write(a_h="", lib_a="")
    Path("inc").mkdir()
    notes, here = [], Path.cwd()
    options = FuzzOptions.parse({"cflags": given, "focus": ["../a.c:1-2", "b.c:3", "inc"], "seeds": "inc"})  # fmt: skip
    assert anchored(options, here, notes.append) == options
    options = anchored(options, here.parent, notes.append)
    assert options.cflags == tuple(word.replace("$", str(here)) for word in meant.split())
    assert (options.focus, options.seeds) == (
        (f"{here}/../a.c:1-2", "b.c:3", "inc"),
        (here / "inc",),
    )
    assert len(notes) == is_noted


@pytest.mark.parametrize(
    ("top", "made", "start", "wanted"),
    [
        ("", [".fairwing/.project.json"], "sub", ".fairwing"),
        ('out = "o"', ["o/.project.json", ".fairwing/.project.json"], "sub", "o"),
        ('out = "o"', ["o/.project.json", ".fairwing/t/campaign.db"], ".", "o"),
        ('out = "o"', [".fairwing/.project.json"], "sub", ".fairwing"),
        ("", [".fairwing/.project.json", "sub/.fairwing/t/campaign.db"], "sub", None),
        ("", [".fairwing/t/campaign.db"], ".", None),
        ("not toml", [".fairwing/t/campaign.db"], ".", None),
    ],
)
def test_results_are_found_from_anywhere_in_a_project(top, made, start, wanted, monkeypatch):
    for path in map(Path, [".git/HEAD", "sub/file", *made]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    write(fairwing_toml=f'{top}\n[targets.t]\ntarget = "t.c"')
    home = Path.cwd()
    monkeypatch.chdir(start)
    assert usual_folder() == (wanted and home / wanted)


def test_the_live_count_has_a_bug_of_two_targets_once():
    for name in "ab":
        with Folder(Path("out", name), writable=True) as folder:
            FindingFiles(folder).add(Record("same", "crash", "", None, None), b"", "")
    description = Description(Path.cwd(), FuzzOptions(), {})
    project = _Project(description, FuzzOptions.parse({"out": "out"}), None)
    assert project._distinct_findings(2) == 1


def test_ctrl_c_during_the_summary_leaves_the_verdict(monkeypatch):
    result = CampaignResult(Status(), [], frozenset(["id"]), interrupted=True)
    write(fairwing_toml='[targets.t]\ntarget = "t.c"')
    monkeypatch.setattr(command, "run_project", lambda *_: ProjectRun(Path(), {"t": result}, {}, True))  # fmt: skip
    monkeypatch.setattr(command, "opened", lambda _: signal.default_int_handler(0, None))
    with pytest.raises(typer.Exit) as end:
        command.fuzz.__wrapped__(FuzzOptions())
    assert end.value.exit_code == 1


def test_every_list_of_paths_in_the_file_is_expanded():
    write(a_png="", b_png="", a_dict="", fairwing_toml='dict = "*.dict"\n[targets.t]\ntarget = "t.c"\nseeds = ["*.png", "none*"]')  # fmt: skip
    project = find_project()
    assert project.options.dict == (Path("a.dict"),)
    assert project.targets["t"].options.seeds == (Path("a.png"), Path("b.png"), Path("none*"))


@pytest.mark.parametrize("words", [["t.py:f"], []])
def test_ctrl_c_while_a_stored_finding_is_checked_does_not_pass(words):
    source = "import os, time\ndef f(data):\n  if os.path.exists('slow'):\n    open('waiting', 'w').close()\n    time.sleep(600)\n  raise KeyError\n"  # fmt: skip
    write(t_py=source, fairwing_toml='targets.t.target = "t.py:f"')
    fairwing("fuzz", *words, "--runs=2", expect=1)
    Path("slow").touch()
    said, code = stopped_when_waiting(*words, "--timeout=10m", number=signal.SIGINT)
    assert (code, "nothing was tested" in said) == (2, True)


def test_a_projects_lines_are_those_of_every_target_however_large():
    steps = "".join(f"if (sink != {at}) sink = {at};\n" for at in range(250))
    write(large_c=harness(steps), small_c=harness("if (size && *data == 7) sink = 1;"))
    write(fairwing_toml='[targets.large]\ntarget = "large.c"\n[targets.small]\ntarget = "small.c"')
    fairwing("fuzz", "--out=out", "--runs=100", "--sanitize=none", "--seeds", seeds(b"\xff"))
    assert status("out/large")["edges"] > 200  # so that its blockers are not ranked
    assert status()["lines"]["reached"] > 250
