"""Decides whether a failure of a target that Fairwing wrote may be the caller's fault."""

from typing import NamedTuple

from fairwing.triage.group.diagnosis import Diagnosis
from fairwing.triage.replayer import Replayer


class Verdict(NamedTuple):
    doubt: str | None
    data: bytes  # the input that was judged, which may have fewer calls


def judge(replayer: Replayer, data: bytes, diagnosis: Diagnosis) -> Verdict:
    return Verdict(diagnosis.report.account.doubt, data)


def is_worth_judging_again(count: int, diagnosis: Diagnosis) -> bool:
    """Another failure of a doubted finding, which a sound caller may have reached."""
    return not diagnosis.report.account.doubt
