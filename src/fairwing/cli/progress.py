"""What a command shows on standard error while it works."""

import time
from pathlib import Path

from fairwing import terminal
from fairwing.campaign.campaign import Progress
from fairwing.cli import summary
from fairwing.model.findings import Finding

_PLAIN_LINE_SECONDS = 10  # at first; the gap then grows with the run, so that a log stays short


class PlainLines:
    """For a log. A terminal gets the live view, which extends this."""

    def __init__(self) -> None:
        self._next_line = 1.0
        self._next_activity = time.monotonic() + _PLAIN_LINE_SECONDS
        self._last = (0.0, 0)

    def say(self, text: str, style: str = "") -> None:
        terminal.remark(text, style)

    def note(self, text: str) -> None:
        self.say(f"note: {terminal.one_line(text)}", "yellow")

    def began(self, name: str, folder: Path) -> None:
        self.say(terminal.one_line(f"fuzzing {name} in {summary.nearby(folder)}"))

    def found(self, finding: Finding) -> None:
        where = f", at {summary.place(finding.location)}" if finding.location else ""
        word, style = ("known", "yellow") if finding.ignored else ("new", "red")
        self.say(f"{word} {summary.headline(finding)}{where}", style)

    def busy(self, activity: str, share: float | None = None) -> None:
        if activity.startswith("building") or time.monotonic() > self._next_activity:
            self._next_activity = time.monotonic() + _PLAIN_LINE_SECONDS
            self.say(terminal.one_line(activity))

    def progress(self, progress: Progress) -> None:
        status, elapsed = progress.status, progress.budget.elapsed
        self._next_activity = time.monotonic() + _PLAIN_LINE_SECONDS
        if elapsed < self._next_line:
            return
        self._next_line = elapsed + max(_PLAIN_LINE_SECONDS, elapsed / 10)
        loading = f"  loading {progress.unloaded:,} more" if progress.unloaded else ""
        self.say(
            f"{summary.clock(elapsed)}  {self.rate(progress):,.0f}/s"
            f"  edges {status.edges:,}/{status.edges_total:,}  data {status.data_features:,}"
            f"  corpus {status.corpus:,}  findings {status.findings}{loading}"
        )

    def rate(self, progress: Progress) -> float:
        """Executions a second since the last call."""
        before, self._last = self._last, (progress.budget.elapsed, progress.budget.executions_used)
        return (self._last[1] - before[1]) / max(1e-6, self._last[0] - before[0])
