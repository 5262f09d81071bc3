"""fairwing bisect"""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from fairwing import terminal
from fairwing.cli.history import History, Outcome, Result
from fairwing.cli.options import option
from fairwing.cli.watching import watching
from fairwing.errors import SetupError
from fairwing.scratch import scratch_folder
from fairwing.store.bisection import Bisection, Verdict
from fairwing.store.campaigns import Campaigns, Listed, opened
from fairwing.store.git import Revision

_VERDICTS: dict[Outcome, Verdict] = {
    Outcome.FAILS: "bad",
    Outcome.PASSES: "good",
    Outcome.FAILS_OTHERWISE: "good",
    Outcome.BROKEN: "skip",
}


def bisect(
    words: Annotated[
        list[str], typer.Argument(metavar="[DIR] ID", help="A campaign or project, and a finding.")
    ],
    good: Annotated[str, option("REV", "A commit from before the bug.")],
    bad: Annotated[str, option("REV", "A commit that has it.")] = "HEAD",
) -> None:
    """Find the commit that brought a finding in."""
    if len(words) > 2:
        raise SetupError("give one finding: fairwing bisect [DIR] ID --good REV")
    with contextlib.ExitStack() as cleanup:
        campaigns = cleanup.enter_context(opened(Path(words[0]) if words[1:] else None))
        view = cleanup.enter_context(watching())
        history = cleanup.enter_context(History(_finding(campaigns, words[-1]), view.busy))
        first, last = (Revision.named(name, history.folder, "bisect") for name in (good, bad))
        bisection = Bisection(first, last, cleanup.enter_context(scratch_folder()))
        results: dict[str, Result] = {}

        def tried(revision: Revision) -> Result:
            result = results[revision.commit] = history.at(revision)
            title = bisection.title_of(revision.commit)
            view.say(terminal.one_line(f"{result.outcome.value:<14} {title}"))
            return result

        _check_bad(tried(last), bad)
        _check_good(tried(bisection.good), good)
        for revision in bisection.steps():
            bisection.judge(revision, _VERDICTS[tried(revision).outcome])
        lines = _conclusion(bisection, results)
    for line in lines:
        terminal.result(terminal.one_line(line))


def _finding(campaigns: Campaigns, key: str) -> Listed:
    for listed in campaigns.findings():
        if key in (listed.finding.id, *listed.finding.formerly):
            return listed
    raise SetupError(f"{campaigns.path} has no finding {key}; fairwing findings lists them")


def _check_bad(result: Result, name: str) -> None:
    if result.outcome is Outcome.BROKEN:
        raise SetupError(f"{name} cannot be tried; give another with --bad. {result.detail}")
    if result.outcome is not Outcome.FAILS:
        raise SetupError(
            f"{name} does not have this finding. It may come of changes that are not committed; "
            "if it has been fixed, give a commit that has it with --bad"
        )


def _check_good(result: Result, name: str) -> None:
    if result.outcome is Outcome.BROKEN:
        raise SetupError(f"--good {name} cannot be tried; give another. {result.detail}")
    if result.outcome is Outcome.FAILS:
        raise SetupError(f"--good {name} has this finding too; give an earlier commit")


def _conclusion(bisection: Bisection, results: dict[str, Result]) -> list[str]:
    suspects = bisection.suspects()
    titles = [*map(bisection.title_of, suspects)]
    if len(suspects) > 1:
        lead = "It came in with one of these. All but the last do not build or start:"
        return [lead, *(f"  {title}" for title in titles)]
    before = (results[at] for at in bisection.parents_of(suspects[0]) if at in results)
    hiding = [each.detail for each in before if each.outcome is Outcome.FAILS_OTHERWISE]
    notes = [f"Before it, another failure may hide this one: {at}" for at in hiding[:1]]
    return [*notes, f"It came in with {titles[0]}"]
