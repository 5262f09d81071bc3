"""FairFuzz's shadow mode: how often mutants keep their goal, with the mask and without it."""

import dataclasses
import random

from fairwing.model.batches import HavocBatch, Job
from fairwing.model.features import Goal
from fairwing.search.mutate.sweep import STRETCH, sweep

_HAVOC_MUTANTS = 256  # one round of AFL's havoc


class Shadow:
    """Keeps its own chance and only observes, so the campaign goes on as it would have."""

    def __init__(self) -> None:
        self._chance = random.Random(0)
        # Stage: arm: the share of mutants that kept the goal, for each parent.
        self._shares: dict[str, dict[str, list[float]]] = {
            stage: {"masked": [], "plain": []} for stage in ("deterministic", "havoc")
        }

    def measure(self, goal: Goal, batch: HavocBatch) -> Job[None]:
        """`batch` is the masked havoc that the campaign itself is about to run."""
        for arm, mask in (("masked", batch.mask), ("plain", None)):
            # One stretch drawn at random stands for the whole sweep.
            starts = range(0, len(batch.parent), STRETCH)
            for start in self._chance.sample(starts, len(starts)):
                kept = yield from sweep(batch.parent, mask, goal, start, observe_only=True)
                if len(kept):
                    self._shares["deterministic"][arm].append(float(kept.mean()))
                    break
            outcome = yield dataclasses.replace(
                batch,
                executions=1 + _HAVOC_MUTANTS,
                random_seed=self._chance.getrandbits(64),
                mask=mask,
                hot=batch.hot if arm == "masked" else (),
                operand_tries=0,
                observe_only=True,
            )
            if outcome.mutants:
                self._shares["havoc"][arm].append(outcome.mutants_on_goal / outcome.mutants)

    def averages(self) -> dict[str, dict[str, float]] | None:
        """Over parents, as in the paper's Table 2. None until each arm has been measured."""
        if not all(shares for arms in self._shares.values() for shares in arms.values()):
            return None
        return {
            stage: {arm: round(sum(shares) / len(shares), 4) for arm, shares in arms.items()}
            for stage, arms in self._shares.items()
        }
