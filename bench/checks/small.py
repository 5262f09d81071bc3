"""Checks on harnesses of a few lines."""

import random
import shutil
import statistics
from pathlib import Path

from bench.checks.scratch import compile_body, compile_file, scratch_folder, timed
from bench.programs import CLANG
from bench.tables import markdown
from bench.workspace import BENCH, Workspace

_EMPTY_RUNS = 20_000_000
_TRIALS = 3


def empty(work: Workspace) -> str:
    """Executions a second of a harness that does nothing, start-up included."""
    with scratch_folder(work, "empty") as folder:
        ours = compile_body(folder, "", "fairwing-cc")
        peer = compile_body(folder, "", CLANG, "-fsanitize=fuzzer")
        pairs = [
            (
                timed([peer, f"-runs={_EMPTY_RUNS}", "-verbosity=0"]),
                timed(
                    ["fairwing", "fuzz", ours, "--out", folder / str(n), f"--runs={_EMPTY_RUNS}"]
                ),
            )
            for n in range(_TRIALS)
        ]
    theirs, mine = (_EMPTY_RUNS / statistics.median(times) for times in zip(*pairs, strict=True))
    row = ["empty", f"{theirs:,.0f}", f"{mine:,.0f} ({mine / theirs:.1f}x)"]
    return markdown(["Harness", "libfuzzer", "fairwing"], [row])


def puzzles(work: Workspace) -> str:
    """Seconds for the whole command to solve each puzzle from no seeds: median and slowest."""
    rows = []
    with scratch_folder(work, "puzzles") as folder:
        for source in sorted((BENCH.parent / "tests" / "puzzles").glob("*.c")):
            row = [source.name]
            for flags in ([], ["-fsanitize=address"]):
                row.append(
                    _solve(compile_file(source, folder / "harness", "fairwing-cc", *flags), folder)
                )
            rows.append(row)
        for source in sorted((BENCH.parent / "tests" / "puzzles").glob("*.py")):
            rows.append([source.name, _solve(f"{source}:target", folder), ""])
    return markdown(["Puzzle", "plain", "ASan"], rows)


def _solve(target: str | Path, folder: Path) -> str:
    times = []
    for trial in range(_TRIALS):
        options = ["--stop-on-finding", "--time=60", f"--seed={trial}"]
        times.append(timed(["fairwing", "fuzz", target, "--out", folder / "out", *options], (1,)))
        shutil.rmtree(folder / "out")
    return f"{statistics.median(times):.1f} ({max(times):.1f})"


def shrink(work: Workspace) -> str:
    """Seconds to shrink 15,000 bytes, of which four matter, under ASan."""
    body = 'if (memmem(data, size, "[[", 2) && memmem(data, size, "]]", 2)) sink = data[size];'
    noise = bytes(random.Random(1).choices(b"abcdefgh \n", k=14_996))
    with scratch_folder(work, "shrink") as folder:
        harness = compile_body(folder, body, "fairwing-cc", "-fsanitize=address")
        (folder / "big").write_bytes(noise[:4001] + b"[[" + noise[4001:9003] + b"]]" + noise[9003:])
        seconds = timed(["fairwing", "shrink", harness, folder / "big", "-o", folder / "small"])
        size = (folder / "small").stat().st_size
    return markdown(["Bytes before", "after", "seconds"], [["15,000", str(size), f"{seconds:.1f}"]])


def seeds(work: Workspace) -> str:
    """Seconds for the whole command to load seed files, of which every tenth is kept."""
    body = """
    static const uint8_t table[1 << 16] = {1};
    if (size > 1) sink = table[data[0] | data[1] << 8];
    """
    rows = []
    with scratch_folder(work, "seeds") as folder:
        harness = compile_body(folder, body, "fairwing-cc")
        for count in (0, 10_000, 100_000):
            home = folder / f"seeds-{count}"
            home.mkdir()
            for number in range(count):
                (home / str(number)).write_bytes(
                    (number // 10).to_bytes(2, "little") + b"%98d" % number
                )
            options = ["--seeds", str(home), "--runs", str(count + 1)]
            seconds = timed(
                ["fairwing", "fuzz", harness, "--out", folder / f"out-{count}", *options]
            )
            rows.append([f"{count:,}", f"{seconds:.2f}"])
    return markdown(["Seed files", "seconds"], rows)
