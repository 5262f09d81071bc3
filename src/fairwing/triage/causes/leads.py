"""A field that decides whether an input fails, and the places at which the code sees it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwing.binary.graph import Graph
from fairwing.binary.program import Site
from fairwing.model.program import Location
from fairwing.source.ownership import is_library
from fairwing.triage.causes.fields import Length
from fairwing.triage.causes.lab import Ending, Lab
from fairwing.triage.causes.sweeps import Bound, Sweep

_LEAST, _MOST = slice(0, 2), slice(2, 4)  # of the columns of `Trial.bounds`


class Witness(NamedTuple):
    """A site whose operand goes further in each failing run than in any passing one."""

    site: Site
    location: Location
    time: int  # in the failing run
    operand: int
    is_high: bool  # False: it goes lower
    values: dict[int, float]  # of the operand, by each failing value of the field
    is_direct: bool  # the operand is the field itself
    is_score: bool
    is_shared: bool  # the site sees other values in the same run, as one in a helper does


class Lead(NamedTuple):
    sweep: Sweep
    bound: Bound
    seen_at: list[Witness]  # the earliest first
    branch: Location | None  # where there is no witness

    @property
    def witnesses(self) -> list[Witness]:
        """The same, with shared ones only if there is no other."""
        return [each for each in self.seen_at if not each.is_shared] or self.seen_at

    @property
    def telling(self) -> list[Witness]:
        """The witnesses, the most telling first.

        A quantity is best checked where it is first seen. But every early test sees the input's
        length, and a keyword is compared with others before its own.
        """
        is_keyword = not self.sweep.is_range and not self.sweep.nearness.gets_there
        is_text = any(each.is_score for each in self.witnesses) and not self.sweep.is_range
        is_last = is_keyword or is_text or isinstance(self.sweep.field, Length)
        return self.witnesses[::-1] if is_last else self.witnesses

    @property
    def passing_value(self) -> int:
        return self.sweep.nearest_beyond(self.bound)

    @property
    def passing(self) -> bytes:
        return self.sweep.trials[self.passing_value].data


class Leads:
    def __init__(self, lab: Lab, graph: Graph, harness: str | None) -> None:
        """`harness` is the outermost function of the target."""
        self._lab, self._graph, self._harness = lab, graph, harness
        again = lab.run_again(lab.origin.data)
        self.is_repeatable = again.ending is Ending.SAME
        # An address, a clock or a counter differs even between two runs of one input.
        self._is_steady = again.bounds == lab.original.bounds

    def of(self, sweep: Sweep) -> Lead | None:
        """None if no value of its field passes."""
        if not (bound := sweep.bound):
            return None
        witnesses = sorted(self._witnesses(sweep, bound), key=lambda each: each.time)
        if isinstance(sweep.field, Length):  # the harness's own test of it is there for all bugs
            own = (
                at for at in witnesses if not at.is_direct or at.location.function != self._harness
            )
            return Lead(sweep, bound, [*own], None)
        return Lead(sweep, bound, witnesses, None if witnesses else self._branch(sweep, bound))

    def _witnesses(self, sweep: Sweep, bound: Bound) -> list[Witness]:
        values = sweep.within()
        failing = np.array([sweep.trials[at].bounds for at in values])
        passing = np.array([sweep.trials[at].bounds for at in sweep.beyond(bound)])
        witnesses = []
        for row, column in np.argwhere(self._is_steady & _goes_further(failing, passing)).tolist():
            seen = self._lab.origin.sites[row]
            site, operand = self._graph.site(int(seen["slot"])), column % 2
            if site and site.location and not is_library(site.location.file):
                witnesses.append(
                    Witness(
                        site,
                        site.location,
                        int(seen["times"][column]),
                        operand,
                        is_high=column >= _MOST.start,
                        values=dict(zip(values, failing[:, row, column].tolist(), strict=True)),
                        is_direct=_is_direct(sweep, [*values, *sweep.beyond(bound)], row, column),
                        is_score=bool(seen["is_score"]),
                        is_shared=seen["bounds"][_LEAST][operand] < seen["bounds"][_MOST][operand],
                    )
                )
        return witnesses

    def _branch(self, sweep: Sweep, bound: Bound) -> Location | None:
        """One that the failing runs all take one way, and the closest passing run only the other.

        The test of a flag or a pointer has no site.
        """
        graph, passing = self._graph, set(sweep.trials[bound.passing].edges.tolist())
        failing = set.intersection(*(set(sweep.trials[at].edges.tolist()) for at in sweep.within()))
        for side in graph.nodes_of(failing - passing):
            for node in graph.predecessors(side):
                if not passing.isdisjoint(graph.counters(node)):
                    places = graph.branching_places(node) or graph.places(node)[-1:]
                    if own := next((at for at in places if not is_library(at.file)), None):
                        return own
        return None


def _is_direct(sweep: Sweep, values: list[int], row: int, column: int) -> bool:
    seen = ((float(value), sweep.trials[value].bounds[row, column]) for value in values)
    return all(value == operand or np.isnan(operand) for value, operand in seen)


def _goes_further(failing: NDArray[np.float64], passing: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each site and column. It is false where a failing run, or each passing one, has NaN.

    A passing run goes on where a failing one has ended, and may then see any value. So the only
    difference that counts is a value that the failing runs have seen, and the passing ones not.
    """
    lower = failing[..., _LEAST].max(0) < np.fmin.reduce(passing[..., _LEAST])
    higher = failing[..., _MOST].min(0) > np.fmax.reduce(passing[..., _MOST])
    return np.hstack([lower, higher])
