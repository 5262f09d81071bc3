"""The inputs that a worker has set aside for the checking builds, and those that it ran last."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairwing.abi.protocol import C, ffi
from fairwing.model.batches import Steps
from fairwing.worker.shared import SharedMemory, view


class Packed(NamedTuple):
    """Inputs as a CheckBatch takes them."""

    data: memoryview | bytes
    steps: Steps

    @classmethod
    def of(cls, inputs: Sequence[bytes]) -> "Packed":
        steps = np.zeros((len(inputs), 4), np.uint32)
        steps[:, 2] = [len(data) for data in inputs]
        steps[:, 1] = steps[:, 2].cumsum() - steps[:, 2]
        return cls(b"".join(inputs), steps)

    def input_at(self, step: int) -> bytes:
        _, start, size, _ = self.steps[step].tolist()
        return bytes(self.data[start : start + size])


class Sample(NamedTuple):
    """`struct fw_sample` explains the fields."""

    data: bytes
    lengths: bytes
    executions: int
    steps_begun: int
    trace_count: int


class Samples:
    """What it returns holds until the worker's next batch."""

    def __init__(self, shared: SharedMemory) -> None:
        self._struct, self._hide = shared.struct, shared.secrets.hide
        self._samples, self._history = shared.struct.samples, shared.struct.history
        self._samples.is_on = 1
        self._bytes = memoryview(ffi.buffer(self._samples.bytes))
        self._steps = view(self._samples.steps, np.uint32).reshape(-1, 4)
        self._count = 0

    def allow(self, shares: Sequence[float]) -> None:
        """By `enum fw_novelty`: the samples that each execution earns."""
        self._samples.allowances = [int(min(share, 1) * C.FW_WHOLE_SAMPLE) for share in shares]

    def fence(self, is_fenced: bool) -> None:
        self._samples.is_fenced = is_fenced

    def take(self) -> Packed:
        samples = self._samples
        self._count, used = samples.count, samples.bytes_used
        samples.count = samples.bytes_used = 0
        return Packed(self._bytes[:used], self._steps[: self._count])

    def copy(self) -> Packed:
        """Without taking them."""
        samples = self._samples
        return Packed(bytes(self._bytes[: samples.bytes_used]), self._steps[: samples.count].copy())

    def __getitem__(self, index: int) -> Sample:
        item, step = self._samples.items[index], self._samples.steps[index]
        end = step.position + step.size
        return Sample(
            self._hide(bytes(self._bytes[step.position : end])),
            bytes(self._bytes[end : end + item.length_count * ffi.sizeof("struct fw_length")]),
            item.executions,
            item.steps_begun,
            item.trace_count,
        )

    def parent_before(self, index: int) -> Sample | None:
        """None if the batch still had the parent that it began with."""
        earlier = (at for at in reversed(range(index)) if self._samples.items[at].is_parent)
        return next((self[at] for at in earlier), None)

    def forget_after(self, index: int) -> None:
        """Those were never checked, so their combinations are still new."""
        for at in range(index + 1, self._count):
            self._samples.combinations[self._samples.items[at].combination] = 0

    def back_off(self, index: int) -> None:
        """As the runtime does for an input that fails in its own process."""
        item, failures = self._samples.items[index], self._struct.failures
        for slot in item.ingredients[0 : item.ingredient_count]:
            failures[slot] = min(failures[slot] + 1, 255)

    def history(self) -> Packed:
        """Oldest first."""
        history = self._history
        order = np.arange(max(0, history.count - C.FW_HISTORY_INPUTS), history.count)
        order %= C.FW_HISTORY_INPUTS
        starts = view(history.starts, np.int64)[order]
        sizes = view(history.sizes, np.uint32)[order]
        is_whole = starts >= history.end - C.FW_HISTORY_BYTES
        steps = np.zeros((np.count_nonzero(is_whole), 4), np.uint32)
        steps[:, 1], steps[:, 2] = starts[is_whole] % C.FW_HISTORY_BYTES, sizes[is_whole]
        return Packed(ffi.buffer(history.bytes)[:], steps)
