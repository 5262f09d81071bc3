"""fairwing replay"""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from fairwing import terminal
from fairwing.cli import summary
from fairwing.cli.options import paths_argument, takes_options
from fairwing.cli.progress import watching
from fairwing.errors import SetupError
from fairwing.options import TargetOptions
from fairwing.store.inputs import Source, input_files
from fairwing.targets.recognise import split_target
from fairwing.targets.target import Target
from fairwing.triage.replayer import Replayer

_MAX_INPUTS_PER_PROCESS = 4096
_MAX_BYTES_PER_PROCESS = 256 << 20


@takes_options
def replay(
    options: TargetOptions,
    paths: Annotated[
        list[Path],
        paths_argument("TARGET PATH...", "The target, then files or folders."),
    ],
    gdb: Annotated[bool, typer.Option("--gdb", help="Run the inputs in the debugger.")] = False,
    pdb: Annotated[bool, typer.Option("--pdb", help="Python: open the first failure.")] = False,
) -> None:
    """Run inputs in order, and show how any of them fail."""
    named, input_paths = split_target(paths, options)
    sources = input_files(input_paths)
    if not sources:
        listing = ", ".join(map(str, input_paths))
        raise SetupError(
            f"nothing was tested, as there are no files in {listing}; give some inputs"
        )
    with contextlib.ExitStack() as cleanup:
        with watching() as view:
            target = cleanup.enter_context(named.built(view.busy))
        files = [str(Path(source.name).resolve()) for source in sources if gdb or pdb]
        if gdb:
            target.debug(files)
            return
        if pdb:
            raise typer.Exit(target.debug_python(files))
        failures = _replay(target, sources)
    terminal.result(f"{len(sources) - failures:,} ran cleanly, {failures:,} failed")
    raise typer.Exit(1 if failures else 0)


def _show_printed(output: str, errors: str) -> None:
    if output:
        terminal.result(output.removesuffix("\n"))
    if errors:
        terminal.remark(errors.removesuffix("\n"))


def _replay(target: Target, sources: list[Source]) -> int:
    failures = done = 0
    shown: set[str] = set()
    inputs: list[bytes] = []  # of the sources from `done` on
    with Replayer(target) as replayer:
        replayer.show_output(_show_printed)
        while done < len(sources):
            size = sum(map(len, inputs))
            for source in sources[done + len(inputs) : done + _MAX_INPUTS_PER_PROCESS]:
                if (size := size + source.size) > _MAX_BYTES_PER_PROCESS:
                    break
                inputs.append(source.read())
            if not (result := replayer.replay(inputs)):
                done, inputs = done + len(inputs), []
                continue
            index, diagnosis, _ = result
            report = diagnosis.report
            headline = (
                f"{sources[done + index].name}: {report.kind} {diagnosis.id}: {report.summary}"
            )
            terminal.result(terminal.one_line(headline), "red")
            if diagnosis.location:
                terminal.result(f"  at {summary.place(diagnosis.location)}")
            for caller in diagnosis.callers:
                terminal.result(f"  from {summary.place(caller)}")
            for line in report.account.source.splitlines():
                terminal.result(f"  {line}")
            if diagnosis.id not in shown:
                shown.add(diagnosis.id)
                terminal.result(replayer.diagnoser.readable(report).rstrip() + "\n")
            failures += 1
            done, inputs = done + index + 1, inputs[index + 1 :]
        for note in dict.fromkeys(replayer.notes):
            terminal.remark(f"note: {terminal.one_line(note)}", "yellow")
    return failures
