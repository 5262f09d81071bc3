"""Runs the experiments on the first blockers of a campaign, at its end."""

import time
from collections.abc import Callable, Iterator, Sequence

from fairwing.binary.graph import Graph
from fairwing.model.batches import Failure
from fairwing.model.checksums import Checksum
from fairwing.model.findings import Signature
from fairwing.model.observations import Observation
from fairwing.model.program import Blocker
from fairwing.source.excerpts import Excerpts
from fairwing.triage.blockers.influence import influence_on
from fairwing.triage.blockers.remedies import remedy_for
from fairwing.triage.causes.lab import Lab, finished
from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.replayer import Replayer

_MOST_CORPUS_INPUTS = 200
_CORPUS_SHARE, _BLOCKER_SHARE = 0.2, 0.3  # of the time, at most; both are guesses


class Examining:
    def __init__(
        self,
        replayer: Replayer,
        checksums: Sequence[Checksum],
        failed: Callable[[Failure, Diagnosis], None],
        may_mutate: bool,
        most_bytes: int | None,
    ) -> None:
        """`failed` gets the inputs that fail on the way, which may be new findings."""
        self._replayer, self._checksums = replayer, checksums
        self._failed, self._may_mutate, self._most_bytes = failed, may_mutate, most_bytes

    def remedies(
        self,
        closest: Sequence[tuple[Blocker, bytes]],
        corpus: Sequence[bytes],
        graph: Graph,
        seconds: float,
    ) -> Iterator[tuple[Blocker, str]]:
        """For as many as there is time for."""
        self._observe(closest[0][1])  # the target starts, and sets itself up
        began, excerpts = time.monotonic(), Excerpts()
        others = []
        for data in corpus[:: -1 - len(corpus) // _MOST_CORPUS_INPUTS]:
            if time.monotonic() < began + _CORPUS_SHARE * seconds:
                others.append(self._observe(data)[0])
        for number, (blocker, data) in enumerate(closest):
            left = began + seconds - time.monotonic()
            if left <= 0 or self._replayer.was_abandoned():
                return
            # Most need little, so the first may take more than an even share.
            allowed = max(_BLOCKER_SHARE * left, left / (len(closest) - number))
            lab = Lab(self._observe, *self._observe(data), [set(blocker.branch_edges)], allowed)
            if shown := finished(influence_on(blocker, lab, others, self._may_mutate)):
                yield blocker, remedy_for(blocker, graph.site(blocker.site), shown, excerpts)

    def _observe(self, data: bytes) -> tuple[Observation, Signature | None]:
        replayer = self._replayer
        data = data[: self._most_bytes or None]
        seen, failure = replayer.observe(data, replayer.limits.search, self._checksums, False)
        if not failure:
            return seen, None
        diagnosis = replayer.diagnoser.diagnose(failure)
        self._failed(failure, diagnosis)
        return seen, diagnosis.signature
