"""What a run could not have found, so that its verdict is not taken for more than it is."""

from collections.abc import Iterator

from fairwing.engine.engine import Engine
from fairwing.errors import AllSkippedError, SetupError
from fairwing.model.target import Target
from fairwing.symbols.sanitizers import sanitizers_of
from fairwing.targets.sanitizer_options import asks_for_leaks

_EXECUTIONS_WITHOUT_READING = 10  # the first few may all have been empty


def blind_spots(target: Target) -> Iterator[str]:
    if target.python or not (sanitizers := sanitizers_of(target.path)):
        return
    if not sanitizers.names:
        yield (
            f"{target.path.name} has no sanitizer, so most overflows, uses after free, leaks and "
            "undefined behaviour go unnoticed. To find them, use -fsanitize=address,undefined"
        )
    elif target.is_program and "leak" in sanitizers.names and not asks_for_leaks(target):
        yield "a whole program is checked for leaks only with --env ASAN_OPTIONS=detect_leaks=1"


def why_input_is_unread(engine: Engine) -> str | None:
    target = engine.plan.target
    if (
        not target.is_program
        or engine.sound_executions < _EXECUTIONS_WITHOUT_READING
        or any(worker.has_read_input() for worker in engine.pool.workers)
        or len(engine.search.corpus.entries) > 1  # so the input does make a difference
    ):
        return None
    if target.reads_file:
        return f"{target.path.name} never reads the file that @@ stands for. Check its arguments"
    return (
        f"{target.path.name} never reads its standard input. If it takes a file, write @@ where "
        "the file's name goes"
    )


def untested(engine: Engine) -> SetupError | None:
    """None if some input got as far as the code under test."""
    executions, reason = engine.budget.executions_used, why_input_is_unread(engine)
    if not executions:
        reason = "the run ended before its first input. Raise --runs or --time"
    elif not engine.plan.target.python and engine.rejected >= executions:
        reason = "the harness rejected every input by returning -1. Give it --seeds that it accepts"
    elif sum(worker.shared.struct.skipped for worker in engine.pool.workers) >= executions:
        return AllSkippedError(
            "nothing was tested: every input was skipped, or was one that Hypothesis could not "
            "use. Loosen what the test assumes, or give it seeds that pass"
        )
    return SetupError(f"nothing was tested: {reason}") if reason else None
