"""Cheap records of what a corpus held at given moments."""

import os
from contextlib import suppress
from pathlib import Path


class Snapshots:
    """Engines delete files that they have superseded, so file times understate early coverage.

    Each file is hard-linked once, which keeps it alive; a snapshot is just a list of the links.
    """

    def __init__(self, corpus: Path, store: Path) -> None:
        self._corpus = corpus
        self._store = store
        self._links: dict[int, Path] = {}  # by inode, which a linked file cannot give up
        self.taken: list[tuple[float, list[Path]]] = []
        store.mkdir()

    def take(self, seconds: float) -> None:
        files = []
        # The folder is missing until the engine has started.
        with suppress(FileNotFoundError), os.scandir(self._corpus) as entries:
            for entry in entries:
                if entry.is_file() and (link := self._link(entry)):
                    files.append(link)
        self.taken.append((seconds, files))

    def _link(self, entry: os.DirEntry[str]) -> Path | None:
        inode = entry.inode()
        if inode not in self._links:
            link = self._store / str(inode)
            try:
                os.link(entry.path, link)
            except FileNotFoundError:  # deleted since the listing
                return None
            self._links[inode] = link
        return self._links[inode]
