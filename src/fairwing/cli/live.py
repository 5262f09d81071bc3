"""The live view in a terminal. It leaves only notes and findings behind."""

import collections
import time
from pathlib import Path
from typing import Self

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from fairwing import terminal
from fairwing.campaign.campaign import Progress
from fairwing.cli import summary
from fairwing.cli.progress import PlainLines
from fairwing.model.findings import Finding
from fairwing.text import inert

_MAX_COLUMNS = 100
_TREND_COLUMNS = 32
_SHOWN_FINDINGS = 5
_REDRAWS_PER_SECOND = 2  # each costs the campaign about 3 ms
_STYLES = {"red": "bold red", "yellow": "yellow", "": ""}


def _text(text: object, style: str = "") -> Text:
    """Never markup, and never more than one line."""
    return Text(terminal.one_line(text), style, no_wrap=True, overflow="ellipsis")


class LiveView(PlainLines):
    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True, highlight=False)
        self._spinner = Spinner("line")
        self._title = ""
        self._rows: list[tuple[str, RenderableType]] = []
        self._activity: tuple[str, float | None] | None = None
        self._findings: collections.deque[Text] = collections.deque(maxlen=_SHOWN_FINDINGS)
        self._edges: list[int] = []  # at each second of this run
        self._live = Live(
            console=self._console,
            get_renderable=self._render,
            refresh_per_second=_REDRAWS_PER_SECOND,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def __enter__(self) -> Self:
        self._live.start()
        self._console.show_cursor()  # or a kill would leave it hidden
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def say(self, text: str, style: str = "") -> None:
        self._console.print(Text(inert(text), _STYLES[style]), soft_wrap=True)

    def began(self, name: str, folder: Path) -> None:
        super().began(name, folder)
        self._title = name

    def found(self, finding: Finding) -> None:
        super().found(finding)
        where = finding.location
        at = f" at {Path(where.file).name}:{where.line}" if where else ""
        self._findings.append(_text(f"{finding.kind}{at}: {finding.summary}", "red"))

    def busy(self, activity: str, share: float | None = None) -> None:
        self._activity = activity, share

    def progress(self, progress: Progress) -> None:
        status, budget = progress.status, progress.budget
        self._activity = (
            (f"loading inputs: {progress.unloaded:,} to go", None) if progress.unloaded else None
        )
        self._edges.append(status.edges)
        aim = progress.aim()
        branch = f"{aim.function}, {Path(aim.file).name}:{aim.line}" if aim else "-"
        drought = summary.clock(time.monotonic() - budget.last_new_edge)
        share = status.edges / max(1, status.edges_total)
        speed = f"{self.rate(progress):,.0f} a second; {status.executions:,} in all"
        edges = _text(f"{status.edges:,} of {status.edges_total:,} ({share:.0%})  ", "bold")
        self._rows = [
            ("time", self._budget_bar(progress)),
            ("edges", edges + Text(self._trend(), "cyan")),
            ("last new edge", _text(f"{drought} ago")),
            ("data features", _text(f"{status.data_features:,}")),
            ("executions", _text(speed)),
            ("corpus", _text(f"{status.corpus:,} entries")),
            ("rare branch", _text(branch)),
            ("findings", _text(f"{status.findings:,}", "bold red" if status.findings else "")),
        ]

    def _budget_bar(self, progress: Progress) -> RenderableType:
        budget, elapsed = progress.budget, summary.clock(progress.budget.elapsed)
        if not budget.share_used:
            return _text(f"{elapsed}; Ctrl-C ends the run")
        return _with_bar(_text(f"{elapsed} ({budget.share_used:.0%})"), budget.share_used)

    def _trend(self) -> str:
        """The whole run, squeezed into a few columns."""
        levels = "▁▂▃▄▅▆▇█" if self._console.encoding.startswith("utf") else "_.-=^"
        count = min(len(self._edges), _TREND_COLUMNS)
        values = [self._edges[(at + 1) * len(self._edges) // count - 1] for at in range(count)]
        low, span = min(values), max(1, max(values) - min(values))
        return "".join(levels[(value - low) * (len(levels) - 1) // span] for value in values)

    def _render(self) -> RenderableType:
        parts: list[RenderableType] = []
        if self._rows:
            grid = Table.grid(padding=(0, 2))
            grid.add_column(style="dim", no_wrap=True, min_width=13)
            grid.add_column(ratio=1, no_wrap=True)
            grid.expand = True
            for name, value in (*self._rows, *(("", each) for each in list(self._findings))):
                grid.add_row(name, value)
            title = _text(f"fairwing: {self._title}", "bold")
            width = min(self._console.width, _MAX_COLUMNS)
            parts.append(Panel(grid, box.ROUNDED, title=title, title_align="left", width=width))
        if activity := self._activity:
            self._spinner.text = _text(activity[0])
            parts.append(
                self._spinner if activity[1] is None else _with_bar(self._spinner, activity[1])
            )
        # The cursor rests on an empty line, or an echoed ^C would wrap and leave a row behind.
        return Group(*parts, Text())


def _with_bar(label: RenderableType, share: float) -> RenderableType:
    row = Table.grid(padding=(0, 2))
    row.add_row(label, ProgressBar(1, share, _TREND_COLUMNS, complete_style="cyan"))
    return row
