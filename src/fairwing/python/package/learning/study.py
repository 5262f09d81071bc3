"""Learns what a package takes, once for each state of its sources. Workers share the result."""

import contextlib
import json
import os
import sys
import time
from importlib.util import source_hash
from pathlib import Path

from fairwing import credentials
from fairwing.abi import abilities
from fairwing.python import apart, bytecode
from fairwing.python.package.learning import examples
from fairwing.python.package.learning.knowledge import Knowledge, fact
from fairwing.python.package.learning.recording import Recorder
from fairwing.python.package.learning.trials import BEGUN, Trials
from fairwing.python.package.operations import Describer
from fairwing.python.package.surface import Surface

# Guesses. Together they stay well within the time that a worker has to start.
_DOCTEST_SECONDS, _TEST_SECONDS, _TRIAL_SECONDS = 10, 15, 20
_PATIENCE_SECONDS = 4  # for the trials of one member
_ENDED = "ended"


def knowledge_of(surface: Surface, word: str) -> Knowledge:
    """Only tests that have the `word` are run."""
    switched_off = {"recording", "trials"} & {*abilities.switched_off()}
    is_recorded = "recording" not in switched_off
    tests = examples.test_files(surface, word) if is_recorded else []
    manuals = examples.manuals(surface) if is_recorded else []
    own = sorted(Path(__file__).parents[1].rglob("*.py"))
    files = [*map(Path, surface.files()), *tests, *manuals, *own]
    names = [sys.version, word, *sorted(switched_off), *(at.name for at in surface.members)]
    key = source_hash(repr(names).encode() + b"".join(map(Path.read_bytes, files))).hex() + "\n"
    path, knowledge = bytecode.cached_path(os.fsencode(f"{surface.home} {word}")), Knowledge()
    with contextlib.suppress(OSError, ValueError):
        if (text := Path(path).read_text()).startswith(key):
            knowledge.learn(text.splitlines()[1:])
            return knowledge
    text = _recorded(surface, tests, manuals) if is_recorded else ""
    knowledge.learn(text.splitlines())
    if "trials" not in switched_off:
        text += (tried := _tried(surface, knowledge))
        knowledge.learn(tried.splitlines())
    bytecode.store(path, (key + text).encode())
    return knowledge


def _recorded(surface: Surface, tests: list[Path], manuals: list[Path]) -> str:
    def run_doctests(tell: apart.Tell) -> None:
        tell(fact("documented", "", examples.documented(surface, manuals)))
        Recorder(surface, tell).install()
        examples.run_doctests(surface, manuals)

    def run_tests(tell: apart.Tell) -> None:
        Recorder(surface, tell).install()
        examples.run_tests(tests)
        tell(fact(_ENDED, "", None))

    text = apart.told_by(run_doctests, _DOCTEST_SECONDS) + "\n"
    if tests:
        text += (told := apart.told_by(run_tests, _TEST_SECONDS)) + "\n"
        if fact(_ENDED, "", None) not in told:
            note = f"its tests did not end in {_TEST_SECONDS} s; the calls made by then are used"
            text += fact("notes", "", note)
    return _without_credentials(text)


def _without_credentials(text: str) -> str:
    """A test may pass on one that --env has let through, and this is written down."""
    secrets = [os.fsencode(value).hex() for value in credentials.among(os.environ).values()]
    lines = text.splitlines(keepends=True)
    return "".join(line for line in lines if not any(each in line for each in secrets))


def _tried(surface: Surface, knowledge: Knowledge) -> str:
    """A member that hangs or ends the process is passed over, and another process goes on."""
    text, done, deadline = "", set[str](), time.monotonic() + _TRIAL_SECONDS

    def run(tell: apart.Tell) -> None:
        knowledge.learn(text.splitlines())
        describer = Describer(surface, knowledge)
        operations = [describer.operation_for(each) for each in surface.members]
        Trials(describer, operations, knowledge, surface.home).run(tell, done)

    while (left := deadline - time.monotonic()) > 0:
        told = apart.told_by(run, left, _PATIENCE_SECONDS).splitlines(keepends=True)
        marks = [at for at in told if at.startswith(f'["{BEGUN}"') and at.endswith("\n")]
        text += "".join(line for line in told if line not in marks) + "\n"
        begun = [json.loads(line)[1] for line in marks]
        if not begun or not begun[-1]:
            return text
        done.update(begun)
    note = f"after {_TRIAL_SECONDS} s of trying types, some parameters are left with a guess"
    return text + fact("notes", "", note)
