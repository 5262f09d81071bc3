"""Aiming at a change, from a saved corpus."""

import shutil
import statistics
import subprocess
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from bench.build import build, harness_path
from bench.checks.scratch import on_each_core, scratch_folder
from bench.coverage import source_coverage
from bench.planted.bug import Bug
from bench.planted.changes import BUGS
from bench.programs import resolve, run
from bench.seeds import dictionary_path, seed_folder
from bench.tables import markdown
from bench.workspace import BenchError, Workspace
from fairwing.store.folder import Folder

_TARGETS, _FLAVOURS = ("sqlite", "libxml2"), ("fairwing-plain+changes", "fairwing+changes")
_SAVED_SECONDS, _AIMED_SECONDS, _UNAIMED_SECONDS = 60, 60, 180
_SAMPLED = {"sqlite": "sqlite3.c", "libxml2": "parser.c"}
_HUNK_LINES, _HUNKS = 10, 400


def saved_campaign(target: str, work: Workspace) -> Path:
    """A minute on the unchanged library, with its seeds. It is made once."""
    if not (out := work.root / "saved" / target).exists():
        words: list[str | Path] = [
            "--seeds",
            seed_folder(target, "sanitized", work),
            f"--time={_SAVED_SECONDS}",
        ]
        words += [f"--dict={path}" for path in [dictionary_path(target, "sanitized")] if path]
        command = ["fairwing", "fuzz", harness_path(target, "fairwing", work), *words]
        subprocess.run(resolve([*command, f"--out={out}.partial"]), capture_output=True)
        Path(f"{out}.partial").rename(out)
    return out


def _diff_of(file: Path, spans: Iterable[range]) -> str:
    lines = file.read_text("latin-1").split("\n")
    hunks = (
        f"@@ -{span.start - 1},0 +{span.start},{len(span)} @@\n"
        + "".join(f"+{lines[number - 1]}\n" for number in span)
        for span in spans
    )
    return f"--- {file}\n+++ {file}\n{''.join(hunks)}"


def _seconds_to(bugs: Sequence[Bug], is_aimed: bool, work: Workspace) -> dict[str, float]:
    """From the start of the command, so loading the corpus counts. Unfound ones are left out."""
    target, limit = bugs[0].target, _AIMED_SECONDS if is_aimed else _UNAIMED_SECONDS
    plain, checking = (harness_path(target, each, work) for each in _FLAVOURS)
    with scratch_folder(work, f"changes-{bugs[0].name}-{is_aimed}") as folder:
        shutil.copytree(saved_campaign(target, work), folder / "out")
        command: list[str | Path] = [
            "fairwing",
            "fuzz",
            plain,
            "--check",
            checking,
            "--out=out",
            "--writable=.",
            f"--dict={dictionary_path(target, 'sanitized')}",
            f"--time={limit}",
        ]
        if is_aimed:
            file = plain.with_name(bugs[0].file)
            first = file.read_text("latin-1").partition(bugs[0].statement())[0].count("\n") + 1
            span = range(first, first + bugs[0].statement().count("\n") + 1)
            (folder / "change.diff").write_text(_diff_of(file, [span]), "latin-1")
            command.append("--diff=change.diff")
        markers, began = {bug.name: folder / f"bug-{bug.name}" for bug in bugs}, time.time()
        quiet = subprocess.DEVNULL
        with subprocess.Popen(resolve(command), cwd=folder, stdout=quiet, stderr=quiet) as process:
            while process.poll() is None and not all(map(Path.exists, markers.values())):
                time.sleep(0.2)
            process.terminate()
        if process.returncode not in (0, 1):
            raise BenchError(f"Exit status {process.returncode} from {command}")
        found = {name: at.stat().st_mtime - began for name, at in markers.items() if at.exists()}
        return {name: seconds for name, seconds in found.items() if seconds <= limit}


def _prove(bug: Bug, work: Workspace) -> None:
    with scratch_folder(work, "witness") as folder:
        (folder / "witness").write_bytes(bug.witness)
        harness = harness_path(bug.target, _FLAVOURS[1], work)
        subprocess.run([harness, "--unconfined", "witness"], cwd=folder, capture_output=True)
        if not (folder / f"bug-{bug.name}").exists():
            raise BenchError(f"The witness of {bug.name} does not prove it.")


def changes(work: Workspace) -> str:
    """Seconds to each of ten new bugs from a saved corpus, with --diff and without."""
    build(work, list(_TARGETS), ["fairwing", *_FLAVOURS])
    for bug in BUGS:
        _prove(bug, work)
    on_each_core(lambda target: saved_campaign(target, work), _TARGETS)
    runs = [([bug for bug in BUGS if bug.target == target], False) for target in _TARGETS]
    runs += [([bug], True) for bug in BUGS]
    results = on_each_core(lambda each: _seconds_to(*each, work), runs)
    unaimed, aimed = (
        {name: seconds for each in part for name, seconds in each.items()}
        for part in (results[: len(_TARGETS)], results[len(_TARGETS) :])
    )
    rows, ratios = [], []
    for name in (bug.name for bug in BUGS):
        # A miss counts against aiming: as never with it, and as just past the limit without.
        ratios.append(aimed.get(name, float("inf")) / unaimed.get(name, _UNAIMED_SECONDS))
        cells = (f"{each[name]:.1f}" if name in each else "-" for each in (unaimed, aimed))
        rows.append([name, *cells, f"{ratios[-1]:.2f}"])
    rows.append(
        ["found; median", str(len(unaimed)), str(len(aimed)), f"{statistics.median(ratios):.2f}"]
    )
    header = [
        "Change",
        f"unaimed, of {_UNAIMED_SECONDS} s",
        f"aimed, of {_AIMED_SECONDS} s",
        "ratio",
    ]
    return markdown(header, rows)


def reached(work: Workspace) -> str:
    """Whether llvm-cov agrees on which lines a corpus reaches, of hunks spread over one file."""
    rows = []
    for target, name in _SAMPLED.items():
        file, corpus = work.source(target) / name, saved_campaign(target, work) / "corpus"
        count = file.read_bytes().count(b"\n")
        starts = range(2, count - _HUNK_LINES, max(2 * _HUNK_LINES, count // _HUNKS))
        with scratch_folder(work, "reached") as folder:
            diff = _diff_of(file, (range(at, at + _HUNK_LINES) for at in starts))
            (folder / "change.diff").write_text(diff, "latin-1")
            runs = 1 + len(list(corpus.iterdir()))  # the empty input, and then these
            words: list[str | Path] = [
                "--seeds",
                corpus,
                f"--runs={runs}",
                "--out=out",
                "--diff=change.diff",
            ]
            run(["fairwing", "fuzz", harness_path(target, "fairwing", work), *words], cwd=folder)
            with Folder(folder / "out", writable=False) as campaign:
                lines = campaign.changed_lines()
        assert lines
        (ours,), theirs = lines.reached.values(), source_coverage(target, corpus, work=work).lines
        wrong = [is_run for line, is_run in ours.items() if is_run != ((name, line) in theirs)]
        counts = len(ours), sum(ours.values()), sum(wrong), len(wrong) - sum(wrong)
        rows.append([target, *(f"{each:,}" for each in counts)])
    header = ["Target", "lines of code", "called reached", "wrongly so", "wrongly called unreached"]
    return markdown(header, rows)
