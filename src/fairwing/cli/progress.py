"""The progress line of a run."""

import shutil
import sys

from fairwing.campaign.budget import Budget
from fairwing.cli import summary, terminal
from fairwing.model import Finding, Status

_PLAIN_LINE_SECONDS = 10  # at first; the gap then grows with the run, so that a log stays short


class ProgressLine:
    def __init__(self) -> None:
        self._in_place = terminal.is_terminal(sys.stderr)
        self._next_plain_line = 1.0
        self._last = (0.0, 0)

    def note(self, text: str) -> None:
        terminal.warn(text)

    def found(self, finding: Finding) -> None:
        where = f", at {summary.place(finding.location)}" if finding.location else ""
        terminal.remark(f"new {summary.headline(finding)}{where}", "red")

    def progress(self, status: Status, budget: Budget) -> None:
        elapsed = budget.elapsed
        if not self._in_place and elapsed < self._next_plain_line:
            return
        self._next_plain_line = elapsed + max(_PLAIN_LINE_SECONDS, elapsed / 10)
        rate = (budget.executions_used - self._last[1]) / (elapsed - self._last[0])
        self._last = elapsed, budget.executions_used
        minutes, seconds = divmod(int(elapsed), 60)
        line = (
            f"{minutes}:{seconds:02}  {rate:,.0f}/s  edges {status.edges:,}/{status.edges_total:,}"
            f"  data {status.data_features:,}  corpus {status.corpus:,}  findings {status.findings}"
        )
        if self._in_place:
            width = shutil.get_terminal_size().columns - 1
            print(f"\r\x1b[K{line[:width]}", end="", file=sys.stderr, flush=True)
        else:
            terminal.remark(line)

    def clear(self) -> None:
        if self._in_place:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
