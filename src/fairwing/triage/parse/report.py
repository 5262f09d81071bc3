"""Reads what a failed worker printed: what went wrong, and the stacks that bear on it."""

import itertools
import json
import os
import re
import signal
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from fairwing.abi.protocol import C
from fairwing.binary.symbolizer import Frame
from fairwing.model.batches import Failure
from fairwing.model.messages import Account, without_messages
from fairwing.model.ways import Way
from fairwing.triage.parse import last_words

FRAME = re.compile(r"^ +#(\d+) 0x[0-9a-f]+ +\((.+)\+0x([0-9a-f]+)\)(.*)$", re.MULTILINE)
_SANITIZER = re.compile(r"(?:==\d+== ?|^)(?:ERROR|WARNING): (\w+Sanitizer): (.*)", re.MULTILINE)
_UNDEFINED = re.compile(r"^.*: runtime error: (.*)", re.MULTILINE)
_OURS = re.compile(r"==\d+==ERROR: Fairwing: (.*)")
_EXCEPTION = re.compile(r"^==Fairwing: exception (\{.*)\n", re.MULTILINE)
_PYTHON_FRAME = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
_SUMMARY = re.compile(r"^SUMMARY: \w+Sanitizer: ([\w-]+)", re.MULTILINE)
_ACCESS = re.compile(r"^(READ|WRITE) of size \d+|caused by a (READ|WRITE) memory", re.MULTILINE)
_JUST_PAST = re.compile(
    r"is located 0 bytes (?:after|to the right of) (?:global variable '(.*?)')?"
)
_LOCAL = re.compile(
    r"'(.*)' \(line (\d+)\) <== Memory access at offset \d+ (?:partially )?overflows"
)
_OUT_OF_MEMORY = ("out-of-memory", "allocation-size-too-big", "rss-limit-exceeded")
_SENT_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_STOPPING_SIGNALS = ("ABRT", "ILL", "TRAP")
_CONTEXT_CHARACTERS = 4096  # of what the target printed before the report
_OVERFLOW_FRAMES = 60  # any runtime prints at least this many of a stack that has no end

STACK_OVERFLOW = "stack-overflow"
KILLED = "killed"
STOP = "stop"  # the program chose to: abort, a trap, a failed assertion or an uncaught exception

Stack = Sequence[tuple[str, int]]  # modules and offsets, innermost first


class Block(NamedTuple):
    """What a sanitizer says of the memory that was misused."""

    allocated: Stack = ()
    freed: Stack = ()
    is_just_past: bool = False  # the access was to the first byte after it
    variable: str = ""
    line: int = 0  # of a local variable


class Raised(NamedTuple):
    """A Python exception."""

    type: str
    frames: tuple[Frame, ...]  # innermost first
    on_purpose: bool  # by a raise statement


class Report(NamedTuple):
    kind: str  # of the finding
    error: str  # free of addresses and values, so that it is the same for each failure of a bug
    summary: str
    stack: Stack
    text: str
    thrown: str = ""  # the type of an uncaught C++ exception
    block: Block = Block()
    racing_stack: Stack = ()  # the other access of a data race
    python_frames: tuple[Frame, ...] = ()  # innermost first; also where an oracle puts the blame
    is_raised: bool = False  # by a raise statement
    cause: Raised | None = None
    looping_edges: Sequence[int] = ()
    times: int = 1  # a Python worker reports only some repeats, and counts the rest
    may_be_kept: bool = False  # True: the input of such a repeat may join the corpus
    account: Account = Account()
    way: Way | None = None  # as in `Failure`

    @property
    def is_null(self) -> bool:
        if self.kind == "exception":
            return "'NoneType'" in self.summary
        return "null pointer" in self.error or " the zero page" in self.text

    @property
    def is_read(self) -> bool:
        return " (read" in self.summary


