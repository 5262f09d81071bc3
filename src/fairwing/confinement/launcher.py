"""Starts runtime/confine/, and reads what it has to say."""

import contextlib
import fcntl
import os
import subprocess
from collections.abc import Iterable, Sequence
from typing import Any

from fairwing.descriptors import memory_file
from fairwing.installation import runtime_file

Orders = Iterable[tuple[str, object]]

_MOST_LOG_BYTES = 1 << 20


class LauncherLog(contextlib.ExitStack):
    """Lines of a topic and a text."""

    def __init__(self) -> None:
        super().__init__()
        self.descriptor = memory_file(b"fairwing-confinement")
        self.callback(os.close, self.descriptor)
        fcntl.fcntl(self.descriptor, fcntl.F_SETFL, os.O_APPEND)

    def lines(self) -> list[tuple[str, str]]:
        size = min(os.lseek(self.descriptor, 0, os.SEEK_END), _MOST_LOG_BYTES)
        lines = os.fsdecode(os.pread(self.descriptor, size, 0)).split("\0")[:-1]
        return [line.partition("=")[::2] for line in lines]

    def clear(self) -> None:
        os.ftruncate(self.descriptor, 0)


def start_launcher(
    orders: Orders,
    log: LauncherLog,
    command: Sequence[str] = (),
    pass_fds: Sequence[int] = (),
    **popen: Any,
) -> subprocess.Popen[bytes]:
    """The target's variables are among the orders, since LD_PRELOAD would act on the launcher."""
    with open(memory_file(b"fairwing-orders"), "w+b") as file:  # noqa: PTH123
        for name, value in (("log", log.descriptor), *orders):
            file.write(os.fsencode(f"{name}={value}\0"))
        file.seek(0)
        return subprocess.Popen(
            [runtime_file("fairwing-confine"), f"{file.fileno()}:{os.getpid()}", *command],
            env={},
            pass_fds=[file.fileno(), log.descriptor, *pass_fds],
            **popen,
        )
