"""Which checks a library loses: all but those that the seeds violate or blind mutants set off."""

import json
import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.flavours import COMMON_FLAGS
from bench.programs import CLANG, run
from bench.removed.checks import rewritten
from bench.removed.judge import Judge, build_judge, judge_in
from bench.seeds import seed_folder
from bench.sources import prepare_source
from bench.targets import Target
from bench.workspace import Workspace, is_current, record_key, write_record

BLIND_MUTANTS = 3000
# The compiler drops what follows the 0, so no engine gets a comparison or a constant from it.
_LEFT_OUT = "(0 && ({}))"


def removed_checks(work: Workspace, target: Target) -> set[str]:
    """Their names. The first call for a library builds its judge and chooses them."""
    folder, tree = work.removed(target.name), prepare_source(work, target)
    seeds = sorted(seed_folder(target.name, "removed", work).iterdir())
    record = folder / "removed.json"
    key = record_key(target, target.harness.read_text(), [seed.name for seed in seeds])
    with work.lock(f"removed-{target.name}"):
        if not is_current(record, key):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            _build_judge(folder, tree, target)
            with judge_in(folder) as judge:
                removed = choose(judge, seeds, folder / "mutant")
            write_record(record, {"key": key, "removed": sorted(removed)})
            print(
                f"{target.name} loses {len(removed)} of {len(judge.names)} checks", file=sys.stderr
            )
    return set(json.loads(record.read_text())["removed"])


def without_checks(work: Workspace, target: Target, file: Path, removed: set[str]) -> bytes:
    """The preprocessed text of one of the library's files."""
    text = (work.removed(target.name) / f"{file.stem}.i").read_bytes()
    return rewritten(text, lambda name: _LEFT_OUT if name in removed else "{}")


def choose(
    judge: Judge, seeds: list[Path], scratch: Path, mutants: int = BLIND_MUTANTS
) -> set[str]:
    removed = set(judge.names)
    for seed in seeds:
        while violated := judge.violated(seed, removed):
            removed.remove(violated[0])
    for mutant in _blind_mutants([seed.read_bytes() for seed in seeds], mutants):
        scratch.write_bytes(mutant)
        while judge.ending(scratch, removed) != "passed" and judge.ending(scratch, ()) == "passed":
            if not (violated := judge.violated(scratch, removed)):
                break  # it failed by chance, as by running slowly
            enough = (
                name for name in violated if judge.ending(scratch, removed - {name}) == "passed"
            )
            removed.remove(next(enough, violated[0]))
    return removed


def _blind_mutants(seeds: list[bytes], count: int) -> Iterator[bytes]:
    """Each has up to four short stretches overwritten, inserted or deleted."""
    chance = random.Random(1)
    for _ in range(count):
        mutant = bytearray(chance.choice(seeds))
        for _ in range(chance.randint(1, 4)):
            at, size = chance.randint(0, len(mutant)), chance.choice((1, 1, 2, 4))
            old, new = chance.choice(((size, size), (size, size), (0, size), (size, 0)))
            mutant[at : at + old] = chance.randbytes(new)
        yield bytes(mutant)


def _build_judge(folder: Path, tree: Path, target: Target) -> None:
    texts = {}
    for file in target.source_files(tree):
        output, flags = folder / f"{file.stem}.i", [*COMMON_FLAGS, *target.library_flags()]
        run([CLANG, *flags, "-E", file.relative_to(tree), "-o", output], cwd=tree)
        texts[file.stem] = output.read_bytes()
    harness = folder / "harness.judged.o"
    flags = [*COMMON_FLAGS, "-fsanitize=address", *target.flags.split()]
    run([CLANG, *flags, "-c", target.harness, "-o", harness], cwd=tree)
    build_judge(folder, texts, harness, target.libraries.split())
