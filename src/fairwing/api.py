"""`fairwing.fuzz`: the fuzz command, as a function."""

import inspect
import logging
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairwing import installation, launch
from fairwing.campaign.campaign import Progress
from fairwing.errors import SetupError
from fairwing.model.findings import Finding, Status
from fairwing.options import FuzzOptions
from fairwing.project.running import ProjectRun, project_named, run_project
from fairwing.store.campaigns import opened
from fairwing.targets.python import added_search_path

AnyPath = str | os.PathLike[str]
Paths = AnyPath | Iterable[AnyPath]

_log = logging.getLogger("fairwing")


@dataclass(frozen=True)
class Result:
    """A status and findings have the fields of the commands' JSON."""

    status: Status
    findings: list[Finding]  # of all runs
    failed: frozenset[str]  # ids of those that failed in this run, less the ignored ones
    interrupted: bool  # by Ctrl-C or SIGTERM


def fuzz(target: Paths | Callable[..., object], **options: Any) -> Result:
    """Does what `fairwing fuzz` does with these options. Raises SetupError for its status 2.

    The target is a function that can be imported, or the command's words: "parser.py:target",
    ["harness.c", "parser.c"] or ["--", "./program", "@@"]. Times may be seconds, and sizes bytes.
    """
    _SIGNATURE.bind(target, **options)  # raises TypeError for an unknown keyword
    if problem := installation.platform_problem():
        raise SetupError(problem)
    if "fairwing.python._probes" in sys.modules:
        raise SetupError(
            'the target calls fairwing.fuzz when imported; do so under `if __name__ == "__main__":`'
        )
    if callable(target):
        target = _importable_name(target)
    paths = [target] if isinstance(target, str | os.PathLike) else target
    words = [os.fspath(path) for path in paths]
    at = words.index("--") if "--" in words else len(words)
    parsed = FuzzOptions.parse(
        options, program=tuple(words[at + 1 :]), search_path=added_search_path()
    )
    named, logger = [Path(word) for word in words[:at]], _Logger()
    if project := project_named(named, parsed, logger.note):
        return _result_of(run_project(project, parsed, logger))
    result = launch.run(named, parsed, logger).result
    for advice in result.advice:
        _log.warning("%s", advice)
    return Result(result.status, result.findings, result.failed, result.interrupted)


def _result_of(run: ProjectRun) -> Result:
    if run.errors:
        raise SetupError("\n".join(f"{name} is broken: {at}" for name, at in run.errors.items()))
    with opened(run.folder) as campaigns:
        findings = [each.finding for each in campaigns.findings()]
        return Result(campaigns.status(), findings, run.failed, run.interrupted)


_SIGNATURE = inspect.signature(fuzz).replace(
    parameters=[
        inspect.signature(fuzz).parameters["target"],
        *(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=described.default)
            for name, described in FuzzOptions.offered().items()
        ),
    ]
)
fuzz.__signature__ = _SIGNATURE  # type: ignore[attr-defined]


def _importable_name(function: Any) -> str:
    """A worker is another process, which has to import the function for itself."""
    thing = module = sys.modules.get(getattr(function, "__module__", ""))
    name = getattr(function, "__qualname__", "")
    for part in name.split("."):
        thing = getattr(thing, part, None)
    file = getattr(module, "__file__", None) or ""
    if (
        not module
        or thing != function
        or (module.__name__ == "__main__" and not file.endswith(".py"))
    ):
        raise SetupError(
            f"{name or function!r} cannot be imported by a worker. Give a function that is defined "
            'at the top level of a file, or name it as "FILE.py:FUNCTION"'
        )
    is_script = module.__name__ == "__main__" or "." not in module.__name__
    return f"{file if is_script and file.endswith('.py') else module.__name__}:{name}"


class _Logger:
    def note(self, text: str) -> None:
        _log.warning("%a", text)

    def found(self, finding: Finding) -> None:
        _log.info("new %s %s: %a", finding.kind, finding.id, finding.summary)

    def began(self, name: str, folder: Path) -> None:
        _log.info("fuzzing %a in %a", name, str(folder))

    def busy(self, activity: str) -> None:
        pass

    def progress(self, progress: Progress) -> None:
        _log.debug("%s", progress.status)
