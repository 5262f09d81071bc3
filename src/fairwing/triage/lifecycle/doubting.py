"""Decides whether a failure of a target that Fairwing wrote may be the caller's fault."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fairwing.library.doubts import ONLY_AFTER_OTHERS
from fairwing.targets.library import BuiltLibrary
from fairwing.targets.package import PackageTarget
from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.lifecycle.misuse import Experiment
from fairwing.triage.replayer import Replayer
from fairwing.triage.shrink.shrink import fails_like


class Verdict(NamedTuple):
    doubt: str | None
    data: bytes  # the input that was judged, which may have fewer calls
    diagnosis: Diagnosis | None = None  # of that input, if it was run


def judge(
    replayer: Replayer,
    data: bytes,
    diagnosis: Diagnosis,
    corpus: Callable[[], Sequence[bytes]] = tuple,
) -> Verdict:
    if (
        isinstance(library := replayer.target, BuiltLibrary)
        and diagnosis.report.kind != "difference"
    ):
        return Verdict(*Experiment(replayer, library, diagnosis, corpus).verdict(data))
    doubt = diagnosis.report.account.doubt
    if isinstance(replayer.target, PackageTarget) and diagnosis.report.python_frames and not doubt:
        is_alone = fails_like(replayer, [data], diagnosis.signature) or replayer.was_abandoned()
        doubt = None if is_alone else ONLY_AFTER_OTHERS
    return Verdict(doubt, data)


def is_worth_judging_again(count: int, diagnosis: Diagnosis) -> bool:
    """Another failure of a doubted finding, which a sound caller may have reached."""
    if diagnosis.report.python_frames:  # its worker has judged it already
        return not diagnosis.report.account.doubt
    return count in (4, 32) or not count % 256
