"""Keeps objects and executables, so that each is made once, and again only when it would differ."""

import contextlib
import functools
import hashlib
import os
import subprocess
import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from fairwing import installation
from fairwing.compiler.arguments import MACROS, with_engine_replaced

_VARIABLES = ("FAIRWING_EXCLUDE", "FAIRWING_WITHOUT", "AFL_", "LIBRARY_PATH")


class BuildCache:
    """Goes by contents and never by times, since a fresh checkout has new times."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        self._locks: dict[object, threading.Lock] = {}
        self._keys: dict[tuple[str, ...], str] = {}
        self._used: set[str] = set()

    def _lock_of(self, thing: object) -> threading.Lock:
        with self._lock:
            return self._locks.setdefault(thing, threading.Lock())

    def key_of_object(self, compiler: str, flags: Sequence[str], source: str) -> str:
        """From the source with all its headers, as the preprocessor finds them today."""
        command = compiler, *MACROS, *with_engine_replaced([*flags]), "-E", "-C", "-dD", source
        with self._lock_of(command):
            if command not in self._keys:
                done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
                text = os.urandom(16) if done.returncode else done.stdout
                self._keys[command] = self.key_of(compiler, [os.getcwd(), *flags], text)
            return self._keys[command]

    def key_of(self, compiler: str, words: Sequence[str], text: bytes = b"") -> str:
        """A word or a variable that names a file stands for its contents too."""
        settings = sorted(
            f"{at}={os.environ[at]}" for at in os.environ if at.startswith(_VARIABLES)
        )
        named = (word.rpartition("=")[2].lstrip("@") for word in (*words, *settings))
        recipe = [_toolchain(compiler), *words, *settings, *_digests(named)]
        return hashlib.sha256(ascii(recipe).encode() + text).hexdigest()[:24]

    def made(self, name: str, make: Callable[[str], object], is_reusable: bool = True) -> str:
        """The path of this file. `make` writes it, unless that has been done."""
        path = self.folder / name
        with self._lock_of(name):
            if not (path.exists() and (is_reusable or name in self._used)):
                path.parent.mkdir(parents=True, exist_ok=True)
                # The compiler of a run that was killed may still be writing its own.
                make(partial := f"{path}.{os.getpid()}.partial")
                os.replace(partial, path)
            self._used.add(name)
        return str(path)

    def drop_unused(self) -> None:
        for path in sorted(self.folder.rglob("*"), reverse=True):
            if str(path.relative_to(self.folder)) not in self._used:
                with contextlib.suppress(OSError):  # a folder that is still in use
                    path.rmdir() if path.is_dir() else path.unlink()


def _digests(paths: Iterable[str | Path]) -> list[str]:
    files = filter(os.path.isfile, paths)
    return [hashlib.sha256(Path(path).read_bytes()).hexdigest() for path in files]


@functools.cache
def _toolchain(compiler: str) -> list[str]:
    version = subprocess.run([compiler, "--version"], capture_output=True).stdout
    runtime, ours = Path(installation.runtime_file("")), Path(__file__).parent.parent
    files = sorted([*runtime.rglob("*"), *ours.glob("compiler/*.py"), *ours.glob("abi/*.py")])
    return [compiler, version.hex(), installation.command(), *_digests(files)]
