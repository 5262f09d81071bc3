"""corpus/: one file for each entry, named by its SHA-1."""

import contextlib
import hashlib
import os
from collections import Counter
from collections.abc import Mapping

from fairwing.store.folder import Folder


def name_of(data: bytes) -> str:
    return hashlib.sha1(data).hexdigest()


class CorpusFiles:
    """Removes a file only if Fairwing wrote it in the same context: this build, guided this way.

    Anything else may matter for reasons that this run cannot see. A person may have added it, or
    it may hold features of another build.
    """

    def __init__(self, folder: Folder, context: str) -> None:
        self._folder = folder
        self._context = context
        self._removable = folder.database.entries_written_in(context)
        self._present: set[str] = set()  # hashes of contents, whatever the files are called
        self._names: dict[int, str] = {}  # by entry id
        self._users: Counter[str] = Counter()  # a flaky target can keep the same bytes twice
        self.count = sum(1 for _ in os.scandir(folder.corpus))

    def note_present(self, data: bytes) -> None:
        self._present.add(name_of(data))

    def apply(self, changes: Mapping[int, bytes | None]) -> None:
        """Writes before it removes, so that a death at any point loses no feature."""
        corpus, added, released = str(self._folder.corpus), [], []
        for key, data in changes.items():
            if key in self._names:
                released.append(self._names.pop(key))
            if data is not None:
                name = self._names[key] = name_of(data)
                self._users[name] += 1
                if name not in self._present:
                    self._folder.write(f"{corpus}/{name}", data)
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
                os.unlink(f"{corpus}/{name}")  # noqa: PTH108 (see Folder.write)
        self._removable -= removed
        self._present -= removed
        self.count += len(added) - len(removed)
        self._folder.database.update_entries(self._context, added, removed)
