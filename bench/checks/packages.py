"""Whole Python packages, fuzzed by name with no options. `PACKAGE_SECONDS` shortens each run."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bench.checks.fidelity import download
from bench.checks.scratch import on_each_core, scratch_folder, status_of
from bench.programs import Command, resolve, run
from bench.tables import markdown
from bench.workspace import BENCH, Workspace

_SECONDS = int(os.environ.get("PACKAGE_SECONDS", "120"))
# That some of them import.
_LIBRARIES = ("more_itertools", "jaraco.functools", "text-unidecode", "mdurl", "webencodings")
_LIBRARY_FOLDER = "python-libraries"
_MODULES = {"markdown_it_py": "markdown_it"}
_PEERS = {"ghostwriter": "hypothesis", "CrossHair": "crosshair"}  # with Hypothesis's backend


class _Fix(NamedTuple):
    """From a changelog: the exceptions that one release no longer raises."""

    package: str
    broken: str
    mended: str
    raised: str  # a word for each bug; "Error" where the changelog names no class
    is_held_out: bool


_FIXES = (
    _Fix(
        "inflect",
        "7.5.0",
        "7.6.0",
        "IndexError IndexError TypeError TypeError OverflowError",
        False,
    ),
    _Fix("sqlparse", "0.6.0", "0.6.1", "IndexError ValueError", False),
    _Fix("sqlparse", "0.4.4", "0.5.0", "RecursionError", False),
    _Fix("pathspec", "0.12.1", "1.0.0", "UnboundLocalError", False),
    _Fix("pathspec", "0.10.1", "0.10.2", "IndexError", False),
    _Fix("markdown_it_py", "4.3.0", "4.4.0", "IndexError", False),
    _Fix("markdown_it_py", "4.2.0", "4.3.0", "IndexError", False),
    _Fix("markdown2", "2.5.5", "2.5.6", "AssertionError", True),
    _Fix("markdown2", "2.5.3", "2.5.4", "TypeError", True),
    _Fix("markdown2", "2.4.13", "2.5.0", "AssertionError", True),
    _Fix("markdown2", "2.4.12", "2.4.13", "Error", True),
    _Fix("markdown2", "2.4.3", "2.4.4", "TypeError AssertionError", True),
    _Fix("mistune", "3.3.2", "3.3.3", "RecursionError", True),
    _Fix("mistune", "3.0.1", "3.0.2", "RecursionError", True),
    _Fix("humanfriendly", "4.15.1", "4.16", "IndexError", True),
    _Fix("emoji", "2.5.0", "2.5.1", "IndexError", True),
    _Fix("tinycss2", "1.4.0", "1.5.0", "Error", True),
    _Fix("wcwidth", "0.9.6", "0.9.7", "IndexError Error", True),
)
_CURRENT = (
    ("aniso8601", "10.0.1"),
    ("idna", "3.22"),
    ("sqlparse", "0.6.1"),
    ("tabulate", "0.10.0"),
    ("mistune", "3.4.0"),
    ("nameparser", "3.2.2"),
)


class _Release:
    """Its source archive, unpacked."""

    def __init__(self, work: Workspace, folder: Path, package: str, version: str) -> None:
        with tarfile.open(download(work, package, version)) as archive:
            archive.extractall(folder, filter="data")
        self.tree, libraries = folder / f"{package}-{version}", work.root / _LIBRARY_FOLDER
        package = _MODULES.get(package, package)
        roots = (self.tree / name for name in ("src", "lib", "."))
        self.root = next(at for at in roots if [*at.glob(package), *at.glob(f"{package}.py")])
        self._package, self._path = package, f"{self.root}:{libraries}"

    def call(self, command: Command) -> subprocess.CompletedProcess[str]:
        env = os.environ | {"PYTHONPATH": self._path}
        return subprocess.run(
            resolve(command), cwd=self.tree, env=env, capture_output=True, text=True
        )

    def fuzz(self, out: Path) -> list[dict[str, Any]]:
        self.call(["fairwing", "fuzz", self._package, f"--out={out}", f"--time={_SECONDS}"])
        return list(json.loads(run(["fairwing", "findings", out, "--json"]))["findings"])

    def passes(self, finding: dict[str, Any]) -> bool:
        return not self.call(["fairwing", "replay", self._package, finding["input"]]).returncode

    def ghostwritten(self, action: str, folder: Path, *more: str) -> list[str]:
        limit = ["timeout", str(2 * _SECONDS)]  # a call in C cannot be interrupted
        script: Command = [sys.executable, "-P", BENCH / "ghostwritten.py"]
        return self.call([*limit, *script, action, self._package, folder, *more]).stdout.split()

    def lines_of_tests(self) -> set[tuple[str, int]]:
        coverage: Command = [sys.executable, "-m", "coverage"]
        tests = ["-m", "pytest", "-q", "-o", "addopts=", "-p", "no:fairwing", "-p", "no:cov"]
        self.call([*coverage, "run", "--rcfile=/dev/null", f"--source={self._package}", *tests])
        report = self.call([*coverage, "json", "--rcfile=/dev/null", "-o", "-"]).stdout
        files = json.loads(report)["files"].items()
        return {
            (str((self.tree / at).resolve()), n) for at, it in files for n in it["executed_lines"]
        }

    def lines_of(self, out: Path) -> dict[tuple[str, int], bool]:
        """Those inside functions, and whether each was reached."""
        self.call(["fairwing", "report", out, "--lcov", out / "lines"])
        lines, file = {}, ""
        for key, rest in re.findall(r"^(SF|DA):(.*)", (out / "lines").read_text(), re.MULTILINE):
            if key == "SF":
                file = str((self.tree / rest).resolve())
            else:
                lines[file, int(rest.split(",")[0])] = rest.split(",")[1] != "0"
        return lines

    def drop_tests(self) -> None:
        for path in list(self.tree.rglob("test*")):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def past_bugs(work: Workspace) -> str:
    """Which bugs from changelogs give a finding that the mended release passes."""
    fixes = [at for at in _FIXES if os.environ.get("PACKAGE_HALF", _half(at)) == _half(at)]
    _install_libraries(work)
    rows = on_each_core(lambda fix: _row_of(work, fix), fixes)
    return markdown(["Release", "half", "bugs", "Fairwing", *_PEERS], rows)


def _half(fix: _Fix) -> str:
    return "held out" if fix.is_held_out else "tuned"


def _row_of(work: Workspace, fix: _Fix) -> list[str]:
    """Peers are raced only on the half that is held out."""
    with scratch_folder(work, f"past-{fix.package}-{fix.broken}") as folder:
        broken, mended = (_Release(work, folder, fix.package, at) for at in fix[1:3])
        findings = sorted(broken.fuzz(folder / "out"), key=lambda at: bool(at["doubt"]))
        named = ((at["summary"].partition(":")[0] + "?" * bool(at["doubt"]), at) for at in findings)
        cells = [[kind for kind, at in named if any(_credited([kind], fix)) and mended.passes(at)]]
        for name, backend in _PEERS.items():
            (own := folder / name).mkdir()
            if fix.is_held_out:
                broken.ghostwritten("search", own, backend, str(_SECONDS))
            cells.append(mended.ghostwritten("replay", own) if any(own.glob("*.call")) else [])
    row = [f"{fix.package} {fix.broken}", _half(fix), fix.raised]
    row += (" ".join(_credited(each, fix)) or "-" for each in cells)
    print(*row, sep=" | ", file=sys.stderr)
    return row


def _credited(kinds: list[str], fix: _Fix) -> Iterator[str]:
    """One for each bug. A finding with a doubt has a question mark."""
    wanted = Counter(fix.raised.split())
    for kind in kinds:
        if word := next((at for at in +wanted if kind.rstrip("?").endswith(at)), None):
            wanted[word] -= 1
            yield kind


def _install_libraries(work: Workspace) -> None:
    if not (folder := work.root / _LIBRARY_FOLDER).exists():
        run([sys.executable, "-m", "pip", "install", f"--target={folder}", *_LIBRARIES])


def _current_row(work: Workspace, package: str, version: str) -> list[str]:
    with scratch_folder(work, f"current-{package}") as folder:
        release = _Release(work, folder, package, version)
        findings, tested = release.fuzz(folder / "with"), release.lines_of_tests()
        lines, status = release.lines_of(folder / "with"), status_of(folder / "with")
        release.drop_tests()
        release.fuzz(folder / "without")
        alone = release.lines_of(folder / "without")
    sure = [each for each in findings if not each["doubt"]]
    for each in sure:  # for whoever labels them
        print(f"  {each['summary']}: {each['arguments']!r:.300}", file=sys.stderr)
    theirs, functions = len(tested & lines.keys()), status["functions"]
    shares = [f"{sum(each.values()) / theirs:.0%}" if theirs else "-" for each in (lines, alone)]
    counts = [str(len(sure)), str(len(findings) - len(sure))]
    row = [package, f"{functions['reached']} of {functions['total']}", *shares, *counts]
    print(*row, sep=" | ", file=sys.stderr)
    return row


def current_packages(work: Workspace) -> str:
    """Functions that return, and lines against the package's own tests, with them and without."""
    _install_libraries(work)
    rows = on_each_core(lambda each: _current_row(work, *each), _CURRENT)
    header = [
        "Package",
        "functions",
        "lines, of its tests'",
        "without tests",
        "findings",
        "doubted",
    ]
    return markdown(header, rows)
