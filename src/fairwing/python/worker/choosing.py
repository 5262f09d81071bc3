"""Chooses the harness for a package, a class or a function that is no test."""

import inspect
import os
import sys
from types import ModuleType
from typing import Any

from fairwing.python.failures.results import with_round_trip
from fairwing.python.host import host
from fairwing.python.values import oracles, signatures, untyped
from fairwing.python.values.harness import Caller


def _sequences() -> Any:
    with host.unprobed():  # and only now, so that it has the target's `typing`
        from fairwing.python.package import harness

    return harness


def for_package(code: dict[str, Any], module: ModuleType) -> Caller:
    harness: Caller = _sequences().of_package(module, allows_refusals(code), code["has_network"])
    return harness


def for_callable(code: dict[str, Any], module: ModuleType, thing: Any, name: str) -> Caller:
    if isinstance(thing, type) and not code["inverse"]:
        methods: Caller | None = _sequences().of_class(
            module, thing, code["deliberate"] != "report"
        )
        if methods:
            return methods._replace(is_of_class=True)
    parameters, call = signatures.parameters_of(thing) or [], thing
    if code["inverse"] and host.checks_results:
        inverse = oracles.inverse_named(code["inverse"], module, thing)
        call = with_round_trip(call, thing, inverse, code["lossy"])
    doc = getattr(thing, "__doc__", None) or ""
    bare = signatures.whole(thing, thing)
    if untyped.may_want_other_than_bytes(bare, parameters, doc):
        is_learnable = inspect.isfunction(inspect.unwrap(thing)) or isinstance(thing, type)
        if is_learnable and not inspect.ismethod(thing):
            learned: Caller | None = _sequences().of_function(
                module, thing, name, call, allows_refusals(code)
            )
            if learned:
                return learned
        elif untyped.takes_only_text(bare, parameters):  # of the one object that serves all inputs
            return signatures.of_text(signatures.whole(call, thing), name, parameters[0])
    call = oracles.with_annotation_checked(call, thing, parameters)
    return signatures.harness_of(call, name, thing)


def allows_refusals(code: dict[str, Any], harness: Caller | None = None) -> bool:
    """By default only where Fairwing chose the functions, or where a round trip is the point."""
    is_chosen = code["is_package"] or (harness and harness.is_of_class)
    return bool(
        code["deliberate"] == "allow" or (not code["deliberate"] and (is_chosen or code["inverse"]))
    )


def users_home(source: str) -> str:
    """How the paths of the user's files begin: those of its package, or else of its project."""
    if not source.startswith("/"):
        top = sys.modules[source.partition(".")[0]]
        source = top.__file__ or f"{next(iter(top.__path__))}/"
    folder = os.path.dirname(source)
    while os.path.isfile(f"{os.path.dirname(folder)}/__init__.py") and folder != "/":
        folder = os.path.dirname(folder)
    if "-packages" in folder:
        return source if folder.endswith("-packages") else f"{folder}/"
    return os.path.join(os.getcwd() if source.startswith(f"{os.getcwd()}/") else folder, "")
