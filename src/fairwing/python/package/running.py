"""Makes the calls of one input."""

import itertools
from collections.abc import Callable, Sequence
from types import AsyncGeneratorType, CoroutineType
from typing import Any

from fairwing.python.failures.blame import Blamer
from fairwing.python.failures.rulings import rule
from fairwing.python.package.inputs.calls import Call, Node, layout_of
from fairwing.python.package.inputs.composing import Catalogue
from fairwing.python.package.inputs.printing import Printer
from fairwing.python.package.inputs.shapes import Misfit, Scope
from fairwing.python.package.limits import TooCostly, within_limits
from fairwing.python.package.operations import Operation, Parameter
from fairwing.python.values.harness import RAISED, SKIPPED, CallRecorder, awaited

_MOST_ITEMS = 1000  # that are taken from an iterator, which may have no end

Arguments = tuple[list[Any], dict[str, Any]]


def arguments_of(operation: Operation, call: Call, scope: Scope) -> Arguments:
    """It raises `Misfit` unless they suit the signature."""
    count, arguments, keywords = len(call.arguments), [], {}
    if count < operation.required_count or (
        count > len(operation.positional) and not operation.rest
    ):
        raise Misfit
    for place, node in enumerate(call.arguments):
        parameter = operation.parameter_at(place)
        assert parameter
        arguments.append(_value_for(parameter, node, scope))
    for name, node in call.keywords:
        parameter = operation.parameter_at(name)
        if (
            not parameter
            or name in keywords
            or any(at.name == name for at in operation.positional[:count])
        ):
            raise Misfit
        keywords[name] = _value_for(parameter, node, scope)
    if any(each.name not in keywords for each in operation.required_names):
        raise Misfit
    return arguments, keywords


def _value_for(parameter: Parameter, node: Node, scope: Scope) -> Any:
    value = parameter.shape.value(node, scope)
    if parameter.is_position and type(value) is int and value:
        scope.position = parameter.name
    if parameter.is_option and type(value) in (str, bytes) and value not in parameter.samples:
        scope.made_up_option = parameter.name
    return value


def called(operation: Operation, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    """To its end: an iterator gives a list, and a coroutine is awaited."""
    result = operation.call(*arguments, **keywords)
    kind = type(result)
    if kind is CoroutineType:
        return awaited(result)
    if kind is AsyncGeneratorType:
        return awaited(_collected(result))
    if kind.__module__ in ("builtins", "itertools") and hasattr(kind, "__next__"):
        return _Items(itertools.islice(result, _MOST_ITEMS))
    return result


class _Items(list[Any]):
    """What an iterator gave. No parameter takes it, since the iterator is used up."""


async def _collected(generator: Any) -> _Items:
    items = _Items()
    async for item in generator:
        items.append(item)
        if len(items) == _MOST_ITEMS:
            break
    return items


class Runner:
    def __init__(
        self,
        catalogue: Catalogue,
        blamer: Blamer,
        count: Callable[[bytes, bool], None],
    ) -> None:
        """`count` is told the head of each call, and whether it returned."""
        self._operations, self._blamer = catalogue.by_head, blamer
        self._count = count

    def run(self, calls: Sequence[Call], recorder: CallRecorder | None = None) -> object:
        """Returns the name and the result of each call, or for a refusal the exception's class.

        That of a function which is gone is `SKIPPED`.
        """
        scope, outcomes = Scope(), list[tuple[str, object]]()
        if recorder:
            scope.sources = {}
            printer = Printer(calls, scope.sources)
            recorder.layout(layout_of([at for at in calls if at.head in self._operations]))
        for number, call in enumerate(calls):
            if not (operation := self._operations.get(call.head)):
                outcomes.append(("", SKIPPED))
                continue
            scope.position = None
            try:
                arguments = arguments_of(operation, call, scope)
            except Misfit:
                continue
            scope.doubt = scope.doubt or operation.doubt
            scope.begin_call(operation.member.attribute, *arguments)
            if recorder:
                recorder.source(printer.statement(operation, number))
                recorder.doubt(scope.doubt_of_hang())
            try:
                result = scope.results[call.label] = self._call(operation, arguments, scope)
            except TooCostly:
                break
            except BaseException as error:
                self._count(call.head, False)
                if ruling := self._blamer.ruling_on(error, scope):
                    rule(error, ruling)
                    raise
                scope.results.pop(call.label, None)
                result = type(error)
                if recorder:
                    recorder.source(RAISED + result.__name__)
            else:
                self._count(call.head, True)
            outcomes.append((operation.name, result))
        return outcomes if any(name for name, _ in outcomes) else SKIPPED

    def _call(self, operation: Operation, arguments: Arguments, scope: Scope) -> Any:
        if scope.has_large_number or scope.may_have_ring:
            return within_limits(lambda: called(operation, *arguments))
        return called(operation, *arguments)
