"""The GitHub Action's steps, as its runner would call them, and the SARIF that they upload."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import yaml
from support import BIN, ROOT, commit, git, seeds, status, write

HOSTILE = "{x} [a](b) <img> | `q` %0A ::error::x"
CODE = f"def f(data):\n  if data == b'old':\n    raise KeyError\ndef g(data):\n  raise ValueError({HOSTILE!r})\n"  # fmt: skip


def step(script, base="", has_results=True, branch="", compare="false"):
    names = "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"
    files = {name: Path(f"../{name}").resolve() for name in names}
    for path in files.values():
        path.write_text("")
    environment = (
        os.environ | files | {"PATH": f"{BIN}:{os.environ['PATH']}", "BASE": base, "BRANCH": branch}
    )
    environment |= {"MODE": "auto", "TIME": "1h", "ARGUMENTS": "--runs=50\n\n--seeds\nmy seeds\n"}
    environment |= {"COMPARE": compare}
    environment |= {"RUNNER_TEMP": Path("..").resolve(), "GITHUB_ACTION_PATH": ROOT}
    if not has_results:  # they take four more commands
        environment["BASH_FUNC_fairwing%%"] = '() { [[ $1 != status ]] && command fairwing "$@"; }'
    log = subprocess.run([ROOT / "action" / script], env=environment, capture_output=True, text=True, check=True)  # fmt: skip
    outputs, summary = (path.read_text() for path in files.values())
    return dict(line.split("=") for line in outputs.splitlines()), summary, log.stdout


def test_a_pull_request_fails_on_its_own_bug_and_not_on_one_that_a_night_has_found(monkeypatch):
    Path("repository/sub dir").mkdir(parents=True)
    monkeypatch.chdir("repository")
    write(fairwing_toml='out = "elsewhere"\n[targets.t]\ntarget = "sub dir/t.py:f"')
    Path("sub dir/t.py").write_text(CODE)
    seeds(b"old", b"new", folder="my seeds")
    commit()
    outputs = step("fuzz.sh", has_results=False)[0]
    assert (outputs["status"], outputs["mode"]) == ("1", "nightly")

    Path("sub dir/t.py").write_text(CODE.replace("  if data", "  data = bytes(data)\n  if data"))
    outputs, _, log = step("fuzz.sh", "HEAD", has_results=False)
    assert (outputs["status"], outputs["mode"]) == ("0", "pull-request"), log

    Path("sub dir/t.py").write_text(CODE.replace("  if data", "  if data == b'new': g(data)\n  if data"))  # fmt: skip
    outputs, summary, log = step("fuzz.sh", "HEAD")
    assert outputs["status"] == "1"
    assert HOSTILE in html.unescape(summary) and not re.search(r"<img|\]\(|`|\{", summary)
    token = re.match(r"::stop-commands::(\w+)\n", log)[1]
    (command,) = log.partition(f"\n::{token}::\n")[2].splitlines()
    assert command.startswith("::error file=sub dir/t.py,line=6,") and "%250A" in command

    (run,) = json.loads(Path(outputs["results"], "findings.sarif").read_text())["runs"]
    (new,) = run["results"]  # the known one would stay an open alert
    assert new["message"]["text"].startswith(r"ValueError: {{x}} \[a\](b)")
    assert list(new["partialFingerprints"]) == ["fairwingId/v1"]
    places = [at["location"]["physicalLocation"] for at in new["stacks"][0]["frames"]]
    assert [(at["artifactLocation"]["uri"], at["region"]["startLine"]) for at in places] == [("sub%20dir/t.py", 6), ("sub%20dir/t.py", 2)]  # fmt: skip
    assert all(run["tool"]["driver"]["rules"][0][key]["text"] for key in ("shortDescription", "fullDescription", "help"))  # fmt: skip


def test_what_others_have_merged_since_the_event_is_no_part_of_the_change(monkeypatch):
    Path("repository").mkdir()
    monkeypatch.chdir("repository")
    write(
        fairwing_toml='[targets.t]\ntarget = "t.py:f"',
        t_py="import a, b\ndef f(data): a.f(), b.f()",
    )
    write(a_py="def f():\n  return 1\n", b_py="def f():\n  return 1\n")
    seeds(b"x", folder="my seeds")
    commit()
    git("tag", "base"), git("switch", "-c", "branch")
    write(a_py="def f():\n  return 2\n"), commit()
    git("switch", "main")
    write(b_py="def f():\n  return 2\n"), commit()
    git("merge", "branch", "--no-edit")
    step(
        "fuzz.sh",
        "base",
        has_results=False,
        branch=Path(".git/refs/heads/branch").read_text().strip(),
    )
    assert status(".fairwing")["changes"]["lines"] == 1


def test_no_branch_can_write_what_gitlabs_nightly_job_reads():
    jobs = yaml.safe_load((ROOT / "examples/ci/gitlab.yml").read_text())
    nightly = jobs["fuzz-nightly"]["cache"]
    open_keys = {at["cache"]["key"] for at in jobs.values() if at.get("cache", {}).get("unprotect")}
    assert open_keys and nightly["key"] not in open_keys


def test_installing_leaves_a_working_installation_alone():
    Path("repository").mkdir()
    os.chdir("repository")
    assert "ok       ASan" in step("install.sh")[2]


def test_actionlint_accepts_the_example_with_the_action_and_each_of_its_steps():
    git("init")
    Path("tools/fairwing").mkdir(parents=True)
    Path(".github/workflows").mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", "tools/fairwing")
    example = (ROOT / "examples/ci/github.yml").read_text()
    assert example in (ROOT / "docs/ci.md").read_text()
    Path(".github/workflows/fuzz.yml").write_text(example)
    # It does not look into an action's steps, so they are also given to it as a workflow's.
    head, _, steps = (ROOT / "action.yml").read_text().partition("  steps:\n")
    inputs = "".join(f"      {name}: {{type: string}}\n" for name in re.findall(r"^  ([\w-]+):$", head.partition("outputs:")[0], re.M))  # fmt: skip
    Path(".github/workflows/steps.yml").write_text(
        f"on:\n  workflow_call:\n    inputs:\n{inputs}jobs:\n  steps:\n    runs-on: ubuntu-24.04\n    steps:\n{steps}"
    )
    subprocess.run([os.environ.get("FAIRWING_TEST_ACTIONLINT", "actionlint")], check=True)


def test_a_pull_request_fails_on_another_result_only_if_it_is_compared(monkeypatch):
    Path("repository").mkdir()
    monkeypatch.chdir("repository")
    write(fairwing_toml='[targets.t]\ntarget = "t.py:f"', t_py="def f(data: bytes):\n  return 1\n")
    seeds(b"x", folder="my seeds")
    commit()
    write(t_py="def f(data: bytes):\n  return 2\n")
    statuses = [step("fuzz.sh", "HEAD", False, compare=at)[0]["status"] for at in ("false", "true")]
    assert statuses == ["0", "1"]
