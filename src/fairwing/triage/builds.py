"""The builds that a campaign's findings are replayed on, and the oracles that some of them need."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from fairwing.model.batches import Failure
from fairwing.model.ways import OracleName
from fairwing.store.finding_files import Record
from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.replayer import Examiner, Failed, Replayer


class Builds:
    def __init__(
        self, replayers: Sequence[Replayer], oracles: Mapping[OracleName, Examiner] = {}
    ) -> None:
        """In the order in which their accounts of a failure are preferred."""
        self._replayers, self.first, self.oracles = replayers, replayers[0], oracles

    def __iter__(self) -> Iterator[Replayer]:
        return iter(self._replayers)

    def __len__(self) -> int:
        return len(self._replayers)

    def of(self, build: Path | str | None) -> Replayer:
        """The first stands in for one that this run does not have."""
        return next((each for each in self if str(each.target.path) == str(build)), self.first)

    def showing(self, found: Record | Diagnosis | Failure) -> Replayer:
        """That of its build, with its oracle if it needs one and this run has that."""
        replayer = self.of(found.build)
        way = found.report.way if isinstance(found, Diagnosis) else found.way
        if not way or way.oracle not in self.oracles:
            return replayer
        return replayer.with_oracle(self.oracles[way.oracle], way)

    def is_unchecked(self, build: Path | None) -> bool:
        """Whether it has no sanitizer, and is searched for the sake of others that have."""
        replayer = self.of(build)
        return replayer is not self.first and replayer.target.is_plain

    def replay(self, inputs: Sequence[bytes]) -> Failed | None:
        """On each build, until one fails."""
        results = (each.replay(inputs, each.limits.confirming) for each in self)
        return next(filter(None, results), None)
