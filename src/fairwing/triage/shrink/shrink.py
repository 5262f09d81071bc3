"""Shrinks a failing input while it fails in the same way."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence

from fairwing.model.choices import Layout
from fairwing.model.findings import Signature
from fairwing.model.lengths import NO_STRUCTURE, Framed, Structure
from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.replayer import Failed, Replayer
from fairwing.triage.shrink.cutting import Cutter
from fairwing.triage.shrink.mutating import mutated_down
from fairwing.triage.shrink.repeats import Repeat
from fairwing.triage.shrink.simplifying import Simplifier
from fairwing.worker.limits.time_limits import SHRINKING_SECONDS

_MOST_UNCUT_BYTES = 256  # of an input that is shrunk only as values; a guess


def fails_like(replayer: Replayer, inputs: list[bytes], signature: Signature) -> Diagnosis | None:
    result = replayer.replay_in_haste(inputs, replayer.limits.confirming)
    return result.diagnosis if result and result.diagnosis.signature.matches(signature) else None


def shrink(
    replayer: Replayer,
    data: bytes,
    signature: Signature,
    structure: Structure = NO_STRUCTURE,
    kept: Sequence[Repeat] = (),
    has_values: bool = False,
    accepts: Callable[[Diagnosis], bool] = lambda diagnosis: True,
) -> Iterator[bytes]:
    """A hang is shrunk under a short limit, so check the result with `fails_like`."""
    is_hang = signature.core[0] == "timeout"
    seconds = SHRINKING_SECONDS if is_hang else replayer.limits.confirming

    def failed(candidate: bytes) -> Failed | None:
        result = replayer.replay_in_haste([candidate], seconds, checksums=structure.checksums)
        is_alike = result and result.diagnosis.signature.matches(signature)
        return result if result and is_alike and accepts(result.diagnosis) else None

    def cut(shorter: bytes) -> bytes | None:
        return result.data if (result := failed(shorter)) else None

    def simplify(simpler: bytes) -> tuple[bytes, Layout] | None:
        result = failed(simpler)
        layout = result.diagnosis.report.account.layout if result else None
        return (result.data, layout) if result and layout else None

    first = simplify(data) if has_values and len(data) <= _MOST_UNCUT_BYTES else None
    if not first:
        for data in () if kept else mutated_down(data, replayer.custom_mutant, cut):  # noqa: B020
            yield data
        for data in Cutter(Framed(data, structure.lengths), cut, kept).steps():  # noqa: B020
            yield data
    if has_values and not kept and (first := first or simplify(data)):
        yield from Simplifier(*first, simplify).steps()


def reduced(replayer: Replayer, failed: Failed, steps: Iterator[bytes], seconds: float) -> Failed:
    """Where `steps` get in this time or until Ctrl-C, if that truly fails. Otherwise `failed`."""
    deadline, best = time.monotonic() + seconds, failed.data
    with contextlib.suppress(KeyboardInterrupt):
        while time.monotonic() < deadline and (step := next(steps, None)) is not None:
            best = step
    diagnosis = fails_like(replayer, [best], failed.diagnosis.signature)
    return failed._replace(data=best, diagnosis=diagnosis) if diagnosis else failed


def blank(replayer: Replayer, data: bytes, signature: Signature) -> Iterator[bytes]:
    """Replaces each byte that the failure does not need, so that the input can be shared."""
    for at in range(len(data)):
        for filler in () if data[at] in b" \xff" else (b" ", b"\xff"):
            if fails_like(replayer, [candidate := data[:at] + filler + data[at + 1 :]], signature):
                data = candidate
                break
        yield data
