"""The text of source files, for a report to show."""

import os
from pathlib import Path

from fairwing.model.program import Location

MAX_FILE_BYTES = 32 << 20


class SourceFiles:
    def __init__(self, built_before: float | None) -> None:
        """`built_before` is a time after which an edit makes the lines doubtful."""
        self._built_before = built_before
        self._read: dict[str, tuple[list[bytes], str]] = {}

    def read(self, path: str) -> tuple[list[bytes], str]:
        """Its lines, and what is wrong with them."""
        if path not in self._read:
            self._read[path] = self._load(Path(path))
        return self._read[path]

    def _load(self, path: Path) -> tuple[list[bytes], str]:
        try:
            status = path.stat()
            if not path.is_file() or status.st_size > MAX_FILE_BYTES:
                return [], "It is not a file of at most 32 MiB."
            lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
        except (OSError, ValueError) as error:
            return [], f"Its source cannot be read: {getattr(error, 'strerror', error)}."
        is_edited = self._built_before and status.st_mtime > self._built_before
        return (
            lines,
            "It has changed since the last run began, so lines may have moved."
            if is_edited
            else "",
        )

    def excerpt(self, location: Location, context: int) -> list[tuple[int, str]]:
        lines, _ = self.read(location.file)
        numbers = range(
            max(1, location.line - context), min(len(lines), location.line + context) + 1
        )
        return [(number, lines[number - 1][:300].decode(errors="replace")) for number in numbers]


def shortener(paths: list[str]) -> dict[str, str]:
    """Without the folders that a file shares with this one, or with all the others."""
    here = os.getcwd().rstrip("/") + "/"  # noqa: PTH109
    others = [path for path in paths if not path.startswith(here) and path.startswith("/")]
    shared = os.path.commonpath([str(Path(path).parent) for path in others]) if others else ""
    return {
        path: path.removeprefix(here if path.startswith(here) else shared.rstrip("/") + "/")
        for path in paths
    }
