"""What kind of file system a path is on."""

import codecs
import os
from pathlib import Path

# Those on which two machines may use one file, and so cannot share the memory that maps it.
_REMOTE = (
    "nfs",
    "cifs",
    "smb",
    "9p",
    "ceph",
    "lustre",
    "gpfs",
    "afs",
    "fuse.",
    "virtiofs",
    "vboxsf",
)


def is_remote(path: Path, mounts: Path = Path("/proc/self/mounts")) -> bool:
    kinds: dict[Path, str] = {}  # a later mount hides an earlier one
    for line in mounts.read_bytes().splitlines() if mounts.exists() else ():
        _, place, kind, *_ = line.split(b" ")
        kinds[Path(os.fsdecode(codecs.escape_decode(place)[0]))] = kind.decode()
    folders = path.resolve(), *path.resolve().parents
    return next((kinds[each] for each in folders if each in kinds), "").startswith(_REMOTE)
