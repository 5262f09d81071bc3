"""Runs a fuzz test in a worker process, and ends as a test does: returns, fails or skips."""

import contextlib
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import pytest

from fairwing import api
from fairwing.errors import AllSkippedError, SetupError
from fairwing.model.findings import Finding
from fairwing.options import TargetOptions
from fairwing.pytest_plugin import set_up
from fairwing.python import conftests
from fairwing.targets.python import added_search_path
from fairwing.targets.recognise import recognise
from fairwing.text import inert
from fairwing.triage.replayer import Replayer

_NOT_FAILURES = ["Skipped", "XFailed"]


def fuzz(item: pytest.Function, time: str, saved: Path) -> None:
    with _refusing(item):
        result = api.fuzz(
            _target(item),
            time=time,
            seeds=[saved] if saved.is_dir() else [],
            allow=[f"_pytest.outcomes.{name}" for name in _NOT_FAILURES],
            env=_environment(item),
        )
        if result.interrupted:
            item.session.shouldstop = "fuzzing was interrupted"
        if failed := [finding for finding in result.findings if finding.id in result.failed]:
            _fail("\n\n".join(_save(finding, saved) for finding in failed))


def replay(item: pytest.Function, data: bytes) -> None:
    # With nothing allowed, so that a skip can be told from a pass.
    settings = TargetOptions(env=tuple(_environment(item)), search_path=added_search_path())
    with (
        _refusing(item),
        recognise([Path(_target(item))], settings).built(print) as built,
        Replayer(built) as replayer,
    ):
        if not (result := replayer.replay([data])):
            return
        report = result.diagnosis.report
        if report.error.rpartition(".")[2] in _NOT_FAILURES:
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
    except AllSkippedError as error:
        pytest.skip(str(error))
    except SetupError as error:
        _fail(str(error))


def _target(item: pytest.Function) -> str:
    return f"{item.path}:{item.function.__qualname__}"


def _environment(item: pytest.Function) -> list[str]:
    return conftests.environment(set_up.plugin_modules(item))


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
