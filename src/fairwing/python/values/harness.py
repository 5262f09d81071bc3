"""What turns an input into a call of a Python target, in a worker or outside one."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, NoReturn, Protocol

from fairwing.model import messages
from fairwing.model.choices import Layout
from fairwing.model.messages import TargetHints
from fairwing.python.values.value_mutator import Operands

SKIPPED = object()  # as the result of a call: the input gave no arguments that the target accepts
RAISED = "# raises "  # in the source of a sequence, after a call that was refused
_MOST_SOURCE_CHARACTERS = 16 << 10


class CallRecorder:
    """Hears of an input before the target gets it, as the target may change it or never return."""

    def __init__(self, write: Callable[[bytes], object] = len) -> None:
        self._write = write
        write(messages.input_line())

    def source(self, text: str) -> None:
        if (extra := len(text) - _MOST_SOURCE_CHARACTERS) > 0:
            text = f"{text[:_MOST_SOURCE_CHARACTERS]}  # and {extra:,} more characters"
        self._write(messages.source_line(text))

    def doubt(self, doubt: str | None) -> None:
        """Of a failure that ends the process."""
        self._write(messages.doubt_line(doubt))

    def layout(self, layout: Layout) -> None:
        self._write(messages.layout_line(layout))


class Fixtures(Protocol):
    """Those of a test that pytest would make anew for each call."""

    def set_up(self) -> None: ...
    def tear_down(self) -> None: ...


class Caller(NamedTuple):
    call: Callable[[Any], object]  # with an input; it may return something to await
    call_aloud: Callable[[bytes, CallRecorder], object] | None = None  # the same, and slower
    takes_text: bool = False  # True: `call` takes the input decoded
    may_skip: bool = False  # True: a call may return SKIPPED
    hints: Callable[[], TargetHints] = TargetHints
    mutate_values: Callable[[bytes, int, Operands | None], bytes | None] | None = None
    notes: tuple[str, ...] = ()  # for the user
    keywords: dict[str, Any] | None = None  # that each call also gets, and that may be replaced
    fixtures: Fixtures | None = None
    is_sequence: bool = False  # True: its source is statements, and it judges refusals itself
    is_of_class: bool = False

    def replay(self, data: bytes, recorder: CallRecorder) -> object:
        return self.call_aloud(data, recorder) if self.call_aloud else self.call(data)

    def saving_in(self, folder: str) -> "Caller":
        return self._replace(hints=lambda: self.hints()._replace(saved_inputs=folder))


class Retired(BaseException):
    """No more inputs will come. It unwinds whatever set the target up."""


Serve = Callable[[Caller], NoReturn]  # raises Retired


def awaited(result: object) -> object:
    if not isinstance(result, Awaitable):
        return result
    import asyncio

    async def wait() -> object:
        return await result

    return asyncio.run(wait())


def is_required(parameter: inspect.Parameter) -> bool:
    is_rest = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return parameter.default is parameter.empty and not is_rest
