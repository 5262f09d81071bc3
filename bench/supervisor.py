"""Keeping one engine running from its first spawn to the deadline, and no longer."""

import os
import re
import select
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from bench.engines import Engine, Setup
from bench.programs import resolve
from bench.workspace import BenchError

GRACE_SECONDS = 10  # for an engine to write its statistics after SIGTERM
SAMPLE_SECONDS = 1.0
EARLY_END_SECONDS = 1.0  # an engine with its own time limit may end this much before ours


class Supervisor:
    """Starts the engine at once. Call `close` whatever happens."""

    def __init__(self, engine: Engine, setup: Setup, number: int) -> None:
        self._engine = engine
        self._setup = setup
        self._number = number
        self.restarts = 0
        # Of the engine's first process alone, without its children.
        self.cpu_seconds = 0.0
        self.peak_rss_mb = 0.0
        self._began = time.monotonic()
        self._spawn()

    def run_until(self, seconds: float) -> None:
        while (left := seconds - self._elapsed()) > 0:
            ended = self._ended_within(min(left, SAMPLE_SECONDS))
            self._sample()
            if not ended:
                continue
            if self._elapsed() > self._setup.seconds - EARLY_END_SECONDS:
                return
            self.close()
            if not self._engine.stops_at_crash:
                raise self._failure("ended early")
            self.restarts += 1
            self._spawn()

    def finish(self) -> None:
        self.run_until(self._setup.seconds)
        self.close()
        normal = self._process.returncode in self._engine.normal_statuses
        if not normal and not self._engine.stops_at_crash:
            raise self._failure("ended")

    def close(self) -> None:
        if self._process.returncode is not None:
            return
        # Each of AFL++'s fork servers leads a group of its own, and can leave a child in it.
        leader = self._process.pid
        children = Path(f"/proc/{leader}/task/{leader}/children").read_text().split()
        os.kill(leader, signal.SIGTERM)
        self._ended_within(GRACE_SECONDS)
        self._sample()
        for group in (leader, *map(int, children)):
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)
        self._process.wait()

    def _elapsed(self) -> float:
        return time.monotonic() - self._began

    def _spawn(self) -> None:
        # A restart with the same random seed would walk into the same crash.
        random_seed = self._number + 1000 * self.restarts
        with self._setup.log.open("ab") as log:
            self._process = subprocess.Popen(
                resolve(self._engine.command(self._setup, random_seed)),
                cwd=self._setup.log.parent,
                env={**os.environ, **self._engine.env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _ended_within(self, seconds: float) -> bool:
        """Wait without reaping, so that /proc still has the final CPU time."""
        handle = os.pidfd_open(self._process.pid)
        try:
            return bool(select.select([handle], [], [], seconds)[0])
        finally:
            os.close(handle)

    def _sample(self) -> None:
        proc = Path("/proc", str(self._process.pid))
        user_ticks, system_ticks = (proc / "stat").read_text().rpartition(")")[2].split()[11:13]
        self.cpu_seconds = (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")
        if peak_kb := re.search(r"VmHWM:\s*(\d+)", (proc / "status").read_text()):
            self.peak_rss_mb = int(peak_kb[1]) / 1024

    def _failure(self, what: str) -> BenchError:
        status = self._process.returncode
        return BenchError(f"{self._engine.name} {what} with status {status}; see {self._setup.log}")
