"""What a link needs beyond the user's objects."""

import os
import struct
import sys

from fairwing import installation
from fairwing.compiler.driver import jobs
from fairwing.compiler.driver.jobs import Job
from fairwing.compiler.driver.support import Compiler, support_object

COMPARING_FUNCTIONS = "memcmp bcmp strcmp strncmp strcasecmp strncasecmp strstr strcasestr memmem"
WRAPS = [f"--wrap={name}" for name in COMPARING_FUNCTIONS.split()]
# So that a handler which exits hides no failure. The last is std::set_terminate.
_LIBRARY_WRAPS = [f"--wrap={name}" for name in ("_exit", "sigaction", "signal")]
_EXECUTABLE_WRAPS = ("_Exit", "__sysv_signal", "_ZSt13set_terminatePFvvE")
_WANTED = [
    "LLVMFuzzerTestOneInput",  # it may sit in an archive, which is read before our main
    "fairwing_observe",
    *(f"__fairwing_{name}" for name in ("announce", "overrides", "fork_early")),
]
_HOOKS_NOTE = (
    "some of this harness has the compiler's own coverage hooks, so reading its "
    "tables gives no feedback and its edges have no lines. Both need a clang with a shared libLLVM"
)


def preamble() -> list[str]:
    """What the link of an executable begins with."""
    wanted = [word for name in _WANTED for word in ("-u", name)]
    return [*wanted, installation.runtime_file("libfairwing-first.a")]


def runtime() -> list[str]:
    """The linker arguments that it ends with."""
    archive = installation.runtime_file("libfairwing.a")
    exports = f"--dynamic-list={installation.runtime_file('linked/exports.list')}"
    wraps = [*_LIBRARY_WRAPS, *(f"--wrap={name}" for name in _EXECUTABLE_WRAPS)]
    return [exports, *wraps, "--start-group", archive, "-lpthread", "-lc", "--end-group"]


def allowing_undefined(job: Job) -> Job:
    """clang leaves a sanitizer's symbols to the executable, so -z defs could never pass."""
    if "-shared" not in job:
        return job
    kept: Job = []
    for word in job:
        if word == "defs" and kept[-1] == "-z":
            kept.pop()
        elif word not in ("--no-undefined", "-no-undefined", "-zdefs"):
            kept.append(word)
    return kept


def link(compiler: Compiler, job: Job, scratch: str) -> int:
    """Runs one of clang's link jobs."""
    output = job[job.index("-o") + 1]
    status = _link(compiler, job, scratch, wraps=False)
    # Only the result shows whether any object has clang's hooks, and so lacks probes for memcmp.
    if not status and b"__sancov_" in section_names(output):
        status = _link(compiler, job, scratch, wraps=True)
        note(output)
    return status


def _link(compiler: Compiler, job: Job, scratch: str, wraps: bool) -> int:
    executable = "-shared" not in job and "-lc" in job
    library = "-shared" in job and "-lc" in job
    support = support_object(
        compiler, scratch, probes=True, executable=executable, wraps=wraps, wraps_signals=library
    )
    if not support:
        return 1
    first = (preamble() if executable else []) + (WRAPS if wraps else [])
    last = [support, *(runtime() if executable else _LIBRARY_WRAPS if library else [])]
    if any("ld-musl" in word for word in job):  # it has no backtrace(), so the runtime unwinds
        last += [word for word in ("-lgcc_s", "-lgcc_eh", "-lunwind") if word in job]
    end = next((at for at, word in enumerate(job) if "crtend" in os.path.basename(word)), len(job))
    return jobs.run([job[0], *first, *job[1:end], *last, *job[end:]], scratch)


def note(output: str, text: str = _HOOKS_NOTE) -> None:
    """For a harness alone: any word on standard error can fail a configure script's check."""
    if b"__fairwing_harness" in section_names(output):
        print(f"fairwing-cc: note: {text}", file=sys.stderr)


def section_names(path: str) -> bytes:
    """Of a 64-bit ELF file. Importing pyelftools would take as long as the link."""
    try:
        if not os.path.isfile(path):
            return b""
        with open(path, "rb") as file:
            table, entry_size, names = struct.unpack("<40xQ10xH2xH", file.read(64))
            file.seek(table + names * entry_size)
            offset, size = struct.unpack("<24xQQ", file.read(40))
            file.seek(offset)
            return file.read(min(size, 1 << 24))
    except (OSError, ValueError, OverflowError, struct.error):
        return b""
