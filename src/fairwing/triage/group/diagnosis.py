"""What a failure is: its report, its place, and which bug it belongs to."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from fairwing.binary.program import Program
from fairwing.binary.source_facts import SourceFacts
from fairwing.binary.symbolizer import Frame, Symbolizer
from fairwing.model.batches import Failure
from fairwing.model.findings import Signature, id_of
from fairwing.model.messages import Account
from fairwing.model.program import Location
from fairwing.triage.group.grouping import Grouper, Stacks
from fairwing.triage.parse import last_words
from fairwing.triage.parse.frames import Frames
from fairwing.triage.parse.report import Report, read_report

_MOST_USUAL_LINES = 10_000
_BLOCK_FRAMES = 4  # enough to get out of a library's wrappers of malloc; a guess


class Diagnosis(NamedTuple):
    report: Report
    signature: Signature
    location: Location | None
    callers: tuple[Location, ...]  # out to the line at fault, if that is another
    stack_id: str  # tells the variants of one bug apart
    has_text: bool  # False: some line could be named only by its position
    access: Signature | None = None  # see `grouping.Group`
    build: Path | None = None  # as in `Failure`
    stack: tuple[Location, ...] = ()  # all of it, innermost first
    block: str = ""  # names the memory that was misused, if the target has declared or allocated it

    @property
    def id(self) -> str:
        return self.signature.id

    @property
    def at_fault(self) -> Location | None:
        return (self.location, *self.callers)[-1]


class Diagnoser:
    def __init__(
        self, program: Program, symbolizer: Symbolizer, account: Callable[[str, bytes], Account]
    ) -> None:
        self._program, self._account = program, account
        self._frames = Frames(program, symbolizer)
        self._facts = SourceFacts()
        self._grouper = Grouper(self._facts.of)
        self._usual_lines: set[str] = set()
        self.readable = self._frames.readable

    def note_passing(self, output: str) -> None:
        """What an input that passes prints, such as a banner, is no account of a failure."""
        if len(self._usual_lines) < _MOST_USUAL_LINES:
            self._usual_lines.update(last_words.last_lines(output))

    def diagnose(self, failure: Failure) -> Diagnosis:
        report, frames_of = read_report(failure, self._usual_lines), self._frames.of
        report = report._replace(account=self._account(failure.output, failure.data))
        stacks = Stacks(
            report.python_frames or frames_of(report.stack),
            frames_of(report.block.allocated),
            frames_of(report.block.freed),
            frames_of(report.racing_stack),
            self._program.places_on(report.looping_edges) if report.looping_edges else (),
        )
        signature, culprits, access = self._grouper.group(report, stacks)
        places = [_place(frame) for frame in culprits if frame.line]
        facts = [self._facts.of(frame) for frame in (*stacks.failed, *stacks.freed)]
        # Where a hang or a recursion was stopped is chance.
        if signature.marks and not access:
            path = sorted({each.function for each in facts[len(facts) // 4 :]})
        else:
            path = list(dict.fromkeys(each.line for each in facts))
        has_text = all(self._facts.of(frame).has_text for frame in culprits if frame.line)
        location, callers = next(iter(places), None), tuple(places[1:])
        stack = tuple(_place(frame) for frame in stacks.failed if frame.line)
        makers = [self._facts.of(frame).line for frame in stacks.allocated if frame.line]
        block = report.block.variable or " ".join(makers[:_BLOCK_FRAMES])
        return Diagnosis(
            report,
            signature,
            location,
            callers,
            id_of(path),
            has_text,
            access,
            failure.build,
            stack,
            block,
        )


def _place(frame: Frame) -> Location:
    return Location(frame.file, frame.line, frame.function)
