"""The builds that a campaign's findings are replayed on."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from fairwing.triage.replayer import Failed, Replayer


class Builds:
    def __init__(self, replayers: Sequence[Replayer]) -> None:
        """In the order in which their accounts of a failure are preferred."""
        self._replayers, self.first = replayers, replayers[0]

    def __iter__(self) -> Iterator[Replayer]:
        return iter(self._replayers)

    def __len__(self) -> int:
        return len(self._replayers)

    def of(self, build: Path | str | None) -> Replayer:
        """The first stands in for one that this run does not have."""
        return next((each for each in self if str(each.target.path) == str(build)), self.first)

    def is_unchecked(self, build: Path | None) -> bool:
        """Whether it has no sanitizer, and is searched for the sake of others that have."""
        replayer = self.of(build)
        return replayer is not self.first and replayer.target.is_plain

    def replay(self, inputs: Sequence[bytes]) -> Failed | None:
        """On each build, until one fails."""
        results = (each.replay(inputs, each.limits.confirming) for each in self)
        return next(filter(None, results), None)
