"""Shrinks a failing input while it fails in the same way."""

from collections.abc import Iterator, Sequence

from fairwing.model.findings import Signature
from fairwing.model.lengths import NO_STRUCTURE, Framed, Structure
from fairwing.triage.cutting import Cutter
from fairwing.triage.diagnosis import Diagnosis
from fairwing.triage.repeats import Repeat
from fairwing.triage.replayer import Replayer
from fairwing.worker.time_limits import SHRINKING_SECONDS


def fails_like(replayer: Replayer, inputs: list[bytes], signature: Signature) -> Diagnosis | None:
    result = replayer.replay_in_haste(inputs, replayer.limits.confirming)
    return result.diagnosis if result and result.diagnosis.signature.matches(signature) else None


def shrink(
    replayer: Replayer,
    data: bytes,
    signature: Signature,
    structure: Structure = NO_STRUCTURE,
    kept: Sequence[Repeat] = (),
) -> Iterator[bytes]:
    """A hang is shrunk under a short limit, so check the result under the real one."""
    is_hang = signature.core[0] == "timeout"
    seconds = SHRINKING_SECONDS if is_hang else replayer.limits.confirming

    def attempt(shorter: bytes) -> bytes | None:
        result = replayer.replay_in_haste([shorter], seconds, checksums=structure.checksums)
        return result.data if result and result.diagnosis.signature.matches(signature) else None

    return Cutter(Framed(data, structure.lengths), attempt, kept).steps()


def blank(replayer: Replayer, data: bytes, signature: Signature) -> Iterator[bytes]:
    """Replaces each byte that the failure does not need, so that the input can be shared."""
    for at in range(len(data)):
        for filler in () if data[at] in b" \xff" else (b" ", b"\xff"):
            if fails_like(replayer, [candidate := data[:at] + filler + data[at + 1 :]], signature):
                data = candidate
                break
        yield data
