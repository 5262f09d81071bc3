"""Finds the few bytes of an input that a comparison's operands are made from."""

import numpy as np

from fairwing.abi.protocol import C
from fairwing.model.batches import Job
from fairwing.model.features import Goal
from fairwing.search.mutate.masks import bisect
from fairwing.search.mutate.steps import make_steps, run_steps

_PROBES = 256  # a guess


def influential_bytes(data: bytes, slot: int) -> Job[list[int]]:
    """None, if there are more than a batch can list."""
    unchanged = Goal.single(slot)._replace(is_unchanged=True)
    _, fixed = yield from bisect(data, unchanged, C.FW_EDIT_FLIP, _PROBES)
    if not fixed or sum(end - start for start, end in fixed) > _PROBES:
        return []
    # Some of those are only needed to get to the comparison.
    positions = np.concatenate([np.arange(start, end) for start, end in fixed])
    is_met, _ = yield from run_steps(
        data, make_steps(C.FW_EDIT_FLIP, positions, 1, 1), Goal.single(slot)
    )
    found: list[int] = positions[is_met].tolist()
    return found if len(found) <= C.FW_MAX_HOT else []
