"""Removed checks that are set off from a library's headers, and by its hand-written harness."""

import contextlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.checks.scratch import on_each_core, scratch_folder, timed
from bench.programs import CLANG, resolve, run
from bench.removed.choice import removed_checks, without_checks
from bench.removed.judge import judge_in
from bench.seeds import seed_folder
from bench.sources import prepare_source
from bench.tables import markdown
from bench.targets import target_named
from bench.workspace import BENCH, Workspace
from fairwing import installation
from fairwing.options import TargetOptions
from fairwing.targets.library import BuiltLibrary
from fairwing.targets.recognise import recognise

_SECONDS, _TRIALS = 60, 3
_HEADERS = {"libpng": "png.h", "lcms": "include/lcms2.h"}


def library_bugs(work: Workspace) -> str:
    """Checks set off in 60 s on one core, with the same seeds, from headers and with a harness."""
    with scratch_folder(work, "library-bugs") as folder:
        rows = [row for name in _HEADERS for row in _rows(work, name, folder / name)]
    return markdown(["Library", "harness", "headers", "with no doubt", "the harness's too"], rows)


def _rows(work: Workspace, name: str, tree: Path) -> Iterator[list[str]]:
    """One for each trial."""
    target = target_named(name)
    removed = removed_checks(work, target)
    shutil.copytree(prepare_source(work, target), tree)
    for file in (sources := target.source_files(tree)):
        file.write_bytes(without_checks(work, target, file, removed))
    flags = [*target.flags.split(), *target.libraries.split(), "-w"]
    unstubbed = [*flags, *(f"-Dstub_{each}={each}" for each in target.stubs.split())]
    header, seeds = tree / _HEADERS[name], seed_folder(name, "removed", work)
    judge_of_calls = _judge_of_calls(work, name, tree, [header, *sources], unstubbed)

    def findings_of(way: tuple[Path, list[str], int]) -> list[dict[str, Any]]:
        first, cflags, trial = way
        out = tree.with_name(f"{name}-{trial}{first.suffix}")
        command: list[str | Path] = [*resolve(["fairwing"]), "fuzz", first, *sources, "--out", out]
        command += f"--seeds={seeds}", f"--time={_SECONDS}s", f"--seed={trial}"
        command += f"--cflags={' '.join(cflags)}", "--sanitize=address"
        timed(["env", "-C", tree, f"FAIRWING_CC={CLANG}", *command], (0, 1))
        return list(json.loads(run(["fairwing", "findings", out, "--json"]))["findings"])

    for trial in range(1, _TRIALS + 1):
        ways = (target.harness, flags, trial), (header, unstubbed, trial)
        theirs, own = on_each_core(findings_of, ways)
        with judge_in(work.removed(name)) as judge:
            by_harness = judge.credits(_inputs_of(theirs), removed)
        with judge_in(judge_of_calls) as judge:
            by_headers = judge.credits(_inputs_of(own), removed)
            believed = judge.credits(_inputs_of([at for at in own if not at["doubt"]]), removed)
        counts = by_harness, by_headers, believed, by_harness.keys() & by_headers
        yield [name, *(str(len(each)) for each in counts)]


def _inputs_of(findings: list[dict[str, Any]]) -> list[Path]:
    return [
        Path(at) for each in findings for at in (each["input"], each["original"], *each["variants"])
    ]


def _judge_of_calls(
    work: Workspace, name: str, tree: Path, words: list[Path], flags: list[str]
) -> Path:
    """The harness's judge, with the dispatcher in the harness's place."""
    options = TargetOptions(cflags=tuple(flags), sanitize="none")
    with contextlib.chdir(tree), recognise(words, options).built(lambda activity: None) as built:
        assert isinstance(built, BuiltLibrary)
        text = f"{built.learnt.dispatcher}\nvoid *__fairwing_shared;\n"
    (tree / "calls.c").write_text(text)
    stubs = [f"-Wl,--defsym=stub_{at}={at}" for at in target_named(name).stubs.split()]
    inputs: list[str | Path] = [BENCH / "judge.c", "calls.c", work.removed(name) / "judged.a"]
    calls = installation.runtime_file("libfairwing-calls.a")
    run(
        [CLANG, "-O2", "-fsanitize=address", *inputs, calls, *flags, *stubs, "-o", "judge"],
        cwd=tree,
    )
    shutil.copy(work.removed(name) / "checks.txt", tree)
    return tree
