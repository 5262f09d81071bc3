"""What an engine asks of whoever runs it: a campaign, libFuzzer's command line, or a node."""

from typing import Protocol

from fairwing.model.batches import Failure


class Host(Protocol):
    """Only `is_over` and `note` are called from other threads than the one that runs the engine."""

    def note(self, text: str) -> None: ...
    def failed(self, failure: Failure) -> None: ...
    def is_over(self) -> bool: ...
    def attend(self) -> None:
        """Everything that goes by the clock, and so must not influence the search."""
