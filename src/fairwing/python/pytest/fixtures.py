"""Tears down a test's fixtures of function scope and sets them up again, leaving wider ones."""

import shutil
import unittest
from collections.abc import Callable
from typing import Any

import pytest


def has_own_state(item: Any) -> bool:
    """Whether pytest would give each call something new: a fixture, or an instance of its class."""
    if isinstance(item.instance, unittest.TestCase):  # unittest sets it up, inside the call
        return False
    params = getattr(getattr(item, "callspec", None), "params", {})
    return item.instance is not None or any(
        each.scope == "function"
        and not (name in params and each.func.__module__.startswith("_pytest"))
        for name, definitions in item._fixtureinfo.name2fixturedefs.items()
        for each in definitions[-1:]
    )


class FunctionFixtures:
    def __init__(self, item: Any, keywords: dict[str, Any], adapt: Callable[[], None]) -> None:
        """The test gets its fixtures from `keywords`. `adapt` follows each set-up."""
        self._item, self._keywords, self._adapt = item, keywords, adapt
        self._state = item.session._setupstate
        self._names = [at for at in keywords if keywords[at] is item.funcargs.get(at, self)]

    def tear_down(self) -> None:
        item = self._item
        folder = item.funcargs.get("tmp_path")
        if logs := item.funcargs.get("caplog"):
            logs.clear()
        try:
            self._state.teardown_exact(item.parent)
        finally:
            if folder and folder.is_relative_to(item.config._tmp_path_factory.getbasetemp()):
                shutil.rmtree(folder, ignore_errors=True)  # pytest would keep millions
            if item.instance is not None:
                vars(item.instance).clear()

    def set_up(self) -> None:
        item = self._item
        item._initrequest()
        call = pytest.CallInfo.from_call(lambda: self._state.setup(item), "setup")
        item.ihook.pytest_runtest_makereport(item=item, call=call)  # teardowns look for its traces
        if call.excinfo:
            raise call.excinfo.value
        self._keywords.update({name: item.funcargs[name] for name in self._names})
        self._adapt()
