"""Files that have no name, and descriptors that stay out of a target's way."""

import ctypes
import fcntl
import os

_CLOSE_ON_EXEC = 1
_HIGH_DESCRIPTOR = 200  # targets may count on low numbers

_libc = ctypes.CDLL(None, use_errno=True)


def memory_file(name: bytes) -> int:
    """A descriptor. conda-forge's Pythons are built without os.memfd_create."""
    descriptor: int = _libc.memfd_create(name, _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def move_high(descriptor: int) -> int:
    try:
        moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _HIGH_DESCRIPTOR)
    except OSError:  # the limit on open files is lower than that
        return descriptor
    os.close(descriptor)
    return moved
