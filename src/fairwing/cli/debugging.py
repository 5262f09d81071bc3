"""replay --gdb and --pdb: runs a debugger with the target inside it, both confined."""

import contextlib
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairwing import terminal
from fairwing.abi.protocol import C
from fairwing.confinement.starting import Starter
from fairwing.credentials import Secrets
from fairwing.errors import SetupError
from fairwing.scratch import scratch_folder
from fairwing.targets.python import PythonTarget
from fairwing.targets.target import Target


def run_gdb(target: Target, files: Sequence[str]) -> None:
    if isinstance(target, PythonTarget):
        raise SetupError("--gdb is for C and C++; use --pdb")
    if not (debugger := shutil.which("gdb")):
        raise SetupError("gdb is not installed; install it with: sudo apt-get install gdb")
    if target.has_process_per_input and len(files) != 1:
        raise SetupError("a whole program takes one input at a time in the debugger; give one file")
    environment = target.users_environment
    # Abort at a report, so that the debugger stops there. LeakSanitizer cannot run under one.
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "MSAN_OPTIONS"):
        ours = "halt_on_error=1:abort_on_error=1:detect_leaks=0"
        environment[name] = f"{environment.get(name, '')}:{ours}"
    with _confined(target, files) as (starter, inputs):
        start, words = "run", target.command(inputs[0])
        if target.feed == C.FW_FEED_CALL:
            words[1:1] = inputs
        elif target.feed == C.FW_FEED_STDIN:  # gdb hands this to a shell
            start = f'run {shlex.join(words[1:])} < "$FAIRWING_INPUT"'
        # The second tells a harness that it is confined already.
        environment |= {"FAIRWING_INPUT": inputs[0], "FAIRWING_ARGUMENTS": "0"}
        starter.run([debugger, "-q", "-ex", start, "--args", *words], environment)


def run_pdb(target: Target, files: Sequence[str]) -> int:
    """Opens the first of these inputs that fails. Returns the exit status."""
    if not isinstance(target, PythonTarget):
        raise SetupError(f"--pdb is for Python code, and {target.path} is {target.what}; use --gdb")
    with _confined(target, files) as (starter, inputs):
        status = starter.run([*target.running("debugger"), *inputs], target.environment())
    return status if status in (0, 2) else 1


@contextlib.contextmanager
def _confined(target: Target, files: Sequence[str]) -> Iterator[tuple[Starter, Sequence[str]]]:
    """With the files as the target is to read them."""
    confinement = target.confinement
    with Starter(confinement, target.path) as starter, contextlib.ExitStack() as cleanup:
        if confinement.secrets:  # the files have their stand-ins
            reveal = Secrets(confinement.secrets).reveal
            folder = cleanup.enter_context(scratch_folder())
            copies = [folder / f"{number}-{Path(at).name}" for number, at in enumerate(files)]
            for copy, name in zip(copies, files, strict=True):
                copy.write_bytes(reveal(Path(name).read_bytes()))
            files = list(map(str, copies))
        yield starter, files
        for note in starter.notes().values():
            terminal.note(note)
