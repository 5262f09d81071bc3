"""One target process: its output, its memory, and its end."""

import contextlib
import fcntl
import os
import re
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import psutil

from fairwing.confinement.starting import Starter
from fairwing.credentials import Secrets
from fairwing.descriptors import memory_file
from fairwing.errors import SetupError
from fairwing.scratch import scratch_folder
from fairwing.targets.target import Target

_REPORT_BYTES = 128 << 10  # holds a sanitizer's longest report, a stack overflow of 250 frames


class CapturedOutput:
    """What the target prints. Only its end is kept, however much is written."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self.descriptor = memory_file(b"fairwing-stderr")
        fcntl.fcntl(self.descriptor, fcntl.F_SETFL, os.O_APPEND)

    def size(self) -> int:
        return os.lseek(self.descriptor, 0, os.SEEK_END)

    def clear(self) -> None:
        if self.size():
            os.ftruncate(self.descriptor, 0)

    def bound(self) -> None:
        """For use while the target runs. A report that is written at this moment may be cut."""
        if self.size() > 64 * _REPORT_BYTES:
            os.ftruncate(self.descriptor, 0)

    def tail(self, most: int = _REPORT_BYTES) -> str:
        end = os.pread(self.descriptor, most, max(0, self.size() - most))
        return os.fsdecode(self._secrets.hide_in_output(end))  # it holds paths

    def close(self) -> None:
        os.close(self.descriptor)


@contextlib.contextmanager
def input_file(suffix: str) -> Iterator[Path]:
    """Where a whole program finds its input: in memory if possible, as it is written often."""
    parent = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with scratch_folder(parent) as folder:
        path = Path(folder, f"input{suffix}")
        path.touch()
        os.utime(path, (0, 0))  # see `has_been_read`
        yield path


def has_been_read(path: Path) -> bool:
    """True also if there is no telling."""
    try:
        return bool(path.stat().st_atime or os.statvfs(path).f_flag & os.ST_NOATIME)
    except OSError:
        return True


def spawn(
    starter: Starter,
    target: Target,
    input_path: Path | None,
    descriptors: list[int],
    tidying: Sequence[int],
    output: CapturedOutput,
    more_environment: Mapping[str, str],
    standard_output: CapturedOutput | None = None,
) -> subprocess.Popen[bytes]:
    """The first of `descriptors` is the worker's own memory."""
    ours = {**more_environment, "FAIRWING_WORKER": f"{descriptors[0]} {os.getpid()}"}
    printed = subprocess.DEVNULL
    if standard_output:
        printed, ours["PYTHONUNBUFFERED"] = standard_output.descriptor, "1"
    try:
        return starter.start(
            target.command(input_path),
            target.environment() | ours,
            input_path and input_path.parent,
            tidying,
            cwd=target.folder,
            stdin=subprocess.DEVNULL,
            stdout=None if target.reports_by_itself else printed,
            stderr=None if target.reports_by_itself else output.descriptor,
            pass_fds=descriptors,
            start_new_session=True,  # Ctrl-C is for the campaign, which then ends the whole group
        )
    except OSError as error:
        raise SetupError(f"cannot start {target.path}: {error.strerror}") from None


def stat_fields(path: str | Path) -> list[bytes]:
    """Of a process or thread, from its state on."""
    return Path(path, "stat").read_bytes().rpartition(b")")[2].split()


def send(pid: int, number: int) -> bool:
    """Only to a descendant of this process, since a wild write in the target can change the pid."""
    ancestor = pid
    with contextlib.suppress(OSError):
        while ancestor > 1:  # psutil would take longer over this than a restart does
            if (ancestor := int(stat_fields(f"/proc/{ancestor}")[1])) == os.getpid():
                os.kill(pid, number)
                return True
    return False


def resident_bytes(pid: int) -> int:
    """Leaves out what the target shares with the campaign or maps from files."""
    with contextlib.suppress(psutil.Error, ValueError):
        memory = psutil.Process(pid).memory_info()
        return memory.rss - memory.shared
    return 0


def processor_seconds(pid: int) -> float:
    """0 if it has gone. This is the clock of clock_getcpuclockid, which Python does not wrap."""
    try:
        return time.clock_gettime(~pid << 3 | 2)
    except OSError:
        return 0


def peak_bytes(pid: int) -> int:
    try:
        status = Path(f"/proc/{pid}/status").read_bytes()
    except OSError:
        return 0
    kilobytes = {name: int(size) for name, size in re.findall(rb"(\w+):\s+(\d+) kB", status)}
    not_its_own = kilobytes.get(b"RssFile", 0) + kilobytes.get(b"RssShmem", 0)
    return (kilobytes.get(b"VmHWM", 0) - not_its_own) << 10


def mapped_code(pid: int) -> set[Path]:
    """The program and the libraries that it has loaded."""
    with contextlib.suppress(psutil.Error, ValueError):
        maps = psutil.Process(pid).memory_maps(grouped=False)
        return {Path(each.path) for each in maps if "x" in each.perms and each.path[0] == "/"}
    return set()


def wait_status(process: subprocess.Popen[bytes]) -> int:
    """The return code of an ended process, as waitpid gave it."""
    code = process.returncode
    return -code if code < 0 else code << 8
