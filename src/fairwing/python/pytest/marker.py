"""Marks a test for the pytest plugin, and says where its inputs are saved."""

import os
from collections.abc import Callable
from typing import Any, TypeVar, overload

Test = TypeVar("Test", bound=Callable[..., object])

MARK = "__fairwing_fuzz_test__"  # its value is the test's options


@overload
def fuzz_test(test: Test, /) -> Test: ...
@overload
def fuzz_test(**options: Any) -> Callable[[Test], Test]: ...
def fuzz_test(test: Any = None, **options: Any) -> Any:
    """For a test that takes `data: bytes`, or other typed parameters, beside any fixtures.

    Plain pytest replays its saved inputs, and `pytest --fuzz=60s` fuzzes it. The options are those
    of `fairwing.fuzz`, such as `allow=[ValueError]` and `seeds=["samples"]`.
    """

    def mark(test: Test) -> Test:
        setattr(test, MARK, options)
        return test

    return mark if test is None else mark(test)


def is_hypothesis_test(thing: object) -> bool:
    """True also of the `runTest` of a state machine's TestCase."""
    return getattr(thing, "is_hypothesis_test", False) is True


def is_plain_fuzz_test(thing: object) -> bool:
    return hasattr(thing, MARK) and not is_hypothesis_test(thing)


def saved_inputs(file: str | os.PathLike[str], name: str = "") -> str:
    """The folder for the test of this qualified name, or without one, for all of the file's."""
    folder, base = os.path.split(file)
    return os.path.join(folder, "fuzz_inputs", base.removesuffix(".py"), name)
