"""Finds the places in the code at which a field's failing values differ from its passing ones."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwing.binary.graph import Graph
from fairwing.binary.program import Site
from fairwing.model.program import Location
from fairwing.source.ownership import is_library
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
    is_score: bool
    is_shared: bool  # the site sees other values in the same run, as one in a helper does

    @property
    def is_direct(self) -> bool:
        """Whether the operand is the field itself."""
        return not self.is_score and all(value == seen for value, seen in self.values.items())


class Separating:
    def __init__(self, lab: Lab, graph: Graph) -> None:
        self._lab, self._graph = lab, graph
        again = lab.run_again(lab.failing.data)
        self.is_repeatable = again.ending is Ending.SAME
        # An address, a clock or a counter differs even between two runs of one input.
        self._is_steady = again.bounds == lab.original.bounds

    def witnesses(self, sweep: Sweep, bound: Bound) -> list[Witness]:
        """The earliest first.

        A passing run goes on where a failing one has ended, and may then see any value. So only a
        value that a failing run has seen and no passing one has counts as a difference.
        """
        values = sweep.within()
        failing = np.array([sweep.trials[at].bounds for at in values])
        passing = np.array([sweep.trials[at].bounds for at in sweep.beyond(bound)])
        separates = self._is_steady & ~np.isnan(passing).all(0) & _goes_further(failing, passing)
        witnesses = []
        for row, column in np.argwhere(separates).tolist():
            seen = self._lab.failing.sites[row]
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
                        is_score=bool(seen["is_score"]),
                        is_shared=seen["bounds"][operand] != seen["bounds"][operand + _MOST.start],
                    )
                )
        return sorted(witnesses, key=lambda each: each.time)

    def branch(self, sweep: Sweep, bound: Bound) -> Location | None:
        """One that the failing runs all take one way, and the closest passing run only the other.

        It stands in where no site has seen the field, as at the test of a flag or a pointer.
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


def _goes_further(failing: NDArray[np.float64], passing: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each site and column. A site that some failing run has missed is NaN, and so false."""
    lower = failing[..., _LEAST].max(0) < np.fmin.reduce(passing[..., _LEAST])
    higher = failing[..., _MOST].min(0) > np.fmax.reduce(passing[..., _MOST])
    return np.hstack([lower, higher])
