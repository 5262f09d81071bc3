"""The structs and constants of runtime/abi/protocol.h, read from that file."""

import re
from pathlib import Path
from typing import Any

import cffi

from fairwing.installation import runtime_file

ffi = cffi.FFI()
ffi.cdef(re.sub(r"^#.*", "", Path(runtime_file("abi/protocol.h")).read_text(), flags=re.MULTILINE))
ffi.cdef("""
    struct timespec { long seconds, nanoseconds; };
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
