"""Small harnesses and campaigns in a folder that is thrown away."""

import contextlib
import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from bench.programs import CLANG, Command, require, resolve, run
from bench.workspace import BenchError, Workspace

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextlib.contextmanager
def scratch_folder(work: Workspace, name: str) -> Iterator[Path]:
    require([CLANG, "fairwing"])
    folder = work.root / "scratch" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    yield folder
    shutil.rmtree(folder)


def on_each_core(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Each item has one core to itself, which its processes inherit."""
    cores: SimpleQueue[int] = SimpleQueue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    with ThreadPoolExecutor(
        cores.qsize(), "", lambda: os.sched_setaffinity(0, {cores.get()})
    ) as pool:
        return list(pool.map(work, items))


def compile_body(folder: Path, body: str, compiler: str, *flags: str) -> Path:
    """A harness whose function has this body."""
    source = folder / "harness.c"
    source.write_text(
        "#define _GNU_SOURCE\n#include <stdint.h>\n#include <string.h>\nvolatile int sink;\n"
        f"int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {{\n{body}\nreturn 0; }}\n"
    )
    return compile_file(source, folder / f"harness-{compiler}", compiler, *flags)


def compile_file(source: Path, output: Path, compiler: str, *flags: str) -> Path:
    run([compiler, "-O2", *flags, source, "-o", output], env={"FAIRWING_CC": CLANG})
    return output


def timed(command: Command, statuses: tuple[int, ...] = (0,)) -> float:
    """Wall-clock seconds, start-up included."""
    began = time.monotonic()
    done = subprocess.run(resolve(command), capture_output=True, text=True, errors="replace")
    if done.returncode not in statuses:
        raise BenchError(f"Exit status {done.returncode} from {command}\n{done.stderr[-2000:]}")
    return time.monotonic() - began


def status_of(out: Path) -> dict[str, Any]:
    status: dict[str, Any] = json.loads(run(["fairwing", "status", out, "--json"]))
    return status


@contextlib.contextmanager
def running(command: Command) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        resolve(command), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
