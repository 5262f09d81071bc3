"""Notices a run that tested nothing, so that its verdict is not taken for more than it is."""

from fairwing.engine.engine import Engine
from fairwing.errors import AllSkippedError, SetupError

_EXECUTIONS_WITHOUT_READING = 10  # the first few may all have been empty


def why_input_is_unread(engine: Engine) -> str | None:
    reason = engine.plan.target.why_input_is_unread
    if (
        not reason
        or engine.sound_executions < _EXECUTIONS_WITHOUT_READING
        or any(worker.has_read_input() for worker in engine.pool.workers)
        or len(engine.search.state.corpus.entries) > 1  # so the input does make a difference
    ):
        return None
    return reason


def untested(engine: Engine) -> SetupError | None:
    """None if some input got as far as the code under test."""
    executions, reason = engine.budget.executions_used, why_input_is_unread(engine)
    if not executions:
        reason = "the run ended before its first input. Raise --runs or --time"
    elif engine.plan.target.why_all_rejected and engine.rejected >= executions:
        reason = engine.plan.target.why_all_rejected
    elif sum(worker.shared.struct.skipped for worker in engine.pool.workers) >= executions:
        return AllSkippedError(
            "nothing was tested: every input was skipped, or was one that Hypothesis could not "
            "use. Loosen what the test assumes, or give it seeds that pass"
        )
    return SetupError(f"nothing was tested: {reason}") if reason else None
