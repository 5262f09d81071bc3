"""Imports a Python target, and hands over its harness from inside whatever has set it up."""

import contextlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from fairwing.errors import SetupError
from fairwing.python import marker, signatures
from fairwing.python.harness import SKIPPED, Harness, Retired, Serve
from fairwing.python.tracebacks import formatted

LoaderFor = Callable[[str, str], SourceFileLoader]  # by a module's name and path

_displaced: list[ModuleType | None] = []  # a script takes the name of the module that is running


def load(code: dict[str, Any], loader_for: LoaderFor, serve: Serve) -> NoReturn:
    """The fields of `code` are those of PythonTarget.command."""
    source, function = code["source"], code["function"]
    sys.path[:0], sys.argv = code["search_path"], [source]
    try:
        if code["test"]:
            from fairwing.python import in_pytest

            in_pytest.serve_test(source, code["test"], serve)
        module = _import(source, not function, loader_for)
    except (SetupError, Retired):
        raise
    except BaseException as error:
        trace = formatted(error, error.__traceback__)
        trace = trace.removeprefix("Traceback (most recent call last):\n")
        hint = f" with {sys.executable}" if isinstance(error, ImportError) else ""
        raise SetupError(f"cannot import {source}{hint}. Mend this:\n{trace}") from None
    _serve_function(module, source, function, serve)


def _import(source: str, is_script: bool, loader_for: LoaderFor) -> ModuleType:
    """`source` is the absolute path of a file, or the name of a module."""
    if not (source.endswith(".py") and source.startswith("/")):
        return importlib.import_module(source)
    root, name = os.path.dirname(source), os.path.basename(source).removesuffix(".py")
    while not is_script and os.path.isfile(f"{root}/__init__.py") and root != "/":
        root, name = os.path.dirname(root), f"{os.path.basename(root)}.{name}"
    sys.path.insert(0, root)
    if root != os.path.dirname(source):  # in a package, where its relative imports work
        return importlib.import_module(name.removesuffix(".__init__"))
    name = "__main__" if is_script else name
    loader = loader_for(name, source)
    spec = importlib.util.spec_from_file_location(name, source, loader=loader)
    assert spec
    _displaced.append(sys.modules.get(name))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _serve_function(module: ModuleType, source: str, dotted: str | None, serve: Serve) -> NoReturn:
    if not dotted:
        raise SetupError(
            f"{source} ended without calling atheris.Fuzz(). To fuzz a function of it, "
            f"write FILE.py:FUNCTION{_candidates(module)}"
        )
    thing, name = _resolve(module, source, dotted)
    machines = getattr(sys.modules.get("hypothesis.stateful"), "RuleBasedStateMachine", ())
    if isinstance(thing, type) and issubclass(thing, machines):
        _serve_hypothesis(thing.TestCase().runTest, module, dotted, serve)  # type: ignore[attr-defined]
    if marker.is_hypothesis_test(getattr(thing, "runTest", None)):
        _serve_hypothesis(thing().runTest, module, dotted, serve)
    if marker.is_hypothesis_test(thing):
        _serve_hypothesis(thing, module, dotted, serve)
    if not callable(thing):
        raise SetupError(f"{dotted} cannot be fuzzed, as it is no function{_candidates(module)}")
    if hasattr(thing, marker.MARK) and len(signatures.parameters_of(thing) or ()) > 1:
        _refuse_untyped(thing, module, dotted)
    harness = harness_of_bytes(thing) if _is_fuzz_one_input(thing) else None
    harness = harness or signatures.harness_of(thing, name)
    if getattr(thing, marker.MARK, None):
        note = f"the options on the mark of {dotted} hold only under pytest --fuzz"
        harness = harness._replace(notes=(*harness.notes, note))
    serve(harness)


def harness_of_bytes(function: Callable[[bytes], object]) -> Harness:
    """Whatever its annotations say."""
    if not _is_fuzz_one_input(function):
        return Harness(signatures.whole(function, function))
    return Harness(lambda data: SKIPPED if function(data) is None else None, may_skip=True)


def _is_fuzz_one_input(function: Any) -> bool:
    name = getattr(function, "__name__", "")
    return name == "fuzz_one_input" and "hypothesis" in function.__module__


def _resolve(module: ModuleType, source: str, dotted: str) -> tuple[Any, str]:
    """Also the source that would call it."""
    thing: Any = module
    called = ""
    for name in dotted.split("."):
        if isinstance(thing, type) and isinstance(vars(thing).get(name), FunctionType):
            with contextlib.suppress(TypeError):  # otherwise `self` is one more typed parameter
                thing, called = thing(), f"{called}()"
            if isinstance(thing, type):
                vars(thing)[name].__annotations__.setdefault(_first_parameter(thing, name), thing)
        if not hasattr(thing, name):
            raise SetupError(f"{source} has no function {dotted}{_candidates(module)}")
        thing, called = getattr(thing, name), f"{called}.{name}"
    return thing, called[1:]


def _first_parameter(owner: type, method: str) -> str:
    return next((each.name for each in signatures.parameters_of(vars(owner)[method]) or ()), "self")


def _refuse_untyped(test: Any, module: ModuleType, dotted: str) -> None:
    """What a test takes and gives no type is a fixture, or comes from `parametrize`."""
    parameters = filter(signatures.is_required, signatures.parameters_of(test) or ())
    if names := [at.name for at in parameters if at.annotation is at.empty and at.name != "data"]:
        raise _needs_pytest(module, dotted, names)


def _needs_pytest(module: ModuleType, dotted: str, names: list[str]) -> SetupError:
    node = "::".join([os.path.relpath(module.__file__ or ""), *dotted.split(".")])
    return SetupError(
        f"{dotted} takes {', '.join(names)}, which only pytest can give it. Name it as pytest "
        f"does: {node}"
    )


def _serve_hypothesis(test: Any, module: ModuleType, dotted: str, serve: Serve) -> NoReturn:
    from fairwing.python import given

    if needed := list(filter(signatures.is_required, signatures.parameters_of(test) or ())):
        raise _needs_pytest(module, dotted, [each.name for each in needed])
    inner = getattr(getattr(test, "hypothesis", None), "inner_test", None)
    if inner and inspect.iscoroutinefunction(inner):  # Hypothesis refuses it; our caller awaits it
        test.hypothesis.inner_test = sys.modules["functools"].wraps(inner)(
            lambda *arguments, **keywords: inner(*arguments, **keywords)
        )

    def take(name: str, harness: Harness) -> None:
        serve(harness.saving_in(marker.saved_inputs(module.__file__ or "", name)))

    try:
        with given.intercepted(take):
            test()
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(f"{dotted} fails before its first input. Mend this: {error!r}") from None
    raise SetupError(f"{dotted} returned before Hypothesis began; check its decorators")


def _candidates(module: ModuleType) -> str:
    names = [
        name
        for name, value in vars(module).items()
        if isinstance(value, FunctionType)
        and value.__module__ == module.__name__
        and (signatures.parameters_of(value) or marker.is_hypothesis_test(value))
    ]
    return f". These can be fuzzed: {', '.join(names[:12])}" if names else ""
