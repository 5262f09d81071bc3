"""Written by `fairwing export`. What the tests beside it need, so that Fairwing is not."""

import asyncio
import contextlib
import functools
import importlib.util
import inspect
import itertools
import multiprocessing
import os
import re
import resource
import runpy
import sys
import typing
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

_accidents, _seeding = map(importlib.import_module, ("fuzz_accidents", "fuzz_seeding"))

_LOOSE_ENDS = ("PytestUnhandledThreadExceptionWarning", "PytestUnraisableExceptionWarning")
_MOST_ITEMS = 1000

_stand_ins: dict[str, str] = {}  # by variable


class _Fuzzing(BaseException):
    """A script has got as far as atheris.Setup."""


def _stand_in(name: str, **names: object) -> ModuleType:
    module = ModuleType(name)
    with contextlib.suppress(ImportError):
        provider = importlib.import_module("fuzz_provider")
        names |= {at: getattr(provider, at) for at in ("FuzzedDataProvider", "ALL_REMAINING")}
    vars(module).update(names)
    return module


def _set_up(arguments: object, test_one_input: object, *_: object, **__: object) -> None:
    raise _Fuzzing(test_one_input)


@contextlib.contextmanager
def _without_fuzzers() -> Iterator[None]:
    try:
        importlib.import_module("fairwing")
    except ImportError:
        sys.modules["fairwing"] = _stand_in(
            "fairwing", fuzz_test=lambda test=None, **_: test or (lambda test: test)
        )
    real, sys.modules["atheris"] = (
        sys.modules.get("atheris"),
        _stand_in(
            "atheris",
            Setup=_set_up,
            enabled_hooks=set(),
            instrument_all=lambda: None,
            instrument_func=lambda function: function,
            instrument_imports=lambda *_, **__: contextlib.nullcontext(),
        ),
    )
    try:
        yield
    finally:
        sys.modules.update({"atheris": real}) if real else sys.modules.pop("atheris")


def stand_in_for(variables: dict[str, str]) -> None:
    """Credentials are never written down. One that is not set here gets its stand-in."""
    _stand_ins.update(variables)
    for name, stand_in in variables.items():
        os.environ.setdefault(name, stand_in)


def revealed(value: Any) -> Any:
    """Text or bytes, with each credential in place of its stand-in."""
    spelled: Any = os.fsencode if isinstance(value, bytes) else str
    for name, stand_in in _stand_ins.items():
        value = value.replace(spelled(stand_in), spelled(os.environ.get(name, stand_in)))
    return value


def load(source: Path | str) -> Any:
    """A module, by its file or its name."""
    with _without_fuzzers():
        if isinstance(source, str):
            return importlib.import_module(source)
        path = source.resolve()
        root, name = path.parent, path.stem
        while (root / "__init__.py").is_file():
            root, name = root.parent, f"{root.name}.{name}"
        sys.path.insert(0, str(root))
        if root != path.parent:
            return importlib.import_module(name.removesuffix(".__init__"))
        if getattr(sys.modules.get(name), "__file__", None) == str(path):
            return sys.modules[name]
        name = f"{name}_{len(sys.modules)}" if name in sys.modules or name == "conftest" else name
        spec: Any = importlib.util.spec_from_file_location(name, path)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module


def load_script(path: Path) -> Any:
    """The function that it gives to Atheris."""
    sys.path.insert(0, str(path.parent))
    with _without_fuzzers(), pytest.raises(_Fuzzing) as raised:
        runpy.run_path(str(path), run_name="__main__")
    return raised.value.args[0]


def method(owner: type, name: str) -> Any:
    """Of a new object, which is set up as a runner of tests would."""
    instance = owner()
    for hook in ("setUpClass", "setup_class", "setUp", "setup_method"):
        if step := getattr(instance, hook, None):
            step(*[getattr(instance, name)] * len(inspect.signature(step).parameters))
    return getattr(instance, name)


def run(result: Any) -> None:
    """Takes a coroutine or a generator to its end."""

    async def wait() -> None:
        await result if inspect.isawaitable(result) else [_ async for _ in result]

    if inspect.isawaitable(result) or inspect.isasyncgen(result):
        asyncio.run(wait())
    elif inspect.isgenerator(result):
        list(result)


def result_of(result: Any) -> Any:
    """Of a call in a sequence. An iterator may have no end."""
    if inspect.iscoroutine(result):
        return asyncio.run(result)
    if inspect.isasyncgen(result):
        return run(result)
    is_lazy = type(result).__module__ in ("builtins", "itertools") and hasattr(result, "__next__")
    return list(itertools.islice(result, _MOST_ITEMS)) if is_lazy else result


def returning(declared: str, function: Any) -> Any:
    """That checks its result: by its annotation as it is now, or else as it was `declared`."""
    results = importlib.import_module("fuzz_results")
    importlib.import_module("typeguard")  # or every result would pass
    try:
        hint = typing.get_type_hints(function)["return"]
    except (NameError, KeyError, TypeError):
        modules = {
            name: importlib.import_module(name)
            for name in re.findall(r"(?<![\w.'])(\w+)\.", declared)
        }
        hint = eval(declared, modules | {"NoneType": type(None)})
    return results.with_type_check(function, function, results.checkable(hint), True)


