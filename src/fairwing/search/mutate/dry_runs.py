"""Runs inputs to see what they do, and keeps none of them."""

from collections.abc import Sequence
from typing import NamedTuple

from fairwing.abi.protocol import C
from fairwing.model.batches import DryRunBatch, Job, Outcome, RunBatch
from fairwing.model.features import Trace
from fairwing.model.lengths import Framed
from fairwing.search.mutate.known_lengths import KnownLengths

_MOST_FAILURES = 2  # after which the rest of a list is given up, since it is mostly one bug


class Equality(NamedTuple):
    """What one comparison between variables did in one run."""

    equal_visits: int
    sides: tuple[bytes, bytes] | None  # when it last failed; numbers are little-endian
    are_numbers: bool


class Quantity(NamedTuple):
    """The operands of one comparison, or the values of one extreme, added up over one run."""

    visits: int
    sums: tuple[int, int]


def _outcomes(
    inputs: Sequence[bytes], kind: int, is_patient: bool = False
) -> Job[list[tuple[int, Outcome]]]:
    """Each with the number of inputs before its first."""
    outcomes, done, failures = [], 0, 0
    while done < len(inputs) and failures < _MOST_FAILURES:
        rest = inputs[done:]
        outcome = (
            yield RunBatch(rest, mends=True)
            if kind == C.FW_REQUEST_RUN
            else DryRunBatch(rest, kind, is_patient)
        )
        outcomes.append((done, outcome))
        done += outcome.steps_begun
        failures += outcome.has_ended_early
    return outcomes


def run_and_keep(inputs: Sequence[bytes]) -> Job[None]:
    """Runs them in the ordinary way, so that those with news are kept."""
    yield from _outcomes(inputs, C.FW_REQUEST_RUN)


def _traces(outcomes: list[tuple[int, Outcome]], count: int) -> list[Trace | None]:
    traces = {first + each.step: each for first, outcome in outcomes for each in outcome.dry_runs}
    return [traces.get(number) for number in range(count)]


def traces_of(inputs: Sequence[bytes]) -> Job[list[Trace | None]]:
    """None for an input that failed, or that was given up."""
    return _traces((yield from _outcomes(inputs, C.FW_REQUEST_TRACE)), len(inputs))


def peaks_of(
    inputs: Sequence[Framed], lengths: KnownLengths, is_patient: bool = False
) -> Job[list[Trace | None]]:
    """The same with only edges and extremes, which is faster. An extreme scores by FW_PEAK_STEP."""
    outcomes = yield from _outcomes([each.data for each in inputs], C.FW_REQUEST_PEAKS, is_patient)
    for first, outcome in outcomes:
        if outcome.failure and outcome.steps_begun:  # so that it can be shrunk
            failed = inputs[first + outcome.steps_begun - 1]
            lengths.note(failed._replace(data=outcome.failure.data))
    return _traces(outcomes, len(inputs))


def equalities_of(inputs: Sequence[bytes]) -> Job[list[dict[int, Equality]]]:
    """For each input, by slot."""
    runs: list[dict[int, Equality]] = [{} for _ in inputs]
    for first, outcome in (yield from _outcomes(inputs, C.FW_REQUEST_EQUALITIES)):
        for logged, mismatch in zip(outcome.comparison_log, outcome.mismatches, strict=True):
            slot, step, visits, equal_visits, _, _ = logged
            a_size, b_size, are_numbers, a, b = mismatch
            sides = (a[:a_size], b[:b_size]) if visits > equal_visits else None
            runs[first + step][slot] = Equality(equal_visits, sides, are_numbers)
    return runs


def quantities_of(inputs: Sequence[bytes]) -> Job[list[dict[int, Quantity]]]:
    """For each input, by slot."""
    runs: list[dict[int, Quantity]] = [{} for _ in inputs]
    for first, outcome in (yield from _outcomes(inputs, C.FW_REQUEST_QUANTITIES)):
        for slot, step, visits, _, a, b in outcome.comparison_log:
            runs[first + step][slot] = Quantity(visits, (a, b))
    return runs
