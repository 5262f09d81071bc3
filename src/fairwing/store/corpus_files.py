"""corpus/: one file for each entry, named by its SHA-1."""

import contextlib
import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path


def name_of(data: bytes) -> str:
    return hashlib.sha1(data).hexdigest()


class CorpusFiles:
    """Removes a file only if it wrote that file itself, or is told that it may."""

    def __init__(
        self, corpus: Path, write: Callable[[str, bytes], None], removable: Iterable[str] = ()
    ) -> None:
        self._corpus = str(corpus)
        self._write = write
        self._removable = set(removable)
        self._present: set[str] = set()  # hashes of contents, whatever the files are called
        self._names: dict[int, str] = {}  # by entry id
        self._users: Counter[str] = Counter()  # a flaky target can keep the same bytes twice
        self.count = sum(1 for _ in os.scandir(corpus))

    def note_present(self, data: bytes) -> None:
        self._present.add(name_of(data))

    def has(self, name: str) -> bool:
        return name in self._present

    @property
    def names(self) -> Mapping[int, str]:
        """By entry id."""
        return self._names

    def apply(
        self, changes: Mapping[int, bytes | None], others_write: bool = False
    ) -> tuple[list[str], set[str]]:
        """Returns the names added and removed. Writes first, so that a death loses no feature."""
        corpus, added, released = self._corpus, [], []
        for key, data in changes.items():
            if key in self._names:
                released.append(self._names.pop(key))
            if data is not None:
                name = self._names[key] = name_of(data)
                self._users[name] += 1
                if others_write and not self.has(name) and Path(corpus, name).exists():
                    self._present.add(name)
                if name not in self._present:
                    self._write(f"{corpus}/{name}", data)
                    self._present.add(name)
                    added.append(name)
        self._removable.update(added)
        self._users.subtract(released)
        removed = {name for name in released if not self._users[name]}
        for name in removed:
            del self._users[name]
        removed &= self._removable
        for name in removed:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(f"{corpus}/{name}")  # noqa: PTH108 (see write_whole)
        self._removable -= removed
        self._present -= removed
        self.count += len(added) - len(removed)
        return added, removed
