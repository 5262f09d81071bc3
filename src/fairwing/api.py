"""`fairwing.fuzz`: the fuzz command, as a function."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairwing import installation
from fairwing.campaign.campaign import Progress
from fairwing.compiler.build import DEFAULT_SANITIZERS
from fairwing.errors import SetupError
from fairwing.launch import fuzzing
from fairwing.launch.targets import TargetOptions, TargetSettings, added_search_path
from fairwing.model.findings import Finding, Status
from fairwing.model.strategy import Rare

AnyPath = str | os.PathLike[str]
Paths = AnyPath | Iterable[AnyPath]
Names = str | Iterable[str]
Expected = str | type[BaseException]

_log = logging.getLogger("fairwing")


@dataclass(frozen=True)
class Result:
    """A status and findings have the fields of the commands' JSON."""

    status: Status
    findings: list[Finding]  # of all runs
    failed: frozenset[str]  # ids of those that failed in this run, less the ignored ones
    interrupted: bool  # by Ctrl-C or SIGTERM


def fuzz(
    target: Paths | Callable[[bytes], object],
    *,
    out: AnyPath | None = None,
    seeds: Paths = (),
    dict: Paths = (),
    time: str | float | None = None,
    runs: int | None = None,
    until_idle: str | float | None = None,
    stop_on_finding: bool = False,
    ignore: Names = (),
    jobs: int | str = 1,
    cluster: str | None = None,
    seed: int | None = None,
    max_len: int | str | None = None,
    guide: Names = fuzzing.ALL_GUIDES,
    rare: str = "mixed",
    sweep: bool = False,
    shadow: bool = False,
    focus: str | None = None,
    cflags: str = "",
    sanitize: str = DEFAULT_SANITIZERS,
    env: Mapping[str, str] | Names = (),
    timeout: str | float | None = None,
    memory: int | str | None = None,
    suffix: str = "",
    allow: Expected | Iterable[Expected] = (),
    include: Names = (),
    exclude: Names = (),
) -> Result:
    """Does what `fairwing fuzz` does with these options. Raises SetupError for its status 2.

    The target is a function that can be imported, or the command's words: "parser.py:target",
    ["harness.c", "parser.c"] or ["--", "./program", "@@"]. Times may be seconds, and sizes bytes.
    """
    if problem := installation.platform_problem():
        raise SetupError(problem)
    if "fairwing.python._probes" in sys.modules:
        raise SetupError(
            'the target calls fairwing.fuzz when imported; do so under `if __name__ == "__main__":`'
        )
    if rare not in list(Rare):
        raise SetupError(f"rare={rare!r} is not one of {', '.join(Rare)}")
    if runs is not None and not 0 <= runs <= 1 << 61:
        raise SetupError(f"runs={runs} is not a count of executions")
    words = [_importable_name(target)] if callable(target) else list(map(os.fspath, _each(target)))
    at = words.index("--") if "--" in words else len(words)
    shared = TargetSettings(
        cflags=cflags,
        sanitize=sanitize,
        env=[f"{name}={value}" for name, value in env.items()]
        if isinstance(env, Mapping)
        else _each(env),
        timeout=_text(timeout),
        memory=_text(memory),
        suffix=suffix,
        allow=[each if isinstance(each, str) else _class_name(each) for each in _each(allow)],
        include=_each(include),
        exclude=_each(exclude),
        program=words[at + 1 :],
        search_path=added_search_path(),
    )
    settings = fuzzing.FuzzSettings(
        out=None if out is None else Path(out),
        seeds=[Path(each) for each in _each(seeds)],
        dictionaries=[Path(each) for each in _each(dict)],
        time=_text(time),
        runs=runs,
        until_idle=_text(until_idle),
        stop_on_finding=stop_on_finding,
        ignore=_each(ignore),
        jobs=str(jobs),
        cluster=cluster,
        seed=seed,
        max_len=_text(max_len),
        guide=",".join(_each(guide)),
        rare=Rare(rare),
        sweep=sweep,
        shadow=shadow,
        focus=focus,
    )
    options = TargetOptions([Path(word) for word in words[:at]], shared)
    result = fuzzing.run(options, settings, _Logger()).result
    for advice in result.advice:
        _log.warning("%s", advice)
    return Result(result.status, result.findings, result.failed, result.interrupted)


def _each(value: Any) -> Sequence[Any]:
    return [value] if isinstance(value, str | os.PathLike | type) else list(value)


def _text(value: str | float | None) -> str | None:
    return f"{value:f}" if isinstance(value, float) else None if value is None else str(value)


def _class_name(kind: type) -> str:
    return (
        kind.__name__
        if kind.__module__ in ("builtins", "__main__")
        else f"{kind.__module__}.{kind.__name__}"
    )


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
