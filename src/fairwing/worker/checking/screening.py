"""Shows the oracles what a batch has run. What they suspect goes to triage, which decides.

A suspect does not end its batch, and may be kept: a wrong result does no harm to the search.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Protocol

from fairwing.model.batches import Failure, Outcome
from fairwing.worker.checking.check_budget import BATCH_SECONDS
from fairwing.worker.checking.samples import Packed, Samples
from fairwing.worker.worker import Abandoned, Worker

_NOTHING = Packed.of([])
_LAST_SECONDS = 60.0  # at the end, the oracles get what a search this long would earn them


class Made(NamedTuple):
    """By one batch."""

    kept: Sequence[bytes]  # the inputs that held news
    others: Packed  # those that the oracle `wants`
    seconds: float  # that it took; a nominal time in a run that must repeat


class Screen(Protocol):
    # Beside the kept inputs: those that are novel enough for the sanitizers, or all.
    wants: Literal["kept", "novel", "all"]

    def suspects(self, made: Made) -> Iterator[Failure]: ...
    def rest(self) -> None: ...


class Screening:
    def __init__(self, searched: Worker, screens: Sequence[Screen], is_repeatable: bool) -> None:
        self._samples, self._screens = Samples(searched.shared), screens
        self._is_repeatable = is_repeatable
        self._others: dict[str, Packed] = {}

    def take(self, outcome: Outcome) -> None:
        """Straight after a batch, since a check may use the worker again."""
        wanted, self._others = {each.wants for each in self._screens}, {}
        if "novel" in wanted and not outcome.failure:
            self._others["novel"] = self._samples.copy()
        if "all" in wanted and outcome.executions:
            data, steps = self._samples.history()
            passed = steps[-outcome.executions :][: -1 if outcome.has_ended_early else None]
            self._others["all"] = Packed(data, passed)

    def screen(self, outcome: Outcome) -> None:
        self._samples.take()  # where no check has, they would fill up
        seconds = BATCH_SECONDS if self._is_repeatable else outcome.seconds
        outcome.other_failures += self._suspects([at.data for at in outcome.traces], seconds)

    def rest(self) -> None:
        """Before a pause."""
        for screen in self._screens:
            screen.rest()

    def finish(self) -> list[Failure]:
        """With the kept inputs that there was no time for."""
        self._others = {}
        return self._suspects([], _LAST_SECONDS)

    def _suspects(self, kept: Sequence[bytes], seconds: float) -> list[Failure]:
        suspects: list[Failure] = []
        try:
            for screen in self._screens:
                made = Made(kept, self._others.get(screen.wants, _NOTHING), seconds)
                suspects.extend(screen.suspects(made))
        except Abandoned:
            pass
        return suspects
