"""fairwing merge"""

from pathlib import Path
from typing import Annotated

import typer

from fairwing import terminal
from fairwing.cli.options import paths_argument, takes_options
from fairwing.cli.watching import watching
from fairwing.engine.inspection import Merger
from fairwing.errors import SetupError
from fairwing.model.batches import Failure
from fairwing.options import TargetOptions
from fairwing.store.corpus_files import name_of
from fairwing.store.folder import write_whole
from fairwing.store.inputs import Inputs, Source
from fairwing.targets.recognise import split_target
from fairwing.triage.parse.report import read_report


@takes_options
def merge(
    options: TargetOptions,
    paths: Annotated[
        list[Path], paths_argument("TARGET PATH...", "The target, then files, folders or zips.")
    ],
    output: Annotated[
        Path,
        typer.Option("-o", "--output", metavar="DIR", help="Added to; nothing in it is removed."),
    ],
) -> None:
    """Choose a small corpus that has the same features."""
    named, input_paths = split_target(paths, options)
    if output.exists() and not output.is_dir():
        raise SetupError(f"-o {output} is a file; give a folder")
    sources = Inputs(input_paths, note=terminal.note).scan()
    kept = Inputs([output]).scan() if output.exists() else []
    with watching() as view, named.built(view.busy) as target:

        def leave_out(source: Source, failure: Failure) -> None:
            view.note(f"left out {source.name}: {read_report(failure).summary}")

        def show(done: int) -> None:
            total = len(kept) + len(sources)
            view.busy(f"merging: {done:,} of {total:,} inputs", done / total)

        chosen = Merger(target, view.note, leave_out, show).choose(kept, sources)
    output.mkdir(parents=True, exist_ok=True)
    for data in chosen:
        write_whole(output / name_of(data), data, str(output / ".partial"))
    terminal.line(f"added {len(chosen):,} of {len(sources):,} inputs to {output}")
