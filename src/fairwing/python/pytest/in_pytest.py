"""Runs pytest in a worker as far as the call of one test, so that all its set-up holds."""

import contextlib
import faulthandler
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, NoReturn

import pytest

from fairwing.errors import AllSkippedError, SetupError
from fairwing.python.pytest import fixtures, marker, pytest_items
from fairwing.python.values.harness import Caller, Retired, Serve

_MOST_REPORT_CHARACTERS = 4000
# Options that choose tests, spread them out, write reports, or would wait for a person.
_OVERRIDDEN: dict[str, object] = {
    **dict.fromkeys(["keyword", "markexpr"], ""),
    **dict.fromkeys(["deselect", "xmlpath", "htmlpath", "report_log", "log_file", "pastebin"]),
    **dict.fromkeys(["lf", "stepwise", "stepwise_skip", "cacheclear", "json_report"], False),
    **dict.fromkeys(["usepdb", "trace", "pyargs", "looponfail", "distload"], False),
    **dict.fromkeys(["numprocesses", "reruns"], 0),
    **{"dist": "no", "tx": [], "cov_source": [], "tbstyle": "short"},
}


def serve_test(path: str, name: str, serve: Serve) -> NoReturn:
    """`name` is what follows the path in the test's node id."""
    plugin = _Plugin(path, name, serve)
    # Rewritten asserts would lose the constants that guide the search.
    options = ["--assert=plain", "--capture=no", "--override-ini=faulthandler_timeout=0"]
    options.append("--override-ini=log_file=")
    with plugin.muffled:
        plugin.muffled.enter_context(contextlib.redirect_stdout(plugin.printed))
        plugin.muffled.enter_context(contextlib.redirect_stderr(plugin.printed))
        pytest.main([*options, path], [plugin])
    if plugin.is_retired:
        raise Retired
    raise plugin.error or SetupError(f"pytest did not get to {name}:\n{plugin.printed.getvalue()}")


class _Plugin:
    __name__ = pytest_items.WORKER_PLUGIN

    def __init__(self, path: str, name: str, serve: Serve) -> None:
        self._path, self._name, self._serve = path, name, serve
        self.muffled, self.printed = contextlib.ExitStack(), io.StringIO()  # pytest's own output
        self.error: SetupError | None = None
        self.is_retired = False

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Iterator[None]:
        _override(early_config.known_args_namespace)  # pytest-cov starts this early
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Iterator[None]:
        _override(config.option)
        config.args = [f"{self._path}::{self._name.partition('[')[0]}"]
        if folder := getattr(config.option, "basetemp", None):  # pytest empties it
            os.makedirs(folder, exist_ok=True)
            config.option.basetemp = os.path.join(folder, f"fairwing-{os.getpid()}")
        yield

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        for name in ("lfplugin", "nfplugin"):  # they would record this run as the user's last
            session.config.pluginmanager.set_blocked(name)
        faulthandler.disable()  # it has taken the place of the runtime's handlers

    @pytest.hookimpl(trylast=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        is_wanted = pytest_items.name_of(metafunc.definition) == self._name.partition("[")[0]
        if is_wanted and not marker.is_hypothesis_test(metafunc.function):
            pytest_items.parametrize(metafunc, [pytest_items.Input()])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Iterator[None]:
        named = {pytest_items.name_of(item): item for item in items}
        yield
        # As paths, since a command's words are, and those lose a doubled slash.
        alike = [item for name, item in named.items() if PurePath(name) == PurePath(self._name)]
        items[:] = [named[self._name]] if self._name in named else alike[:1]
        for item in items:
            pytest_items.lift_time_limit(item)
        if named and not items:
            self.error = SetupError(
                f"{self._path} has no test {self._name}. Name one of: {', '.join([*named][:12])}"
            )

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._note(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._note(report)
        if report.when == "call":
            self.error = self.error or SetupError(
                f"{self._name} is no Hypothesis test, and has no parameter that Fairwing could give"
            )

    def _note(self, report: Any) -> None:
        if report.skipped and not self.error:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "it is skipped"
            self.error = AllSkippedError(f"nothing was tested: {reason}")
        elif report.failed and not self.error:
            text = report.longreprtext[-_MOST_REPORT_CHARACTERS:]
            self.error = SetupError(
                f"{self._name} fails before its first input. Mend this:\n{text}"
            )

    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        return pytest_items.call_if_async(pyfuncitem)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Function) -> Iterator[None]:
        def take_given(name: str, harness: Caller) -> None:
            self._take(item, harness.saving_in(marker.saved_inputs(item.path, name)))

        taking: contextlib.AbstractContextManager[None] = contextlib.nullcontext()
        if pytest_items.inputs_of(item):
            taking = pytest_items.taken_over(item, lambda harness: self._take(item, harness))
        elif "hypothesis" in sys.modules:
            from fairwing.python.values import given

            taking = given.intercepted(take_given)
        with taking:
            outcome: Any = yield
        if outcome.excinfo and isinstance(outcome.excinfo[1], SetupError):
            self.error = outcome.excinfo[1]

    def _take(self, item: pytest.Function, harness: Caller) -> None:
        _stop_hoarding(item)
        if fixtures.has_own_state(item):
            keywords = {} if harness.keywords is None else harness.keywords
            own = fixtures.FunctionFixtures(item, keywords, lambda: _stop_hoarding(item))
            harness = harness._replace(fixtures=own)
        if sys.stdout is self.printed:
            self.muffled.close()
        try:
            self._serve(harness)
        except Retired:
            self.is_retired = True
            pytest.skip("it has been fuzzed")


def _override(options: object) -> None:
    vars(options).update({key: value for key, value in _OVERRIDDEN.items() if key in vars(options)})


def _stop_hoarding(item: pytest.Function) -> None:
    """pytest keeps each log record, warning and failed subtest until the test is over."""
    if "recwarn" not in item.funcargs:
        warnings.showwarning = lambda *_, **__: None
    if logs := item.config.pluginmanager.get_plugin("logging-plugin"):
        root = logging.getLogger()
        root.removeHandler(logs.report_handler)
        if "caplog" not in item.funcargs:
            root.removeHandler(logs.caplog_handler)
    if subtests := item.funcargs.get("subtests"):
        subtests.test = lambda *_, **__: contextlib.nullcontext()  # type: ignore[attr-defined]
