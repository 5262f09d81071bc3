"""Saves a failure under libFuzzer's name for it, and says what its exit status is."""

import base64
import os
import signal
from pathlib import Path

from fairwing import terminal
from fairwing.abi.protocol import C
from fairwing.libfuzzer.flags import Flags
from fairwing.model.batches import Failure
from fairwing.store.corpus_files import name_of

_OUT_OF_MEMORY_STATUS = 71
_MAX_SHOWN_BYTES = 256
_KINDS = {
    C.FW_END_LEAK: "leak",
    C.FW_END_TIMEOUT: "timeout",
    C.FW_END_MEMORY: "oom",
    C.FW_END_HUGE_ALLOCATION: "oom",
}


def say(line: str) -> None:
    terminal.remark(terminal.one_line(line))


def kind_of(failure: Failure) -> str:
    return _KINDS.get(failure.ending, "crash")


def save(flags: Flags, kind: str, data: bytes, name: str | None = None) -> Path:
    prefix = flags.texts["artifact_prefix"] or "./"
    path = flags.texts["exact_artifact_path"] or f"{prefix}{kind}-{name or name_of(data)}"
    shown = f"Base64: {base64.b64encode(data).decode()}"
    try:
        Path(path).write_bytes(data)
    except OSError:
        say(shown)  # all of it, or it would be lost
        raise
    say(f"artifact_prefix='{prefix}'; Test unit written to {path}")
    if len(data) <= _MAX_SHOWN_BYTES:
        say(shown)
    return Path(path)


def report(flags: Flags, failure: Failure) -> int:
    """A worker that exits has printed its own report. This speaks for one that could not."""
    kind, status = kind_of(failure), failure.wait_status
    if os.WIFEXITED(status) and failure.ending != C.FW_END_UNKNOWN:
        status = os.WEXITSTATUS(status)
    elif failure.ending == C.FW_END_SANITIZER:  # it was told to abort
        status = 128 + signal.SIGABRT
    else:
        summary = "deadly signal" if os.WIFSIGNALED(status) else "fuzz target exited"
        error, status = summary, flags["error_exitcode"]
        if kind == "timeout":
            summary, status = "timeout", flags["timeout_exitcode"]
            error = f"timeout after {flags['timeout']} seconds"
        elif kind == "oom":
            summary, status = "out-of-memory", _OUT_OF_MEMORY_STATUS
            error = f"out-of-memory (exceeds: {flags['rss_limit_mb']}Mb)"
        say(f"=={os.getpid()}== ERROR: libFuzzer: {error}")
        say(f"SUMMARY: libFuzzer: {summary}")
    save(flags, kind, failure.data)
    return status
