"""All that we import from Hypothesis that it does not promise to keep.

Its documented way in is a provider, which costs several times as much for each input; see draws.py.
What no import can check is tried before the first input, so that a change is never taken for a
finding: here, and by `drawing.check_fit`.
"""

import functools
from typing import Any

import hypothesis

from fairwing.errors import SetupError

OLDEST, NEWEST_TESTED = "6.135", "6.179"


def misfit(error: Exception) -> SetupError:
    return SetupError(
        f"Hypothesis {hypothesis.__version__} does not fit this Fairwing ({error!r}). Install one "
        f"that is known to: pip install 'hypothesis>={OLDEST},<={NEWEST_TESTED}.0'"
    )


try:
    from hypothesis import core, stateful
    from hypothesis._settings import local_settings
    from hypothesis.control import BuildContext
    from hypothesis.errors import StopTest, UnsatisfiedAssumption
    from hypothesis.internal.conjecture import choice
    from hypothesis.internal.conjecture.data import ConjectureData
    from hypothesis.internal.conjecture.junkdrawer import ensure_free_stackframes
    from hypothesis.internal.conjecture.providers import BytestringProvider
    from hypothesis.internal.entropy import RANDOMS_TO_MANAGE, deterministic_PRNG
    from hypothesis.reporting import with_reporter
    from hypothesis.stateful import RuleStrategy
    from hypothesis.strategies._internal.lazy import LazyStrategy
    from hypothesis.vendor.pretty import RepresentationPrinter

    run_examples: Any = core.execute_explicit_examples  # the first thing that a test does
except (ImportError, AttributeError) as error:
    raise misfit(error) from None

__all__ = ["RANDOMS_TO_MANAGE", "BuildContext", "BytestringProvider", "ConjectureData"]
__all__ += ["LazyStrategy", "RepresentationPrinter", "RuleStrategy", "StopTest"]
__all__ += ["UnsatisfiedAssumption", "choice", "core", "deterministic_PRNG"]
__all__ += ["ensure_free_stackframes", "local_settings", "with_reporter"]

MACHINE_LOOP = "run_state_machine"  # the function that draws each step


def registered_types() -> Any:
    from hypothesis.strategies._internal import types

    return types._global_type_lookup


def pending_rules(machine: Any) -> Any:
    """Those that initialize it, and have yet to run."""
    return machine._initialize_rules_to_run


def later_rules(machine: Any) -> Any:
    return machine._rules_strategy.rules


@functools.cache
def check_machines(loop: str) -> None:
    """`loop` is the name of the function that runs one."""
    try:

        class Machine(stateful.RuleBasedStateMachine):
            @stateful.initialize()
            def first(self) -> None: ...
            @stateful.rule()
            def next(self) -> None: ...

        (first,), strategy = pending_rules(machine := Machine()), machine._rules_strategy
        (rule,) = later_rules(machine)
        seen = [loop, type(strategy), first.arguments, rule.arguments_strategies]
        seen += [rule.function.__name__, callable(strategy.is_valid)]
        if seen != [MACHINE_LOOP, RuleStrategy, {}, {}, "next", True]:
            raise ValueError(seen)
    except Exception as error:
        raise misfit(error) from None
