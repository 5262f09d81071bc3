"""What a worker lends to a harness. The defaults serve a process that only loads the target."""

import contextlib
from collections.abc import Callable, MutableSequence
from contextlib import AbstractContextManager


class _Host:
    def __init__(self) -> None:
        self.is_replayer = True  # False: speed comes first
        self.checks_results = True  # False: they are only compared with those of another worker
        self.end_with_parent: Callable[[], None] = lambda: None  # for a forked process to call
        # Within it, imports get no probes.
        self.unprobed: Callable[[], AbstractContextManager[None]] = contextlib.nullcontext
        # One of the runtime's mutations, to at most this many bytes.
        self.mutate_bytes: Callable[[bytes, int], bytes] = lambda data, most: data
        # The attempts and the successes of so many functions.
        self.call_counts: Callable[[int], tuple[MutableSequence[int], MutableSequence[int]]]
        self.call_counts = lambda count: ([0] * count, [0] * count)


host = _Host()
