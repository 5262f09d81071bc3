"""fairwing shrink"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from fairwing import terminal
from fairwing.cli.options import paths_argument, takes_options
from fairwing.cli.replaying import replaying
from fairwing.cli.watching import watching
from fairwing.errors import SetupError
from fairwing.options import TargetOptions, values
from fairwing.store.finding_files import way_of
from fairwing.store.inputs import read_one_input
from fairwing.store.results import write_all
from fairwing.targets.recognise import split_target
from fairwing.triage.shrink import shrink as shrinking


@takes_options
def shrink(
    options: TargetOptions,
    paths: Annotated[
        list[Path], paths_argument("TARGET FILE", "The target, then a failing input.")
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="Where the result goes.")
    ],
    limit: Annotated[
        str, typer.Option("--time", metavar="TIME", help="Keep the smallest found in this long.")
    ] = "60s",
) -> None:
    """Find the smallest input that fails in the same way."""
    named, input_paths = split_target(paths, options)
    seconds = values.duration("--time", limit)
    data = read_one_input(input_paths)
    if output.is_dir() or not output.absolute().parent.is_dir():
        raise SetupError(f"cannot write {output}; give -o a file in a folder that exists")
    if output.exists() and any(
        output.samefile(path) for path in (*named.files, *input_paths) if path.exists()
    ):
        raise SetupError(f"-o {output} would overwrite what it is made from; choose another name")
    way = way_of(input_paths[0])
    with (
        watching() as view,
        named.builds(view.busy, lambda _: None, only_one=True) as (target, *others),
        replaying(named, target, [way], view.busy, view.note, others) as runners,
    ):
        for replayer in (runners.replayer, *runners.others, *runners.with_oracles(way)):
            if result := replayer.replay([data]):
                break
        for note in dict.fromkeys(replayer.notes):
            view.note(note)
        if not result:
            raise SetupError(
                f"the target does not fail on {input_paths[0]}, so there is nothing to shrink"
            )
        signature, has_values = (
            result.diagnosis.signature,
            bool(result.diagnosis.report.account.source),
        )

        def steps() -> Iterator[bytes]:
            for step in shrinking.shrink(replayer, data, signature, has_values=has_values):
                view.busy(f"shrinking: {len(data):,} bytes are down to {len(step):,}")
                yield step

        _, diagnosis, smallest = shrunk = shrinking.reduced(replayer, result, steps(), seconds)
        if shrunk is result:
            view.note("the shorter input did not fail again, so the original is kept")
    write_all({output: smallest})
    terminal.line(f"{diagnosis.report.kind} {signature.id}: {diagnosis.report.summary}")
    terminal.result(f"{len(data):,} bytes became {len(smallest):,}: {terminal.preview(smallest)}")
    if source := diagnosis.report.account.source:
        terminal.result(source)
