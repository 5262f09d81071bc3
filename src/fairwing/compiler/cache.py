"""Keeps objects, so that each is made once, and again only when it may differ."""

import contextlib
import functools
import hashlib
import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from fairwing import installation
from fairwing.compiler.driver.arguments import MACROS, with_engine_replaced, with_response_files

_MOST_KEPT_BYTES, _KEPT_SECONDS, _IN_USE_SECONDS = 2 << 30, 14 * 24 * 3600, 3600
_VARIABLES = ("FAIRWING_EXCLUDE", "FAIRWING_WITHOUT", "AFL_")  # that Fairwing's own pass reads
_WORD = re.compile(rb'"((?:[^"\\\n]|\\.)*)"|(\S+)')  # of a command that a compiler lists
# What is read after preprocessing, and so shows in no text: the assembler's files, and modules.
_READS_MORE = [
    re.compile(rb'\.(?i:incbin\b|include(\s|\\t|")*\\")'),
    re.compile(rb"\n[ \t]*(#pragma clang module |export )?(import|module)\b"),
]


class Key(NamedTuple):
    name: str
    is_complete: bool  # False: the compiler reads something that the name does not stand for


class BuildCache:
    """Goes by contents and never by times, since a fresh checkout has new times."""

    def __init__(self, folder: Path, objects: "BuildCache | None" = None) -> None:
        """`objects` takes those that a later command may use."""
        self.folder, self.objects = folder, objects or self
        self._lock = threading.Lock()
        self._locks: dict[object, threading.Lock] = {}
        self._keys: dict[tuple[str, ...], Key] = {}
        self._used: set[str] = set()
        self._others: dict[Path, BuildCache] = {}

    def other(self, folder: Path) -> "BuildCache":
        """One in another folder, which all who share this one share too."""
        with self._lock:
            return self._others.setdefault(folder, BuildCache(folder))

    def _lock_of(self, thing: object) -> threading.Lock:
        with self._lock:
            return self._locks.setdefault(thing, threading.Lock())

    def key_of_object(self, compiler: str, flags: Sequence[str], source: str) -> Key:
        with self._lock_of(question := (compiler, *flags, source)):
            if question not in self._keys:
                self._keys[question] = _key_of(compiler, with_response_files([*flags]), source)
            return self._keys[question]

    def made(self, name: str, make: Callable[[str], object], is_reusable: bool = True) -> str:
        """The path of this file. `make` writes it, unless that has been done."""
        path = self.folder / name
        with self._lock_of(name):
            if not (path.exists() and (is_reusable or name in self._used)):
                path.parent.mkdir(parents=True, exist_ok=True)
                # The compiler of a run that was killed may still be writing its own.
                make(partial := f"{path}.{os.getpid()}.partial")
                os.replace(partial, path)
            elif path.suffix == ".o":
                path.touch()  # for `drop_old`
            self._used.add(name)
        return str(path)

    def drop_unused(self) -> None:
        for path in sorted(self.folder.rglob("*"), reverse=True):
            if str(path.relative_to(self.folder)) not in self._used:
                with contextlib.suppress(OSError):  # a folder that is still in use
                    path.rmdir() if path.is_dir() else path.unlink()

    def drop_old(self) -> None:
        """The objects that were last used long ago, or before many others."""
        with contextlib.suppress(OSError):  # another run may be at it
            files = [(path.stat(), path) for path in self.folder.glob("*.o")]
            room = _MOST_KEPT_BYTES
            for status, path in sorted(files, key=lambda each: -each[0].st_mtime):
                room -= status.st_size
                age = time.time() - status.st_mtime
                if age > (_KEPT_SECONDS if room > 0 else _IN_USE_SECONDS):
                    path.unlink()


def users_cache() -> BuildCache | None:
    """That outlasts a command, so that a replay compiles only what has changed."""
    cache = BuildCache(Path(installation.cache_folder(), "objects"))
    try:
        cache.folder.mkdir(0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache.folder).close()
    except OSError:  # without it a build is only slower
        return None
    cache.drop_old()
    return cache


def name_for(recipe: object, text: bytes = b"") -> str:
    return hashlib.sha256(ascii(recipe).encode() + text).hexdigest()[:24]


def _key_of(compiler: str, flags: list[str], source: str) -> Key:
    """From the compiler's own account: the commands that it would run, and the text to compile.

    The commands show what wrappers, variables, response files and configuration files add. Any
    word of theirs that names a file stands for its contents, be it a list or the compiler itself.
    """
    command = [compiler, *MACROS, *with_engine_replaced(flags), source]
    listed, text = (
        subprocess.run([*command, *more], stdin=subprocess.DEVNULL, capture_output=True)
        for more in (["-###", "-S", "-o", "-"], ["-E", "-C", "-dD"])
    )
    words = [compiler, *flags]
    for quoted, bare in _WORD.findall(listed.stderr):
        words.append(os.fsdecode(re.sub(rb"\\(.)", rb"\1", quoted) or bare))
    words += sorted(f"{at}={os.environ[at]}" for at in os.environ if at.startswith(_VARIABLES))
    named = (at for word in words for at in {word: 0, word.partition("=")[2]: 0})
    name = name_for([os.getcwd(), _ours(), words, digests(named)], text.stdout)
    has_failed = listed.returncode or text.returncode
    return Key(name, not (has_failed or any(at.search(text.stdout) for at in _READS_MORE)))


def digests(paths: Iterable[str | Path]) -> list[str]:
    return [_digest(at, os.stat(at).st_ctime_ns) for at in paths if os.path.isfile(at)]


@functools.lru_cache(256)  # a compiler is large, and every source names it
def _digest(path: str | Path, _changed_at: int) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except PermissionError:  # a program that may only be run
        return str(_changed_at)


@functools.cache
def _ours() -> list[str]:
    runtime, ours = Path(installation.runtime_file("")), Path(__file__).parent.parent
    files = sorted([*runtime.rglob("*"), *ours.glob("compiler/**/*.py"), *ours.glob("abi/*.py")])
    return [installation.command(), *digests(files)]
