"""Runs a fuzz test in a worker process, and ends as a test does: returns, fails or skips."""

import contextlib
import itertools
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import pytest

from fairwing import api
from fairwing.errors import SetupError
from fairwing.launch.targets import TargetOptions, TargetSettings, added_search_path
from fairwing.model import Finding
from fairwing.pytest_plugin import set_up
from fairwing.python import conftests
from fairwing.store.folder import default_path, identity_of
from fairwing.text import inert
from fairwing.triage.replayer import Replayer
from fairwing.triage.report import Report

_NOT_FAILURES = ["Skipped", "XFailed"]


def fuzz(item: pytest.Function, time: str, saved: Path) -> None:
    with _refusing(item):
        options = _options(item)
        out = default_path(options.name, identity_of(item.path) + options.identity_suffix)
        result = api.fuzz(
            _target(item),
            out=out,
            time=time,
            seeds=[saved] if saved.is_dir() else [],
            allow=_NOT_FAILURES,
            env=_environment(item),
        )
        if result.interrupted:
            item.session.shouldstop = "fuzzing was interrupted"
        if failed := [finding for finding in result.findings if finding.id in result.failed]:
            _fail("\n\n".join(_save(finding, saved) for finding in failed))
        _skip_if_nothing_passes(options, [saved, out / "corpus"])


def replay(item: pytest.Function, data: bytes) -> None:
    with _refusing(item), _replayer(_options(item)) as replayer:
        if not (result := replayer.replay([data])):
            return
        report = result[1].report
        if _is_skip(report):
            pytest.skip(inert(report.summary))
        _fail(f"{report.kind}: {report.summary}\n{replayer.diagnoser.readable(report)}")


def _fail(problem: str) -> NoReturn:
    raise pytest.fail.Exception(inert(problem), pytrace=False) from None


@contextlib.contextmanager
def _refusing(item: pytest.Function) -> Iterator[None]:
    if problem := set_up.refusal(item):
        _fail(problem)
    if item.cls and issubclass(item.cls, unittest.TestCase):
        _fail(
            f"{item.originalname} was not run: pytest cannot give inputs to a method of a "
            "unittest.TestCase. Move it to a plain class, or make it a function"
        )
    try:
        yield
    except SetupError as error:
        _fail(str(error))


def _target(item: pytest.Function) -> str:
    return f"{item.path}:{item.function.__qualname__}"


def _environment(item: pytest.Function) -> list[str]:
    return conftests.environment(set_up.plugin_modules(item))


def _options(item: pytest.Function) -> TargetOptions:
    """With nothing allowed, so that a skip can be told from a pass."""
    settings = TargetSettings(env=_environment(item), search_path=added_search_path())
    return TargetOptions([Path(_target(item))], settings)


@contextlib.contextmanager
def _replayer(options: TargetOptions) -> Iterator[Replayer]:
    with options.built(print) as built, Replayer(built) as replayer:
        yield replayer


def _is_skip(report: Report) -> bool:
    return report.summary.partition(":")[0].rpartition(".")[2] in _NOT_FAILURES


def _save(finding: Finding, folder: Path) -> str:
    """Returns what to tell the user."""
    folder.mkdir(parents=True, exist_ok=True)
    case = folder / f"{finding.kind}-{finding.id}"
    case.write_bytes(finding.input.read_bytes())
    report = finding.report.read_text(errors="replace").rstrip()
    advice = "Commit it, and plain pytest replays it"
    if finding.reproduces != "always":
        advice = f"It does not always fail alone; see {finding.sequence or finding.report}"
    return f"{report}\n\nSaved as {case}. {advice}."


def _skip_if_nothing_passes(options: TargetOptions, folders: list[Path]) -> None:
    """An input that got past every skip took an edge that no other did, and so it is an entry."""
    files = [path for folder in folders for path in sorted(folder.glob("[!.]*")) if path.is_file()]
    with _replayer(options) as replayer:
        for data in itertools.chain([b""], map(Path.read_bytes, files)):
            if not (result := replayer.replay([data])) or not _is_skip(result[1].report):
                return
            reason = result[1].report.summary
    pytest.skip(inert(f"no input ran to the end of the test. {reason}"))
