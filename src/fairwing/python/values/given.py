"""Takes over a Hypothesis test at the moment when Hypothesis would begin to run it.

By then its caller has supplied `self`, fixtures and whatever its decorators add.
"""

import contextlib
import inspect
import random
import unittest
from collections.abc import Callable, Iterator
from typing import Any

from fairwing.model.choices import HEADER, MACHINE_HEADER, TERMINATORS
from fairwing.model.messages import TargetHints
from fairwing.python.values import drawing, internals
from fairwing.python.values.harness import SKIPPED, Caller, CallRecorder
from fairwing.python.values.internals import core
from fairwing.python.values.value_mutator import ValueMutator

# With a number after it, the input for an @example that the strategies cannot be led to.
_EXAMPLE = b"\xf7fx"
_RANDOM_SIZES = range(4, 124, 4)  # in bytes, of seeds; a guess
_MOST_EXAMPLE_BYTES = 24 << 10  # of all that are encoded; see model/messages.py


@contextlib.contextmanager
def intercepted(take: Callable[[str, Caller], None]) -> Iterator[None]:
    """`take` gets the name of each test that begins. If it returns, Hypothesis goes on as usual."""

    def begin(state: Any, *others: Any, **keywords: Any) -> Any:
        core.execute_explicit_examples = internals.run_examples  # the test may call other tests
        try:
            drawing.check_fit()
            test = _Test(state)
            with (
                internals.local_settings(test.settings),
                internals.deterministic_PRNG(),
                internals.ensure_free_stackframes(),
                _without_sub_tests(state.stuff.selfy),
            ):
                harness = Caller(test.call, test.call, may_skip=True, hints=test.hints)
                take(
                    test.name,
                    harness._replace(mutate_values=test.mutator, keywords=state.stuff.kwargs),
                )
        finally:
            core.execute_explicit_examples = begin
        return internals.run_examples(state, *others, **keywords)

    earlier, core.execute_explicit_examples = core.execute_explicit_examples, begin
    try:
        yield
    finally:
        core.execute_explicit_examples = earlier


@contextlib.contextmanager
def _without_sub_tests(case: object) -> Iterator[None]:
    """They would keep a failure to themselves."""
    if isinstance(case, unittest.TestCase):
        vars(case)["subTest"] = lambda *_, **__: contextlib.nullcontext()
    try:
        yield
    finally:
        if isinstance(case, unittest.TestCase):
            del vars(case)["subTest"]


class _Test:
    def __init__(self, state: Any) -> None:
        try:
            self._inner, self._outer, stuff = state.test, state.wrapped_test, state.stuff
            self._execute, self._self = state.test_runner, stuff.selfy
            self.settings = state.settings
            self._arguments, self._keywords = stuff.args, stuff.kwargs
            self._strategies: drawing.Strategies = stuff.given_kwargs
        except AttributeError as error:
            raise internals.misfit(error) from None
        self._generators = list(internals.RANDOMS_TO_MANAGE.values())
        self._is_machine = self._inner.__module__ == "hypothesis.stateful"
        self._header = MACHINE_HEADER if self._is_machine else HEADER
        self.mutator = ValueMutator(self._header)
        named = self._inner
        if self._is_machine:
            internals.check_machines(named.__name__)
            known = inspect.getclosurevars(named).nonlocals | self._keywords
            named = known.get("state_machine_factory") or known.get("factory")
        self.name: str = getattr(named, "__qualname__", type(named).__name__)
        examples = getattr(self._outer, "hypothesis_explicit_examples", ())
        self._examples = [self._values_of(each) for each in examples[::-1] if not each.raises]

    def _values_of(self, example: Any) -> dict[str, Any]:
        names = [at for at in inspect.signature(self._inner).parameters if at in self._strategies]
        return dict(zip(names, example.args, strict=False), **example.kwargs)

    def hints(self) -> TargetHints:
        seeds, room = [], _MOST_EXAMPLE_BYTES
        for number, values in enumerate(self._examples):
            encoded = drawing.input_for(values, self._strategies, self._outer)
            fits = encoded is not None and (room := room - len(encoded) - len(HEADER)) > 0
            seeds.append(HEADER + (encoded or b"") if fits else _EXAMPLE + b"%d" % number)
        made = [b"", *drawing.random_inputs(self._strategies, self._outer)]
        if len(set(made)) == 1:  # it draws as it goes
            made += [random.Random(size).randbytes(size) for size in _RANDOM_SIZES]
        return TargetHints(
            [*seeds, *(self._header + each for each in made)], TERMINATORS, self._header
        )

    def _example_in(self, data: bytes) -> dict[str, Any] | None:
        number = data.removeprefix(_EXAMPLE)
        is_one = number != data and number.isdigit() and len(number) < 9
        return self._examples[int(number)] if is_one and int(number) < len(self._examples) else None

    def call(self, data: bytes, recorder: CallRecorder | None = None) -> object:
        example = None
        drawn: Any
        if data.startswith((HEADER, self._header)):
            drawn = drawing.data_from(data, len(HEADER), numbers_rules=data.startswith(HEADER))
            self.mutator.remember(data, drawn.reading())
        else:
            drawn, example = drawing.data_in_hypothesis_encoding(data), self._example_in(data)
        if self._self is not None:
            drawn.hypothesis_runner = self._self

        def run(drawn: Any) -> object:
            values = example or drawing.drawn_from(drawn, self._strategies)
            if recorder and not self._is_machine:
                recorder.source(drawing.source_of(self._inner.__name__, (), values, context))
                recorder.layout(drawing.layout_of(drawn, HEADER))
            return self._inner(*self._arguments, **self._keywords, **values)

        for generator in self._generators:  # as Hypothesis does, so that an input repeats
            generator.seed(0)
        try:
            with (
                drawing.context_for(drawn, self._outer, bool(recorder)) as context,
                self._reporting_to(recorder) if recorder else contextlib.nullcontext(),
            ):
                return self._execute(drawn, run)
        except drawing.REJECTIONS:
            return SKIPPED
        finally:
            if recorder and not example:
                recorder.layout(drawing.layout_of(drawn, self._header))

    def _reporting_to(self, recorder: CallRecorder) -> Any:
        """A machine reports its steps. Later draws and notes become comments."""

        def report(text: object) -> None:
            lines = str(text).splitlines()
            is_step = self._is_machine and "state" in "".join(lines[:1]).partition("(")[0]
            recorder.source("\n".join(lines if is_step else (f"# {line}" for line in lines)))

        return internals.with_reporter(report)
