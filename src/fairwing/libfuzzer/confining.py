"""Starts a harness again, confined, when the user has started it by itself.

It then replays its files, or hands back the arguments to fuzz with. A replay should start quickly,
so this imports nothing of the engine.
"""

import contextlib
import os
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairwing import credentials, terminal
from fairwing.confinement.starting import Confinement, Starter
from fairwing.descriptors import memory_file

FIRST_FOLDER = "FAIRWING_FIRST_FOLDER"  # where the harness was started, which it may have left


def split_options(words: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
    """Those of confinement as they are written, and the other words. libFuzzer passes over them."""
    options: dict[str, Any] = {"writable": [], "env": []}
    others, rest = [], iter(words)
    for word in rest:
        name, equals, value = word.removeprefix("--").partition("=")
        if word in ("--network", "--unconfined"):
            options[name] = True
        elif word.startswith("--") and name in ("writable", "env"):
            options[name].append(value if equals else next(rest, ""))
        else:
            others += [word, *rest] if word == "-ignore_remaining_args=1" else [word]
    return options, others


def start_again(words: Sequence[str]) -> list[str] | int:
    """From the harness, a count and its first arguments: its exit status, or words to fuzz with."""
    path, (options, (name, *arguments)) = Path(words[0]), split_options(words[2:])
    variables = dict(credentials.assignment("--env", each).split("=", 1) for each in options["env"])
    writable = list(map(Path, options["writable"]))
    confinement = Confinement(writable, "network" in options, False, variables)
    is_named = "/" in name and Path(name).resolve() == path
    with Starter(confinement, path) as starter, open(memory_file(b"arguments"), "rb") as answer:  # noqa: PTH123
        code = starter.run(
            [name if is_named else str(path), *arguments],
            confinement.environment() | {"FAIRWING_ARGUMENTS": str(answer.fileno())},
            pass_fds=[answer.fileno(), *_inherited_descriptors()],
        )
        answer.seek(0)
        if answered := os.fsdecode(answer.read()).split("\0")[:-1]:
            os.environ[FIRST_FOLDER] = str(Path.cwd())
            with contextlib.suppress(OSError):  # it may have been only in the target's view
                os.chdir(answered[0])
            return [*words, *answered[1:]]
        for note in starter.notes().values():
            terminal.remark(f"INFO: {terminal.one_line(note)}")
    if code < 0:
        with contextlib.suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    return code


def _inherited_descriptors() -> list[int]:
    """An input may be one of them, as with `<(command)`."""
    inherited = []
    for entry in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(OSError):
            if (number := int(entry.name)) > 2 and os.get_inheritable(number):
                inherited.append(number)
    return inherited
