"""One run of a campaign, from its options to its result."""

import contextlib
import dataclasses
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from fairwing.abi.protocol import MAX_INPUT_BYTES
from fairwing.campaign.campaign import Campaign, Observer, Result
from fairwing.engine.budget import Budget
from fairwing.engine.plan import Plan
from fairwing.errors import SetupError
from fairwing.launch import values
from fairwing.launch.targets import TargetOptions
from fairwing.model.strategy import Rare, Strategy
from fairwing.model.target import Target
from fairwing.store.dictionary import read_dictionary
from fairwing.store.folder import Folder, default_path, identity_of
from fairwing.store.inputs import Inputs

LONGEST_INPUT = MAX_INPUT_BYTES // 2  # leaves the worker room for its probes and insertions
ALL_GUIDES = "edges,counts,static,immediate"


@dataclass(frozen=True)
class FuzzSettings:
    """As the user wrote them. docs/commands.md explains them."""

    out: Path | None = None
    seeds: Sequence[Path] = ()
    dictionaries: Sequence[Path] = ()
    time: str | None = None
    runs: int | None = None
    until_idle: str | None = None
    stop_on_finding: bool = False
    ignore: Sequence[str] = ()
    jobs: str = "1"
    cluster: str | None = None
    seed: int | None = None
    max_len: str | None = None
    guide: str = ALL_GUIDES
    rare: Rare = Rare.MIXED
    sweep: bool = False
    shadow: bool = False
    focus: str | None = None


class RunObserver(Observer, Protocol):
    def began(self, name: str, folder: Path) -> None: ...


class Run(NamedTuple):
    result: Result
    folder: Path
    replay_command: list[str]


def run(options: TargetOptions, settings: FuzzSettings, observer: RunObserver) -> Run:
    sidecars = options.sidecars
    strategy, budget = _strategy(settings, sidecars.numbers.get("max_len")), _budget(settings)
    jobs = values.jobs(settings.jobs)
    seeds = Inputs([*settings.seeds, *filter(None, [sidecars.seeds])])
    first_seeds = seeds.scan()
    dictionaries = dict.fromkeys([*settings.dictionaries, *filter(None, [sidecars.dictionary])])
    tokens = [token for path in dictionaries for token in read_dictionary(path, observer.note)]
    identity = identity_of(options.paths[0]) + options.identity_suffix
    out = settings.out or default_path(options.name, identity)
    _keep_apart(out, settings.seeds)
    if sidecars.found:
        observer.note(f"using {', '.join(map(str, sidecars.found))}")

    with contextlib.ExitStack() as cleanup:
        cluster = None
        if settings.cluster is not None:
            from fairwing.cluster.connection import connected

            observer.busy("joining the cluster")
            cluster = cleanup.enter_context(
                connected(settings.cluster, None if settings.jobs == "auto" else jobs)
            )
        # A busy folder is refused before the build, and a failed build leaves no folder behind.
        is_there = (out / "corpus").exists()
        folder = cleanup.enter_context(Folder(out, writable=True)) if is_there else None
        with options.built(observer.busy) as built:
            folder = folder or cleanup.enter_context(Folder(out, writable=True))
            target = _keep_in(folder, built) if options.from_sources else built
        if folder.damaged_database:
            observer.note(
                f"the database was damaged and is now {folder.damaged_database}; "
                "the corpus and findings are kept, and the totals start again"
            )
        replay_command = options.replay_command(target)
        folder.database.set_fact("target", identity)
        folder.database.set_fact("name", options.name)
        folder.database.set_fact("replay", replay_command)
        folder.database.commit()
        observer.began(options.name, folder.path)
        plan = Plan(target, strategy, budget, seeds, first_seeds, tokens, settings.focus)
        if not cluster:
            plan.jobs = jobs
            plan.repeatable = settings.seed is not None and settings.runs is not None and jobs == 1
        campaign = Campaign(plan, folder, observer)
        result = campaign.run(cluster)
        return Run(result, folder.path, replay_command)


def _strategy(settings: FuzzSettings, usual_max_length: int | None) -> Strategy:
    if settings.rare is Rare.OFF and (settings.shadow or settings.focus):
        raise SetupError("--shadow and --focus work on masks, which --rare off turns off; drop one")
    max_length = min(usual_max_length or Strategy.max_length, LONGEST_INPUT)
    if settings.max_len is not None:
        max_length = values.size("--max-len", settings.max_len, 1, LONGEST_INPUT)
    return Strategy(
        guide=values.guide(settings.guide),
        rare=settings.rare,
        sweep=settings.sweep,
        shadow=settings.shadow,
        max_length=max_length,
        random_seed=random.getrandbits(64) if settings.seed is None else settings.seed,
    )


def _budget(settings: FuzzSettings) -> Budget:
    budget = Budget(stop_on_finding=settings.stop_on_finding, ignored=frozenset(settings.ignore))
    if settings.time is not None:
        budget.seconds = values.duration("--time", settings.time)
    if settings.until_idle is not None:
        budget.idle_seconds = values.duration("--until-idle", settings.until_idle)
    if settings.runs is not None:
        budget.executions = settings.runs
    return budget


def _keep_apart(out: Path, seeds: Sequence[Path]) -> None:
    for path in seeds:
        if out.resolve().is_relative_to(path.resolve()) and not any(
            part.startswith(".") for part in out.resolve().relative_to(path.resolve()).parts
        ):
            raise SetupError(
                f"the campaign folder {out} is inside the seeds {path}, which are only ever read; "
                "choose another --out"
            )


def _keep_in(folder: Folder, built: Target) -> Target:
    """Findings are replayed with the very build that found them."""
    path = folder.path / "target" / built.path.name
    path.parent.mkdir(exist_ok=True)
    folder.write(path, built.path.read_bytes(), mode=0o755)
    return dataclasses.replace(built, path=path)
