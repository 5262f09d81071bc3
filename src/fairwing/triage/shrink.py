"""Shrinks a failing input, or a failing sequence of inputs, while it fails in the same way."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from fairwing.model.findings import Signature
from fairwing.triage.diagnosis import Diagnosis
from fairwing.triage.replayer import Replayer
from fairwing.worker.time_limits import SHRINKING_SECONDS

Items = TypeVar("Items", bytes, list[bytes])

_SMALL = 64  # items; at this size it is affordable to try every short span at every offset


def reduce(items: Items, still_fails: Callable[[Items], bool]) -> Iterator[Items]:
    """Yields the smallest so far after each attempt, so that the caller can stop at any time."""
    while True:
        length = len(items)
        for size, stride in _passes(length):
            start = len(items) - size
            while start > -min(size, stride):
                candidate = items[: max(0, start)] + items[start + size :]
                if len(candidate) < len(items) and still_fails(candidate):
                    items = candidate
                yield items
                start = min(start - stride, len(items) - size)
        if len(items) == length:
            return


def _passes(length: int) -> Iterator[tuple[int, int]]:
    """The size of the spans to delete, and how far apart they start."""
    size = 1 << length.bit_length()
    while size := size // 2:
        yield size, size
    if length <= _SMALL:
        yield from ((size, 1) for size in range(2, min(length, 9)))


def fails_like(
    replayer: Replayer,
    inputs: list[bytes],
    signature: Signature,
    timeout_seconds: float | None = None,
) -> Diagnosis | None:
    result = replayer.replay_in_haste(inputs, timeout_seconds or replayer.limits.confirming)
    return result.diagnosis if result and result.diagnosis.signature.matches(signature) else None


def shrink(replayer: Replayer, data: bytes, signature: Signature) -> Iterator[bytes]:
    """A hang is shrunk under a short limit, so check the result under the real one."""
    seconds = SHRINKING_SECONDS if signature.core[0] == "timeout" else None
    return reduce(data, lambda shorter: bool(fails_like(replayer, [shorter], signature, seconds)))


def blank(replayer: Replayer, data: bytes, signature: Signature) -> Iterator[bytes]:
    """Replaces each byte that the failure does not need, so that the input can be shared."""
    for at in range(len(data)):
        for filler in () if data[at] in b" \xff" else (b" ", b"\xff"):
            if fails_like(replayer, [candidate := data[:at] + filler + data[at + 1 :]], signature):
                data = candidate
                break
        yield data
