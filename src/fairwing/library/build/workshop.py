"""A folder outside the checkout, in which a copy of it is configured."""

import contextlib
import fcntl
import filecmp
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairwing import installation
from fairwing.compiler import toolchain
from fairwing.compiler.cache import name_for
from fairwing.confinement.starting import Confinement, Starter
from fairwing.errors import SetupError
from fairwing.library.build.layout import is_source
from fairwing.library.build.project import Unit
from fairwing.library.reading.headers import HEADER_SUFFIXES

_LARGEST_COPIED_BYTES = 32 << 20
_MOST_SECONDS = 900
_SHOWN_LINES = 12
_BUILD_FILE = re.compile(
    r"CMakeLists|meson|Makefile|configure|VERSION|\.(cmake\w*|in|ac|am|mk|y|l|re)$"
)


def folder_for(root: Path) -> Path:
    return Path(installation.cache_folder(), "projects", f"{root.name}-{name_for(str(root))[:8]}")


class Workshop:
    """A copy, since configuring may write among the sources, or rename one."""

    def __init__(self, root: Path, files: Sequence[Path], tool: str, top: Path) -> None:
        """`top` is the folder of the build system's first file."""
        self.root, self.files = root, files
        # A run with another compiler must not replace the files that this one is compiling.
        self._folder = folder_for(root) / f"{tool}-{name_for(toolchain.find_compiler())[:8]}"
        self.copy, self.build = self._folder / "source", self._folder / "build"
        self.top = self.copy / top.relative_to(root)
        self._has_generated_sources = False

    def _stamp(self, has_generated_sources: bool) -> str:
        """The checkout's own sources are compiled, so the copy need not follow an edit to one."""
        code = [at for at in self.files if is_source(at) or at.name.endswith(HEADER_SUFFIXES)]
        watched = [at for at in self.files if _BUILD_FILE.search(at.name)]
        times = [(str(at), at.stat().st_mtime_ns) for at in watched + code * has_generated_sources]
        return name_for([installation.release(), code, times])

    @contextlib.contextmanager
    def opened(self) -> Iterator[bool]:
        """Whether it has to be configured, which the block then does."""
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        stamp = self._folder / "stamp"
        with self._folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if stamp.exists() and stamp.read_text() in map(self._stamp, (False, True)):
                yield False
                return
            shutil.rmtree(self._folder, ignore_errors=True)
            for path in (
                each for each in self.files if each.stat().st_size <= _LARGEST_COPIED_BYTES
            ):
                copy = self.copy / path.relative_to(self.root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(path, copy)
            self.build.mkdir()
            yield True
            stamp.write_text(self._stamp(self._has_generated_sources))

    def run(self, *command: str | Path, folder: Path | None = None, **variables: str) -> None:
        """In the build folder unless another is given, and confined to this one."""
        beside_us = f"{os.environ.get('PATH', '')}:{Path(sys.executable).parent}"
        if not (program := shutil.which(command[0], path=beside_us)):
            raise SetupError(f"{command[0]} is not installed")
        confinement = Confinement(writable=(self._folder,))
        environment = confinement.environment() | {
            "PATH": beside_us,
            "CC": toolchain.find_compiler(),
        }
        with contextlib.suppress(SetupError):
            environment["CXX"] = toolchain.find_compiler(cxx=True)
        log = self._folder / "log"
        with Starter(confinement, self.build / "program") as starter, log.open("wb") as output:
            process = starter.start(
                [
                    "/bin/sh",
                    "-c",
                    'cd "$0" && exec "$@"',
                    str(folder or self.build),
                    program,
                    *map(str, command[1:]),
                ],
                environment | variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_MOST_SECONDS)
            finally:
                starter.end(process)
        if process.returncode:
            lines = log.read_text(errors="replace").strip().split("\n")
            first = next(
                (at for at, each in enumerate(lines) if "error" in each.lower()), -_SHOWN_LINES
            )
            shown = "\n".join(lines[first:][:_SHOWN_LINES]).replace(str(self.copy), str(self.root))
            raise SetupError(f"{Path(command[0]).name} fails:\n{shown}")

    def original(self, path: Path) -> Path:
        """The checkout's own file, unless the build has made this one."""
        path = Path(os.path.normpath(path))
        own = self.root / path.relative_to(self.copy) if path.is_relative_to(self.copy) else path
        is_same = own.is_dir() or (
            own.exists() and (not path.exists() or not self._is_made(path, own))
        )
        return own if is_same else path

    @staticmethod
    def _is_made(copy: Path, own: Path) -> bool:
        """A copy has the time of its original, which may have been edited since."""
        return copy.stat().st_mtime_ns > own.stat().st_mtime_ns and not filecmp.cmp(
            copy, own, False
        )

    def unit(self, source: Path, flags: Sequence[str]) -> Unit:
        """Headers are looked for in the checkout, and then among what was made in the copy."""
        copy, source = str(self.copy), self.original(source)
        self._has_generated_sources = self._has_generated_sources or source.is_relative_to(
            self._folder
        )
        made = [each for each in flags if each.startswith(f"-I{copy}")]
        return Unit(source, (*(each.replace(copy, str(self.root)) for each in flags), *made))
