"""Runs the `fairwing` command in a fork of a process that has imported it.

Its imports take longer than most of the commands that the tests give it.
"""

import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

_ROOT = Path(__file__).parent.parent
_SERVER = multiprocessing.get_context("forkserver")
_COMMANDS = "app fuzz findings features replay report export harness doctor mask merge shrink"
_COMMANDS += " status init bisect"
# Typer imports its adapters on first use, in the releases that have them.
_SERVER.set_forkserver_preload(
    [*(f"fairwing.cli.{name}" for name in _COMMANDS.split()), "typer._adapters"]
)


def _command(arguments, environment, folder, kill_at):
    from fairwing.cli.app import main

    for number in (1, 2):
        os.dup2(os.open(Path(folder, str(number)), os.O_WRONLY | os.O_CREAT), number)
    os.environ.clear()
    os.environ.update(environment)
    if "FAIRWING_TEST_AARCH64" in environment:
        import aarch64

        aarch64.emulate()
    sys.argv[:] = "fairwing", *arguments
    sys.path[:] = [each for each in sys.path if Path(each) not in (_ROOT, _ROOT / "tests")]
    if kill_at:
        (fatal, moment), counter = kill_at, itertools.count(1)
        sys.addaudithook(
            lambda event, _: (
                event == fatal and next(counter) == moment and signal.raise_signal(signal.SIGKILL)
            )
        )
    main()


def run_forked(arguments, environment, seconds, kill_at=None):
    """`kill_at` is an audit event and a count: it is killed just before doing that so often."""
    with tempfile.TemporaryDirectory() as folder:
        process = _SERVER.Process(target=_command, args=(arguments, environment, folder, kill_at))
        process.start()
        process.join(seconds)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(arguments, seconds)
        output = (Path(folder, name).read_text(errors="replace") for name in "12")
        return subprocess.CompletedProcess(arguments, process.exitcode, *output)
