"""What a fuzz test is to pytest, both in the user's own run and in a worker's."""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pytest

from fairwing.python.pytest import marker
from fairwing.python.values import signatures
from fairwing.python.values.harness import Caller, awaited

WORKER_PLUGIN = "fairwing-worker"
_FUZZ_ID = "fuzz"


class Input(bytes):
    """The value of each parameter that Fairwing gives, until it is turned into the real ones."""

    label = _FUZZ_ID  # the last part of the test's id


def parametrize(metafunc: pytest.Metafunc, inputs: Sequence[Input]) -> None:
    """Gives the parameters that nothing else does. Call it after all other parametrizing."""
    given = {*metafunc._arg2fixturedefs, "request"}
    for call in metafunc._calls[:1]:
        given.update(call.params, getattr(call, "funcargs", ()))  # the second is pytest 7's
    own = metafunc.definition._fixtureinfo.argnames
    names = [name for name in own if name not in given] or [name for name in own if name == "data"]
    if not names and "hypothesis" in sys.modules:  # it may run a machine, or a test of its own
        return
    parameters = signatures.parameters_of(metafunc.function) or []
    untyped = [at.name for at in parameters if at.name in names and at.annotation is at.empty]
    if not names or (len(names) > 1 and set(untyped) - {"data"}):
        strays = ", ".join(name for name in untyped if name != "data")
        advice = f". There is no fixture {strays}" if strays else ""
        pytest.fail(
            f"{metafunc.function.__name__} is a fuzz test, so it takes `data: bytes` or other "
            f"typed parameters, beside any fixtures{advice}",
            pytrace=False,
        )
    ids = [each.label for each in inputs]
    metafunc.parametrize(names, [[each] * len(names) for each in inputs], ids=ids)


def inputs_of(item: pytest.Item) -> dict[str, Input]:
    """By parameter. They are all the same."""
    params = getattr(getattr(item, "callspec", None), "params", {})
    return {name: value for name, value in params.items() if isinstance(value, Input)}


def name_of(item: pytest.Item) -> str:
    """Its node id within its file, without the input's part."""
    nodes = item.listchain()
    first = max(at for at, node in enumerate(nodes) if isinstance(node, pytest.File)) + 1
    name = "::".join(node.name for node in nodes[first:])
    if not inputs_of(item):
        return name
    others: list[str] = item.callspec._idlist[:-1]  # type: ignore[attr-defined]
    return name.partition("[")[0] + (f"[{'-'.join(others)}]" if others else "")


def lift_time_limit(item: pytest.Item) -> None:
    """pytest-timeout's would end the whole search. Each input has a limit of its own."""
    if item.config.pluginmanager.has_plugin("timeout"):
        item.add_marker(pytest.mark.timeout(0), append=False)


def run_instead(item: pytest.Item, run: Callable[[], None]) -> None:
    """For a test that a worker will set up. Doing it here too could take what that one needs."""
    vars(item).update(setup=lambda: None, runtest=run, teardown=lambda: None)
    lift_time_limit(item)


@contextlib.contextmanager
def taken_over(item: pytest.Function, take: Callable[[Caller], None]) -> Iterator[None]:
    """Where pytest would call a fuzz test, `take` gets its harness."""
    test, run, names = item.obj, item.runtest, list(inputs_of(item))
    is_async = inspect.iscoroutinefunction(test)
    parameters = [
        each
        for each in signatures.parameters_of(test) or ()
        if each.name in names or (each.default is not each.empty and not is_async)
    ]

    def hand_over(call: Callable[..., object], others: dict[str, Any]) -> None:
        def by_name(*values: object, **keywords: object) -> object:
            __tracebackhide__ = True
            return call(**others, **dict(zip(names, values, strict=False)), **keywords)

        __tracebackhide__ = True
        is_alone = call is test and not others and not hasattr(test, "__wrapped__")
        harness = signatures.harness_for(
            test if is_alone else by_name, item.originalname, parameters, item.function
        )._replace(keywords=others)
        take(harness.saving_in(marker.saved_inputs(item.path, item.function.__qualname__)))

    @functools.wraps(test)
    def stand_in(**arguments: object) -> None:
        __tracebackhide__ = True
        hand_over(test, {name: value for name, value in arguments.items() if name not in names})

    def through_plugins(**values: object) -> None:
        """One of them may have the event loop that the fixtures use."""
        __tracebackhide__ = True
        item.funcargs.update(values)
        run()

    with pytest.MonkeyPatch.context() as patch:
        if is_async:
            patch.setattr(item, "runtest", lambda: hand_over(through_plugins, {}))
        else:
            patch.setattr(item, "obj", stand_in)
        yield


def call_if_async(item: pytest.Function) -> bool | None:
    """As `pytest_pyfunc_call`, for when no plugin for async tests has come first."""
    if not inputs_of(item) or not inspect.iscoroutinefunction(item.obj):
        return None
    arguments: dict[str, Any] = {name: item.funcargs[name] for name in item._fixtureinfo.argnames}
    awaited(item.obj(**arguments))
    return True
