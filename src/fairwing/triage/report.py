"""Reads what a failed worker printed: what went wrong, and the stack where it did."""

import os
import re
import signal
from typing import NamedTuple

from fairwing.model import Failure

FRAME = re.compile(r"^ +#(\d+) 0x[0-9a-f]+ +\((.+)\+0x([0-9a-f]+)\).*$", re.MULTILINE)
_SANITIZER = re.compile(r"==\d+== ?(?:ERROR|WARNING): (\w+Sanitizer): (.*)")
_UNDEFINED = re.compile(r"^.*: runtime error: (.*)", re.MULTILINE)
_OURS = re.compile(r"==\d+==ERROR: Fairwing: (.*)")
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


def read_report(failure: Failure) -> Report:
    output = failure.output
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
    return Report(kind, error, summary, stack, before + body)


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
