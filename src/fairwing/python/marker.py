"""Marks a test for the pytest plugin."""

from collections.abc import Callable
from typing import TypeVar

Test = TypeVar("Test", bound=Callable[..., object])

MARK = "__fairwing_fuzz_test__"


def fuzz_test(test: Test) -> Test:
    """For a test that takes `data: bytes`.

    Plain pytest replays its saved inputs, and `pytest --fuzz=60s` fuzzes it.
    """
    setattr(test, MARK, True)
    return test
