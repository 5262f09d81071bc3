"""Runs a test in worker processes, each of which has a pytest of its own to set it up."""

import contextlib
import dataclasses
import functools
import os
import shlex
import tempfile
import unittest
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import pytest

from fairwing import launch
from fairwing.campaign.turns import SliceSource
from fairwing.errors import AllSkippedError, SetupError
from fairwing.options import FuzzOptions
from fairwing.python.pytest import marker, pytest_items
from fairwing.targets.python import added_search_path
from fairwing.targets.recognise import recognise
from fairwing.text import inert
from fairwing.triage.replayer import Replayer

# On a mark, these are relative to the test's file.
_PATH_OPTIONS = ("seeds", "dict", "own", "out", "writable", "baseline", "check", "diff")


def fail(problem: str) -> NoReturn:
    raise pytest.fail.Exception(inert(problem), pytrace=False) from None


@contextlib.contextmanager
def as_outcome() -> Iterator[None]:
    try:
        yield
    except AllSkippedError as error:
        pytest.skip(inert(str(error)))
    except SetupError as error:
        fail(str(error))


def fuzz(
    item: pytest.Item,
    our_options: Collection[str],
    observer: launch.RunObserver,
    slices: SliceSource,
) -> launch.Run:
    with _options(item, our_options) as options:
        return launch.run([_target(item)], options, observer, slices)


class Replayed(NamedTuple):
    outcomes: Mapping[bytes, Callable[[], None]]  # each input's, which fails or skips as it did
    is_harmless: bool  # True: they are known to need no confinement


def replay(item: pytest.Item, inputs: Sequence[bytes]) -> Replayed:
    with (
        as_outcome(),
        _options(item, ()) as options,
        recognise([_target(item)], options).built(print) as built,
        Replayer(built) as replayer,
    ):
        outcomes, kinds = {}, set()
        for data in inputs:
            skipped, result = replayer.skipped, replayer.replay([data])
            outcomes[data] = functools.partial(_end, None, replayer.skipped > skipped)
            if result:
                kinds.add((report := result.diagnosis.report).kind)
                texts = [f"{report.kind}: {report.summary}", report.account.source]
                texts.append(replayer.diagnoser.readable(report))
                texts += (f"note: {note}" for note in replayer.starter.notes().values())
                outcomes[data] = functools.partial(_end, "\n".join(filter(None, texts)), False)
        is_sound = kinds <= {"exception"} and not built.confinement.secrets
        return Replayed(outcomes, is_sound and replayer.starter.is_untouched())


def _end(problem: str | None, is_skipped: bool) -> None:
    if problem:
        fail(problem)
    if is_skipped:
        pytest.skip("the test skips this input")


def _target(item: pytest.Item) -> Path:
    case, test = getattr(item, "cls", None), getattr(item, "function", None)
    if case and issubclass(case, unittest.TestCase) and not marker.is_hypothesis_test(test):
        raise SetupError(
            f"{item.name} was not run: pytest cannot give inputs to a method of a "
            "unittest.TestCase. Move it to a plain class, or make it a function"
        )
    return Path(f"{item.path}::{pytest_items.name_of(item)}")


@contextlib.contextmanager
def _options(item: pytest.Item, our_options: Collection[str]) -> Iterator[FuzzOptions]:
    """They hold only inside the block, in the folder where pytest was started."""
    marked = dict(getattr(getattr(item, "function", None), marker.MARK, {}))
    if unknown := marked.keys() - (FuzzOptions.offered().keys() - {"time"}):
        raise SetupError(
            f"fuzz_test has no option {min(unknown)}. It takes those of fairwing.fuzz, but for time"
        )
    with (
        contextlib.chdir(item.config.invocation_params.dir),
        tempfile.TemporaryDirectory() as spare,
    ):
        for name in marked.keys() & _PATH_OPTIONS:
            marked[name] = _as_paths(marked[name], item.path.parent, Path(spare, name))
        options = FuzzOptions.parse(marked, search_path=added_search_path())
        addopts = f"PYTEST_ADDOPTS={shlex.join(_arguments(item.config, our_options))}"
        yield dataclasses.replace(options, env=(addopts, *options.env))


def _as_paths(given: Any, folder: Path, spare: Path) -> list[Path]:
    """Bytes stand for a file that holds them."""
    paths = []
    for number, each in enumerate(
        [given] if isinstance(given, str | bytes | os.PathLike) else given
    ):
        paths.append(Path(f"{spare}-{number}") if isinstance(each, bytes) else folder / each)
        if isinstance(each, bytes):
            paths[-1].write_bytes(each)
    return paths


def _arguments(config: pytest.Config, our_options: Collection[str]) -> list[str]:
    """That give a worker's pytest the configuration of this one."""
    words = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *config.invocation_params.args]
    ours, kept = {"--fairwing", "--fairwing-total", *our_options}, []
    for before, word in zip(["", *words], map(str, words), strict=False):
        if before not in ours and word.partition("=")[0] not in ours and word != "--":
            kept.append(word)
    if config.inipath:
        return [*kept, "-c", os.path.relpath(config.inipath)]
    return [*kept, f"--rootdir={os.path.relpath(config.rootpath)}"]
