"""Shortens an input while it keeps a goal."""

import functools

import numpy as np

from fairwing.abi.protocol import C
from fairwing.model.batches import Job, Steps
from fairwing.model.features import Goal
from fairwing.search.corpus.entry import Entry
from fairwing.search.mutate.steps import make_steps, run_steps
from fairwing.search.state import State

# Blocks halve until this many make up the input. A pass costs about twice as many executions.
_MAX_BLOCKS = 32
_MOST_FAILURES = 2  # of a pass; where a check is missing, nearly every cut may end in one bug
_LEAST_TRIMMED_BYTES = 8  # trimming new entries reaches about 4% more branches
# A binary file is trimmed only once it is this many times as long as its seed. What comes after its
# features is what uses the values read there: see stages/breadth.py.
_GROWTH_OF_FILE = 2


@functools.lru_cache(maxsize=1024)
def _cuts(length: int) -> Steps:
    """Large blocks first, and each size from the end, so that a cut moves no later one."""
    size = 1 << (length - 1).bit_length() - 1
    rounds = []
    while size and length <= size * _MAX_BLOCKS:
        rounds.append(make_steps(C.FW_EDIT_CUT, np.arange(0, length, size)[::-1], size))
        size //= 2
    return np.concatenate(rounds)


def trim(data: bytes, goal: Goal, position: int = 0) -> Job[tuple[bytes, int]]:
    """Returns the shorter input, and where `position` has moved to in it."""
    while len(data) > 1:
        steps, length = _cuts(len(data)), len(data)
        kept, data = yield from run_steps(data, steps, goal, most_failures=_MOST_FAILURES)
        for _, start, size, _ in steps[kept].tolist() if len(data) < length else ():
            position -= max(0, min(size, position - start))
        if steps[-1, 2] == 1 or 2 * len(data) > length:  # no finer blocks have come within reach
            break
    return data, min(position, len(data))


def trim_once(state: State, entry: Entry) -> Job[None]:
    """Trims a new entry as far as it still reaches every feature that it holds."""
    if entry.is_trimmed or not state.can_work_on(entry):
        return
    entry.is_trimmed = True
    if not state.recipe.trims or len(entry.data) < _LEAST_TRIMMED_BYTES:
        return
    is_as_given = len(entry.data) <= _GROWTH_OF_FILE * entry.seed_bytes and state.can("sparing")
    if is_as_given and state.is_binary_file(entry.data):
        return
    if 0 < entry.held_count <= C.FW_MAX_WATCHED:
        goal = state.corpus.goal_to_keep(entry)
        data, entry.hot_position = yield from trim(entry.data, goal, entry.hot_position)
        if len(data) < len(entry.data):
            entry.execution_seconds *= ((len(data) + 1) / len(entry.data)) ** 0.5
            state.corpus.shorten(entry, data)
