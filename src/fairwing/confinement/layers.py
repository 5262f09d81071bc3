"""Which of the kernel's means of confinement this machine has, and which of them are used."""

import functools
import os
import tempfile
from collections.abc import Mapping
from typing import NamedTuple

from fairwing.abi.abilities import switched_off
from fairwing.confinement.launcher import LauncherLog, start_launcher
from fairwing.errors import SetupError

_LANDLOCK_WITH_TRUNCATION, _LANDLOCK_WITH_SIGNALS = 3, 6  # versions of its ABI


class Layers(NamedTuple):
    """The fields are the launcher's orders."""

    namespaces: bool = False
    landlock: int = 0  # the version of its ABI
    filter: bool = False  # seccomp's
    monitor: bool = False  # that the filter asks about each path, address and process

    @property
    def name(self) -> str:
        if self.namespaces:
            return "namespaces"
        return "Landlock with seccomp" if self.landlock else "seccomp"

    @property
    def gaps(self) -> list[str]:
        """What is missing for want of a monitor."""
        if self.monitor:
            return []
        gaps = ["what the target is refused goes unnoticed"]
        if self.namespaces:
            gaps.append("sockets and FIFOs in read-only folders can be reached")
        else:
            gaps.append("FIFOs and its own servers are beyond its reach")
        if self.landlock < _LANDLOCK_WITH_SIGNALS:
            gaps.append("signals are only partly confined" if self.filter else "signals are free")
        if not self.landlock:
            gaps.append("devices can be written")
        return gaps


def choose(working: Mapping[str, int]) -> Layers:
    """From those that the launcher has tried with success."""
    has_filter, landlock = "filter" in working, working.get("landlock", 0)
    has_monitor = has_filter and "monitor" in working
    if "namespaces" in working:
        return Layers(True, 0 if has_monitor else landlock, has_filter, has_monitor)
    if has_monitor or (has_filter and landlock >= _LANDLOCK_WITH_TRUNCATION):
        return Layers(False, landlock, True, has_monitor)
    raise SetupError(
        "nothing here can keep the target from changing your files: the kernel refuses user "
        "namespaces, and seccomp's notifications too. Use Linux 5.5 or later, or run in a "
        "container that you can throw away and pass --unconfined"
    )


def in_force() -> Layers:
    return choose({name: at for name, at in _working().items() if name not in switched_off()})


@functools.cache
def _working() -> dict[str, int]:
    # Any folder with no mount inside it shows whether an overlay can be made.
    with LauncherLog() as log, tempfile.TemporaryDirectory(prefix="fairwing-") as folder:
        orders = [("view", os.path.realpath(folder)), ("space", "1m")]
        start_launcher(orders, log).wait()
        return {name: int(text) for name, text in log.lines() if name in Layers._fields}
