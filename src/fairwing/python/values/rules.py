"""How a state machine's rule stands in an input: by its name, so that others may come and go."""

import functools
import zlib
from collections.abc import Sequence

KEY_BYTES = 4
_MIXER, _MASK = 0x9E3779B97F4A7C15, (1 << 64) - 1  # Fibonacci hashing


@functools.lru_cache(256)
def keys_of(names: tuple[str, ...]) -> list[int]:
    """Rules that one function has made may share a name, and are then counted."""
    return [
        zlib.crc32(name.encode(errors="replace") + b"'" * names[:at].count(name))
        for at, name in enumerate(names)
    ]


def ranked(keys: Sequence[int], wanted: int) -> list[int]:
    """The places of the keys, with an equal one first.

    Any other number orders them as if at random, and a new key leaves the order of the rest alone.
    """
    distances = [(key ^ wanted) * _MIXER & _MASK for key in keys]
    return sorted(range(len(keys)), key=distances.__getitem__)
