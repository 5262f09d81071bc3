"""Calls a function with values of its parameters' types, which Hypothesis makes from an input."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from hypothesis import strategies as st
from hypothesis.errors import HypothesisWarning

from fairwing.errors import SetupError
from fairwing.model.choices import TERMINATORS
from fairwing.model.messages import TargetHints
from fairwing.python.values import declared, drawing, hints
from fairwing.python.values.bounds import checked_strategy_of
from fairwing.python.values.harness import SKIPPED, Caller, CallRecorder, is_required
from fairwing.python.values.value_mutator import ValueMutator

_LEFT_OUT = object()  # so that the parameter has its default


def harness_for(
    function: Callable[..., Any],
    name: str,
    parameters: Sequence[inspect.Parameter],
    names: dict[str, Any],
) -> Caller:
    """`names` are those that the annotations may use."""
    drawing.check_fit()
    strategies, notes = {}, []
    for each in parameters:
        is_wanted = is_required(each) or each.annotation is not each.empty
        if not is_wanted or each.kind == each.VAR_KEYWORD:
            continue
        try:
            with warnings.catch_warnings(record=True) as caught:  # such as of a bound it ignores
                warnings.simplefilter("always", HypothesisWarning)
                strategies[each.name] = _strategy_for(each, names)
            said = (str(at.message) for at in caught if issubclass(at.category, HypothesisWarning))
            notes += [f"for {each.name}, Hypothesis says: {text}" for text in dict.fromkeys(said)]
        except SetupError as error:
            if is_required(each):
                raise SetupError(f"{name} cannot be fuzzed: {error}") from None
            notes.append(f"{name} keeps a default: {error}")
    if not strategies:
        raise SetupError(f"{name} cannot be fuzzed. Give a type to a parameter. {' '.join(notes)}")
    calls = _Calls(function, name, parameters, strategies)
    harness = Caller(calls.call, calls.call, may_skip=True, hints=calls.hints, notes=tuple(notes))
    return harness._replace(mutate_values=calls.mutator)


def _strategy_for(parameter: inspect.Parameter, names: dict[str, Any]) -> Any:
    annotation = bytes if parameter.annotation is parameter.empty else parameter.annotation
    try:
        strategy = checked_strategy_of(declared.resolved(annotation, names))
    except Exception as error:
        raise SetupError(hints.cannot_make(parameter, error)) from None
    if parameter.kind == parameter.VAR_POSITIONAL:
        return st.lists(strategy)
    return strategy if is_required(parameter) else st.just(_LEFT_OUT) | strategy


class _Calls:
    def __init__(
        self,
        function: Callable[..., Any],
        name: str,
        parameters: Sequence[inspect.Parameter],
        strategies: drawing.Strategies,
    ) -> None:
        self._function, self._name, self._strategies = function, name, strategies
        self.mutator = ValueMutator()
        rest = [each.name for each in parameters if each.kind == each.VAR_POSITIONAL]
        self._rest = rest[0] if rest and rest[0] in strategies else ""
        last_kind = (
            inspect.Parameter.POSITIONAL_OR_KEYWORD
            if self._rest
            else inspect.Parameter.POSITIONAL_ONLY
        )
        self._by_position = [each for each in parameters if each.kind <= last_kind]

    def hints(self) -> TargetHints:
        return TargetHints(
            list(drawing.random_inputs(self._strategies, self._function)), TERMINATORS
        )

    def call(self, data: bytes, recorder: CallRecorder | None = None) -> object:
        drawn = drawing.data_from(data)
        self.mutator.remember(data, drawn.reading())
        with drawing.context_for(drawn, self._function) as context:
            try:
                values = drawing.drawn_from(drawn, self._strategies)
            except (Exception, *drawing.REJECTIONS):  # such as from a validator
                return SKIPPED
            keywords = {name: value for name, value in values.items() if value is not _LEFT_OUT}
            arguments = [keywords.pop(each.name, each.default) for each in self._by_position]
            arguments += keywords.pop(self._rest, ())
            if recorder:
                recorder.source(drawing.source_of(self._name, arguments, keywords, context))
                recorder.layout(drawing.layout_of(drawn))
            try:
                return self._function(*arguments, **keywords)
            except drawing.REJECTIONS:
                return SKIPPED
