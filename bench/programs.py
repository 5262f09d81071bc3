"""Finding and running the external programs that the benchmark needs."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bench.workspace import PEERS_FOLDER, BenchError

CLANG = "clang-19"
ARCHIVER = "llvm-ar-19"
LLVM_COV = "llvm-cov-19"
LLVM_PROFDATA = "llvm-profdata-19"

APT_PACKAGES = {
    CLANG: "clang-19 libclang-rt-19-dev",
    ARCHIVER: "llvm-19",
    LLVM_COV: "llvm-19",
    LLVM_PROFDATA: "llvm-19",
    "afl-clang-fast": "afl++",
    "afl-fuzz": "afl++",
    "bison": "bison",
    "cmake": "cmake",
    "meson": "meson",
    "dpkg-source": "dpkg-dev",
    "flex": "flex",
    "make": "make",
    "tclsh": "tcl",
}

Command = Sequence[str | Path]


def locate(program: str) -> str | None:
    """Prefer the copy beside this Python, so a virtual environment need not be activated."""
    folders = [str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]
    return shutil.which(program, path=os.pathsep.join(folders))


def require(programs: Iterable[str]) -> None:
    """Report everything that is missing in one message, before any slow step starts."""
    missing = sorted({program for program in programs if locate(program) is None})
    if not missing:
        return
    lines = [f"Missing programs: {', '.join(missing)}."]
    if packages := sorted({APT_PACKAGES[name] for name in missing if name in APT_PACKAGES}):
        lines.append(f"Install them with: apt-get install {' '.join(packages)}")
    if any(name.startswith("fairwing") for name in missing):
        lines.append("Install Fairwing into this Python with: pip install .")
    if any(Path(name).is_relative_to(PEERS_FOLDER) for name in missing):
        lines.append("Set BENCH_PEERS to a folder with built checkouts, aflpp/ and honggfuzz/.")
    if "apt-get" in missing:
        lines.append("The benchmark builds Debian's source packages, so it needs Debian.")
    raise BenchError("\n".join(lines))


def resolve(command: Command) -> list[str]:
    program, *arguments = map(str, command)
    if program.endswith(".py"):
        return [sys.executable, program, *arguments]
    return [locate(program) or program, *arguments]


def run(command: Command, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """Run to completion and return standard output. `env` adds to the inherited environment."""
    argv = resolve(command)
    done = subprocess.run(
        argv,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode != 0:
        output = (done.stderr or done.stdout)[-3000:]
        raise BenchError(f"Exit status {done.returncode} from {shlex.join(argv)}\n{output}")
    return done.stdout