def read_report(failure: Failure, usual: Container[str] = ()) -> Report:
    """The summary quotes none of the `usual` lines, which passing inputs print too."""
    if wrong := failure.wrong:
        frames = tuple(Frame("", 0, *place) for place in wrong.places)
        report = Report(wrong.kind, wrong.kind, wrong.summary, (), wrong.text)
        return report._replace(python_frames=frames, way=failure.way)
    report = _read(failure._replace(output=without_messages(failure.output)), usual)
    if failure.way and failure.way.fault:
        summary = f"{report.summary} when {failure.way.fault}"
        return report._replace(summary=summary, way=failure.way)
    return report


def _read(failure: Failure, usual: Container[str]) -> Report:
    output = failure.output
    if failure.ending == C.FW_END_EXCEPTION and (found := list(_EXCEPTION.finditer(output))):
        return _from_exception(found[-1])
    marks = [mark for form in (_SANITIZER, _UNDEFINED, _OURS) for mark in form.finditer(output)]
    # The last report is the fatal one, unless a sanitizer hung in its own and had to be stopped.
    marks.sort(key=lambda mark: (mark.re is _SANITIZER, mark.start()))
    mark = marks[-1] if marks else None
    start = mark.start() if mark else len(output)
    before = output[max(0, start - _CONTEXT_CHARACTERS) : start]
    body = _one_line_for_each_frame(output[start:])
    stacks = _stacks_by_heading(body)
    report = Report("crash", "", "", stacks[0][1] if stacks else (), before + body)
    before = "\n".join(line for line in before.splitlines() if line not in usual)

    if mark and mark.re is _SANITIZER:
        return _from_sanitizer(report, mark, body, before, stacks)
    if failure.ending == C.FW_END_OVERWROTE_INPUT:
        summary = "the harness writes to its input, which is const; give the code a copy"
        return _as(report, "crash", "overwrote input", summary)
    if failure.limit:
        return _from_limit(report, failure)
    if mark and mark.re is _UNDEFINED and not os.WIFSIGNALED(failure.wait_status):
        words = re.sub(r"'[^']*'|0x[0-9a-f]+|-?\d[\d.e+]*", "", mark[1].split(":")[0]).split()
        return _as(report, "crash", " ".join(words), f"undefined behaviour: {mark[1]}")
    return _from_status(report, failure.wait_status, before, mark[1] if mark else "")


def _as(report: Report, kind: str, error: str, summary: str) -> Report:
    return report._replace(kind=kind, error=error, summary=summary)


def _one_line_for_each_frame(body: str) -> str:
    """A sanitizer that looks up names repeats an address for each call that was inlined there."""
    lines: list[str] = []
    first = None  # the line that began the present address
    for line in body.split("\n"):
        frame = FRAME.match(line)
        if frame and first and frame[3] == first[3] and frame[4] != first[4]:
            continue
        lines.append(line)
        first = frame
    return "\n".join(lines)


def _stacks_by_heading(body: str) -> list[tuple[str, Stack]]:
    stacks: list[tuple[str, Stack]] = []
    heading = ""
    for is_stack, lines in itertools.groupby(body.split("\n"), lambda at: bool(FRAME.match(at))):
        if is_stack:
            frames = FRAME.findall("\n".join(lines))
            stacks.append((heading, [(module, int(at, 16)) for _, module, at, _ in frames]))
        else:
            *_, heading = lines
    return stacks


def _from_exception(mark: re.Match[str]) -> Report:
    """See python/failures/exceptions.py."""

    def raised(facts: dict[str, Any]) -> Raised:
        frames = tuple(Frame("", 0, *frame) for frame in facts["frames"])
        return Raised(facts["type"], frames, facts["raised"])

    facts = json.loads(mark[1])
    exception = raised(facts)
    before = mark.string[max(0, mark.start() - _CONTEXT_CHARACTERS) : mark.start()]
    before = before.partition("==Fairwing: exception ")[0].lstrip("\n")
    return Report(
        facts.get("kind", "exception"),
        exception.type,
        facts["summary"],
        stack=(),
        text=before + facts["traceback"],
        python_frames=exception.frames,
        is_raised=exception.on_purpose,
        cause=facts["cause"] and raised(facts["cause"]),
        times=facts["times"],
        may_be_kept=facts.get("may_be_kept", False),
    )


