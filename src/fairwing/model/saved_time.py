"""Time for work that may take only a share of a run."""


class SavedTime:
    """True while some is left. It can be overspent, and that is paid back first."""

    def __init__(self, share: float, most_seconds: float, is_full: bool = True) -> None:
        self._share, self._most_seconds = share, most_seconds
        self._seconds = most_seconds * is_full

    def __bool__(self) -> bool:
        return self._seconds > 0

    def earn(self, passed_seconds: float) -> None:
        self._seconds = min(self._seconds + self._share * passed_seconds, self._most_seconds)

    def spend(self, seconds: float) -> None:
        self._seconds -= seconds
