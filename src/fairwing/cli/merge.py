"""fairwing merge"""

from pathlib import Path
from typing import Annotated

import typer

from fairwing.campaign.inspection import merged
from fairwing.cli import targets, terminal
from fairwing.compiler.build import DEFAULT_SANITIZERS
from fairwing.errors import SetupError
from fairwing.store.corpus_files import name_of
from fairwing.store.inputs import Inputs


def merge(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="TARGET PATH...", help="The target, then files, folders or zips."),
    ],
    output: Annotated[
        Path,
        typer.Option("-o", "--output", metavar="DIR", help="Added to; nothing in it is removed."),
    ],
    cflags: targets.Cflags = "",
    sanitize: targets.Sanitize = DEFAULT_SANITIZERS,
    env: targets.Env = None,
    timeout: targets.Timeout = None,
    memory: targets.Memory = targets.DEFAULT_MEMORY,
) -> None:
    """Choose a small corpus that has the same features."""
    target_paths, input_paths = targets.split_target(paths)
    options = targets.TargetOptions(target_paths, cflags, sanitize, env, timeout, memory)
    if output.exists() and not output.is_dir():
        raise SetupError(f"-o {output} is a file; give a folder")
    sources = Inputs(input_paths).scan()
    kept = Inputs([output]).scan() if output.exists() else []
    with options.built() as target:
        chosen = merged(target, kept, sources, terminal.warn)
    output.mkdir(parents=True, exist_ok=True)
    partial = output / ".partial"
    try:
        for data in chosen:
            partial.write_bytes(data)
            partial.replace(output / name_of(data))
    finally:
        partial.unlink(missing_ok=True)
    terminal.result(
        terminal.one_line(f"added {len(chosen):,} of {len(sources):,} inputs to {output}")
    )
