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
    taken = _option_names(parser)
    # A conftest that is found later may have them too, so they are left free unless they are used.
    used = {word.partition("=")[0] for word in args}
    for destination, (_, usual, text) in _OPTIONS.items():
        if usual not in taken and used & {usual, "-h", "--help"}:
            parser.getgroup("fairwing").addoption(
                usual, dest=destination, metavar="TIME", help=text
            )


def _option_names(parser: pytest.Parser) -> set[str]:
    groups = [parser._anonymous, *parser._groups]
    return {name for group in groups for option in group.options for name in option.names()}


def pytest_configure(config: pytest.Config) -> None:
    if config.pluginmanager.has_plugin(WORKER_PLUGIN):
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
    """For fixtures that ask whether this run is fuzzing."""
    config = session.config
    if "--fuzz" not in _option_names(config._parser):
        config._parser.addoption("--fuzz")
    vars(config.option).setdefault("fuzz", config.getoption("fairwing_each"))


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
