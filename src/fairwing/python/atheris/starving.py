"""Notices a call of a FuzzedDataProvider that leaves no bytes for a later one."""

import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from fairwing.abi.source_table import read_source
from fairwing.python import apart
from fairwing.python.atheris import provider

_SAMPLE = b"\1" * (1 << 16)  # far more than a bounded call asks for
_SECONDS = 0.5


def _place() -> str:
    frame: Any = sys._getframe()
    while frame.f_code.co_filename in (__file__, provider.__file__):
        frame = frame.f_back
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"


def notes_on(call: Callable[[bytes], object], source: str) -> Iterator[str]:
    """It tries one large input, if the file that is the `source` uses a provider."""

    def watch(tell: apart.Tell) -> None:
        greedy: list[str] = []
        kind: Any = provider.FuzzedDataProvider

        def watched(method: Any) -> Any:
            def consume(self: Any, *arguments: Any) -> Any:
                if greedy and not self.remaining_bytes() and greedy[0] != _place():
                    tell(
                        f"the call at {greedy[0]} takes all of the FuzzedDataProvider's bytes, so "
                        f"{method.__name__} at {_place()} gets none. Bound it, or make it the last"
                    )
                    os._exit(0)
                before, result = self.remaining_bytes(), method(self, *arguments)
                if before > len(_SAMPLE) // 2 and not self.remaining_bytes():
                    greedy.append(_place())
                return result

            return consume

        for name in [at for at in vars(kind) if at.startswith(("Consume", "Pick"))]:
            setattr(kind, name, watched(getattr(kind, name)))
        call(_SAMPLE)

    if read_source(source).count(b".Consume") > 1:
        yield from filter(None, [apart.told_by(watch, _SECONDS)])
