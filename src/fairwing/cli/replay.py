"""fairwing replay"""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Annotated

import typer

from fairwing import terminal
from fairwing.cli import summary
from fairwing.cli.options import paths_argument, takes_options
from fairwing.cli.progress import watching
from fairwing.errors import SetupError
from fairwing.model.target import Target
from fairwing.options import TargetOptions
from fairwing.store.inputs import Source, input_files
from fairwing.targets.recognise import split_target
from fairwing.triage.replayer import Replayer
from fairwing.worker.process import command_for

_MAX_INPUTS_PER_PROCESS = 4096
_MAX_BYTES_PER_PROCESS = 256 << 20


@takes_options
def replay(
    shared: TargetOptions,
    paths: Annotated[
        list[Path],
        paths_argument("TARGET PATH...", "The target, then files or folders."),
    ],
    gdb: Annotated[bool, typer.Option("--gdb", help="Run the inputs in the debugger.")] = False,
) -> None:
    """Run inputs in order, and show how any of them fail."""
    options, input_paths = split_target(paths, shared)
    sources = input_files(input_paths)
    if not sources:
        listing = ", ".join(map(str, input_paths))
        raise SetupError(
            f"nothing was tested, as there are no files in {listing}; give some inputs"
        )
    with contextlib.ExitStack() as cleanup:
        with watching() as view:
            target = cleanup.enter_context(options.built(view.busy))
        if gdb:
            _debug(target, sources)
            return
        failures = _replay(target, sources)
    terminal.result(f"{len(sources) - failures:,} ran cleanly, {failures:,} failed")
    raise typer.Exit(1 if failures else 0)


def _replay(target: Target, sources: list[Source]) -> int:
    failures = done = 0
    shown: set[str] = set()
    inputs: list[bytes] = []  # of the sources from `done` on
    with Replayer(target) as replayer:
        while done < len(sources):
            size = sum(map(len, inputs))
            for source in sources[done + len(inputs) : done + _MAX_INPUTS_PER_PROCESS]:
                if (size := size + source.size) > _MAX_BYTES_PER_PROCESS:
                    break
                inputs.append(source.read())
            if not (result := replayer.replay(inputs)):
                done, inputs = done + len(inputs), []
                continue
            index, diagnosis = result
            report = diagnosis.report
            headline = (
                f"{sources[done + index].name}: {report.kind} {diagnosis.id}: {report.summary}"
            )
            terminal.result(terminal.one_line(headline), "red")
            if diagnosis.location:
                terminal.result(f"  at {summary.place(diagnosis.location)}")
            for caller in diagnosis.callers:
                terminal.result(f"  from {summary.place(caller)}")
            if diagnosis.id not in shown:
                shown.add(diagnosis.id)
                terminal.result(replayer.diagnoser.readable(report).rstrip() + "\n")
            failures += 1
            done, inputs = done + index + 1, inputs[index + 1 :]
        for note in dict.fromkeys(replayer.notes):
            terminal.remark(f"note: {terminal.one_line(note)}", "yellow")
    return failures


def _debug(target: Target, sources: list[Source]) -> None:
    if target.python:
        raise SetupError(
            "--gdb is for C and C++; call the function under pdb with the input's bytes"
        )
    if target.is_program and len(sources) != 1:
        raise SetupError("a whole program takes one input at a time in the debugger; give one file")
    if not (debugger := shutil.which("gdb")):
        raise SetupError("gdb is not installed; install it with: sudo apt-get install gdb")
    environment = {**os.environ, **target.environment}
    # Abort at a report, so that the debugger stops there. LeakSanitizer cannot run under one.
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "MSAN_OPTIONS"):
        ours = "halt_on_error=1:abort_on_error=1:detect_leaks=0"
        environment[name] = f"{environment.get(name, '')}:{ours}"
    files = [str(Path(source.name).resolve()) for source in sources]
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C belongs to the debugger
    start, words = "run", [str(target.path), *files]
    if target.is_program:
        words = command_for(target, files[0])
        if not target.reads_file:  # gdb hands this to a shell
            environment["FAIRWING_INPUT"] = files[0]
            start = f'run {shlex.join(words[1:])} < "$FAIRWING_INPUT"'
    subprocess.run([debugger, "-q", "-ex", start, "--args", *words], env=environment)
