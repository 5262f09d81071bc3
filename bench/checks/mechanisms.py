"""What each mechanism of the search adds, on the libraries with checks removed.

One mechanism is worth less than the spread between trials. So each trial switches off a random
third of them, and least squares tells their effects apart: every trial then counts for every one.
"""

import os
import random
from collections.abc import Callable, Sequence

import numpy as np

from bench import results
from bench.engines import EndlessFairwing
from bench.results import Result, Trial
from bench.runner import Failure, run_plan
from bench.tables import markdown
from bench.workspace import BenchError, Workspace

_MECHANISMS = """sparing breadth frontier cutting boundaries fence timing
    solve influence literals lengths checksums repetition wrap pruning""".split()  # noqa: SIM905
_LIBRARIES = ("freetype", "lcms", "libtiff", "openjpeg", "libxml2", "libpcap")
_SECONDS, _TRIALS = 24, 15
_WITHOUT = "FAIRWING_WITHOUT"
# Each with the least spread that a library's figures are taken to have, as a part of their mean.
_MEASURES: list[tuple[Callable[[Result], int], float]] = [
    (lambda result: len(result.bugs), 0.15),
    (lambda result: result.branches, 0.03),
]


def mechanisms(work: Workspace) -> str:
    """Percent more removed checks and branches with each mechanism, and the standard error."""
    engines = {library: _engines_for(library) for library in _LIBRARIES}
    plan = [
        Trial("removed", _SECONDS, library, engines[library][number].name, number + 1)
        for number in range(_TRIALS)
        for library in _LIBRARIES
    ]
    every = {engine.name: engine for each in engines.values() for engine in each}
    cores = sorted(os.sched_getaffinity(0))
    for ending in run_plan(work, "mechanisms", plan, list(every.values()), cores, timeline=False):
        if isinstance(ending, Failure):
            raise BenchError(ending.message)
    done = results.load(work.results("mechanisms"))
    libraries = [each.trial.target for each in done]
    without = [every[each.trial.engine].env[_WITHOUT].split(",") for each in done]
    is_on = [[name not in names for name in _MECHANISMS] for names in without]
    columns = [effects(libraries, is_on, [*map(of, done)], least) for of, least in _MEASURES]
    rows = [
        [name, *(f"{100 * effect:+.1f} ± {100 * error:.1f}" for effect, error in cells)]
        for name, *cells in zip(_MECHANISMS, *columns, strict=True)
    ]
    return markdown(["Mechanism", "checks", "branches"], rows)


def _engines_for(library: str) -> list[EndlessFairwing]:
    chance = random.Random(library)
    trials_without = {name: chance.sample(range(_TRIALS), _TRIALS // 3) for name in _MECHANISMS}
    return [
        EndlessFairwing(
            f"{library}-{number}",
            env={_WITHOUT: ",".join(at for at in _MECHANISMS if number in trials_without[at])},
        )
        for number in range(_TRIALS)
    ]


def effects(
    groups: Sequence[str], is_on: Sequence[Sequence[bool]], values: Sequence[int], least: float
) -> list[tuple[float, float]]:
    """Of each switch, as a part of a group's mean, with its error. A steady group counts most."""
    members = np.array([[each == name for name in sorted(set(groups))] for each in groups], float)
    averaging = members @ (members / members.sum(0)).T
    shares = np.array(values) / (averaging @ np.array(values)) - 1
    weights = 1 / np.maximum(np.sqrt(averaging @ shares**2), least)
    design = np.hstack([np.array(is_on, float), members]) * weights[:, None]
    fitted = np.linalg.lstsq(design, shares * weights)[0]
    variance = ((shares * weights - design @ fitted) ** 2).sum() / (len(values) - len(fitted))
    errors = np.sqrt(variance * np.diag(np.linalg.inv(design.T @ design)))
    return list(zip(fitted.tolist(), errors.tolist(), strict=True))[: len(is_on[0])]
