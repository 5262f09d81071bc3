"""The rule that gives each failure a signature. docs/findings.md explains it, with its errors."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from fairwing.abi.source_table import Role, Use
from fairwing.binary.source_facts import Facts, plain_name
from fairwing.binary.symbolizer import Frame
from fairwing.model.findings import Signature
from fairwing.model.program import Location
from fairwing.triage.group.attribution import Deed, attribute
from fairwing.triage.parse.report import STACK_OVERFLOW, STOP, Raised, Report

# Which of these a bad pointer gives depends on where it lands, and on the build.
_BAD_ACCESS = re.compile(
    r".*-(over|under)flow$|.*use-after-|double-free|SEGV|BUS|unknown-crash"
    r"|.*(null pointer|insufficient space|out of bounds|pointer index| offset )"
)
_MAX_LOOP_LINES = 64


class Stacks(NamedTuple):
    """The frames of a report that count, innermost first."""

    failed: Sequence[Frame]
    allocated: Sequence[Frame] = ()
    freed: Sequence[Frame] = ()
    racing: Sequence[Frame] = ()
    looping: Collection[Location] = ()  # the lines that a hang was still running


class Group(NamedTuple):
    signature: Signature
    culprits: Sequence[Frame]  # from where it failed to the line that is at fault
    # For a misuse of memory, its signature if nothing were known of the block.
    access: Signature | None = None


class Grouper:
    def __init__(self, facts: Callable[[Frame], Facts]) -> None:
        self._facts = facts

    def group(self, report: Report, stacks: Stacks) -> Group:
        kind, error, frames = report.kind, report.error.removeprefix("SIG"), stacks.failed
        if not frames:
            status = report.summary.partition(":")[0]
            return Group(Signature((kind, status if kind == "exit" else error)), ())
        if error in (STACK_OVERFLOW, "RecursionError") and (cycle := self._cycle(frames)):
            named = [at for at in frames if self._facts(at).function == cycle[0]]
            return Group(Signature((kind, error), cycle), named[:1])
        if kind == "timeout":
            return self._hang(frames, stacks.looping, is_running=bool(report.looping_edges))
        if kind in ("exception", "result"):
            return self._exception(report)
        if kind == "leak":
            return self._named([kind], self._owner(frames))
        if kind == "oom":  # the line is wherever the limit happened to be passed
            culprits = self._attribute(frames, Deed.OWNERSHIP)
            return Group(Signature((kind, self._facts(culprits[-1]).function)), culprits)
        if kind == "exit" or error == STOP:
            thrown = re.sub(r"__(1|cxx11)::", "", report.thrown).partition("<")[0]
            return self._named([kind, error, thrown], self._attribute(frames, Deed.STOP))
        if stacks.racing:  # either thread may have come second
            sides = [self._attribute(side, Deed.ACCESS) for side in (frames, stacks.racing)]
            names = sorted(" ".join(self._lines(side)) for side in sides)
            return Group(Signature((kind, error, *names)), sides[0])
        if error != STACK_OVERFLOW and _BAD_ACCESS.match(error):
            return self._bad_access(report, stacks)
        is_arithmetic = error == "FPE" or report.summary.startswith("undefined")
        culprits = self._attribute(frames, Deed.ARITHMETIC if is_arithmetic else Deed.ACCESS)
        # UBSan's later words, and a first such as "nan", describe the values.
        return self._named([kind, *re.sub(r"^-?(nan|inf) ", "", error).split()[:2]], culprits)

    def _attribute(self, frames: Sequence[Frame], deed: Deed) -> list[Frame]:
        return attribute(frames, deed, self._facts)

    def _lines(self, frames: Iterable[Frame]) -> list[str]:
        return [self._facts(frame).line for frame in frames]

    def _functions(self, frames: Iterable[Frame]) -> set[str]:
        return {self._facts(frame).function for frame in frames}

    def _named(self, words: list[str], culprits: Sequence[Frame]) -> Group:
        return Group(Signature((*words, *self._lines(culprits))), culprits)

    def _owner(self, frames: Sequence[Frame]) -> list[Frame]:
        """Of a leak or a free. Even a long function mostly allocates and frees for its caller."""
        culprits = self._attribute(frames, Deed.OWNERSHIP)
        if (last := self._facts(culprits[-1])).role or not last.is_known:
            return culprits
        further = frames[frames.index(culprits[-1]) :]
        return culprits + [at for at in further if self._facts(at).function != last.function][:1]

    def _bad_access(self, report: Report, stacks: Stacks) -> Group:
        culprits = self._attribute(stacks.failed, Deed.NULL if report.is_null else Deed.ACCESS)
        made = self._attribute([at for at in stacks.allocated if at.line], Deed.OWNERSHIP)
        if self._facts(culprits[0]).role is Role.WRAPPER:
            # One that got the block for itself has nobody else to blame.
            makers = self._functions(made)
            ends = (n for n, at in enumerate(culprits, 1) if self._facts(at).function in makers)
            culprits = culprits[: next(ends, None)]
        names = self._lines(culprits)
        if report.is_read and not report.is_null:
            # Which step of a wrapper reads past the end depends only on where the end is.
            names[1:-1] = [self._facts(frame).function for frame in culprits[1:-1]]
        access = Signature((report.kind, "bad-access", *names))
        if "free" in report.error and any(frame.line for frame in stacks.freed):
            freed = self._lines(self._owner(stacks.freed))
            return Group(Signature((report.kind, "dangling", *freed)), culprits, access)
        marks = self._block(report, stacks.failed, made, self._functions(culprits))
        return Group(Signature(access.core, marks), culprits, access)

    def _block(
        self, report: Report, frames: Sequence[Frame], made: list[Frame], at_fault: set[str]
    ) -> tuple[str, ...]:
        """Its name, which is empty unless another function made it, perhaps too small."""
        block = report.block
        if block.line:
            owners = (at for at in frames if 0 < at.function_line <= block.line <= at.line)
            made = [owner._replace(line=block.line) for owner in itertools.islice(owners, 1)]
        elif block.variable:
            return () if self._facts(frames[0]).use is Use.OWN else (block.variable,)
        makers = self._functions(made)
        # A wild index lands beside any block at all, so there must be a sign that it is this one.
        if not block.is_just_past and not makers & self._functions(frames):
            return ()
        return ("" if makers & at_fault else " ".join(self._lines(made)),)

    def _exception(self, report: Report) -> Group:
        raised = Raised(report.error, report.python_frames, report.is_raised)
        culprits = self._raiser(raised, Deed.NULL if report.is_null else Deed.ACCESS)
        words, cause = [report.kind, report.error], report.cause
        # What a library caught inside itself is its own affair, unless it is at fault.
        if cause and (
            culprits[0] is report.python_frames[0]
            or not all(self._facts(frame).is_library for frame in cause.frames)
        ):
            words += [cause.type, *self._lines(self._raiser(cause, Deed.ACCESS))]
        return self._named(words, culprits)

    def _raiser(self, raised: Raised, otherwise: Deed) -> list[Frame]:
        frames = raised.frames
        own = [frame for frame in frames if not self._facts(frame).is_library]
        # A library that raises on purpose is not at fault, unless it is itself what is fuzzed.
        if raised.on_purpose and len(own) > 1 and own[0] is not frames[0]:
            return self._attribute(own, Deed.ACCESS)
        is_stop = raised.on_purpose or raised.type == "AssertionError"
        return self._attribute(frames, Deed.STOP if is_stop else otherwise)

    def _cycle(self, frames: Sequence[Frame]) -> tuple[str, ...]:
        """The functions that repeat. The tip of the stack is chance, so it is left out."""

        def rank(facts: Facts) -> tuple[bool, bool]:
            """Two recursions may share a wrapper, so that counts only if there is nothing else."""
            return facts.is_library, facts.role in (Role.WRAPPER, Role.HELPER)

        every = [self._facts(frame) for frame in frames[len(frames) // 4 :]]
        calls = Counter(each.function for each in every)
        repeating = [each for each in every if calls[each.function] > 1]
        best, most = min(map(rank, repeating), default=None), max(calls.values())
        names = {each.function for each in repeating if rank(each) == best}
        return tuple(sorted(names, key=lambda name: (-round(2 * calls[name] / most), name)))

    def _hang(
        self, frames: Sequence[Frame], looping: Collection[Location], is_running: bool
    ) -> Group:
        """By the outermost function whose lines still run, or else by the line that waits."""
        own = [frame for frame in frames if not self._facts(frame).is_library] or frames
        running = [(frame, lines) for frame in own if (lines := _lines_in(frame, looping))]
        # All that an inlined loop leaves in its caller is the line of the call.
        outermost = (pair for pair in reversed(running) if pair[1] != [pair[0].line])
        if loop := next(outermost, running[0] if running else None):
            frame, lines = loop
            culprits = [frame._replace(line=line) for line in lines[:_MAX_LOOP_LINES]]
        else:  # in a loop whose edges have no lines, the line that it was stopped at is chance
            culprits = list(own[:1]) if is_running else self._attribute(own, Deed.STOP)[-1:]
        marks = self._lines(culprits) if loop or not is_running else []
        return Group(Signature(("timeout", *self._functions(culprits)), tuple(marks)), culprits[:1])


def _lines_in(frame: Frame, places: Collection[Location]) -> list[int]:
    """Of its function. The site table has names without their scope."""
    near = [at for at in places if at.file == frame.file and at.line >= frame.function_line]
    name = plain_name(frame.function).partition("(")[0].rpartition("::")[2]
    return sorted({at.line for at in near if plain_name(at.function) == name})
