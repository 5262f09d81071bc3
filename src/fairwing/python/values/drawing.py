"""Makes and prints the values of Hypothesis's strategies."""

import contextlib
import functools
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from random import Random
from typing import Any

from hypothesis import strategies as st

from fairwing.model.choices import Choice, Layout
from fairwing.python.values import internals
from fairwing.python.values.draws import Draws
from fairwing.python.values.internals import (
    BuildContext,
    BytestringProvider,
    ConjectureData,
    RepresentationPrinter,
    StopTest,
    UnsatisfiedAssumption,
    misfit,
)

Strategies = Mapping[str, Any]  # by parameter
REJECTIONS = (StopTest, UnsatisfiedAssumption)

_RANDOM_SEEDS, _MOST_SEED_BYTES = 24, 512  # guesses


def data_from(data: bytes, start: int = 0, numbers_rules: bool = False) -> Draws:
    return Draws(data, start, numbers_rules)


def data_in_hypothesis_encoding(data: bytes) -> ConjectureData:
    """As its `fuzz_one_input` reads it."""
    provider_kw = {"bytestring": data}
    return ConjectureData(random=None, provider=BytestringProvider, provider_kw=provider_kw)


def context_for(data: ConjectureData, test: Callable[..., Any], is_aloud: bool = False) -> Any:
    return BuildContext(data, is_final=is_aloud, wrapped_test=test)


def drawn_from(data: ConjectureData, strategies: Strategies) -> dict[str, Any]:
    return {name: data.draw(strategy) for name, strategy in strategies.items()}


@functools.cache
def check_fit() -> None:
    """Uses each of the internals once, so that a change in them is not taken for a finding.

    This also loads the tables for text, which would otherwise take each new worker 40 ms.
    """
    strategies = {"it": st.tuples(st.integers(0, 9), st.text())}
    try:
        for name in vars(Draws):  # if one were renamed, Hypothesis's own would answer
            if name.startswith("draw") or name in ("start_span", "stop_span", "conclude_test"):
                getattr(ConjectureData, name)
        with context_for(data := data_from(b"\7a"), check_fit) as context:
            source = source_of("f", (), drawn_from(data, strategies), context)
        if (source, layout_of(data).encoded()) != ("f(it=(7, 'a'))", b"\7a"):
            raise ValueError(source)
    except Exception as error:
        raise misfit(error) from None


def layout_of(data: ConjectureData, header: bytes = b"") -> Layout:
    if isinstance(data, Draws):
        return data.layout()._replace(header=header)
    choices = (_choice_of(node) for node in data.nodes if not node.was_forced)
    return Layout(list(filter(None, choices)), (), header)


def _choice_of(node: Any) -> Choice | None:
    """None if it takes no bytes."""
    limits = node.constraints
    if node.type == "boolean":
        return Choice(node.value) if 0 < limits["p"] < 1 else None
    if node.type == "integer":
        low, high = limits["min_value"], limits["max_value"]
        return Choice(node.value, low, high) if low is None or low != high else None
    if node.type == "string" and not limits["intervals"].size:
        return None
    return Choice(node.value, limits.get("min_size"), limits.get("max_size"))


def source_of(name: str, arguments: Any, keywords: Mapping[str, Any], context: Any) -> str:
    try:
        printer = RepresentationPrinter(context=context)
        printer.max_width = 1 << 30
        printer.type_pprinters[float] = _print_float
        if numpy := sys.modules.get("numpy"):
            printer.type_pprinters[numpy.ndarray] = _print_array
        printer.repr_call(name, arguments, dict(keywords), force_split=False)
        return str(printer.getvalue())
    except Exception as error:  # from a __repr__ of the target's
        return f"{name}(...)  # printing the arguments raised {type(error).__name__}"


def _print_float(value: float, printer: Any, is_cycle: bool) -> None:
    printer.text(repr(value) if math.isfinite(value) else f"float('{value}')")


def _print_array(array: Any, printer: Any, is_cycle: bool) -> None:
    """Its own `repr` rounds, and leaves items out."""
    printer.text("numpy.array(")
    printer.pretty(array.tolist())
    printer.text(
        f", dtype={str(array.dtype)!r})" + ("" if array.size else f".reshape({array.shape})")
    )


def _attempts(strategies: Strategies, test: Callable[..., Any]) -> Iterator[Any]:
    """From Hypothesis's own generator: each record of draws, or what was raised in its place."""
    for seed in range(_RANDOM_SEEDS):
        data = ConjectureData(random=Random(seed))
        try:
            with context_for(data, test):
                drawn_from(data, strategies)
        except (Exception, *REJECTIONS) as error:
            yield error
        else:
            yield data


def check_drawable(strategy: Any, refusals: tuple[type[Exception], ...]) -> None:
    """It raises any of the `refusals`, and an exception that every attempt ends in alike."""
    errors = []
    for attempt in _attempts({"it": strategy}, check_drawable):
        if isinstance(attempt, refusals):
            raise attempt
        errors += [attempt] if isinstance(attempt, Exception) else []
    is_always_alike = len(errors) == _RANDOM_SEEDS and len(set(map(repr, errors))) == 1
    if is_always_alike and not isinstance(errors[0], (ValueError, *REJECTIONS)):  # no validator's
        raise ValueError(f"making one raises {errors[0]!r}")


def random_inputs(strategies: Strategies, test: Callable[..., Any]) -> Iterator[bytes]:
    """So that the search starts with values of every shape."""
    for data in _attempts(strategies, test):
        is_made = not isinstance(data, BaseException)
        if is_made and len(encoded := layout_of(data).encoded()) <= _MOST_SEED_BYTES:
            yield encoded


def input_for(
    values: Mapping[str, Any], strategies: Strategies, test: Callable[..., Any]
) -> bytes | None:
    """That gives these values. None if there is no telling how the strategies would make them."""
    # Only recent releases can work back from a value that is more than one choice.
    hole = getattr(internals.choice, "ValueHole", lambda value: value)
    with contextlib.suppress(Exception, *REJECTIONS):
        prefix = [hole(values[name]) for name in strategies]
        with context_for(data := ConjectureData(random=Random(0), prefix=prefix), test):
            drawn_from(data, strategies)
        encoded = layout_of(data).encoded()
        with context_for(data := data_from(encoded), test):
            again = drawn_from(data, strategies)
        if all(repr(again[name]) == repr(values[name]) for name in strategies):
            return encoded
    return None
