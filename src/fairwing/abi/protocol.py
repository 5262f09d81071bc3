"""The structs and constants of runtime/abi/protocol.h, read from that file."""

import os
import re
from pathlib import Path
from typing import Any

import cffi

from fairwing.installation import runtime_file

ffi = cffi.FFI()
ffi.cdef(re.sub(r"^#.*", "", Path(runtime_file("abi/protocol.h")).read_text(), flags=re.MULTILINE))
ffi.cdef("""
    struct timespec { long seconds, nanoseconds; };
    int memfd_create(const char *name, unsigned flags);
    int sem_init(void *semaphore, int between_processes, unsigned value);
    int sem_post(void *semaphore);
    int sem_timedwait(void *semaphore, const struct timespec *deadline);
""")

# The header's constants, and what is needed of libc.
C: Any = ffi.dlopen(None)

FIRST_SITE_SLOT: int = C.FW_FIRST_SITE_SLOT
FIRST_CELL_SLOT: int = C.FW_FIRST_CELL_SLOT
MAX_SLOTS: int = C.FW_MAX_SLOTS
SATURATED: int = C.FW_SATURATED
MAX_INPUT_BYTES: int = C.FW_MAX_INPUT_BYTES
_CLOSE_ON_EXEC = 1


def memory_file(name: bytes) -> int:
    """A descriptor. conda-forge's Pythons are built without os.memfd_create."""
    descriptor: int = C.memfd_create(name, _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(ffi.errno, os.strerror(ffi.errno))
    return descriptor
