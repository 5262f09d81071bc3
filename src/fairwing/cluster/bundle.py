"""The files that a node needs in order to run the target, since no disk is shared."""

import os
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fairwing.cluster.shipping import received, shipment_of
from fairwing.errors import SetupError
from fairwing.model.program import Module
from fairwing.targets.python import PythonTarget
from fairwing.targets.target import Target

MAX_BYTES = 1 << 30


@dataclass(frozen=True)
class Bundle:
    target: Target  # with the driver's paths
    files: dict[str, bytes]  # by their path on a node, under its own folder
    origins: dict[str, str]  # where the driver has those files, or their folders
    entry: str | None  # which of the files is the target; None for an installed Python module
    machine: str
    libraries: dict[str, str]  # where the driver's Python keeps its modules

    def unpack(self, home: Path) -> Target:
        if self.machine != os.uname().machine and not isinstance(self.target, PythonTarget):
            raise SetupError(
                f"the target was built for {self.machine}, and it has {os.uname().machine}"
            )
        for name, data in self.files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_bytes(data)
            (home / name).chmod(0o700)
        return received(self.target, home, self.entry)

    def localised(self, report: str, home: Path) -> str:
        """With the driver's paths in place of a node's, so that the driver can read the stack."""
        for name in sorted(self.origins, key=len, reverse=True):
            report = report.replace(str(home / name), self.origins[name])
        for name, path in self.libraries.items():
            report = report.replace(f'"{sysconfig.get_path(name)}/', f'"{path}/')
        return report


def pack(target: Target, modules: Sequence[Module]) -> Bundle:
    paths, origins, entry = shipment_of(target, modules)
    if sum(path.stat().st_size for path in paths.values()) > MAX_BYTES:
        raise SetupError(
            f"the files of {target.path} are over the limit of 1 GiB for a cluster. Strip them, or "
            "for Python move the target to a smaller folder"
        )
    files = {name: path.read_bytes() for name, path in paths.items()}
    libraries = {name: sysconfig.get_path(name) for name in ("purelib", "stdlib")}
    return Bundle(target, files, origins, entry, os.uname().machine, libraries)
