"""Finds, in what a target printed just before it stopped, the reason that it gave."""

import re

_LINES_SEARCHED = 40  # a logger may print a stack after its message
_MAX_CHARACTERS = 200
# libstdc++, and then libc++.
_UNCAUGHT = re.compile(
    r"^terminate called after throwing an instance of '(.*)'(?:\n  what\(\): +(.*))?"
    r"|terminating (?:with|due to) uncaught exception of type (.*?)(?:: (.*))?$",
    re.MULTILINE,
)
_ASSERTION = re.compile(r"Assertion .* failed")
_FAILED_CHECK = re.compile(r"check failed|assert|fatal|panic", re.IGNORECASE)
# Frames of a stack, and what a sanitizer says in general, such as that it cannot follow fibres.
_NO_MESSAGE = re.compile(
    r"\W*$|\s+(#\d+|@|at) |\w+Sanitizer:DEADLYSIGNAL|==\d+==|False positive error reports"
    r"|For details see \S+/sanitizers/"
)


def last_lines(output: str) -> list[str]:
    return [line for line in output.splitlines()[-_LINES_SEARCHED:] if not _NO_MESSAGE.match(line)]


def uncaught(output: str) -> tuple[str, str] | None:
    """The type of a C++ exception, and a summary."""
    if not (found := list(_UNCAUGHT.finditer("\n".join(last_lines(output))))):
        return None
    kind, what = found[-1][1] or found[-1][3], found[-1][2] or found[-1][4]
    return kind, (f"uncaught {kind}: {what}" if what else f"uncaught {kind}")[:_MAX_CHARACTERS]


def added_to(summary: str, output: str) -> str:
    """The message of a failed check, or else the last line, whatever it is."""
    if not (lines := last_lines(output)):
        return summary
    message = next(filter(_FAILED_CHECK.search, reversed(lines)), lines[-1]).strip()
    if assertion := _ASSERTION.search(message):  # libc's, which says all there is to say
        return assertion[0][:_MAX_CHARACTERS]
    return f"{summary}: {message[-_MAX_CHARACTERS:]}"
