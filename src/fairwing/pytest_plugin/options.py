"""Fairwing's options for pytest. Without them it replays saved inputs, and with them it fuzzes."""

import argparse
import contextlib
from collections.abc import Iterator
from typing import Any

import pytest

from fairwing.errors import SetupError
from fairwing.pytest_plugin import sanitizer
from fairwing.pytest_plugin.replaying import Replaying
from fairwing.python.pytest.pytest_items import WORKER_PLUGIN

# By destination: our own name, the usual one that a project may have taken, and the help.
_OPTIONS = {
    "fairwing_each": (
        "--fairwing",
        "--fuzz",
        "Fuzz each @fairwing.fuzz_test for this long, such as 60s. Hypothesis tests share as much.",
    ),
    "fairwing_total": (
        "--fairwing-total",
        "--fuzz-total",
        "Fuzz all of them for this long in all, with more time for those that find more.",
    ),
}


_LENDS_NAME = pytest.StashKey[bool]()  # True: the option `fuzz` was set by us, for want of one
_BORROWED = pytest.StashKey[list[str]]()  # the usual names that are ours in this run
_PARSER = pytest.StashKey[pytest.Parser]()


def pytest_addoption(parser: pytest.Parser) -> None:
    for destination, (ours, usual, _) in _OPTIONS.items():
        text = f"The same as {usual}, for a project that has an option of that name."
        parser.getgroup("fairwing").addoption(ours, dest=destination, metavar="TIME", help=text)


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Iterator[None]:
    """Only now can it be seen whether the project has options of these names."""
    outcome: Any = yield
    if outcome.excinfo:
        sanitizer.notice(early_config, str(outcome.excinfo[1]))
    early_config.stash[_PARSER] = parser
    borrowed = early_config.stash.setdefault(_BORROWED, [])
    taken = _options_by_name(parser) or {}
    # A conftest that is found later may have them too, so they are left free unless they are used.
    used = {word.partition("=")[0] for word in args}
    for destination, (_, usual, text) in _OPTIONS.items():
        if usual not in taken and used & {usual, "-h", "--help"}:
            # It refuses a name that is taken, which is all there is to go by if none were seen.
            with contextlib.suppress(ValueError, argparse.ArgumentError):
                parser.getgroup("fairwing").addoption(
                    usual, dest=destination, metavar="TIME", help=text
                )
                borrowed.append(usual)


def _options_by_name(parser: Any) -> dict[str, Any] | None:
    """Every run comes here, and pytest has only a private way to ask. None if that has gone."""
    try:
        groups = [parser._anonymous, *parser._groups]
        return {name: each for group in groups for each in group.options for name in each.names()}
    except Exception:
        return None


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    is_worker = config.pluginmanager.has_plugin(WORKER_PLUGIN)
    # A project may ask whether this run is fuzzing. A worker has no time of its own to give.
    if not hasattr(config.option, "fuzz"):
        config.stash[_LENDS_NAME] = True
        config.option.fuzz = "0s" if is_worker else config.getoption("fairwing_each")
    if is_worker:
        return
    sanitizer.settle()
    each, total = (_seconds(config, destination) for destination in _OPTIONS)
    if each is None and total is None:
        config.pluginmanager.register(Replaying())
        return
    if each is not None and total is not None:
        raise pytest.UsageError("give either --fuzz or --fuzz-total, not both")
    from fairwing.pytest_plugin.fuzzing import FuzzingPlugin  # slow to import

    ours = config.stash.get(_BORROWED, [])
    config.pluginmanager.register(FuzzingPlugin(each, each or total or 0, ours))


def pytest_collection_finish(session: pytest.Session) -> None:
    """By now every conftest has had its chance to take the name."""
    config = session.config
    if (taken := _options_by_name(config.stash.get(_PARSER, None))) is None:
        return
    if not (option := taken.get("--fuzz")):
        with contextlib.suppress(Exception):  # it only lets getoption take the name with dashes
            config.stash[_PARSER].addoption("--fuzz")
    elif getattr(option, "dest", None) == "fuzz" and config.stash.get(_LENDS_NAME, False):
        config.option.fuzz = getattr(option, "default", None)


def pytest_exception_interact(node: pytest.Item | pytest.Collector, report: Any) -> None:
    if isinstance(node, pytest.Collector):
        sanitizer.notice(node.config, report.longreprtext)


def _seconds(config: pytest.Config, destination: str) -> float | None:
    if (written := config.getoption(destination)) is None:
        return None
    from fairwing.options import values

    try:
        return values.duration(_OPTIONS[destination][1], written)
    except SetupError as error:
        raise pytest.UsageError(str(error)) from None
