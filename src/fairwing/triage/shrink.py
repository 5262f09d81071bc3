"""Shrinks a failing input, or a failing sequence of inputs, while it fails in the same way."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from fairwing.triage.diagnosis import same_hang
from fairwing.triage.replayer import Replayer

Items = TypeVar("Items", bytes, list[bytes])

_SMALL = 64  # items; at this size it is affordable to try every short span at every offset
_QUICK_TIMEOUT_SECONDS = 0.1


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
    signature: list[str],
    timeout_seconds: float | None = None,
) -> bool:
    result = replayer.replay(inputs, timeout_seconds)
    return result is not None and (
        result[1].signature == signature or same_hang(result[1].signature, signature)
    )


def shrink(replayer: Replayer, data: bytes, signature: list[str]) -> Iterator[bytes]:
    """A hang is shrunk under a short limit, so check the result under the real one."""
    timeout_seconds = _QUICK_TIMEOUT_SECONDS if signature[0] == "timeout" else None
    return reduce(data, lambda shorter: fails_like(replayer, [shorter], signature, timeout_seconds))


def blank(replayer: Replayer, data: bytes, signature: list[str]) -> Iterator[bytes]:
    """Replaces each byte that the failure does not need, so that the input can be shared."""
    for at in range(len(data)):
        for filler in () if data[at] in b" \xff" else (b" ", b"\xff"):
            if fails_like(replayer, [candidate := data[:at] + filler + data[at + 1 :]], signature):
                data = candidate
                break
        yield data
