"""Chooses between the live view and plain lines."""

import contextlib
import sys
from collections.abc import Iterator

from fairwing import terminal
from fairwing.cli.progress import PlainLines


@contextlib.contextmanager
def watching() -> Iterator[PlainLines]:
    if terminal.is_terminal(sys.stderr):
        from fairwing.cli.live import LiveView  # Rich takes a while to import

        with LiveView() as view:
            yield view
    else:
        yield PlainLines()
