"""Runs the tests marked with `@fairwing.fuzz_test`: replays their saved inputs, or fuzzes them."""

import functools
import inspect
from collections.abc import Awaitable
from pathlib import Path
from typing import Any

import pytest

from fairwing.errors import SetupError
from fairwing.pytest_plugin.set_up import WAIVER
from fairwing.python.marker import MARK

_SAVED = "fuzz_inputs"
# Such an input would hang or kill pytest itself, so it is replayed in a worker.
_DANGEROUS = ("crash-", "timeout-", "oom-", "leak-", "exit-")


class _Dangerous(bytes):
    pass


def _read(path: Path) -> bytes:
    return (_Dangerous if path.name.startswith(_DANGEROUS) else bytes)(path.read_bytes())


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("fairwing").addoption(
        "--fuzz", metavar="TIME", help="Fuzz each @fairwing.fuzz_test for this long, such as 60s."
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", f"{WAIVER}(*names): fixtures, hooks and methods that a fuzz test does not need."
    )
    if (time := config.getoption("fuzz")) is not None:
        from fairwing.options import values

        try:
            values.duration("--fuzz", time)
        except SetupError as error:
            raise pytest.UsageError(str(error)) from None


def _saved_inputs(path: Path, function: Any) -> Path:
    return Path(path.parent, _SAVED, path.stem, function.__qualname__)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if not hasattr(metafunc.function, MARK):
        return
    parameters = [
        name for name in inspect.signature(metafunc.function).parameters if name != "self"
    ]
    if parameters != ["data"]:
        pytest.fail(
            f"{metafunc.function.__name__} is a fuzz test, so it takes `data: bytes` and nothing "
            "else: fixtures do not exist in a worker",
            pytrace=False,
        )
    if metafunc.config.getoption("fuzz"):
        metafunc.parametrize("data", [b""], ids=["fuzz"])
        return
    folder = _saved_inputs(metafunc.definition.path, metafunc.function)
    files = sorted(path for path in folder.glob("[!.]*") if path.is_file())
    ids = ["empty", *(path.name for path in files)]
    metafunc.parametrize("data", [b"", *map(_read, files)], ids=ids)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Not pytest_pyfunc_call, which unittest's items and plugins for async tests get around."""
    if not isinstance(item, pytest.Function) or not hasattr(item.function, MARK):
        return
    time, data = item.config.getoption("fuzz"), item.funcargs.get("data")
    if not time and not isinstance(data, _Dangerous):
        return
    from fairwing.pytest_plugin import apart  # slow to import, and every pytest loads this file

    if isinstance(data, _Dangerous):
        run = functools.partial(apart.replay, item, data)
    else:
        run = functools.partial(apart.fuzz, item, time, _saved_inputs(item.path, item.function))
    item.runtest = run  # type: ignore[method-assign]


def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """Awaits an async test, unless a plugin for those has come first."""
    test = pyfuncitem.obj
    if not hasattr(test, MARK) or inspect.isasyncgenfunction(test):  # pytest refuses a generator
        return None
    # Only the result tells, since a decorator may hide that the test is async.
    if inspect.isawaitable(result := test(data=pyfuncitem.funcargs["data"])):
        import asyncio

        asyncio.run(_awaited(result))
    return True


async def _awaited(result: Awaitable[object]) -> None:
    await result
