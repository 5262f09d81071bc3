"""The report's Markdown tables. Each is empty when the results cannot fill it."""

import math
from collections.abc import Callable, Sequence
from statistics import geometric_mean, median

from bench import stats
from bench.experiment import PEERS, Experiment, Measure

Row = Sequence[str]
ABSENT = "-"
HEADLINE_ENGINES = (*PEERS, "fairwing")


def markdown(header: Row, rows: Sequence[Row]) -> str:
    """Padded, so that it also reads well in a terminal."""
    if not rows or len(header) < 2:
        return ""
    first, *widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * first, *("-" * (width - 1) + ":" for width in widths)]
    return "\n".join(
        "| " + " | ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) + " |"
        for row in (header, rule, *rows)
    )


def branches(data: Experiment) -> str:
    def cell(target: str, engine: str) -> str:
        values = data.values(target, engine)
        spread = f" ({min(values):,}-{max(values):,})" if len(values) > 1 else ""
        return f"{median(values):,.0f}{spread}"

    scores = stats.normalised_scores(data.medians(target) for target in data.targets)
    score_row = [f"{scores[name]:.1f}" if name in scores else ABSENT for name in data.engines]
    rows = [*_grid(data, data.engines, cell), ["normalised score", *score_row]]
    return markdown(["Target", *data.engines], rows)


def against_better_peer(data: Experiment) -> str:
    rows: list[Row] = []
    for engine in _challengers(data):
        ratios = []
        for target in data.targets:
            peer, ours = data.better_peer(target), data.values(target, engine)
            if peer is None or not ours:
                continue
            theirs = data.values(target, peer)
            ratios.append(median(ours) / median(theirs))
            p, effect = stats.mann_whitney_p(ours, theirs), stats.a12(ours, theirs)
            figures = [f"{ratios[-1]:.2f}", f"{p:.3f}", f"{effect:.2f}"]
            rows.append([engine, target, peer, f"{len(ours)}, {len(theirs)}", *figures])
        if ratios:
            rows.append([engine, "geometric mean", "", "", f"{geometric_mean(ratios):.2f}", "", ""])
    return markdown(["Engine", "Target", "Better peer", "Trials", "Ratio", "p", "A12"], rows)


def speed(data: Experiment) -> str:
    return _beside_libfuzzer(data, lambda result: result.executions_per_second)


def corpus_size(data: Experiment) -> str:
    return _beside_libfuzzer(data, lambda result: result.corpus)


def exclusive_branches(data: Experiment) -> str:
    # Variants are left out: they would cancel nearly all of their own engine's branches.
    engines = [engine for engine in data.engines if engine in HEADLINE_ENGINES]

    def cell(target: str, engine: str) -> str:
        bitmaps = {name: [r.bitmap for r in data.trials(target, name)] for name in engines}
        return f"{stats.exclusive_counts(bitmaps)[engine]:,}"

    return markdown(["Target", *engines], _grid(data, engines, cell)) if len(engines) > 1 else ""


def time_to_match(data: Experiment) -> str:
    rows, peers = [], [peer for peer in PEERS if peer in data.engines]
    for engine in _challengers(data):
        for target in data.targets:
            timelines = [r.timeline for r in data.trials(target, engine) if r.timeline]
            goals = data.medians(target)
            if timelines and data.better_peer(target):
                cells = [_time(timelines, goals[p]) if p in goals else ABSENT for p in peers]
                rows.append([engine, target, *cells])
    return markdown(["Engine", "Target", *peers], rows)


def campaign_cost(data: Experiment) -> str:
    def cell(target: str, engine: str) -> str:
        cpu = median(data.values(target, engine, lambda r: r.campaign_cpu_seconds or 0))
        rss = median(data.values(target, engine, lambda r: r.campaign_peak_rss_mb or 0))
        return f"{cpu / data.seconds:.1%}, {rss:.0f} MB"

    measured = {r.trial.engine for r in data.results if r.campaign_cpu_seconds is not None}
    engines = [engine for engine in data.engines if engine in measured]
    return markdown(["Target", *engines], _grid(data, engines, cell))


def crashes(data: Experiment) -> str:
    def cell(target: str, engine: str) -> str:
        return f"{sum(result.crashes for result in data.trials(target, engine)):,}"

    return markdown(["Target", *data.engines], _grid(data, data.engines, cell))


def _challengers(data: Experiment) -> list[str]:
    return [engine for engine in data.engines if engine not in PEERS]


def _grid(data: Experiment, engines: list[str], cell: Callable[[str, str], str]) -> list[Row]:
    return [
        [target, *(cell(target, name) if data.trials(target, name) else ABSENT for name in engines)]
        for target in data.targets
    ]


def _time(timelines: list[list[tuple[float, int]]], goal: float) -> str:
    seconds = median(stats.time_to_reach(timeline, goal) for timeline in timelines)
    return "never" if math.isinf(seconds) else f"{seconds:.3g} s"


def _beside_libfuzzer(data: Experiment, measure: Measure) -> str:
    """Medians, each with its ratio to libFuzzer's or the first peer's, and their geometric mean."""
    base = next((peer for peer in PEERS if peer in data.engines), "")
    medians = {target: data.medians(target, measure) for target in data.targets}
    ratios = {
        engine: {
            target: values[engine] / values[base]
            for target, values in medians.items()
            if engine != base and values.get(engine) and values.get(base)
        }
        for engine in data.engines
    }

    def cell(target: str, engine: str) -> str:
        ratio = ratios[engine].get(target)
        return f"{medians[target][engine]:,.0f}" + (f" ({ratio:.2f}x)" if ratio else "")

    rows = _grid(data, data.engines, cell)
    if any(ratios.values()):
        means = [f"{geometric_mean(r.values()):.2f}x" if r else "" for r in ratios.values()]
        rows.append(["geometric mean", *means])
    return markdown(["Target", *data.engines], rows)
