"""Tells the campaign what a Python target returned, raised and did to its arguments."""

from collections.abc import Callable
from typing import Any

from fairwing.python import _probes
from fairwing.python.failures.allowing import SKIPS
from fairwing.python.values import signatures
from fairwing.python.values.describing import described, make_chance_repeat, pieces_of_call
from fairwing.python.values.harness import SKIPPED, awaited
from fairwing.python.worker import other_side

Function = Callable[..., Any]


def record_calls() -> None:
    """Before the target is loaded."""
    signatures.wrappers.append(_recording_call)


def recording_input(function: Callable[[Any], object]) -> Callable[[Any], None]:
    """For the runtime to call. An exception is then one more result, and no failure."""

    def call(data: Any) -> None:
        make_chance_repeat()
        try:
            result = awaited(function(data))
        except (RecursionError, MemoryError):  # each side has its own limits
            result = SKIPPED
        except BaseException as error:
            result = SKIPPED if type(error).__name__ in SKIPS else None
            _record("", "!", f"raises {type(error).__name__}")
        for name, value in result if isinstance(result, list) else [("", result)]:
            _record_one_of_sequence(name, value)

    return call


def _record_one_of_sequence(name: str, value: object) -> None:
    """The result of a call that was refused is the exception's class."""
    if value is SKIPPED:
        _record("", "?", "")
    elif isinstance(value, type) and issubclass(value, BaseException):
        _record(name, "!", f"raises {value.__name__}")
    elif name:
        _record(f"{name} returns", "p", described(value))


def _recording_call(function: Function) -> Function:
    def call(*arguments: Any, **keywords: Any) -> object:
        result, pieces = pieces_of_call(function, arguments, keywords)
        for label, text in pieces:
            _record(label, "p", text)
        return SKIPPED if result is SKIPPED else None

    return call


def _record(label: str, form: str, text: str) -> None:
    for ours, theirs in other_side.moves:
        text = text.replace(theirs, ours)
    _probes.record_result(label, form, text.encode(errors="backslashreplace"))
