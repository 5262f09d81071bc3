"""Chooses the folders that get an overlay. The kernel refuses one that has a mount inside it."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from fairwing.mounts import Mounts

_MOST_VIEWS = 24  # each adds about 0.1 ms to a start; past these, writes are refused
# Others may be slow or hang when they are looked into, so only the likely folders get one there.
_LOCAL = ("ext", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay")
# Every program reads the last of these, and through an overlay readelf ran 7% slower.
_OF_THE_SYSTEM = ("proc", "sys", "dev", "boot", "bin", "sbin", "lib", "lib64", "usr")


def is_ours(folder: Path) -> bool:
    """Whether an overlay can copy it, which it must in order to change anything inside."""
    try:
        status = folder.stat()
    except OSError:
        return False
    return not os.geteuid() or (status.st_uid, status.st_gid) == (os.geteuid(), os.getegid())


def choose_views(
    likely: Sequence[Path],
    mounts: Mounts,
    is_ours: Callable[[Path], bool] = is_ours,
    root: Path = Path("/"),
) -> list[Path]:
    """Outermost first. `likely` are the folders in which a target is most likely to write.

    Each is as wide as it can be, since a file cannot be renamed from one view into another.
    """
    split = {root, *(parent for point in mounts for parent in point.parents)}

    def widened(folder: Path) -> Path:
        while is_ours(folder) and folder not in mounts and folder.parent not in split:
            folder = folder.parent
        return folder

    views = dict.fromkeys(widened(at) for at in likely if at not in split)
    for folder in _widest(root, split, mounts):
        if len(views) >= _MOST_VIEWS:
            break
        if is_ours(folder) or os.access(folder, os.W_OK):
            views[folder] = None
    usable = (at for at in views if not mounts.holding(at).is_read_only)
    return sorted(usable, key=lambda view: len(view.parts))


def _widest(root: Path, split: set[Path], mounts: Mounts) -> Iterator[Path]:
    waiting = [root]
    for folder in waiting:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for path in sorted(Path(at) for at in entries if at.is_dir(follow_symlinks=False)):
                is_systems = folder == root and path.name in _OF_THE_SYSTEM
                if is_systems or not mounts.holding(path).kind.startswith(_LOCAL):
                    continue
                if path in split:
                    waiting.append(path)
                else:
                    yield path
