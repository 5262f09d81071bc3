"""Notices a run that tested nothing, so that its verdict is not taken for more than it is."""

from fairwing.engine.results import Snapshot
from fairwing.errors import AllSkippedError, SetupError
from fairwing.targets.target import Target

_ENOUGH_EXECUTIONS = 10  # the first few may all have been empty


def why_input_is_unread(target: Target, run: Snapshot) -> str | None:
    is_unread = run.sound_executions >= _ENOUGH_EXECUTIONS and not run.has_read_input
    # With a second entry, the input does make a difference.
    return target.why_input_is_unread if is_unread and run.entries <= 1 else None


def untested(target: Target, run: Snapshot, executions: int) -> SetupError | None:
    """None if some input got as far as the code under test."""
    reason = why_input_is_unread(target, run)
    if not executions:
        reason = "the run ended before its first input. Raise --runs or --time"
    elif target.why_all_rejected and run.rejected >= executions:
        reason = target.why_all_rejected
    elif run.was_refused and run.sound_executions >= _ENOUGH_EXECUTIONS and run.entries <= 1:
        reason = "every input ran the same code, and confinement refused the target something"
    elif run.skipped >= executions:
        return AllSkippedError(
            "nothing was tested: every input was skipped, or gave no arguments that the target "
            "accepts. Loosen what it assumes, or give it seeds that pass"
        )
    return SetupError(f"nothing was tested: {reason}") if reason else None
