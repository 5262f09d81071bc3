"""Fairwing's options for pytest. Without them it replays saved inputs, and with them it fuzzes."""

from collections.abc import Iterator
from typing import Any

import pytest

from fairwing.errors import SetupError
from fairwing.pytest_plugin import sanitizer
from fairwing.pytest_plugin.replaying import Replaying
from fairwing.python.pytest_items import WORKER_PLUGIN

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
    taken = _options_by_name(parser)
    # A conftest that is found later may have them too, so they are left free unless they are used.
    used = {word.partition("=")[0] for word in args}
    for destination, (_, usual, text) in _OPTIONS.items():
        if usual not in taken and used & {usual, "-h", "--help"}:
            parser.getgroup("fairwing").addoption(
                usual, dest=destination, metavar="TIME", help=text
            )


def _options_by_name(parser: pytest.Parser) -> dict[str, Any]:
    groups = [parser._anonymous, *parser._groups]
    return {name: each for group in groups for each in group.options for name in each.names()}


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
    from fairwing.pytest_plugin.fuzzing import Fuzzing  # slow to import

    ours = [name for name in ("--fuzz", "--fuzz-total") if _is_ours(config, name)]
    config.pluginmanager.register(Fuzzing(each, each or total or 0, ours))


def _is_ours(config: pytest.Config, name: str) -> bool:
    return any(name in each.names() for each in config._parser.getgroup("fairwing").options)


def pytest_collection_finish(session: pytest.Session) -> None:
    """By now every conftest has had its chance to take the name."""
    config = session.config
    if not (option := _options_by_name(config._parser).get("--fuzz")):
        config._parser.addoption("--fuzz")
    elif option.dest == "fuzz" and config.stash.get(_LENDS_NAME, False):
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
