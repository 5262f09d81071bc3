"""A batch of random mutations, as every stage starts from it."""

import numpy as np

from fairwing.abi.protocol import C
from fairwing.model.batches import HavocBatch, Job
from fairwing.search.corpus.entry import Parent
from fairwing.search.schedule.pace import FIRST_GROWTH_LIMIT
from fairwing.search.state import State

# Of batches; the rest stay near the parent's length, and so stay fast. At 1, 2% fewer branches.
_FAR_SHARE = 1 / 8
# The rest are guesses.
_MOST_EXECUTIONS = 100_000
_LEAST_ALLOWED_SECONDS = 0.015  # before a batch that is slower than expected is cut short
_TOO_SLOW_BYTES = 1 << 15  # copying and reading this much is taken to cost as much as an execution
_WAKING_SHARE = 1 / 16  # of batches, in which stale sites are probed


def havoc_batch(state: State, parent: Parent) -> HavocBatch:
    pace, chance, max_length = state.pace, state.chance, state.options.max_len
    growth, far = pace.growth_limit, chance.random() < _FAR_SHARE
    limit = max(2 * len(parent.data), growth if far else FIRST_GROWTH_LIMIT)
    executions = pace.executions(parent.execution_seconds, 1 + far * growth // _TOO_SLOW_BYTES)
    mutation_choices, depth_choices = state.mutations.tables_for(parent.data)
    return HavocBatch(
        parent=parent.data,
        executions=min(executions, _MOST_EXECUTIONS),
        random_seed=chance.getrandbits(64),
        mutation_choices=mutation_choices,
        depth_choices=depth_choices,
        growth_limit=min(limit, max_length),
        length_limit=max_length,
        rests_stale_sites=chance.random() > _WAKING_SHARE,
        seeks_breadth=state.seeks_breadth(parent.data),
        max_seconds=max(_LEAST_ALLOWED_SECONDS, 2 * executions * parent.execution_seconds),
    )


def file_batch(state: State, parent: Parent) -> HavocBatch:
    """The same, but where the input is calls it changes only the file that they read."""
    batch = havoc_batch(state, parent)
    if state.info.has_calls and (span := state.file_in(parent.data)):
        start, end = span
        batch.mutation_choices, _ = state.mutations.tables_for(parent.data[start:end])
        batch.mask = np.zeros(len(parent.data) + 1, np.uint8)
        batch.mask[start:end], batch.mask[end] = C.FW_MAY_ALL, C.FW_MAY_INSERT
    return batch


def timed(batch: HavocBatch, parent: Parent) -> Job[int]:
    """Runs it, and learns what the parent's mutants cost. Returns how many were run."""
    outcome = yield batch
    if outcome.executions:
        measured = outcome.seconds / outcome.executions
        parent.execution_seconds = (parent.execution_seconds * measured) ** 0.5
    return outcome.mutants
