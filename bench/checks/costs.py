"""What probes, sanitizers and the pass cost, each against its baseline in the same run."""

import contextlib
import os
import random
import statistics
from collections.abc import Iterator
from pathlib import Path

from bench.build import build, harness_path
from bench.checks.scratch import scratch_folder, timed
from bench.coverage import input_files
from bench.flavours import COMMON_FLAGS, PROBE_KINDS, WITH_BUGS
from bench.programs import CLANG
from bench.seeds import targets_with
from bench.sources import prepare_source
from bench.tables import markdown
from bench.targets import TARGETS
from bench.workspace import BenchError, Workspace
from fairwing.model import EditBatch, RunBatch, Target
from fairwing.protocol import C
from fairwing.search.steps import make_steps
from fairwing.worker.worker import Worker

_SAMPLE = 200  # inputs
_SECONDS = 0.4  # of one measurement, roughly
_ROUNDS = 3


@contextlib.contextmanager
def _pinned() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


def _fixed_corpus(work: Workspace, target: str) -> list[Path]:
    """libFuzzer's, so that it does not favour what Fairwing keeps."""
    folders = sorted(work.root.glob(f"results/*/cold-*/{target}/libfuzzer/*/out/corpus"))
    if not folders:
        raise BenchError(
            f"This needs a corpus. First: python -m bench run --name main --targets {target}"
        )
    return input_files(folders[0])


def _seconds(harness: Path, corpus: list[bytes], sample: list[bytes], repeats: int) -> float:
    """For an execution of the sample, once the corpus's marks are known, as in a long campaign."""
    with Worker(Target(harness, timeout_seconds=10)) as worker:
        while corpus:
            corpus = corpus[worker.run(RunBatch(corpus)).steps_begun :]
        unchanged = make_steps(C.FW_EDIT_FLIP, [0] * repeats, 0)
        outcomes = [worker.run(EditBatch(data, unchanged, None)) for data in sample]
    return sum(each.run_seconds for each in outcomes) / sum(each.executions for each in outcomes)


def _prepared(
    work: Workspace, target: str, harness: Path
) -> tuple[list[Path], list[bytes], list[bytes], int]:
    files = _fixed_corpus(work, target)
    chosen = random.Random(1).sample(files, min(_SAMPLE, len(files)))
    corpus, sample = ([path.read_bytes() for path in each] for each in (files, chosen))
    repeats = int(_SECONDS / len(sample) / _seconds(harness, corpus, sample, 10))
    return chosen, corpus, sample, max(10, repeats)


def probes(work: Workspace) -> str:
    """The data coverage paper's Figure 9: throughput lost to each kind of probe, beside edges."""
    names = targets_with("cold")
    kinds = [f"fairwing-{kind.lower()}s-only" for kind in ("Edge", *PROBE_KINDS)]
    build(work, names, flavours := [*kinds, "fairwing"])
    losses = {}
    with _pinned():
        for name in names:
            harnesses = [harness_path(name, flavour, work) for flavour in flavours]
            _, *inputs = _prepared(work, name, harnesses[-1])
            rounds = [[_seconds(each, *inputs) for each in harnesses] for _ in range(_ROUNDS)]  # type: ignore[arg-type]
            base, *others = map(min, zip(*rounds, strict=True))
            losses[name] = [1 - base / seconds for seconds in others]
    losses["median"] = list(map(statistics.median, zip(*losses.values(), strict=True)))
    rows = [[name, *(f"{loss:.0%}" for loss in each)] for name, each in losses.items()]
    return markdown(["Target", *(kind.lower() for kind in PROBE_KINDS), "all"], rows)


def sanitized(work: Workspace) -> str:
    """Executions a second of a fixed corpus under ASan. libFuzzer only replays it."""
    names, rows = targets_with("bugs"), []
    build(work, names, flavours := [name + WITH_BUGS for name in ("libfuzzer", "fairwing")])
    with _pinned(), scratch_folder(work, "sanitized") as folder, contextlib.chdir(folder):
        for name in names:
            peer, ours = (harness_path(name, flavour, work) for flavour in flavours)
            files, corpus, sample, repeats = _prepared(work, name, ours)
            repeats, theirs, mine = 3 * repeats, [], []
            for _ in range(_ROUNDS):
                mine.append(_seconds(ours, corpus, sample, repeats))
                # The difference leaves out its start-up and its reading of the files.
                short, long = (
                    timed([peer, "-detect_leaks=0", f"-runs={runs}", *files])
                    for runs in (1, 1 + repeats)
                )
                theirs.append((long - short) / repeats / len(files))
            rows.append([name, f"{1 / min(theirs):,.0f}", f"{min(theirs) / min(mine):.2f}x"])
    return markdown(["Target", "libfuzzer", "fairwing"], rows)


def compiling(work: Workspace) -> str:
    """Seconds to compile SQLite's one file."""
    target = TARGETS["sqlite"]
    source = prepare_source(work, target) / target.sources
    os.environ["FAIRWING_CC"] = CLANG
    with scratch_folder(work, "compiling") as folder:
        flags = [*COMMON_FLAGS, *target.library_flags(), "-c", str(source), "-o", f"{folder}/a.o"]
        peer, ours = (
            timed([CLANG, "-fsanitize=fuzzer-no-link", *flags]),
            timed(["fairwing-cc", *flags]),
        )
    return markdown(
        ["File", "libfuzzer", "fairwing"],
        [[source.name, f"{peer:.1f}", f"{ours:.1f} ({ours / peer:.2f}x)"]],
    )
