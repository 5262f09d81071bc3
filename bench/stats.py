"""The statistics in the report, as plain functions of numbers."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import or_
from statistics import mean

from scipy.stats import mannwhitneyu


def mann_whitney_p(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Two-sided. With three trials a side it cannot fall below 0.1, with five below 0.008."""
    if len({*ours, *theirs}) == 1:
        return 1.0
    return float(mannwhitneyu(ours, theirs, alternative="two-sided").pvalue)


def a12(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Vargha and Delaney's effect size: how often one of ours beats one of theirs, ties halved."""
    return mean(1.0 if a > b else 0.5 if a == b else 0.0 for a in ours for b in theirs)


def normalised_scores(medians: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """FuzzBench's score: an engine's median as a percentage of the best, averaged over targets.

    Each mapping is one target's median by engine. An engine that missed a target gets no score.
    """
    targets = list(medians)
    return {
        engine: mean(100 * target[engine] / max(target.values()) for target in targets)
        for engine in targets[0]
        if all(engine in target for target in targets)
    }


def exclusive_counts(bitmaps: Mapping[str, Iterable[int]]) -> dict[str, int]:
    """For each engine, the branches that it reached in some trial and no other engine in any."""
    reached = {engine: reduce(or_, trials, 0) for engine, trials in bitmaps.items()}
    return {
        engine: (own & ~reduce(or_, (v for k, v in reached.items() if k != engine), 0)).bit_count()
        for engine, own in reached.items()
    }


def time_to_reach(timeline: Iterable[tuple[float, int]], branches: float) -> float:
    """The first snapshot with that many branches, so an upper bound; infinite if there is none."""
    return next((seconds for seconds, count in timeline if count >= branches), math.inf)
