"""What probes, sanitizers and the pass cost, each against its baseline in the same run."""

import contextlib
import itertools
import os
import random
import statistics
from collections.abc import Iterator
from pathlib import Path

from bench.build import build, harness_path
from bench.checks.scratch import scratch_folder, timed
from bench.coverage import input_files
from bench.flavours import COMMON_FLAGS, PROBE_KINDS, variant_for
from bench.programs import CLANG
from bench.results import Trial
from bench.seeds import targets_with
from bench.sources import prepare_source
from bench.tables import markdown
from bench.targets import TARGETS
from bench.workspace import BenchError, Workspace
from fairwing.abi.protocol import C
from fairwing.model.batches import EditBatch, HavocBatch, RunBatch
from fairwing.options import TargetOptions
from fairwing.search.mutate.mutations import CLIMB, CLIMB_DEPTHS
from fairwing.search.mutate.steps import make_steps
from fairwing.targets.harness import Harness
from fairwing.targets.sanitizer_options import SMALL_RESERVES
from fairwing.worker.worker import Worker

_SAMPLE = 200  # inputs
_SECONDS = 0.4  # of one measurement, roughly
_ROUNDS = 5
_SAME_ASAN = f"ASAN_OPTIONS={SMALL_RESERVES}"  # as Fairwing sets it, which is faster
_LOGGED_RUNS = 5000  # about as many as a campaign makes in its first minute


@contextlib.contextmanager
def _pinned() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


def _fixed_corpus(work: Workspace, target: str) -> list[Path]:
    """libFuzzer's, so that it does not favour what Fairwing keeps."""
    folder = Trial("cold", 60, target, "libfuzzer", 1).folder(work.results("main")) / "out/corpus"
    if not folder.is_dir():
        raise BenchError(
            f"This needs a corpus. First: python -m bench run --name main --targets {target}"
        )
    return input_files(folder)


class _Timer:
    """Times a sample of a fixed corpus as mutants are run in a campaign that knows that corpus."""

    def __init__(self, worker: Worker, files: list[Path]) -> None:
        self._worker = worker
        self.files = random.Random(1).sample(files, min(_SAMPLE, len(files)))
        self._sample = [path.read_bytes() for path in self.files]
        corpus = [path.read_bytes() for path in files]
        while corpus:
            corpus = corpus[worker.run(RunBatch(corpus)).steps_begun :]

    def age_sites(self) -> None:
        """Sites go stale in logged runs. A batch of one execution is nothing else."""
        for data in itertools.islice(itertools.cycle(self._sample), _LOGGED_RUNS):
            self._worker.run(HavocBatch(data, 1, 0, CLIMB, CLIMB_DEPTHS, 0, 0))

    def repeats(self) -> int:
        return max(10, int(_SECONDS / len(self._sample) / self.seconds(10)))

    def seconds(self, repeats: int, resting: bool = False) -> float:
        """For one execution."""
        unchanged = make_steps(C.FW_EDIT_FLIP, [0] * repeats, 0)
        outcomes = [
            self._worker.run(EditBatch(data, unchanged, None, rests_stale_sites=resting))
            for data in self._sample
        ]
        return sum(each.run_seconds for each in outcomes) / sum(
            each.executions for each in outcomes
        )


@contextlib.contextmanager
def _timer(work: Workspace, target: str, flavour: str) -> Iterator[_Timer]:
    with Worker(Harness(harness_path(target, flavour, work), TargetOptions(timeout=10))) as worker:
        yield _Timer(worker, _fixed_corpus(work, target))


def _losses(work: Workspace, target: str, flavours: list[str]) -> list[float]:
    """Of each flavour against the first, with every site probed; then of the last, at rest."""
    with contextlib.ExitStack() as cleanup:
        timers = [cleanup.enter_context(_timer(work, target, flavour)) for flavour in flavours]
        timers[-1].age_sites()
        repeats = timers[-1].repeats()
        rounds = [
            [*(each.seconds(repeats) for each in timers), timers[-1].seconds(repeats, resting=True)]
            for _ in range(_ROUNDS)
        ]
    base, *others = map(min, zip(*rounds, strict=True))
    return [1 - base / seconds for seconds in others]


def probes(work: Workspace) -> str:
    """The data coverage paper's Figure 9: throughput lost to each kind of probe, beside edges."""
    names = targets_with("cold")
    kinds = [f"fairwing-{kind.lower()}s-only" for kind in ("Edge", *PROBE_KINDS)]
    build(work, names, flavours := [*kinds, "fairwing"])
    with _pinned():
        losses = {name: _losses(work, name, flavours) for name in names}
    losses["median"] = list(map(statistics.median, zip(*losses.values(), strict=True)))
    rows = [[name, *(f"{loss:.1%}" for loss in each)] for name, each in losses.items()]
    header = ["Target", *(kind.lower() for kind in PROBE_KINDS), "all", "all, stale sites at rest"]
    return markdown(header, rows)


def sanitized(work: Workspace) -> str:
    """Executions a second of a fixed corpus under ASan. libFuzzer only replays it."""
    names, rows = targets_with("warm"), []
    peer, ours = (name + variant_for("sanitized") for name in ("libfuzzer", "fairwing"))
    build(work, names, [peer, ours])
    with _pinned(), scratch_folder(work, "sanitized") as folder, contextlib.chdir(folder):
        for name in names:
            replay = ["env", _SAME_ASAN, str(harness_path(name, peer, work)), "-detect_leaks=0"]
            with _timer(work, name, ours) as timer:
                repeats, theirs, mine = 3 * timer.repeats(), [], []
                for _ in range(_ROUNDS):
                    mine.append(timer.seconds(repeats))
                    # The difference leaves out its start-up and its reading of the files.
                    short, long = (
                        timed([*replay, f"-runs={runs}", *timer.files]) for runs in (1, 1 + repeats)
                    )
                    theirs.append((long - short) / repeats / len(timer.files))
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
