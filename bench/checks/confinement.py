"""What confinement costs, against --unconfined in the same run."""

import contextlib
import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from bench.build import build, harness_path
from bench.checks.scratch import compile_body, scratch_folder, status_of, timed
from bench.coverage import input_files
from bench.programs import Command
from bench.seeds import seed_folder
from bench.tables import markdown
from bench.targets import TARGETS
from bench.workspace import BENCH, Workspace
from fairwing.abi.protocol import C
from fairwing.confinement import layers
from fairwing.model.batches import EditBatch
from fairwing.options import TargetOptions
from fairwing.search.mutate.steps import make_steps
from fairwing.targets.recognise import recognise
from fairwing.targets.target import Target
from fairwing.worker.worker import Worker

# What is switched off to get each layer. The first is no confinement at all.
_LAYERS = {"": "", "namespaces": "", "Landlock": "namespaces", "seccomp": "namespaces,landlock"}
_PROCESSES, _ROUNDS = 12, 20  # each process has a layout of memory, and so a speed, of its own
_ROUND_SECONDS = 0.02
_CAMPAIGNS = 6
_TOMLLIB = BENCH / "harnesses/python/tomllib_harness.py"
_WRITES_A_FILE = """int mkstemp(char *), close(int), unlink(const char *);
long write(int, const void *, size_t);
char name[] = "/tmp/inputXXXXXX";
int file = mkstemp(name);
sink = write(file, data, size) + close(file) + unlink(name);"""


@contextlib.contextmanager
def _started(target: Target, layer: str) -> Iterator[tuple[Worker, float]]:
    """Also the seconds that it took, with the probing of the layers."""
    os.environ["FAIRWING_WITHOUT"] = _LAYERS[layer]
    layers._working.cache_clear()
    began = time.monotonic()
    with Worker(target.with_options(unconfined=not layer, env=("FAIRWING_WITHOUT=",))) as worker:
        worker.start()
        yield worker, time.monotonic() - began
    os.environ.pop("FAIRWING_WITHOUT", None)


def _seconds_each(worker: Worker, data: bytes, count: int) -> float:
    outcome = worker.run(EditBatch(data, make_steps(C.FW_EDIT_FLIP, [0] * count, 0), None))
    return outcome.run_seconds / outcome.executions


def _row(name: str, target: Target, data: bytes) -> list[str]:
    starts, speeds = ({layer: list[float]() for layer in _LAYERS} for _ in range(2))
    for _ in range(_PROCESSES):
        with contextlib.ExitStack() as cleanup:
            started = {at: cleanup.enter_context(_started(target, at)) for at in _LAYERS}
            slowest = max(_seconds_each(worker, data, 100) for worker, _ in started.values())
            count = max(1, int(_ROUND_SECONDS / slowest))
            rounds = [
                [_seconds_each(worker, data, count) for worker, _ in started.values()]
                for _ in range(_ROUNDS)
            ]
            for layer, seconds in zip(_LAYERS, zip(*rounds, strict=True), strict=True):
                starts[layer].append(started[layer][1])
                speeds[layer].append(1 / statistics.median(seconds))
    start, speed = (statistics.median(each[""]) for each in (starts, speeds))
    return [name, f"{speed:,.0f}"] + [
        f"{statistics.median(speeds[layer]) / speed:.3f}, "
        f"{1000 * (statistics.median(starts[layer]) - start):+.0f} ms"
        for layer in filter(None, _LAYERS)
    ]


def _campaign_row(folder: Path, name: str, runs: int, words: Command) -> list[str]:
    """With one seed and a count of runs, both do the very same work."""
    speeds: dict[bool, list[float]] = {True: [], False: []}
    edges = set()
    for trial in range(_CAMPAIGNS):
        for is_confined in (trial % 2 == 0, trial % 2 == 1):
            out = folder / f"{name}-{trial}-{is_confined}"
            options = ["--seed=1", f"--runs={runs}", *([] if is_confined else ["--unconfined"])]
            timed(["fairwing", "fuzz", "--out", out, *options, *words], (0, 1))
            status = status_of(out)
            speeds[is_confined].append(status["executions"] / status["seconds"])
            edges.add(status["edges"])
    confined, free = (statistics.median(speeds[each]) for each in (True, False))
    return [name, f"{free:,.0f}", f"{confined / free:.3f}", ", ".join(map(str, sorted(edges)))]


def confined_campaigns(work: Workspace) -> str:
    """Executions a second of a campaign, unconfined; the ratio confined; and the edges of all."""
    build(work, ["libxml2", "xmllint", "readelf"], ["fairwing"])

    def words(name: str) -> Command:
        target, seeds = harness_path(name, "fairwing", work), seed_folder(name, "program", work)
        return ["--seeds", seeds, "--", target, *TARGETS[name].arguments.split()]

    cases: dict[str, tuple[int, Command]] = {
        "libxml2": (400_000, [harness_path("libxml2", "fairwing", work)]),
        "tomllib": (400_000, [_TOMLLIB]),
        "xmllint": (30_000, words("xmllint")),
        "readelf": (15_000, words("readelf")),
    }
    with scratch_folder(work, "confinement") as folder:
        rows = [_campaign_row(folder, name, *case) for name, case in cases.items()]
    return markdown(["Target", "unconfined", "confined", "edges"], rows)


def confinement(work: Workspace) -> str:
    """Executions a second of one input, unconfined; then each layer's ratio and added start."""
    build(work, ["libxml2", "xmllint"], ["fairwing"])
    xml = max(
        (at.read_bytes() for at in input_files(seed_folder("libxml2", "warm", work))), key=len
    )
    program = str(harness_path("xmllint", "fairwing", work)), *TARGETS["xmllint"].arguments.split()
    with scratch_folder(work, "confinement") as folder:
        cases: dict[str, tuple[list[Path], tuple[str, ...], bytes]] = {
            "libxml2": ([harness_path("libxml2", "fairwing", work)], (), xml),
            "tomllib": ([_TOMLLIB], (), b"[a]\nb = [1, 'c']"),
            "xmllint": ([], program, b"<a b='c'>d</a>"),
            "only a temporary file": (
                [compile_body(folder, _WRITES_A_FILE, "fairwing-cc")],
                (),
                xml,
            ),
        }
        rows = [
            _row(name, recognise(paths, TargetOptions(timeout=10, program=words)), data)
            for name, (paths, words, data) in cases.items()
        ]
    return markdown(["Target", "unconfined", *filter(None, _LAYERS)], rows)
