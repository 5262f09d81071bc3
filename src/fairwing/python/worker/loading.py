"""Imports a Python target, and hands over its harness from inside whatever has set it up."""

import importlib
import inspect
import os
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from fairwing.errors import SetupError
from fairwing.python.importing import displaced, module_from
from fairwing.python.pytest import marker
from fairwing.python.tracebacks import formatted
from fairwing.python.values import signatures
from fairwing.python.values.harness import SKIPPED, Caller, Retired, Serve, awaited, is_required
from fairwing.python.worker import choosing, other_side

_FOR_CHILDREN = os.path.join(os.path.dirname(os.path.dirname(__file__)), "atheris/for_children")


def load(code: dict[str, Any], serve: Serve) -> NoReturn:
    """The fields of `code` are those of PythonTarget.command."""
    source, function = code["source"], code["function"]
    sys.path[:0], sys.argv = code["search_path"], [source]
    sys.path.append(_FOR_CHILDREN)
    # A child that multiprocessing spawns imports the main module again, and ours is not for that.
    displaced.append(sys.modules["__main__"])
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        if code["test"]:
            from fairwing.python.pytest import in_pytest

            in_pytest.serve_test(source, code["test"], serve)
        module = module_from(source, is_script=not (function or code["is_package"]))
    except (SetupError, Retired):
        raise
    except BaseException as error:
        trace = formatted(error, error.__traceback__)
        trace = trace.removeprefix("Traceback (most recent call last):\n")
        hint = f" with {sys.executable}" if isinstance(error, ImportError) else ""
        raise SetupError(f"cannot import {source}{hint}. Mend this:\n{trace}") from None
    if code["is_package"]:
        serve(choosing.for_package(code, module))
    _serve_function(module, code, serve)


def _serve_function(module: ModuleType, code: dict[str, Any], serve: Serve) -> NoReturn:
    source, dotted = code["source"], code["function"]
    if not dotted:
        raise SetupError(
            f"{source} ended without calling atheris.Fuzz(). To fuzz a function of it, "
            f"write FILE.py:FUNCTION{_candidates(module)}"
        )
    thing, name = _resolve(module, source, dotted)
    thing = _on_other_side(thing)
    machines = getattr(sys.modules.get("hypothesis.stateful"), "RuleBasedStateMachine", ())
    if isinstance(thing, type) and issubclass(thing, machines):
        _serve_hypothesis(thing.TestCase().runTest, module, dotted, serve)  # type: ignore[attr-defined]
    if marker.is_hypothesis_test(getattr(thing, "runTest", None)):
        _serve_hypothesis(thing().runTest, module, dotted, serve)
    if marker.is_hypothesis_test(thing):
        _serve_hypothesis(thing, module, dotted, serve)
    if not callable(thing):
        raise SetupError(f"{dotted} cannot be fuzzed, as it is no function{_candidates(module)}")
    needed = _required(thing)
    if hasattr(thing, marker.MARK) and len(needed) > 1:
        raise _needs_pytest(module, dotted, needed)
    harness = harness_of_bytes(thing) if _is_fuzz_one_input(thing) else None
    harness = harness or choosing.for_callable(code, module, thing, name)
    if getattr(thing, marker.MARK, None):
        note = f"the options on the mark of {dotted} hold only under pytest --fuzz"
        harness = harness._replace(notes=(*harness.notes, note))
    serve(harness)


def _on_other_side(thing: Any) -> Any:
    """What this worker calls in its place, for --against."""
    if not other_side.instead:
        return other_side.with_todays_parameters(thing)
    source, dotted = other_side.instead
    try:
        module = module_from(source, is_script=False)
    except Exception as error:
        raise SetupError(f"cannot import {source}: {error!r}") from None
    return other_side.calling(_resolve(module, source, dotted)[0], thing)


def harness_of_bytes(function: Callable[[bytes], object]) -> Caller:
    """Whatever its annotations say."""
    if not _is_fuzz_one_input(function):
        return Caller(signatures.whole(function, function))
    return Caller(lambda data: SKIPPED if function(data) is None else None, may_skip=True)


def _is_fuzz_one_input(function: Any) -> bool:
    name = getattr(function, "__name__", "")
    return name == "fuzz_one_input" and "hypothesis" in function.__module__


def _resolve(module: ModuleType, source: str, dotted: str) -> tuple[Any, str]:
    """Also the source that would call it."""
    thing: Any = module
    called = ""
    for name in dotted.split("."):
        if isinstance(thing, type) and (method := _method(thing, name)):
            try:
                thing, called = thing(), f"{called}()"
            except TypeError:  # then `self` is one more typed parameter
                method.__annotations__.update(dict.fromkeys(_required(method)[:1], thing))
            else:
                _set_up(thing, name)
        if not hasattr(thing, name):
            raise SetupError(f"{source} has no function {dotted}{_candidates(module)}")
        thing, called = getattr(thing, name), f"{called}.{name}"
    return thing, called[1:]


def _method(owner: type, name: str) -> FunctionType | None:
    """If it needs an instance."""
    found = inspect.getattr_static(owner, name, None)
    if isinstance(found, staticmethod | classmethod | type):
        return None
    found = found if isinstance(found, FunctionType) else getattr(found, "__wrapped__", None)
    return found if isinstance(found, FunctionType) else None


def _set_up(instance: object, method: str) -> None:
    """As a runner of tests would, for a test class."""
    for name in ("setUpClass", "setup_class", "setUp", "setup_method"):
        try:
            if step := getattr(instance, name, None):
                step(*[getattr(instance, method)] * len(_required(step)))
        except Exception as error:
            raise SetupError(f"{name} fails before the first input. Mend this: {error!r}") from None


def _required(function: Any) -> list[str]:
    parameters = signatures.parameters_of(function) or ()
    return [each.name for each in parameters if is_required(each)]


def _needs_pytest(module: ModuleType, dotted: str, names: list[str]) -> SetupError:
    node = "::".join([os.path.relpath(module.__file__ or ""), *dotted.split(".")])
    return SetupError(
        f"{dotted} takes {', '.join(names)}, which may be pytest's to give. Name it as pytest "
        f"does: {node}"
    )


def _serve_hypothesis(test: Any, module: ModuleType, dotted: str, serve: Serve) -> NoReturn:
    from fairwing.python.values import given

    if needed := _required(test):
        raise _needs_pytest(module, dotted, needed)
    inner = getattr(getattr(test, "hypothesis", None), "inner_test", None)
    if inner and inspect.iscoroutinefunction(inner):  # Hypothesis would refuse it
        importlib.import_module("asyncio")  # now, and not during an input
        test.hypothesis.inner_test = sys.modules["functools"].wraps(inner)(
            lambda *arguments, **keywords: awaited(inner(*arguments, **keywords))
        )

    def take(name: str, harness: Caller) -> None:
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
