"""Starts a target's processes, confined unless the user has said otherwise."""

import contextlib
import functools
import os
import select
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fairwing import credentials
from fairwing.confinement import layers
from fairwing.confinement.launcher import LauncherLog, start_launcher
from fairwing.confinement.notes import REFUSALS, TOPICS, Attempt, notes_on
from fairwing.confinement.views import choose_views
from fairwing.descriptors import move_high
from fairwing.errors import SetupError
from fairwing.installation import python_cache_folder
from fairwing.mounts import read_mounts
from fairwing.source.ownership import project_folder

_HARMLESS_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts/ptmx")
_COVERAGE_FILES = (".profraw", ".gcda")  # whoever builds for those wants them
_SPACE_BYTES = 2 << 30  # of memory, for a worker's absorbed writes
_END_SECONDS = 20.0  # for the launcher to end its processes and remove their files


class Confinement(NamedTuple):
    """What a target may touch."""

    writable: Sequence[Path] = ()
    network: bool = False
    is_off: bool = False
    variables: Mapping[str, str] = {}  # that the user has given it

    @property
    def secrets(self) -> dict[str, str]:
        return credentials.among(self.variables)

    def withheld(self) -> dict[str, str]:
        inherited = {} if self.is_off else credentials.among(os.environ)
        return {name: inherited[name] for name in sorted(inherited) if name not in self.variables}

    def environment(self) -> dict[str, str]:
        withheld = self.withheld()
        inherited = {name: value for name, value in os.environ.items() if name not in withheld}
        return {**inherited, **self.variables}


