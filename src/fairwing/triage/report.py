"""Reads what a failed worker printed: what went wrong, and the stack where it did."""

import itertools
import json
import os
import re
import signal
from typing import NamedTuple

from fairwing.model import Failure
from fairwing.protocol import C
from fairwing.symbols.symbolizer import Frame

FRAME = re.compile(r"^ +#(\d+) 0x[0-9a-f]+ +\((.+)\+0x([0-9a-f]+)\).*$", re.MULTILINE)
_SANITIZER = re.compile(r"==\d+== ?(?:ERROR|WARNING): (\w+Sanitizer): (.*)")
_UNDEFINED = re.compile(r"^.*: runtime error: (.*)", re.MULTILINE)
_OURS = re.compile(r"==\d+==ERROR: Fairwing: (.*)")
_EXCEPTION = re.compile(r"^==Fairwing: exception (\{.*)\n", re.MULTILINE)
_PYTHON_FRAME = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
_SUMMARY = re.compile(r"^SUMMARY: \w+Sanitizer: ([\w-]+)", re.MULTILINE)
_ACCESS = re.compile(r"^(READ|WRITE) of size \d+|caused by a (READ|WRITE) memory", re.MULTILINE)
_LAST_WORDS = re.compile(r"Assertion .* failed|terminate called after throwing .*")
_OUT_OF_MEMORY = ("out-of-memory", "allocation-size-too-big", "rss-limit-exceeded")
_SENT_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_CONTEXT_CHARACTERS = 4096  # of what the target printed before the report
_OVERFLOW_FRAMES = 60  # the runtime prints a few more than this of a stack that has no end

STACK_OVERFLOW = "stack-overflow"
KILLED = "killed"


class Report(NamedTuple):
    kind: str  # of the finding
    error: str  # free of addresses and values, so that it is the same for each failure of a bug
    summary: str
    stack: list[tuple[str, int]]  # module and offset, innermost first
    text: str
    python_frames: tuple[Frame, ...] = ()  # innermost first; "library" or "" stands for the module
    is_raised: bool = False  # by a raise statement
    times: int = 1  # a Python worker reports only some repeats, and counts the rest


def read_report(failure: Failure) -> Report:
    output = failure.output
    if failure.ending == C.FW_END_EXCEPTION and (found := list(_EXCEPTION.finditer(output))):
        return _from_exception(found[-1])
    marks = [mark for form in (_SANITIZER, _UNDEFINED, _OURS) for mark in form.finditer(output)]
    # The last report is the fatal one, unless a sanitizer hung in its own and had to be stopped.
    marks.sort(key=lambda mark: (mark.re is _SANITIZER, mark.start()))
    mark = marks[-1] if marks else None
    start = mark.start() if mark else len(output)
    body, before = output[start:], output[max(0, start - _CONTEXT_CHARACTERS) : start]
    stack = _first_stack(body)

    if mark and mark.re is _SANITIZER:
        kind, error, summary = _from_sanitizer(mark, body)
    elif failure.limit == "time":
        kind, error, summary = "timeout", "timeout", "did not finish in time"
    elif failure.limit == "memory":
        kind, error, summary = "oom", "oom", "used more memory than the limit"
    elif mark and mark.re is _UNDEFINED and not os.WIFSIGNALED(failure.wait_status):
        words = re.sub(r"'[^']*'|0x[0-9a-f]+|-?\d[\d.e+]*", "", mark[1].split(":")[0]).split()
        kind, error, summary = "crash", " ".join(words), f"undefined behaviour: {mark[1]}"
    else:
        kind, error, summary = _from_status(failure.wait_status, stack, before)
    _, dumped, frames = output.rpartition("Stack (most recent call first):\n")
    if not (dumped and failure.limit and not (mark and mark.re is _SANITIZER)):
        return Report(kind, error, summary, stack, before + body)
    frames = frames.partition("\n\n")[0]  # the interpreter's own stack follows, and says nothing
    every = [
        Frame("", 0, name, file, int(line)) for file, line, name in _PYTHON_FRAME.findall(frames)
    ]
    own = tuple(itertools.takewhile(lambda frame: "/fairwing/python/" not in frame.file, every))
    text = dumped + "".join(frames.splitlines(keepends=True)[: len(own)])
    return Report(kind, error, summary, [], text, own)


def _from_exception(mark: re.Match[str]) -> Report:
    """See python/exceptions.py."""
    facts = json.loads(mark[1])
    frames = tuple(Frame(module, 0, *rest) for module, *rest in facts["frames"])
    before = mark.string[max(0, mark.start() - _CONTEXT_CHARACTERS) : mark.start()].lstrip("\n")
    text = before + facts["traceback"]
    return Report(
        "exception",
        facts["type"],
        facts["summary"],
        [],
        text,
        frames,
        facts["raised"],
        facts["times"],
    )


def _first_stack(body: str) -> list[tuple[str, int]]:
    stack: list[tuple[str, int]] = []
    for number, module, offset in FRAME.findall(body):
        if stack and number == "0":
            break
        stack.append((module, int(offset, 16)))
    return stack


def _from_sanitizer(mark: re.Match[str], body: str) -> tuple[str, str, str]:
    if mark[1] == "LeakSanitizer":
        size = re.search(r"leak of (\d+) byte", body)
        return "leak", "leak", f"leak of {size[1]} bytes" if size else "leak"
    named = _SUMMARY.search(body)
    error = named[1] if named else mark[2].split(" ")[0] or mark[1]
    if error in _OUT_OF_MEMORY:
        return "oom", "oom", "asked for more memory than the limit"
    access = _ACCESS.search(body)
    detail = access and (access[0] if access[1] else access[2]).lower()
    return "crash", error, f"{error} ({detail})" if detail else error


def _from_status(status: int, stack: list[tuple[str, int]], before: str) -> tuple[str, str, str]:
    if not os.WIFSIGNALED(status):
        return "exit", "exit", f"the harness exited with status {os.WEXITSTATUS(status)}"
    number = os.WTERMSIG(status)
    name = signal.Signals(number).name if number in list(signal.Signals) else f"signal {number}"
    if number in _SENT_FROM_OUTSIDE:
        return "crash", KILLED, f"killed by {name}"
    if number == signal.SIGSEGV and len(stack) >= _OVERFLOW_FRAMES > 2 * len(set(stack)):
        return "crash", STACK_OVERFLOW, STACK_OVERFLOW
    if number == signal.SIGABRT and (words := _LAST_WORDS.findall(before[-1000:])):
        return "crash", "assertion" if words[-1].startswith("Assert") else "exception", words[-1]
    return "crash", name, f"{name} ({(signal.strsignal(number) or '').lower()})"
