"""Chooses by its parameters what a function is given: bytes, text, or values of their types."""

import functools
import inspect
import itertools
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from fairwing.errors import SetupError
from fairwing.model.choices import Choice, Layout
from fairwing.python.values import stubs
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
        parameters = list(_inspect().signature(function, **options).parameters.values())
    except (TypeError, ValueError):
        return None
    written = function.__init__ if isinstance(function, type) else function  # type: ignore[misc]
    if not stubs.stub_of(getattr(inspect.unwrap(written), "__globals__", {})):
        return parameters
    from fairwing.python.values import declared

    types = declared.in_stub(written)
    return [at.replace(annotation=types.get(at.name, at.annotation)) for at in parameters]


def harness_of(call: Function, name: str, function: Function) -> Caller:
    """`call` stands for `function`, and checks its result."""
    if (parameters := parameters_of(function)) is None:
        return Caller(whole(call, function))
    return harness_for(call, name, parameters, function)


def harness_for(
    call: Function, name: str, parameters: Sequence[inspect.Parameter], function: Function
) -> Caller:
    """`call` takes these parameters, and hands them to `function`, which has their types."""
    if all(each.kind == each.VAR_KEYWORD for each in parameters):
        raise SetupError(f"{name} cannot be fuzzed. Give a function that takes an argument")
    call, (first, *others), names = whole(call, function), parameters, names_for(function)
    takes_one = first.kind <= first.VAR_POSITIONAL and not any(map(is_required, others))
    options = [
        at.name for at in others if at.annotation is not at.empty and at.kind != at.VAR_KEYWORD
    ]
    whole_input = _of_whole_input(first, function, names) if takes_one else None
    if whole_input and whole_input.kind is str and not options:
        return of_text(call, name, first)
    notes: tuple[str, ...] = (
        (f"{name} is given bytes, {whole_input.why}",) if whole_input and whole_input.why else ()
    )
    if whole_input and whole_input.kind is not str and not (options and whole_input.is_wider):
        kind = whole_input.kind
        if options:
            notes += (f"{name} takes the whole input, so {', '.join(options)} will not be varied",)
        return Caller(call if kind is bytes else lambda data: call(kind(data)), notes=notes)
    if whole_input and whole_input.is_wider:  # as bytes, so that a sample is an input as it is
        parameters = [first.replace(annotation=bytes), *others]
    from fairwing.python.values import typed  # slow to import

    harness = typed.harness_for(call, name, parameters, names)
    return harness._replace(notes=(*notes, *harness.notes))


class _WholeInput(NamedTuple):
    kind: type
    why: str = ""  # if that may come as a surprise
    is_wider: bool = False  # True: its type allows more than bytes, so it is no plain harness


def _of_whole_input(
    first: inspect.Parameter, function: Function, names: dict[str, Any]
) -> _WholeInput | None:
    """For a function that could be called with the input alone."""
    try:
        hint = _evaluated(first.annotation, names)
    except Exception as error:
        return _WholeInput(bytes, f"since its type cannot be evaluated: {error}. Import that")
    if hint is first.empty:
        return _WholeInput(bytes)
    if hint in (bytes, bytearray, memoryview) or (
        hint is str and not _decodes(function, first.name)
    ):
        return _WholeInput(hint)
    from fairwing.python.values import hints

    if hint is not str and not hints.admits_bytes(hint):
        return None
    return _WholeInput(bytes, "as it can take them. To have other values, narrow its type", True)


def _evaluated(annotation: object, names: dict[str, Any]) -> Any:
    if not isinstance(annotation, str):
        return annotation
    if annotation in ("bytes", "str"):  # so that most harnesses need no `typing`
        return eval(annotation)
    from fairwing.python.values import declared

    return declared.resolved(annotation, names)


def of_text(call: Function, name: str, parameter: inspect.Parameter) -> Caller:
    keyword = f"{parameter.name}=" if parameter.kind == parameter.POSITIONAL_OR_KEYWORD else ""

    def call_aloud(data: bytes, recorder: CallRecorder) -> object:
        text = data.decode(errors="replace")
        recorder.source(f"{name}({keyword}{text!r})")
        recorder.layout(Layout([Choice(text)]))
        return call(text)

    return Caller(call, call_aloud, takes_text=True)


def names_for(function: Any) -> dict[str, Any]:
    """That its annotations may use."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial) or type(function).__name__ == "partial":
        return names_for(function.func)
    module = sys.modules.get(getattr(function, "__module__", ""))
    names: dict[str, Any] = getattr(function, "__globals__", vars(module) if module else {})
    return names | {each.__name__: each for each in getattr(function, "__type_params__", ())}


def _decodes(function: Function, parameter: str) -> bool:
    """If so it needs bytes, whatever its annotation says; unless it first asks what it has."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if (
        not code
        or "decode" not in code.co_names
        or {"isinstance", "hasattr", "type", "AttributeError"} & {*code.co_names}
    ):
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
