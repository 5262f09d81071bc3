"""How long an input may take: in the search, in a replay, and as the first call in a process.

--timeout fixes the limits. Without it they follow the target. Every figure here is a guess.
"""

from fairwing.model.batches import CheckBatch, DryRunBatch, Job, Outcome, Request, RunBatch

FIRST_CALL_SECONDS = 30.0  # on top of the limit, for whatever the empty input sets up
PATIENT_SECONDS = 5.0  # on top of the limit, to tell set-up on another input from a hang
SHRINKING_SECONDS = 0.1  # while a hang is shrunk; the result is checked under the real limit
MEASURING_SECONDS = 0.4  # while it is measured how a hang's time grows

_FIRST_SECONDS = 2.0  # until the seeds have been timed
_HASTY_SECONDS = 0.2
_LEAST_SECONDS, _MOST_SECONDS = 0.1, 10.0
_LEAST_REPEATABLE_SECONDS = 1.0  # so that a pause of the machine does not pass for a hang
_SEED_FACTOR = 20  # times the mean of the slowest batch of seeds
_MARGIN = 2  # times what has been seen to finish


class TimeLimits:
    """One is shared by all the workers of a run, and by its replays."""

    def __init__(self, given: float | None, is_hasty: bool = False) -> None:
        """`is_hasty`: most hangs will be the caller's fault, and so are worth little time."""
        self._given, self.is_hasty = given, is_hasty
        # Past this, an input is suspected.
        self.search = given or (_HASTY_SECONDS if is_hasty else _FIRST_SECONDS)
        self.replay = given or _FIRST_SECONDS
        self.confirming = _MARGIN * given if given else _FIRST_SECONDS  # past this, it is a hang
        self.set_up = 0.0  # on top of each of those, for one execution in each process
        self.lifetime = 0  # executions after which a process is replaced; 0: any number
        self._suited_to_seeds = 0.0

    def for_batch(self, batch: Request) -> tuple[float, float]:
        """The limit for each of its inputs, and what one of them may add for set-up."""
        if isinstance(batch, CheckBatch):
            return batch.limits
        if isinstance(batch, RunBatch):
            return batch.timeout_seconds or self.search, self.set_up + batch.patience_seconds
        is_patient = isinstance(batch, DryRunBatch) and batch.is_patient
        return self.confirming if is_patient else self.search, self.set_up

    def first_call(self) -> Job[None]:
        """Runs the empty input, to learn how long a new process takes to set itself up."""
        outcome = yield RunBatch([b""], patience_seconds=FIRST_CALL_SECONDS)
        if not (outcome.failure and outcome.failure.limit):
            self.allow_set_up(outcome.run_seconds)

    def note_seeds(self, outcome: Outcome) -> None:
        """One input may have taken nearly all of the batch's time."""
        mean = outcome.run_seconds / max(1, outcome.executions)
        needed = max(_SEED_FACTOR * mean, _MARGIN * outcome.run_seconds)
        needed = min(needed, _HASTY_SECONDS) if self.is_hasty else needed
        self._suited_to_seeds = max(self._suited_to_seeds, min(needed, _MOST_SECONDS))

    def fit_to_seeds(self, is_repeatable: bool) -> None:
        least = _LEAST_REPEATABLE_SECONDS if is_repeatable else _LEAST_SECONDS
        self._set_search(max(least, self._suited_to_seeds))

    def allow_slow_input(self, seconds: float) -> None:
        """For one that passed the limit, but finishes and reaches new code."""
        if seconds < self.confirming:
            self._set_search(max(self.search, _MARGIN * seconds))

    def allow_set_up(self, seconds: float) -> None:
        """For a first call that took this long, and finished."""
        self.set_up = max(self.set_up, _MARGIN * seconds)

    def _set_search(self, seconds: float) -> None:
        if not self._given:
            self.search = seconds
            self.replay = max(self.replay, _MARGIN * seconds)
            self.confirming = max(self.confirming, _MARGIN * seconds)
