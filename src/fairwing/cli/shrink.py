"""fairwing shrink"""

import contextlib
import time
from pathlib import Path
from typing import Annotated

import typer

from fairwing.cli import targets, terminal, values
from fairwing.compiler.build import DEFAULT_SANITIZERS
from fairwing.errors import SetupError
from fairwing.triage import shrink as shrinking
from fairwing.triage.replayer import Replayer


def shrink(
    paths: Annotated[
        list[Path], typer.Argument(metavar="TARGET FILE", help="The target, then a failing input.")
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="Where the result goes.")
    ],
    limit: Annotated[
        str, typer.Option("--time", metavar="TIME", help="Keep the smallest found in this long.")
    ] = "60s",
    cflags: targets.Cflags = "",
    sanitize: targets.Sanitize = DEFAULT_SANITIZERS,
    env: targets.Env = None,
    timeout: targets.Timeout = None,
    memory: targets.Memory = targets.DEFAULT_MEMORY,
) -> None:
    """Find the smallest input that fails in the same way."""
    target_paths, input_paths = targets.split_target(paths)
    options = targets.TargetOptions(target_paths, cflags, sanitize, env, timeout, memory)
    seconds = values.duration("--time", limit)
    data = targets.read_one_input(input_paths)
    if output.is_dir() or not output.absolute().parent.is_dir():
        raise SetupError(f"cannot write {output}; give -o a file in a folder that exists")
    if output.exists() and any(output.samefile(path) for path in paths):
        raise SetupError(f"-o {output} would overwrite what it is made from; choose another name")
    with options.built() as target, Replayer(target) as replayer:
        if not (result := replayer.replay([data])):
            raise SetupError(
                f"the target does not fail on {input_paths[0]}, so there is nothing to shrink"
            )
        diagnosis, smallest = result[1], data
        deadline = time.monotonic() + seconds
        with contextlib.suppress(KeyboardInterrupt):
            for smallest in shrinking.shrink(replayer, data, diagnosis.signature):  # noqa: B007
                if time.monotonic() > deadline:
                    break
            if not shrinking.fails_like(replayer, [smallest], diagnosis.signature):
                terminal.warn("the shorter input did not fail again, so the original is kept")
                smallest = data
    output.write_bytes(smallest)
    terminal.result(
        terminal.one_line(f"{diagnosis.report.kind} {diagnosis.id}: {diagnosis.report.summary}")
    )
    terminal.result(f"{len(data):,} bytes became {len(smallest):,}: {terminal.preview(smallest)}")
