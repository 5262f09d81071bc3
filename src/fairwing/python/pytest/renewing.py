"""Shares a test's fixtures between inputs, for speed, until that might be why one fails."""

import collections
import contextlib
from collections.abc import Callable
from typing import Any

from fairwing.python import _probes
from fairwing.python.failures.exceptions import Judge
from fairwing.python.values.harness import Fixtures, awaited

_RECENT_INPUTS = 16  # among which the cause of a failure is sought at once; a guess


class Renewing:
    def __init__(self, call: Callable[[Any], object], fixtures: Fixtures, judge: Judge) -> None:
        self._call, self._fixtures, self._judge = call, fixtures, judge
        self._recent: collections.deque[object] = collections.deque(maxlen=_RECENT_INPUTS)
        self._shares = True
        if _probes.renews_fixtures(_probes.is_replayer()):
            self._stop_sharing()

    def __call__(self, data: object) -> object:
        if self._shares and _probes.renews_fixtures(False):  # as an earlier fork has found
            self._stop_sharing()
        if not self._shares:
            return self._call_alone(data)
        self._recent.append(data)
        try:
            return awaited(self._call(data))
        except BaseException as error:
            if self._judge.failure_in(error) is None:
                raise
        _probes.renews_fixtures(True)
        self._stop_sharing()
        self._fail_if_alone_it_does(data)
        # The cause was the fixtures, or else other state that earlier inputs left. The latter must
        # still be found, and may have been used up: so they run again, and then a new process does.
        for earlier in list(self._recent)[:-1]:
            with contextlib.suppress(BaseException):  # it has been judged
                self._call_alone(earlier)
        self._fail_if_alone_it_does(data)
        _probes.start_again()

    def _fail_if_alone_it_does(self, data: object) -> None:
        try:
            self._call_alone(data)
        except BaseException as error:
            if self._judge.failure_in(error) is not None:
                raise

    def _stop_sharing(self) -> None:
        self._shares = False
        # They may have been made in another process, or torn down in one.
        with contextlib.suppress(BaseException):
            _untimed(self._fixtures.tear_down)

    def _call_alone(self, data: object) -> object:
        try:
            _untimed(self._fixtures.set_up)
            return awaited(self._call(data))
        finally:
            _untimed(self._fixtures.tear_down)


def _untimed(step: Callable[[], None]) -> None:
    _probes.set_importing(True)
    try:
        step()
    finally:
        _probes.set_importing(False)
