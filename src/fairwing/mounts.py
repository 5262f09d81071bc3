"""The file systems that this process sees."""

import codecs
import os
from pathlib import Path
from typing import NamedTuple

TABLE = Path("/proc/self/mounts")


class Mount(NamedTuple):
    kind: str
    is_read_only: bool


class Mounts(dict[Path, Mount]):
    """By mount point."""

    def holding(self, path: Path) -> Mount:
        return next((self[at] for at in (path, *path.parents) if at in self), Mount("", False))


def read_mounts(table: Path = TABLE) -> Mounts:
    mounts = Mounts()  # a later one hides an earlier one
    for line in table.read_bytes().splitlines() if table.exists() else ():
        _, place, kind, options, *_ = line.split(b" ")
        mount = Mount(kind.decode(), b"ro" in options.split(b","))
        mounts[Path(os.fsdecode(codecs.escape_decode(place)[0]))] = mount
    return mounts
