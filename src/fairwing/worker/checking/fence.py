"""Decides when the searched build has its fence. runtime/faults/fence.h says what that is."""

from fairwing.model.saved_time import SavedTime

# All are guesses.
_MOST_UNCONFIRMED = 16  # faults, beyond those that were confirmed, after which it goes for good
_SHARE = 0.05  # of the time, that its faults may take before it is lifted for a while
_FAULT_SECONDS, _SAVED_SECONDS = 0.003, 0.5


class Fence:
    def __init__(self, is_wanted: bool) -> None:
        self._trust = _MOST_UNCONFIRMED if is_wanted else 0
        self._time = SavedTime(_SHARE, _SAVED_SECONDS)

    @property
    def is_up(self) -> bool:
        return self._trust > 0 and bool(self._time)

    def note_batch(self, seconds: float) -> None:
        self._time.earn(seconds)

    def note_fault(self, is_confirmed: bool) -> None:
        self._trust += 1 if is_confirmed else -1
        self._time.spend(_FAULT_SECONDS)
