"""What kind of file system a path is on."""

import re
from pathlib import Path

from fairwing.mounts import TABLE, read_mounts

# Those on which two machines may use one file, and so cannot share the memory that maps it.
_REMOTE = re.compile(r"nfs|cifs|smb|9p|ceph|lustre|gpfs|afs|fuse\.|virtiofs|vboxsf")


def is_remote(path: Path, table: Path = TABLE) -> bool:
    return bool(_REMOTE.match(read_mounts(table).holding(path.resolve()).kind))
