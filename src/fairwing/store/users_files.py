"""Reads a small file that an option names."""

import os
import stat
from pathlib import Path

from fairwing.errors import SetupError
from fairwing.text import decoded


def read_text(path: Path, what: str, most_megabytes: int) -> str:
    """It may be a pipe, as `<(git diff)` is. `what` says in messages what it was given as."""
    try:
        # Opening a FIFO that has no writer would otherwise wait for ever.
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:  # noqa: PTH123
            os.set_blocking(file.fileno(), True)
            raw = file.read((most_megabytes << 20) + 1)
            is_pipe = stat.S_ISFIFO(os.fstat(file.fileno()).st_mode)
    except OSError as error:
        raise SetupError(f"cannot read {what} {path}: {error.strerror}") from None
    if len(raw) > most_megabytes << 20:
        raise SetupError(f"{what} {path} is over the limit of {most_megabytes} MiB")
    if is_pipe and not raw and not os.path.realpath(path).startswith("/proc/"):
        raise SetupError(f"{what} {path} is a pipe that nothing writes to; give a file")
    return decoded(raw, path)
