"""Keeps objects, so that each is made once, and again only when it may differ."""

import contextlib
import functools
import hashlib
import os
import re
import subprocess
import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from fairwing import installation
from fairwing.compiler.driver.arguments import MACROS, with_engine_replaced, with_response_files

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

    def __init__(self, folder: Path) -> None:
        self.folder = folder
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
            self._used.add(name)
        return str(path)

    def drop_unused(self) -> None:
        for path in sorted(self.folder.rglob("*"), reverse=True):
            if str(path.relative_to(self.folder)) not in self._used:
                with contextlib.suppress(OSError):  # a folder that is still in use
                    path.rmdir() if path.is_dir() else path.unlink()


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
