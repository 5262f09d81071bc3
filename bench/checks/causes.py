"""Whether findings are explained and grouped as the removed checks say that they should be."""

import collections
import contextlib
import re
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bench.build import build, harness_path
from bench.checks.scratch import timed
from bench.removed.checks import range_checks
from bench.removed.choice import removed_checks
from bench.removed.judge import judge_in
from bench.seeds import dictionary_path, seed_folder
from bench.seeds.realistic import HELD_OUT
from bench.tables import markdown
from bench.targets import target_named
from bench.workspace import Workspace
from fairwing.model.causes import Condition
from fairwing.model.findings import Finding
from fairwing.model.listing import by_cause, grouped
from fairwing.options import TargetOptions
from fairwing.source.outline import outline_of
from fairwing.store.finding_files import FindingFiles
from fairwing.store.folder import Folder
from fairwing.targets.recognise import recognise
from fairwing.triage.causes.explaining import explain
from fairwing.triage.causes.lab import finished
from fairwing.triage.replayer import Replayer
from fairwing.triage.shrink.shrink import reduced, shrink

_TUNED = ("lcms", "libpng", "libexif", "freetype", "zstd")
_FLAVOURS = ["fairwing-plain+removed", "fairwing+removed"]
_SEARCH_SECONDS = 40
_SHRINK_SECONDS = 1.0  # as triage gives each of many findings
_HEADER = ["Library", "Findings", "Explained", "Bugs", "Causes", "That join two", "Bugs located"]
_HEADER += ["Located by the stack", "Median seconds"]
_NAME = re.compile(r"[A-Za-z_]\w*\b(?!\s*(?:->|\.|\())")  # of a variable, or of its last member


class Judged(NamedTuple):
    finding: Finding
    checks: frozenset[str]  # each of which, restored alone, makes its input pass
    seconds: float  # that its explanation took


def causes(work: Workspace) -> str:
    """Causes of the findings in libraries with checks removed, on those it was tuned on."""
    return _table(work, _TUNED)


def held_out_causes(work: Workspace) -> str:
    """The same on the held-out libraries."""
    return _table(work, HELD_OUT)


def _table(work: Workspace, libraries: tuple[str, ...]) -> str:
    results = {name: list(_judged_findings(work, name)) for name in libraries}
    counts = {name: _counts_of(work, name, judged) for name, judged in results.items()}
    counts["all"] = [sum(column) for column in zip(*counts.values(), strict=True)]
    results["all"] = [each for judged in results.values() for each in judged]
    medians = {
        name: statistics.median([each.seconds for each in judged] or [0])
        for name, judged in results.items()
    }
    return markdown(_HEADER, [[at, *map(str, counts[at]), f"{medians[at]:.1f}"] for at in counts])


def _campaign(work: Workspace, library: str) -> Path:
    """It is kept, so that two versions of the explanations can be tried on the same findings."""
    build(work, [library], _FLAVOURS, relink=True)
    plain, sanitized = (harness_path(library, flavour, work) for flavour in _FLAVOURS)
    if not (out := work.results("causes") / library).exists():
        tokens = dictionary_path(library, "removed")
        options: list[str | Path] = [
            "--seeds",
            seed_folder(library, "removed", work),
            f"--check={sanitized}",
        ]
        options += ["--out", out, "--time", f"{_SEARCH_SECONDS}s", "--seed", "1"]
        options += ["--dict", tokens] if tokens else []
        timed(["fairwing", "fuzz", plain, *options], statuses=(0, 1))
    return out


def _judged_findings(work: Workspace, library: str) -> Iterator[Judged]:
    """Those that a removed check accounts for, each shrunk and explained afresh."""
    out, removed = _campaign(work, library), removed_checks(work, target_named(library))
    named = recognise([harness_path(library, _FLAVOURS[-1], work)], TargetOptions())
    with contextlib.ExitStack() as cleanup:
        files = FindingFiles(folder := cleanup.enter_context(Folder(out, writable=True)))
        replayer = cleanup.enter_context(Replayer(cleanup.enter_context(named.built(print))))
        judge = cleanup.enter_context(judge_in(work.removed(library)))
        for record in files.listed():
            if record.kind != "crash" or not (failed := replayer.replay(files.inputs(record)[-1:])):
                continue
            signature = failed.diagnosis.signature
            if record.pending:
                steps = shrink(replayer, failed.data, signature)
                failed, record.pending = reduced(replayer, failed, steps, _SHRINK_SECONDS), False
            files.write_input(record, failed.data)
            if not (checks := judge.credits([files.finding(record).input], removed)):
                continue
            began = time.monotonic()
            if explained := finished(explain(replayer, failed.data, signature)):
                files.write_explanation(record, *explained)
            yield Judged(files.finding(record), frozenset(checks), time.monotonic() - began)
        files.save()
        folder.database.commit()


def _bugs_of(judged: list[Judged]) -> dict[str, str]:
    """By finding. Where several checks would each stop it, the fewest account for them all."""
    bugs: dict[str, str] = {}
    while left := [each for each in judged if each.finding.id not in bugs]:
        votes = collections.Counter(check for each in left for check in sorted(each.checks))
        check = max(votes, key=votes.__getitem__)
        bugs |= {each.finding.id: check for each in left if check in each.checks}
    return bugs


def _counts_of(work: Workspace, library: str, judged: list[Judged]) -> list[int]:
    bugs, checks = _bugs_of(judged), {each.finding.id: each.checks for each in judged}
    groups = grouped(by_cause([each.finding for each in judged]))
    joined = [at for at in groups if not frozenset.intersection(*(checks[each.id] for each in at))]
    tree, texts = work.source(library), _texts_of_checks(work, library)

    def located(conditions_of: Callable[[Finding], Sequence[Condition]]) -> int:
        right = (
            each.finding.id
            for each in judged
            for check in each.checks
            if _is_located(tree, conditions_of(each.finding), check, texts[check])
        )
        return len({bugs[key] for key in right})

    return [
        len(judged),
        sum(bool(each.finding.cause) for each in judged),
        len({*bugs.values()}),
        len(groups),
        len(joined),
        located(lambda finding: finding.cause.conditions if finding.cause else ()),
        located(lambda finding: [Condition(finding.at_fault, "")]),
    ]


def _texts_of_checks(work: Workspace, library: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    for path in work.removed(library).glob("*.i"):
        code = path.read_bytes()
        texts |= {at.name: code[at.start : at.end].decode("latin-1") for at in range_checks(code)}
    return texts


def _is_located(tree: Path, conditions: Sequence[Condition], check: str, text: str) -> bool:
    """Whether one is within the check's function, or its subject has a variable of the check."""
    file, line, _ = check.rsplit(":", 2)
    functions = outline_of(str(tree / file)).functions
    lines = next((each.lines for each in functions if int(line) in each.lines), range(0))
    variables = set(_NAME.findall(re.sub(r"sizeof\s*\([^()]*\)", "", text)))
    for place, said in conditions:
        subject = "".join(re.findall(r"^fails when `(.*?)`", said))
        is_within = place and Path(place.file).name == Path(file).name and place.line in lines
        if is_within or not variables.isdisjoint(_NAME.findall(subject)):
            return True
    return False
