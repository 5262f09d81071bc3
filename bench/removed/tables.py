"""The tables of removed checks. Each is empty for the results of any other start."""

import math
from statistics import median

from bench.experiment import PEERS, Experiment
from bench.results import Result
from bench.seeds.realistic import HELD_OUT
from bench.tables import ABSENT, markdown


def set_off(data: Experiment) -> str:
    def cell(target: str, engine: str) -> str:
        counts = data.values(target, engine, _count)
        spread = f" ({min(counts)}-{max(counts)})" if len(counts) > 1 else ""
        return f"{median(counts):g}{spread}" if counts else ABSENT

    rows = []
    for label, targets in _groups(data).items():
        rows += [[target, *(cell(target, name) for name in data.engines)] for target in targets]
        totals = (_total(data, targets, name) for name in data.engines)
        rows.append([label, *(ABSENT if total is None else f"{total:g}" for total in totals)])
    return markdown(["Target", *data.engines], rows)


def against_best_peer(data: Experiment) -> str:
    rows = []
    for label, targets in _groups(data).items():
        totals = {name: total for name in data.engines if (total := _total(data, targets, name))}
        if not (peers := [name for name in totals if name in PEERS]):
            continue
        best, theirs = max(peers, key=totals.__getitem__), _found(data, targets, peers)
        for engine in (name for name in totals if name not in PEERS):
            seconds = _time_to(totals[best], data, targets, engine)
            matched = "never" if math.isinf(seconds) else f"{seconds:.0f} s"
            shared = f"{len(theirs & _found(data, targets, [engine]))} of {len(theirs)}"
            rows.append(
                [engine, label, best, f"{totals[engine] / totals[best]:.2f}", matched, shared]
            )
    return markdown(["Engine", "Libraries", "Best peer", "Ratio", "Matched in", "Of theirs"], rows)


def misses(data: Experiment) -> str:
    targets = _groups(data).get("tuned", [])
    peers = {name: _found(data, targets, [name]) for name in data.engines if name in PEERS}
    ours = _found(data, targets, [name for name in data.engines if name not in PEERS])
    rows = [
        [": ".join(check), ", ".join(name for name in peers if check in peers[name])]
        for check in sorted(_found(data, targets, list(peers)) - ours)
    ]
    return markdown(["Check", "Set off by"], rows if ours else [])


def _groups(data: Experiment) -> dict[str, list[str]]:
    groups = {
        "tuned": [target for target in data.targets if target not in HELD_OUT],
        "held out": [target for target in data.targets if target in HELD_OUT],
    }
    return {label: each for label, each in groups.items() if each and data.start == "removed"}


def _count(result: Result, seconds: float = math.inf) -> int:
    return sum(time <= seconds for time in result.bugs.values())


def _total(data: Experiment, targets: list[str], engine: str, by: float = math.inf) -> float | None:
    """The sum of each library's median, or None if the engine has not run on them all."""
    counts = [data.values(target, engine, lambda each: _count(each, by)) for target in targets]
    return sum(map(median, counts)) if all(counts) else None


def _time_to(goal: float, data: Experiment, targets: list[str], engine: str) -> float:
    moments = range(1, data.seconds + 1)
    return next(
        (at for at in moments if (_total(data, targets, engine, at) or 0) >= goal), math.inf
    )


def _found(data: Experiment, targets: list[str], engines: list[str]) -> set[tuple[str, str]]:
    """In any trial."""
    trials = (each for target in targets for name in engines for each in data.trials(target, name))
    return {(result.trial.target, check) for result in trials for check in result.bugs}