def round_trip(function: Any, inverse: Any, is_lossy: bool) -> Any:
    results = importlib.import_module("fuzz_results")
    return results.with_round_trip(function, function, inverse, is_lossy)


def fixtures_of(module: ModuleType) -> dict[str, object]:
    """Its own, and those of the conftest files above it."""
    folders = list(Path(module.__file__ or "").parents)
    top = next((n for n, at in enumerate(folders) if (at / ".git").exists()), len(folders))
    files = filter(Path.is_file, (at / "conftest.py" for at in folders[top::-1]))
    return {
        name: value
        for each in (*map(load, files), module)
        for name, value in vars(each).items()
        if "Fixture" in type(value).__name__ or "_pytestfixturefunction" in dir(value)
    }


def calling(
    owner: Any,
    name: str,
    given: Sequence[str],
    *inputs: Callable[[], dict[str, Any]],
    allowed: Sequence[str] = (),
) -> Any:
    """A test that calls another with each input, and leaves the other parameters to pytest."""
    outer = getattr(owner, name)
    inner = getattr(getattr(outer, "hypothesis", None), "inner_test", outer)

    def test(**others: Any) -> None:
        for arguments in inputs:
            with allowing(*allowed):
                call(arguments, others)

    def call(arguments: Callable[[], dict[str, Any]], others: dict[str, Any]) -> None:
        is_bound = isinstance(owner, type) and "self" in inspect.signature(inner).parameters
        instance = [method(owner, name).__self__] if is_bound else []
        if inner is outer:
            return run(inner(*instance, **arguments(), **others))
        import hypothesis

        @hypothesis.settings(phases=[hypothesis.Phase.explicit], deadline=None)
        @hypothesis.example(None)
        @hypothesis.given(hypothesis.strategies.none())
        def within_hypothesis(_: None) -> None:
            run(inner(*instance, **arguments(), **others))

        within_hypothesis()

    parameters = inspect.signature(inner).parameters.values()
    left = [each for each in parameters if each.name not in (*given, "self")]
    vars(test)["__signature__"] = inspect.Signature(left)
    marks = [*getattr(outer, "pytestmark", ()), *vars(owner).get("pytestmark", ())]
    vars(test)["pytestmark"] = [at for at in marks if at.name in ("parametrize", "usefixtures")]
    return test


@contextlib.contextmanager
def allowing(*names: str) -> Iterator[None]:
    """These exceptions are no bug, unless one wraps an accident."""
    try:
        yield
    except BaseException as error:
        for each in (error, *_accidents.accidents_in(error)):
            if not any(_is_called(kind, name) for kind in type(each).__mro__ for name in names):
                raise


@contextlib.contextmanager
def refusing(module: ModuleType) -> Iterator[None]:
    """What the module's own project raises on purpose is no bug, unless it wraps an accident."""
    top = sys.modules.get(module.__name__.partition(".")[0], module)
    try:
        yield
    except Exception as error:
        home = f"{Path(top.__file__ or module.__file__ or '').parent}/"
        if not _accidents.is_deliberate(error, home) or _accidents.accidents_in(error):
            raise


def doubted(reason: str) -> Any:
    """The fault may be the caller's, so the test is shown and does not fail the run."""
    return pytest.mark.xfail(reason=reason, strict=False)


def regression(
    seconds: float = 0, megabytes: int = 0, hash_seed: int = 0, folder: Path = Path()
) -> Any:
    """With limits, the test runs in a process of its own, since it may hang or crash."""

    def decorate(test: Callable[..., None]) -> Any:
        own = [
            at.name for at in inspect.signature(test).parameters.values() if at.default is at.empty
        ]

        @functools.wraps(test)
        def whole(request: pytest.FixtureRequest, **fixtures: Any) -> None:
            fixtures |= {"request": request} if "request" in own else {}
            call = functools.partial(test, **fixtures)
            with contextlib.chdir(folder):
                _apart(call, seconds, megabytes) if seconds else call()
            _seeding.check_under(hash_seed, request.node)

        kind = inspect.Parameter.KEYWORD_ONLY
        wanted = [inspect.Parameter(name, kind) for name in dict.fromkeys(["request", *own])]
        vars(whole)["__signature__"] = inspect.Signature(wanted)
        strict = pytest.mark.filterwarnings(*(f"error::pytest.{name}" for name in _LOOSE_ENDS))
        return strict(whole)

    return decorate


def _is_called(kind: type, name: str) -> bool:
    module, _, last = name.rpartition(".")
    return kind.__name__ == last or getattr(sys.modules.get(module), last, None) is kind


def _apart(test: Callable[[], None], seconds: float, megabytes: int) -> None:
    context = multiprocessing.get_context("fork")
    has_passed = context.Event()

    def child() -> None:
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        limit = pages * resource.getpagesize() + (megabytes << 20)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        test()
        has_passed.set()

    (process := context.Process(target=child)).start()
    process.join(seconds)
    status = process.exitcode
    process.kill()
    process.join()
    assert status is not None, f"it took over {seconds} s"
    assert has_passed.is_set(), f"its process ended with status {status}"
