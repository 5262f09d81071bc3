"""The Markdown report of everything that was run under one name."""

from pathlib import Path

from bench import results, tables
from bench.experiment import Experiment, experiments
from bench.plot import plot_timelines
from bench.removed import tables as removed
from bench.workspace import BenchError

_SECTIONS = (
    (
        tables.branches,
        "Branches",
        "Median and range of llvm-cov's count. The normalised score is FuzzBench's: the median "
        "as a percentage of the best engine's, averaged over targets.",
    ),
    (
        tables.against_better_peer,
        "Against the better peer",
        "Ratio of median branches, two-sided Mann-Whitney p, and Vargha-Delaney A12.",
    ),
    (
        removed.set_off,
        "Removed checks set off",
        "Median and range of a trial, and the sum of the medians for each group of libraries.",
    ),
    (
        removed.against_best_peer,
        "Removed checks against the best peer",
        "The ratio of those sums, the time to reach the peer's, and how many were found in some "
        "trial of all that any peer found.",
    ),
    (removed.misses, "Removed checks that only peers set off", "The held-out ones are left out."),
    (
        tables.speed,
        "Executions a second",
        "Median, with the ratio to libFuzzer's. Start-up time counts.",
    ),
    (
        tables.exclusive_branches,
        "Branches that only one engine reached",
        "Reached in at least one of this engine's trials, and in none of the others'.",
    ),
    (
        tables.time_to_match,
        "Time to match each peer's final coverage",
        "Median over trials of the first snapshot at or above the peer's final median.",
    ),
    (tables.corpus_size, "Corpus size", "Median number of files, with the ratio to libFuzzer's."),
    (
        tables.campaign_cost,
        "Cost of the campaign process",
        "Median share of the core and peak resident memory of Python, without the workers.",
    ),
    (
        tables.crashes,
        "Crashes and hangs",
        "Sum over trials. Each engine groups failures differently, so these do not rank them.",
    ),
)


def write_report(folder: Path, out: Path) -> str:
    """Write `report.md` and its plots into `out`, and return the text."""
    finished = results.load(folder)
    if not finished:
        raise BenchError(f"There are no finished trials in {folder}.")
    out.mkdir(parents=True, exist_ok=True)
    blocks = [f"# Benchmark: {folder.name}"]
    for data in experiments(finished):
        blocks += _describe(data, out)
    text = "\n\n".join(blocks) + "\n"
    (out / "report.md").write_text(text)
    return text


def _describe(data: Experiment, out: Path) -> list[str]:
    blocks = [f"## {data.start.capitalize()} start, {data.seconds} s"]
    for make_table, title, caption in _SECTIONS:
        if table := make_table(data):
            blocks += [f"### {title}", caption, table]
    if any(result.timeline for result in data.results):
        image = f"coverage-{data.start}-{data.seconds}s.png"
        plot_timelines(data, out / image)
        blocks += ["### Coverage over time", f"![Median and range of branches over time]({image})"]
    return blocks
