"""Shrinks with the target's own mutator, which keeps an input valid where a plain cut cannot."""

import itertools
from collections.abc import Callable, Iterator

from fairwing.triage.shrink.cutting import Attempt

# Mutants in a row that are no shorter, and shorter ones that pass, before it gives up. Guesses.
_MOST_DRAWS, _MOST_MISSES = 2000, 200


def mutated_down(
    data: bytes, mutant_of: Callable[[bytes, int], bytes | None], attempt: Attempt
) -> Iterator[bytes]:
    """`mutant_of` takes an input and a seed, and gives None if there is no mutator to ask."""
    tried, draws = set[bytes](), 0
    for seed in itertools.count(1):
        if len(tried) > _MOST_MISSES or (draws := draws + 1) > _MOST_DRAWS:
            return
        if (mutant := mutant_of(data, seed)) is None:
            return
        if len(mutant) < len(data) and mutant not in tried:
            tried.add(mutant)
            if (failed := attempt(mutant)) is not None:
                data, tried, draws = failed, set(), 0
        yield data
