"""Runs a debugger with the target inside it, both confined."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from fairwing import terminal
from fairwing.confinement.starting import Confinement, Starter
from fairwing.credentials import Secrets
from fairwing.scratch import scratch_folder

Command = tuple[Sequence[str], Mapping[str, str]]  # and its environment


def run_debugger(
    confinement: Confinement,
    program: Path,
    files: Sequence[str],
    command_for: Callable[[Sequence[str]], Command],
) -> int:
    """Returns its exit code."""
    with Starter(confinement, program) as starter, contextlib.ExitStack() as cleanup:
        if confinement.secrets:  # the files have their stand-ins
            reveal = Secrets(confinement.secrets).reveal
            folder = cleanup.enter_context(scratch_folder())
            copies = [folder / f"{number}-{Path(at).name}" for number, at in enumerate(files)]
            for copy, name in zip(copies, files, strict=True):
                copy.write_bytes(reveal(Path(name).read_bytes()))
            files = list(map(str, copies))
        code = starter.run(*command_for(files))
        for note in starter.notes().values():
            terminal.note(note)
        return code
