"""What `import atheris` gives inside a worker. Imports have probes without being asked."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TypeVar

from fairwing.errors import SetupError
from fairwing.python.atheris.provider import ALL_REMAINING, FuzzedDataProvider
from fairwing.python.instrument.examples import examples_of
from fairwing.python.worker import loading

__all__ = ["ALL_REMAINING", "Fuzz", "FuzzedDataProvider", "Mutate", "Setup", "enabled_hooks"]
__all__ += ["gen_match", "instrument_all", "instrument_func", "instrument_imports", "path"]

Function = TypeVar("Function")

serve: Callable[..., NoReturn]  # set by the worker
enabled_hooks: set[str] = set()
_arguments: list[Any] = []


def Setup(
    args: Sequence[str],
    test_one_input: Callable[[bytes], object],
    custom_mutator: Callable[..., bytes] | None = None,
    custom_crossover: Callable[..., bytes] | None = None,
    **_: object,
) -> list[str]:
    if _arguments:
        raise RuntimeError("atheris.Setup was called twice")
    _arguments.extend([test_one_input, custom_mutator, custom_crossover])
    return [word for word in args if not word.startswith("-") or word.startswith("--")]


def Fuzz() -> NoReturn:
    if not _arguments:
        raise RuntimeError("atheris.Fuzz was called before atheris.Setup")
    function, *mutators = _arguments
    if not callable(function):
        raise SetupError("atheris.Setup needs a function that takes the input as bytes")
    serve(loading.harness_of_bytes(function), *mutators)  # noqa: F821


def Mutate(data: bytes, max_size: int) -> bytes:
    from fairwing.python import _probes  # which the debugger lacks

    return _probes.mutate(bytes(data), max_size)


@contextlib.contextmanager
def instrument_imports(*_: object, **__: object) -> Iterator[None]:
    yield


def instrument_func(function: Function) -> Function:
    return getattr(function, "__func__", function)


def instrument_all() -> None:
    pass


def gen_match(pattern: str | bytes) -> str | bytes:
    example = next(iter(examples_of(pattern)), b"")
    return example.decode() if isinstance(pattern, str) else example


def path() -> str:
    return os.path.dirname(__file__)
