"""How much of a search's time its checks may take."""

from fairwing.model.saved_time import SavedTime

# By `enum fw_novelty`: seconds of checking for each second of the search's own build. What is kept
# and what a stage makes on purpose come on top. Four times as much set off no more bugs.
_SHARES = (0.2, 0.15, 0.15)
_USUAL_SLOWDOWN = 4.0  # of one checking build, until it is timed and in a run that must repeat
# The rest are guesses.
_MEMORY = 0.97  # what is left of a timing after each batch
_VERIFYING_SHARE = 0.02  # of the time
_SAVED_SECONDS = 0.1  # of that share, since finds come in bursts
_CATCHING_UP_SHARE = 0.02  # of the time, for inputs that only add to a checking process's history
_FIRST_CATCHING_UP_SECONDS = 0.25
_CATCHING_UP_BATCH_SECONDS, _LEAST_LAG, _MOST_INPUTS = 0.02, 1024, 1 << 15
# In a run that must repeat, these stand in for timings.
BATCH_SECONDS, _VERIFICATION_SECONDS = 0.01, 0.005


class CheckBudget:
    def __init__(self, build_count: int, is_repeatable: bool) -> None:
        self._is_repeatable = is_repeatable
        self._slowdown = _USUAL_SLOWDOWN * build_count
        self._searched = self._checked = (0.0, 0.0)  # seconds and inputs
        self._verifying = SavedTime(_VERIFYING_SHARE, _SAVED_SECONDS)
        self._catching_up_seconds = _FIRST_CATCHING_UP_SECONDS
        self._hang_seconds = _SAVED_SECONDS
        self._catching_up_count = 16  # inputs in its next batch

    def allowances(self) -> list[float]:
        """By `enum fw_novelty`: the samples that each execution earns."""
        return [share / self._slowdown for share in _SHARES]

    def note_speeds(self, searched: tuple[float, int], checked: tuple[float, int]) -> None:
        """Of one batch of mutants, each as seconds and inputs."""
        if self._is_repeatable:
            return
        self._searched = _remembered(self._searched, searched)
        self._checked = _remembered(self._checked, checked)
        if all(self._searched) and all(self._checked):
            search, check = (seconds / count for seconds, count in (self._searched, self._checked))
            self._slowdown = max(1.0, check / search)

    def note_batch(self, seconds: float) -> float:
        """Returns the seconds that it counts for."""
        counted = BATCH_SECONDS if self._is_repeatable else seconds
        self._verifying.earn(counted)
        self._hang_seconds += _VERIFYING_SHARE * counted
        self._catching_up_seconds += _CATCHING_UP_SHARE * seconds
        return counted

    def inputs_to_catch_up(self, lag: int) -> int:
        """`lag` is how many more the searched process has run than a checking one."""
        is_due = lag >= _LEAST_LAG and self._catching_up_seconds > _CATCHING_UP_BATCH_SECONDS
        return min(lag, self._catching_up_count) if is_due else 0

    def note_catching_up(self, seconds: float, count: int) -> None:
        self._catching_up_seconds -= seconds
        fitting = int(count * _CATCHING_UP_BATCH_SECONDS / seconds)
        self._catching_up_count = max(1, min(fitting, _MOST_INPUTS))

    def may_rerun_hang(self, limit_seconds: float) -> bool:
        """A sanitizer may find it to be a misuse of memory, but mostly it just hangs again."""
        if is_due := self._hang_seconds > 0:
            self._hang_seconds -= 2 * limit_seconds
        return is_due

    @property
    def may_verify(self) -> bool:
        return bool(self._verifying)

    def note_vain_verification(self, seconds: float) -> None:
        """One that names a culprit is free, since that culprit is sure to come again."""
        self._verifying.spend(_VERIFICATION_SECONDS if self._is_repeatable else seconds)


def _remembered(earlier: tuple[float, float], latest: tuple[float, int]) -> tuple[float, float]:
    return _MEMORY * earlier[0] + latest[0], _MEMORY * earlier[1] + latest[1]
