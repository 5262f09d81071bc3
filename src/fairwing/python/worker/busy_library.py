"""Names the native library without probes in which a worker spends much of its time."""

import collections
import io
import mmap
import os
import re
import sys
from collections.abc import Sequence

_LEAST_SHARE = 1 / 3  # a guess; what it calls in libc and the interpreter is not counted for it
_MAPPING = re.compile(rb"^(\w+)-(\w+) ..x. \S+ \S+ \S+ +(/.*)$", re.MULTILINE)
# The last is seeded for each input of a Hypothesis test.
_ALWAYS_THERE = re.compile(rb"/(libc|libm|ld|libpython3|libclang_rt|libasan|_random)[-.][^/]*$")


class BusyLibrary:
    def __init__(self) -> None:
        self._cleared = {os.fsencode(os.path.realpath(sys.executable))}

    def __call__(self, addresses: Sequence[int]) -> bytes:
        """Its path. Empty if there is none."""
        with io.FileIO("/proc/self/maps") as file:
            mappings = _MAPPING.findall(file.readall())
        counts = collections.Counter[bytes]()
        for start, end, path in mappings:
            if path not in self._cleared and not _ALWAYS_THERE.search(path):
                counts[path] += sum(
                    map(range(int(start, 16), int(end, 16)).__contains__, addresses)
                )
        for path, count in counts.most_common(1):
            if count >= _LEAST_SHARE * len(addresses):
                self._cleared.add(path)
                return b"" if _has_probes(path) else path
        return b""


def _has_probes(path: bytes) -> bool:
    """True also of Fairwing's own runtime."""
    with io.FileIO(path) as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as contents:
        return contents.find(b"__fairwing_") >= 0 or contents.find(b"__sanitizer_cov_") >= 0
