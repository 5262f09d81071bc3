"""fairwing replay"""

import os
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Annotated

import typer

from fairwing.cli import summary, targets, terminal
from fairwing.compiler.build import DEFAULT_SANITIZERS
from fairwing.errors import SetupError
from fairwing.model import Target
from fairwing.protocol import MAX_INPUT_BYTES
from fairwing.store.inputs import Inputs, Source
from fairwing.triage.replayer import Replayer

_MAX_BYTES_PER_PROCESS = 256 << 20


def replay(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="TARGET PATH...", help="The target, then files or folders."),
    ],
    gdb: Annotated[bool, typer.Option("--gdb", help="Run the inputs in the debugger.")] = False,
    cflags: targets.Cflags = "",
    sanitize: targets.Sanitize = DEFAULT_SANITIZERS,
    env: targets.Env = None,
    timeout: targets.Timeout = None,
    memory: targets.Memory = targets.DEFAULT_MEMORY,
) -> None:
    """Run inputs in order, and show how any of them fail."""
    target_paths, input_paths = targets.split_target(paths)
    options = targets.TargetOptions(target_paths, cflags, sanitize, env, timeout, memory)
    sources = Inputs(input_paths, opens_archives=False).scan()
    for source in sources:
        if source.size > MAX_INPUT_BYTES:
            raise SetupError(f"{source.name} is over the limit of 64 MiB for an input")
    with options.built() as target:
        if gdb:
            _debug(target, sources)
            return
        failures = _replay(target, sources)
    terminal.result(f"{len(sources) - failures:,} ran cleanly, {failures:,} failed")
    raise typer.Exit(1 if failures else 0)


def _replay(target: Target, sources: list[Source]) -> int:
    failures = done = 0
    shown: set[str] = set()
    with Replayer(target) as replayer:
        while done < len(sources):
            inputs, size = [], 0
            for source in sources[done : done + 4096]:
                if (size := size + source.size) > _MAX_BYTES_PER_PROCESS:
                    break
                inputs.append(source.read())
            if not (result := replayer.replay(inputs)):
                done += len(inputs)
                continue
            index, diagnosis = result
            report = diagnosis.report
            headline = (
                f"{sources[done + index].name}: {report.kind} {diagnosis.id}: {report.summary}"
            )
            terminal.result(terminal.one_line(headline), "red")
            if diagnosis.location:
                terminal.result(f"  at {summary.place(diagnosis.location)}")
            if diagnosis.id not in shown:
                shown.add(diagnosis.id)
                terminal.result(replayer.diagnoser.readable(report).rstrip() + "\n")
            failures += 1
            done += index + 1
    return failures


def _debug(target: Target, sources: list[Source]) -> None:
    if not (debugger := shutil.which("gdb")):
        raise SetupError("gdb is not installed; install it with: sudo apt-get install gdb")
    environment = {**os.environ, **target.environment}
    # Abort at a report, so that the debugger stops there. LeakSanitizer cannot run under one.
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "MSAN_OPTIONS"):
        ours = "halt_on_error=1:abort_on_error=1:detect_leaks=0"
        environment[name] = f"{environment.get(name, '')}:{ours}"
    files = [str(Path(source.name).resolve()) for source in sources]
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C belongs to the debugger
    command = [debugger, "-q", "-ex", "run", "--args", str(target.path), *files]
    subprocess.run(command, env=environment)
