"""Edits that are listed one by one, each applied to the same parent."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairwing.model.batches import EditBatch, Job, Steps
from fairwing.model.features import Goal


def make_steps(edit: int, positions: ArrayLike, sizes: ArrayLike, values: ArrayLike = 0) -> Steps:
    steps = np.empty((np.size(positions), 4), np.uint32)
    steps[:, 0], steps[:, 1], steps[:, 2], steps[:, 3] = edit, positions, sizes, values
    return steps


def run_steps(
    parent: bytes,
    steps: Steps,
    goal: Goal | None,
    observe_only: bool = False,
    most_failures: float = math.inf,
) -> Job[tuple[NDArray[np.bool_], bytes]]:
    """Whether each step kept the goal, and the parent after any cuts.

    It carries on past failures, up to `most_failures`; the steps after that count as lost.
    """
    kept = np.zeros(len(steps), np.bool_)
    done = 0
    while done < len(steps) and most_failures > 0:
        outcome = yield EditBatch(parent, steps[done:], goal, observe_only)
        kept[done : done + outcome.steps_begun] = outcome.kept_goal
        done += outcome.steps_begun
        parent, most_failures = outcome.parent, most_failures - outcome.has_ended_early
    return kept, parent
