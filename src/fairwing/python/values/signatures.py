"""Chooses by its parameters what a function is given: bytes, text, or values of their types."""

import functools
import inspect
import itertools
import sys
from collections.abc import Callable, Sequence
from typing import Any

from fairwing.errors import SetupError
from fairwing.model.choices import Choice, Layout
from fairwing.python.values.harness import Caller, CallRecorder, is_required

Function = Callable[..., Any]

wrappers: list[Callable[[Function], Function]] = []  # that a worker puts around each target


def _inspect() -> Any:
    """The target's own copy if it has one, as the signatures that it makes are of that copy."""
    return sys.modules.get("inspect", inspect)


def parameters_of(function: Function) -> list[inspect.Parameter] | None:
    """None if it does not say."""
    # As strings, since a name that only a type checker imports cannot be evaluated.
    options = {"annotation_format": 4} if sys.version_info >= (3, 14) else {}
    try:
        return list(_inspect().signature(function, **options).parameters.values())
    except (TypeError, ValueError):
        return None


def harness_of(function: Function, name: str) -> Caller:
    if (parameters := parameters_of(function)) is None:
        return Caller(whole(function, function))
    return harness_for(function, name, parameters, function)


def harness_for(
    call: Function, name: str, parameters: Sequence[inspect.Parameter], function: Function
) -> Caller:
    """`call` takes these parameters, and hands them to `function`, which has their types."""
    if all(each.kind == each.VAR_KEYWORD for each in parameters):
        raise SetupError(f"{name} cannot be fuzzed. Give a function that takes an argument")
    call, (first, *others), names = whole(call, function), parameters, _names_for(function)
    takes_one = first.kind <= first.VAR_POSITIONAL and not any(map(is_required, others))
    has_more = any(at.annotation is not at.empty and at.kind != at.VAR_KEYWORD for at in others)
    if takes_one and (harness := _of_whole_input(call, name, first, has_more, function, names)):
        return harness
    from fairwing.python.values import typed  # slow to import

    return typed.harness_for(call, name, parameters, names)


def _of_whole_input(
    call: Function,
    name: str,
    first: inspect.Parameter,
    has_more_types: bool,
    function: Function,
    names: dict[str, Any],
) -> Caller | None:
    """For a function that could be called with the input alone."""
    hint = first.annotation
    try:
        hint = _evaluated(hint, names)
    except Exception as error:
        note = f"{name} is given bytes, since its type cannot be evaluated: {error}"
        return Caller(call, notes=(f"{note}. Import that at run time",))
    if hint is first.empty or hint is bytes:
        return Caller(call)
    if hint is bytearray or hint is memoryview:
        return Caller(lambda data: call(hint(data)))
    if hint is str and not _decodes(function, first.name):
        return None if has_more_types else _of_text(call, name, first)
    from fairwing.python.values import hints

    if hint is not str and not hints.admits_bytes(hint):
        return None
    note = f"{name} is given bytes, as it can take them. To have other values, narrow its type"
    return Caller(call, notes=(note,))


def _evaluated(annotation: object, names: dict[str, Any]) -> Any:
    for _ in range(2):  # a postponed one may have been in quotes already
        annotation = eval(annotation, names) if isinstance(annotation, str) else annotation
    return annotation


def _of_text(call: Function, name: str, parameter: inspect.Parameter) -> Caller:
    keyword = f"{parameter.name}=" if parameter.kind == parameter.POSITIONAL_OR_KEYWORD else ""

    def call_aloud(data: bytes, recorder: CallRecorder) -> object:
        text = data.decode(errors="replace")
        recorder.source(f"{name}({keyword}{text!r})")
        recorder.layout(Layout([Choice(text)]))
        return call(text)

    return Caller(call, call_aloud, takes_text=True)


def _names_for(function: Any) -> dict[str, Any]:
    """That its annotations may use."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial) or type(function).__name__ == "partial":
        return _names_for(function.func)
    module = sys.modules.get(getattr(function, "__module__", ""))
    names: dict[str, Any] = getattr(function, "__globals__", vars(module) if module else {})
    return names | {each.__name__: each for each in getattr(function, "__type_params__", ())}


def _decodes(function: Function, parameter: str) -> bool:
    """If so it needs bytes, whatever its annotation says."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if not code or "decode" not in code.co_names:
        return False
    return any(
        (first.argval, second.argval) == (parameter, "decode")
        and second.opname in ("LOAD_ATTR", "LOAD_METHOD")
        for first, second in itertools.pairwise(_inspect().dis.get_instructions(code))
    )


def whole(call: Function, function: Function) -> Function:
    """Sees that a call runs the body of a generator. Its caller awaits coroutines."""
    for wrap in wrappers:
        call = wrap(call)

    def to_its_end(*arguments: Any, **keywords: Any) -> object:
        result = call(*arguments, **keywords)
        if inspect.isgenerator(result):
            for _ in result:
                pass
        return _each_awaited(result) if inspect.isasyncgen(result) else result

    inner = inspect.unwrap(function) if inspect.isroutine(function) else None
    is_lazy = inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner)
    return to_its_end if is_lazy else call


async def _each_awaited(generator: Any) -> None:
    async for _ in generator:
        pass
