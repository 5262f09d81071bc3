"""Prints a line for each trial, and then a count of the outcomes."""

import difflib
import functools
import itertools
import json
import os
import subprocess
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from bench.oracles import edits
from bench.oracles.subjects import (
    C_SUBJECTS,
    MSAN,
    PLAIN,
    PYTHON_SUBJECTS,
    SANITIZED,
    Edit,
    Subject,
    Trial,
)
from bench.programs import Command
from bench.workspace import DEFAULT_ROOT, BenchError, Workspace

Outcomes = Iterator[tuple[object, Trial]]
_LONG_RUN = 3
_SWITCH = "int is_kept(int edit);"
_SWITCH_SOURCE = '#include <stdlib.h>\nint is_kept(int it) { return it != atoi(getenv("EDIT")); }\n'


def _compared(subject: Subject, changes: list[Edit], seconds: float) -> Trial:
    words: Command = ["--against", subject.unchanged]
    before = {each.file: each.file.read_text("latin-1") for each in changes}
    with subject.edited(changes):
        if not subject.is_python:  # two builds do not say what has changed
            sides = ((str(at), before[at], at.read_text("latin-1")) for at in before)
            diffs = (
                difflib.unified_diff(old.splitlines(True), new.splitlines(True), name, name)
                for name, old, new in sides
            )
            (patch := subject.folder / "patch").write_text("".join(itertools.chain(*diffs)))
            words = [*words, "--diff", patch]
        trial = subject.trial([subject.target(PLAIN), *words], seconds)
    is_failure = not subject.is_python and any(at["kind"] != "difference" for at in trial.findings)
    return subject.due_to_edit(trial, subject.unchanged) if is_failure else trial


def altered(subject: Subject, count: int, seconds: float) -> Outcomes:
    """Until `count` edits have been found, at any time in a run that is `_LONG_RUN` times as long.

    An edit that does not compile, or that breaks the import, is passed over.
    """
    for edit in subject.edits(edits.altering):
        try:
            yield edit, (trial := _compared(subject, [edit], _LONG_RUN * seconds))
        except BenchError:
            continue
        if not (count := count - bool(trial.findings)):
            return


def reworded(subject: Subject, count: int, seconds: float) -> Outcomes:
    changes = subject.edits(edits.rewording)[:count]
    yield f"{len(changes)} changes together", _compared(subject, changes, seconds)


def uninitialised(subject: Subject, count: int, seconds: float) -> Outcomes:
    """Of the edits for which MSan objects to the saved corpus. One build has a switch for each."""
    candidates = subject.edits(edits.uninitialising)
    switched = [
        each._replace(text=each.text.replace("(0)", f"(({{ {_SWITCH} is_kept({at}); }}))", 1))
        for at, each in enumerate(candidates)
    ]
    (switch := subject.folder / "switch.c").write_text(_SWITCH_SOURCE)
    with subject.edited(switched):
        command = [
            subject.target(MSAN, "msan", switch, "-fsanitize=fuzzer"),
            "-runs=0",
            "-timeout=5",
        ]
        command.append(str(subject.corpus))

    def objects(edit: int) -> bool:
        variables = os.environ | {"EDIT": str(edit), "MSAN_OPTIONS": "symbolize=0"}
        done = subprocess.run(command, env=variables, capture_output=True, cwd=subject.folder)
        return b"use-of-uninitialized-value" in done.stderr

    if objects(-1):
        raise BenchError(f"MSan objects to the unchanged {subject.name}.")
    confirmed = itertools.islice(filter(objects, range(len(candidates))), count)
    yield from _each_alone(subject, (candidates[at] for at in confirmed), [], seconds)


def unchecked(subject: Subject, count: int, seconds: float) -> Outcomes:
    return _each_alone(subject, subject.edits(edits.unchecking)[:count], ["--faults"], seconds)


def _each_alone(
    subject: Subject, changes: Iterable[Edit], options: list[str], seconds: float
) -> Outcomes:
    """What the unedited library does wrong is left out."""
    unedited = subject.target(SANITIZED, "unedited")
    known = subject.trial([unedited, *options], seconds, stops=False).findings
    print(f"{subject.name} has before any edit: {[at['kind'] for at in known]}", flush=True)
    (baseline := subject.folder / "baseline.json").write_text(json.dumps({"findings": known}))
    for edit in changes:
        with subject.edited([edit]):
            words: Command = [subject.target(SANITIZED), *options, "--baseline", baseline]
            trial = subject.trial(words, seconds)
            own = subject.due_to_edit(trial, unedited)
            if trial.findings and not own.findings:  # another bug has ended it
                own = subject.due_to_edit(subject.trial(words, seconds, stops=False), unedited)
        yield edit, own


def unchanged(subject: Subject, count: int, seconds: float) -> Outcomes:
    yield "as it is", subject.trial([subject.target(SANITIZED)], seconds, stops=False)


_MEASURES: dict[str, Callable[[Subject, int, float], Outcomes]] = {
    each.__name__: each for each in (altered, reworded, uninitialised, unchecked, unchanged)
}


def main(
    measure: Annotated[str, typer.Argument(help=f"One of: {', '.join(_MEASURES)}.")],
    subjects: Annotated[list[str] | None, typer.Argument(help="Else all that suit it.")] = None,
    count: Annotated[int, typer.Option(help="Edits of each subject.")] = 10,
    seconds: Annotated[float, typer.Option(help="For each trial.")] = 30,
    work: Path = DEFAULT_ROOT,
) -> None:
    suited = C_SUBJECTS + PYTHON_SUBJECTS * (measure in ("altered", "reworded"))
    outcomes: Counter[str] = Counter()
    for subject in map(functools.partial(Subject, Workspace(work)), subjects or suited):
        for what, (found, spent) in _MEASURES[measure](subject, count, seconds):
            kinds = " ".join(sorted({at["kind"] for at in found})) or "nothing"
            is_late = measure == "altered" and bool(found) and spent > seconds
            outcomes[kinds + " too late" * is_late] += 1
            print(f"{subject.name} {what}: {kinds} in {spent:.1f} s", flush=True)
    print(", ".join(f"{number} {kinds}" for kinds, number in outcomes.most_common()))


typer.run(main)