class Starter(contextlib.ExitStack):
    """Of one process at a time."""

    def __init__(self, confinement: Confinement, program: Path) -> None:
        """`program` is the target's own file, beside which it may well write."""
        super().__init__()
        self._confinement, self._program = confinement, program
        self._layers = None if confinement.is_off else layers.in_force()
        for path in confinement.writable:
            if not path.exists():
                raise SetupError(f"--writable {path} does not exist; make it, or give its folder")
        self._log, self._withheld = self.enter_context(LauncherLog()), list(confinement.withheld())
        self._earlier: dict[Attempt, None] = {}  # those of processes that have ended

    @contextlib.contextmanager
    def tidying(self) -> Iterator[Sequence[int]]:
        """For the next start: the runtime's and the launcher's ends of a socket, if any."""
        pair = socket.socketpair(type=socket.SOCK_SEQPACKET) if self._layers else ()
        ends = [move_high(end.detach()) for end in pair]
        try:
            yield ends
        finally:
            for end in ends:
                os.close(end)

    def start(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        input_folder: Path | None = None,
        tidying: Sequence[int] = (),
        pass_fds: Sequence[int] = (),
        **popen: Any,
    ) -> subprocess.Popen[bytes]:
        """Without `start_new_session` it keeps the terminal."""
        self._earlier = dict.fromkeys(self.attempts())
        self._log.clear()
        if not self._layers:
            return subprocess.Popen(command, env=environment, pass_fds=pass_fds, **popen)
        temporary = Path(tempfile.gettempdir()).resolve()
        scratch = str(temporary / f"fairwing-{os.urandom(4).hex()}")
        # pytest would otherwise remove the folders of the user's earlier runs.
        variables = {**environment, "PYTEST_DEBUG_TEMPROOT": scratch}
        if not self._layers.namespaces or ("view", temporary) not in self._places:
            variables["TMPDIR"] = scratch
        orders: list[tuple[str, object]] = [
            *((name, int(value)) for name, value in self._layers._asdict().items() if value),
            *self._places,
            *(("variable", f"{name}={value}") for name, value in variables.items()),
            *(("tidying", end) for end in tidying[1:]),
            ("scratch", scratch),
        ]
        if self._confinement.network:
            orders.append(("network", 1))
        if input_folder:
            orders.append(("input", input_folder.resolve()))
        if not popen.get("start_new_session"):
            orders.append(("terminal", 1))
        return start_launcher(orders, self._log, command, [*pass_fds, *tidying], **popen)

    @functools.cached_property
    def _places(self) -> list[tuple[str, object]]:
        project = project_folder().resolve()
        temporary = _existing(tempfile.gettempdir(), "/tmp", "/var/tmp", "/dev/shm")
        with contextlib.suppress(OSError):
            os.makedirs(python_cache_folder(), 0o700, exist_ok=True)
        writable = _existing(*self._confinement.writable, python_cache_folder())
        devices = _existing(*(f"/dev/{name}" for name in _HARMLESS_DEVICES))
        likely = _existing(".", project, os.path.expanduser("~"), self._program.parent)
        views = []
        if self._layers and self._layers.namespaces:
            views = choose_views([*temporary, *likely], read_mounts())

        def unless_writable(folders: Sequence[Path]) -> list[Path]:
            return [at for at in folders if not any(map(at.is_relative_to, writable))]

        return [
            *(("view", path) for path in unless_writable(views)),
            *(("temporary", path) for path in unless_writable(temporary)),
            *(("writable", path) for path in (*writable, *devices)),
            *(("kept", ending) for ending in _COVERAGE_FILES),
            ("project", project),
            ("space", _SPACE_BYTES),
        ]

    def end(self, process: subprocess.Popen[bytes]) -> None:
        """With all that it has started. It has to have a session of its own."""
        if self._layers:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                _wait(process, _END_SECONDS)
                return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def run(self, command: Sequence[str], environment: Mapping[str, str], **popen: Any) -> int:
        """In the terminal, where Ctrl-C is its own. Returns its exit code."""
        before = signal.signal(signal.SIGINT, lambda *_: None)
        try:
            code = self.start(command, environment, **popen).wait()
        finally:
            signal.signal(signal.SIGINT, before)
        self.raise_if_unstarted()
        return code

    def notes(self) -> dict[str, str]:
        """By topic."""
        return notes_on([*(("withheld", name) for name in self._withheld), *self.attempts()])

    def first_pid(self, process: subprocess.Popen[bytes]) -> int:
        """Of the target itself."""
        return int(dict(self._log.lines()).get("pid", process.pid))

    def is_full(self) -> bool:
        """Of what the target has left behind, so that it needs a new start."""
        return "full" in dict(self._log.lines())

    def raise_if_unstarted(self) -> None:
        said = dict(self._log.lines())
        if "unstarted" in said:
            raise SetupError(f"cannot start {self._program}: {said['unstarted']}")
        if "error" in said:
            raise SetupError(
                f"cannot confine {self._program}: {said['error']}. If it may touch anything of "
                "yours, pass --unconfined"
            )

    def is_untouched(self) -> bool:
        """Whether its processes are known to have tried nothing outside temporary folders."""
        return not self._layers or (self._layers.monitor and not self.attempts())

    def has_refused(self) -> bool:
        return any(topic in REFUSALS for topic, _ in self.attempts())

    def attempts(self) -> list[Attempt]:
        """To reach outside, by any of its processes so far."""
        lines = (line for line in self._log.lines() if line[0] in TOPICS)
        return list(dict.fromkeys([*self._earlier, *lines]))[:1000]


def _existing(*paths: str | Path) -> list[Path]:
    return list(dict.fromkeys(Path(at).resolve() for at in paths if os.path.exists(at)))


def _wait(process: subprocess.Popen[bytes], seconds: float) -> None:
    """Popen's own waits in steps that would double the cost of a restart."""
    if process.poll() is None:
        with contextlib.suppress(OSError, AttributeError):
            handle = os.pidfd_open(process.pid)
            (watcher := select.poll()).register(handle, select.POLLIN)
            watcher.poll(1000 * seconds)
            os.close(handle)
    process.wait(0.1)
