"""Notices that the target writes to the user's project, where a million runs could do harm."""

import collections
import contextlib
import math
import os
import time
from collections.abc import Sequence
from pathlib import Path

from fairwing.store.folder import is_campaign

_MOST_FILES = 5000  # that are watched, nearest the top first; a look at them takes about 20 ms
# The rest are guesses.
_BACK_OFF = 4  # the run's time grows by this factor from one look to the next
_CONFIRMING_SECONDS = (0.012, 0.025, 0.05, 0.1, 0.2)  # between the looks that follow a change
_LEAST_CHANGES = 3
_MOST_NAMED = 3

Stamps = dict[str, tuple[int, int]]


class StrayWrites:
    def __init__(self, project: Path, campaigns: Sequence[Path], can_pause: bool) -> None:
        """`can_pause` is False where other workers run on while this one looks."""
        self._project, self._can_pause = str(project), can_pause
        logs = (os.path.realpath(f"/proc/self/fd/{descriptor}") for descriptor in (1, 2))
        self._ours = {*map(str, campaigns), *logs}
        self._stamps = self._look()
        self._due, self._lines_printed = _CONFIRMING_SECONDS[0], 0
        self._suspects = collections.Counter[str]()
        self._waits: list[float] = []

    def _look(self) -> Stamps:
        stamps: Stamps = {}
        folders = [self._project]
        for folder in folders:
            with contextlib.suppress(OSError), os.scandir(folder) as items:
                stamps[folder] = os.stat(folder).st_mtime_ns, 0  # noqa: PTH116
                for item in items:
                    if len(stamps) + len(folders) > _MOST_FILES:
                        return stamps
                    if item.is_dir(follow_symlinks=False):
                        folders += [item.path] * self._is_watched(item)
                    elif item.path not in self._ours:
                        status = item.stat(follow_symlinks=False)
                        stamps[item.path] = status.st_mtime_ns, status.st_size
        return stamps

    def _is_watched(self, folder: os.DirEntry[str]) -> bool:
        is_for_tools = folder.name.startswith(".") or folder.name in (
            "__pycache__",
            "site-packages",
        )
        return not (is_for_tools or folder.path in self._ours or is_campaign(Path(folder)))

    def _changes(self) -> set[str]:
        """Since the last look."""
        before, self._stamps = self._stamps, self._look()
        return {path for path, _ in before.items() ^ self._stamps.items()}

    def warning(self, seconds: float, lines_printed: int) -> str | None:
        """Given at most once. Call it between batches, with totals of the run so far.

        An editor or a log may change files too, so a change has to recur in quick succession, and
        to stop when the target does.
        """
        if seconds < self._due:
            return None
        has_printed, self._lines_printed = lines_printed != self._lines_printed, lines_printed
        changes = self._changes()
        if not self._waits:
            self._suspects = collections.Counter(changes)
            self._waits = list(_CONFIRMING_SECONDS) if changes else []
        elif not has_printed:  # a pipe may lead our own output to a file
            self._suspects.update(changes)
            self._waits.pop(0)
        self._due = seconds + self._waits[0] if self._waits else _BACK_OFF * max(seconds, 0.05)
        paths = {path for path, count in self._suspects.items() if count >= _LEAST_CHANGES}
        if paths and self._can_pause:
            time.sleep(_CONFIRMING_SECONDS[0])
            paths -= self._changes()
        if not paths:
            return None
        self._due = math.inf
        # A folder has changed whenever a file in it is new.
        names = sorted(path for path in changes | paths if not Path(path).is_dir()) or sorted(paths)
        listing = ", ".join(map(os.path.relpath, names[:_MOST_NAMED]))
        return (
            f"the target creates or changes files in your project: {listing}"
            f"{', ...' * (len(names) > _MOST_NAMED)}. It will be run a great many times, with "
            "any input. Stop now if that could do harm, and give it a temporary folder"
        )
