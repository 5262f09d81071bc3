"""Tries one finding on other commits of its target."""

import contextlib
import difflib
import enum
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from fairwing.cli.replaying import replaying
from fairwing.errors import SetupError
from fairwing.model.findings import Signature
from fairwing.model.program import Location
from fairwing.options import TargetOptions
from fairwing.scratch import scratch_folder
from fairwing.source.excerpts import Excerpts
from fairwing.store.campaigns import Listed
from fairwing.store.finding_files import FindingFiles
from fairwing.store.git import Revision
from fairwing.targets.recognise import recognise
from fairwing.targets.target import Target
from fairwing.triage.group.diagnosis import Diagnosis

_FLAKY_ATTEMPTS = 30
_LEAST_LIKENESS = 0.6  # of two versions of a line, as difflib measures it; a guess


class Outcome(enum.Enum):
    FAILS = "fails"
    PASSES = "passes"
    FAILS_OTHERWISE = "other failure"
    BROKEN = "does not build"


class Result(NamedTuple):
    outcome: Outcome
    detail: str = ""


class _Shape(NamedTuple):
    """Of a failure. Unlike its id, this outlasts an edit of its line, or a renamed function."""

    error: tuple[str, ...]
    function: str
    line: str

    @classmethod
    def of(cls, signature: Signature, place: Location | None) -> "_Shape":
        line = Excerpts().text(place.file, place.line) if place else ""
        return cls(signature.core[:2], place.function if place else "", line)

    def is_like(self, other: "_Shape") -> bool:
        likeness = difflib.SequenceMatcher(None, self.line, other.line).ratio()
        least = _LEAST_LIKENESS if self.function == other.function else 1
        return self.error == other.error and likeness >= least


class History(contextlib.ExitStack):
    def __init__(self, listed: Listed, busy: Callable[[str], None]) -> None:
        super().__init__()
        (finding, folder), self._busy = listed, busy
        files = FindingFiles(folder)
        self._record = record = files.records[finding.id]
        if not (command := folder.replay_command()) or not record.signature:
            raise SetupError(f"{folder.path} is from an earlier release; run fairwing fuzz on it")
        if record.reproduces == "never":
            raise SetupError(f"{record.id} has not failed again, so no commit can be tried for it")
        # The shrunk input may lean on a later commit, where the original does not.
        self._runs = files.all_inputs(record) * (
            _FLAKY_ATTEMPTS if record.reproduces == "sometimes" else 1
        )
        self._signature = record.signature
        self._shapes = [_Shape.of(record.signature, finding.at_fault)]
        if (then := folder.database.fact("folder")) and Path(then).is_dir():
            self.enter_context(contextlib.chdir(then))
        command = command.for_build(finding.build)
        program = tuple(command.target[1:]) if command.target[0] == "--" else ()
        options = TargetOptions.parse(command.written_options, program=program)
        self._named = recognise([] if program else [*map(Path, command.target)], options)
        self._moved(Path.cwd(), Path.cwd())  # so that a built target is refused at once
        self.folder = self._named.path.parent if self._named.path.exists() else Path.cwd()

    def at(self, revision: Revision) -> Result:
        with scratch_folder() as scratch:
            revision.check_out(tree := scratch.resolve())
            revision.add_untracked(tree)
            target = self._moved(revision.root, tree)
            try:
                return self._result(target)
            except SetupError as error:
                return Result(Outcome.BROKEN, str(error))

    def _moved(self, root: Path, tree: Path) -> Target:
        try:
            return self._named.moved(root, tree)
        except SetupError:
            raise SetupError(
                f"{self._named.path} is {self._named.what}, so Fairwing cannot build other commits "
                "of it. Use git bisect run, with a script that builds it and runs fairwing replay"
            ) from None

    def _result(self, target: Target) -> Result:
        result = Result(Outcome.PASSES)
        for diagnosis in [*self._failures(target)]:
            shape = _Shape.of(diagnosis.signature, diagnosis.at_fault)
            if diagnosis.signature.matches(self._signature) or any(
                map(shape.is_like, self._shapes)
            ):
                self._shapes.append(shape)
                return Result(Outcome.FAILS)
            result = Result(Outcome.FAILS_OTHERWISE, diagnosis.report.summary)
        return result

    def _failures(self, target: Target) -> Iterator[Diagnosis]:
        way = self._record.way
        with (
            target.built(self._busy) as built,
            replaying(target, built, [way], self._busy, lambda note: None) as opened,
        ):
            replayer = opened.with_oracles(way)[0] if way else opened.replayer
            for inputs in self._runs:
                if failed := replayer.replay(inputs, replayer.limits.confirming):
                    yield failed.diagnosis
