"""fairwing fuzz"""

import contextlib
import dataclasses
import random
from pathlib import Path
from typing import Annotated

import typer

from fairwing.campaign.budget import Budget
from fairwing.campaign.campaign import Plan, run_campaign
from fairwing.cli import summary, targets, terminal, values
from fairwing.cli.progress import ProgressLine
from fairwing.compiler.build import DEFAULT_SANITIZERS
from fairwing.errors import SetupError
from fairwing.model import Rare, Strategy, Target
from fairwing.protocol import MAX_INPUT_BYTES
from fairwing.store.dictionary import read_dictionary
from fairwing.store.folder import Folder, default_path, identity_of
from fairwing.store.inputs import Inputs

_LONGEST_INPUT = MAX_INPUT_BYTES // 2  # leaves the worker room for its probes and insertions


def _option(metavar: str, text: str, *names: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(*names, metavar=metavar, help=text)
    return option


def fuzz(
    target: Annotated[
        list[Path], typer.Argument(help="A harness's source files, or one built with fairwing-cc.")
    ],
    out: Annotated[
        Path | None, _option("DIR", "Campaign folder, resumed if it exists; else .fairwing/NAME.")
    ] = None,
    seeds: Annotated[
        list[Path] | None, _option("PATH", "A file, folder or zip of inputs. Repeatable.")
    ] = None,
    dictionaries: Annotated[
        list[Path] | None,
        _option("PATH", "A dictionary or folder of tokens. Repeatable.", "--dict"),
    ] = None,
    time: Annotated[
        str | None, _option("TIME", "End after this long: 90s, 10m, 1h30m.", "--time")
    ] = None,
    runs: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=1 << 61, help="End after N executions.")
    ] = None,
    until_idle: Annotated[
        str | None, _option("TIME", "End after this long with no new edge.")
    ] = None,
    stop_on_finding: Annotated[
        bool, typer.Option("--stop-on-finding", help="End at the first finding.")
    ] = False,
    ignore: Annotated[
        list[str] | None, _option("ID", "A finding that leaves the exit status alone. Repeatable.")
    ] = None,
    seed: Annotated[int | None, _option("N", "Random seed; with --runs, the run repeats.")] = None,
    max_len: Annotated[
        str, _option("SIZE", "Inputs grow as needed up to this; 32M at most.")
    ] = "1M",
    guide: Annotated[
        str, _option("LIST", "The signals that decide what is kept.")
    ] = "edges,counts,static,immediate",
    rare: Annotated[Rare, typer.Option(help="How masks aim at rare branches.")] = Rare.MIXED,
    sweep: Annotated[bool, typer.Option("--sweep", help="Run the deterministic stages.")] = False,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Measure how much the masks help.")
    ] = False,
    focus: Annotated[str | None, _option("PLACE", "Aim masks at a FUNCTION or FILE:LINE.")] = None,
    cflags: targets.Cflags = "",
    sanitize: targets.Sanitize = DEFAULT_SANITIZERS,
    env: targets.Env = None,
    timeout: targets.Timeout = None,
    memory: targets.Memory = targets.DEFAULT_MEMORY,
) -> None:
    """Fuzz a harness, and keep going past what it finds."""
    options = targets.TargetOptions(target, cflags, sanitize, env, timeout, memory)
    if rare is Rare.OFF and (shadow or focus):
        raise SetupError("--shadow and --focus work on masks, which --rare off turns off; drop one")
    strategy = Strategy(
        guide=values.guide(guide),
        rare=rare,
        sweep=sweep,
        shadow=shadow,
        max_length=values.size("--max-len", max_len, 1, _LONGEST_INPUT),
        random_seed=random.getrandbits(64) if seed is None else seed,
    )
    budget = Budget(stop_on_finding=stop_on_finding, ignored=frozenset(ignore or ()))
    if time is not None:
        budget.seconds = values.duration("--time", time)
    if until_idle is not None:
        budget.idle_seconds = values.duration("--until-idle", until_idle)
    if runs is not None:
        budget.executions = runs
    seed_inputs = Inputs(seeds or ())
    first_seeds = seed_inputs.scan()
    tokens = [
        token for path in dictionaries or () for token in read_dictionary(path, terminal.warn)
    ]
    identity = identity_of(target)
    out = out or default_path(options.name, identity)
    _keep_apart(out, seeds or [])

    progress = ProgressLine()
    with contextlib.ExitStack() as cleanup:
        # A busy folder is refused before the build, and a failed build leaves no folder behind.
        folder = (
            cleanup.enter_context(Folder(out, writable=True)) if (out / "corpus").exists() else None
        )
        with options.built() as built:
            folder = folder or cleanup.enter_context(Folder(out, writable=True))
            harness = _keep_in(folder, built) if options.from_sources else built
        if folder.damaged_database:
            terminal.warn(
                f"the database was damaged and is now {folder.damaged_database}; "
                "the corpus and findings are kept, and the totals start again"
            )
        replay_command = ["fairwing", "replay", *(f"--env={each}" for each in env or ())]
        replay_command += [f"--timeout={timeout}"] if timeout else []
        replay_command += [f"--memory={memory}"] if memory != targets.DEFAULT_MEMORY else []
        replay_command.append(str(harness.path))
        folder.database.set_fact("target", identity)
        folder.database.set_fact("replay", replay_command)
        folder.database.commit()
        terminal.remark(
            terminal.one_line(f"fuzzing {options.name} in {summary.nearby(folder.path)}")
        )
        cleanup.callback(progress.clear)
        repeatable = seed is not None and runs is not None
        plan = Plan(harness, strategy, budget, seed_inputs, first_seeds, tokens, focus, repeatable)
        result = run_campaign(plan, folder, progress)

    summary.show_status(result.status)
    for finding in result.findings:
        summary.show_finding(finding, replay_command)
    raise typer.Exit(1 if result.failed else 0)


def _keep_apart(out: Path, seeds: list[Path]) -> None:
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
