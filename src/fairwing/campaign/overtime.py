"""How long triage may take outside the search's own time, so that --time holds."""

import math
import time

from fairwing.engine.budget import Budget

_FREE_SECONDS = 3.0  # for replaying stored findings; what that takes beyond comes off --time
_REPLAYING_SHARE = 0.5  # of --time, that it may so take
_LAST_SHARE = 0.1  # of the run, for what is left at its end
_LAST_SECONDS, _LAST_SECONDS_WITH_NO_TIME = 7.0, 30.0  # on top of that


class Overtime:
    def __init__(self, budget: Budget) -> None:
        self._budget, self._deadline = budget, math.inf
        self._began = time.monotonic()

    def begin_replaying(self) -> None:
        self._began = time.monotonic()
        self._deadline = self._began + _FREE_SECONDS + _REPLAYING_SHARE * self._budget.seconds

    def begin_search(self) -> None:
        self._deadline = math.inf
        seconds, taken = self._budget.seconds, time.monotonic() - self._began - _FREE_SECONDS
        self._budget.seconds -= min(max(0, taken), _REPLAYING_SHARE * seconds)

    def begin_finishing(self) -> None:
        budget = self._budget
        budget.end()
        if budget.seconds == math.inf:
            left = _LAST_SHARE * budget.elapsed + _LAST_SECONDS_WITH_NO_TIME
        else:
            left = self._last_seconds() - max(0, budget.elapsed - budget.seconds)
        self._deadline = time.monotonic() + left

    def _last_seconds(self) -> float:
        return _LAST_SHARE * self._budget.seconds + _LAST_SECONDS

    def is_late(self) -> bool:
        """One step of triage that began in the search may also run into the end."""
        budget = self._budget
        is_past_end = budget.elapsed > budget.seconds + self._last_seconds()
        return is_past_end or time.monotonic() > self._deadline