def _from_sanitizer(
    report: Report, mark: re.Match[str], body: str, before: str, stacks: list[tuple[str, Stack]]
) -> Report:
    def stack_under(words: str) -> Stack:
        return next((stack for heading, stack in stacks if words in heading), ())

    if mark[1] == "LeakSanitizer":
        size = re.search(r"leak of (\d+) byte", body)
        return _as(report, "leak", "leak", f"leak of {size[1]} bytes" if size else "leak")
    if race := re.match(r"(.+?) \(", mark[2] if mark[0].startswith("WARNING") else ""):
        report = report._replace(racing_stack=stack_under("  Previous "))
        return _as(report, "crash", race[1], race[1])
    named = _SUMMARY.search(body)
    error = named[1] if named else mark[2].split(" ")[0] or mark[1]
    if error in _OUT_OF_MEMORY:
        return _as(report, "oom", "oom", "asked for more memory than the limit")
    if error in _STOPPING_SIGNALS:  # the user has the sanitizer handle them
        return _from_status(report, signal.Signals[f"SIG{error}"], before, "")
    access = _ACCESS.search(body)
    detail = access and (access[0] if access[1] else access[2]).lower()
    edge, local = _JUST_PAST.search(body), _LOCAL.search(body)
    block = Block(
        stack_under("allocated by"),
        stack_under("freed by"),
        is_just_past=bool(edge),
        variable=local[1] if local else (edge and edge[1]) or "",
        line=int(local[2]) if local else 0,
    )
    report = report._replace(block=block)
    return _as(report, "crash", error, f"{error} ({detail})" if detail else error)


def _from_limit(report: Report, failure: Failure) -> Report:
    report = report._replace(looping_edges=failure.looping_edges)
    if failure.limit == "time":
        report = _as(report, "timeout", "timeout", "did not finish in time")
    else:
        report = _as(report, "oom", "oom", "used more memory than the limit")
    _, dumped, frames = failure.output.rpartition("Stack (most recent call first):\n")
    if not dumped:
        return report
    frames = frames.partition("\n\n")[0]  # the interpreter's own stack follows, and says nothing
    every = [
        Frame("", 0, name, _unescaped(file), int(line))
        for file, line, name in _PYTHON_FRAME.findall(frames)
    ]
    own = tuple(itertools.takewhile(lambda frame: "/fairwing/python/" not in frame.file, every))
    text = dumped + "".join(frames.splitlines(keepends=True)[: len(own)])
    return report._replace(stack=(), text=text, python_frames=own)


def _unescaped(path: str) -> str:
    """faulthandler writes only ASCII."""
    escape = r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|U(000[0-9a-f]{5}))"
    return re.sub(escape, lambda match: chr(int(match[match.lastindex or 0], 16)), path)


def _from_status(report: Report, status: int, before: str, cause: str) -> Report:
    """`cause` is what the runtime said."""
    if not os.WIFSIGNALED(status):
        summary = f"the harness exited with status {os.WEXITSTATUS(status)}"
        return _as(report, "exit", "exit", last_words.added_to(summary, before))
    number = os.WTERMSIG(status)
    name = signal.Signals(number).name if number in list(signal.Signals) else f"signal {number}"
    if number in _SENT_FROM_OUTSIDE:
        return _as(report, "crash", KILLED, f"killed by {name}")
    report = _as(report, "crash", name, f"{name} ({(signal.strsignal(number) or '').lower()})")
    is_endless = len(report.stack) >= max(_OVERFLOW_FRAMES, 2 * len(set(report.stack)))
    if number == signal.SIGSEGV and is_endless and cause == "SIGSEGV":  # near the stack
        return report._replace(error=STACK_OVERFLOW, summary=STACK_OVERFLOW)
    if name.removeprefix("SIG") not in _STOPPING_SIGNALS:
        return report
    thrown, summary = last_words.uncaught(before) or ("", "")
    return report._replace(
        error=STOP, thrown=thrown, summary=summary or last_words.added_to(report.summary, before)
    )
