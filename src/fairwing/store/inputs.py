"""Reads inputs from files, folders and zip archives. Nothing here writes."""

import functools
import lzma
import os
import stat
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fairwing.abi.protocol import MAX_INPUT_BYTES
from fairwing.errors import SetupError
from fairwing.store.folder import is_campaign

# A damaged zip may give any of these but the first.
_UNREADABLE = (OSError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError)
_UNREADABLE += (struct.error, OverflowError, lzma.LZMAError)  # type: ignore[assignment]
# What tools keep in a folder of inputs, and a campaign in one that lies under its seeds.
_NO_INPUTS = (".git", ".hg", ".svn", ".fairwing", ".state")
_AFL_INPUT_FOLDERS = ("queue", "crashes", "hangs")


class Source(NamedTuple):
    name: str
    size: int
    reader: Callable[[], bytes]

    def read(self) -> bytes:
        try:
            return self.reader()
        except _UNREADABLE as error:
            raise _unreadable(self.name, error) from None


def _unreadable(name: str | Path, error: Exception) -> SetupError:
    if reason := getattr(error, "strerror", None):
        return SetupError(f"cannot read {name}: {reason}. Check the path and its permissions")
    return SetupError(f"cannot read {name}: {error}. It may be damaged; make it again")


def _read_file(path: str, size: int) -> bytes:
    with open(path, "rb") as file:  # noqa: PTH123 (there may be hundreds of thousands)
        return file.read(size)  # no more than was checked against the length limit


def in_memory(name: str, data: bytes) -> Source:
    return Source(name, len(data), lambda: data)


def _file(path: str, size: int) -> Source:
    return Source(path, size, functools.partial(_read_file, path, size))


class Inputs:
    """The inputs under some paths. `scan` returns those that it has not returned before."""

    def __init__(
        self,
        paths: Iterable[Path],
        opens_archives: bool = True,
        note: Callable[[str], None] = lambda text: None,
        campaign: Path | None = None,
    ) -> None:
        """`note` is told once of each thing in a folder that is passed over, but for `campaign`."""
        self._campaign = campaign and os.path.realpath(campaign)
        self._paths, self._note = list(paths), functools.cache(note)
        self._walked: set[str] = set()  # in this scan, with no links in their names
        self._opens_archives = opens_archives
        self._sizes: dict[str, int] = {}
        self._folder_times: dict[str, int] = {}
        self._may_be_growing = False

    def scan(self) -> list[Source]:
        is_first = not self._folder_times
        self._folder_times.clear()
        self._walked.clear()
        found = [source for path in self._paths for source in self._list(path)]
        fresh = [source for source in found if self._sizes.get(source.name) != source.size]
        self._sizes.update((source.name, source.size) for source in fresh)
        # A file may have been caught half written.
        self._may_be_growing = bool(fresh) and not is_first
        return fresh

    def have_changed(self) -> bool:
        """Whether a folder has gained or lost a file since the last scan."""
        try:
            return self._may_be_growing or any(
                Path(at).stat().st_mtime_ns != ns for at, ns in self._folder_times.items()
            )
        except OSError:
            return True

    def _list(self, path: Path) -> Iterator[Source]:
        try:
            status = path.stat()
            if stat.S_ISDIR(status.st_mode):
                yield from self._walk(str(path))
            elif not stat.S_ISREG(status.st_mode):
                raise SetupError(f"{path} is not a file, a folder or a zip archive")
            elif self._opens_archives and path.suffix.lower() == ".zip":
                yield from _members(zipfile.ZipFile(path))
            else:
                path.open("rb").close()
                yield _file(str(path), status.st_size)
        except _UNREADABLE as error:
            raise _unreadable(getattr(error, "filename", None) or path, error) from None

    def _walk(self, folder: str) -> Iterator[Source]:
        if (real := os.path.realpath(folder)) in self._walked or real == self._campaign:
            return
        self._walked.add(real)
        self._folder_times[folder] = Path(folder).stat().st_mtime_ns
        if _is_afl_output(folder):
            for name in filter(lambda name: Path(folder, name).is_dir(), _AFL_INPUT_FOLDERS):
                found = self._walk(f"{folder}/{name}")
                yield from (each for each in found if not each.name.endswith("/README.txt"))
            return
        for item in sorted(os.scandir(folder), key=lambda item: item.name):
            try:
                if item.is_file():
                    yield _file(item.path, item.stat().st_size)
                elif reason := _why_not_entered(item, real):
                    self._note(f"passed over {item.path}, as {reason}")
                else:
                    yield from self._walk(item.path)
            except FileNotFoundError:
                continue  # another fuzzer is at work in this folder
            except OSError as error:  # such as a loop of links
                self._note(f"passed over {item.path}: {error.strerror}")


def _why_not_entered(item: os.DirEntry[str], real_folder: str) -> str | None:
    if not item.is_dir():
        return "it is a link to nothing" if item.is_symlink() else "it is no file or folder"
    if item.is_symlink() and Path(real_folder).is_relative_to(os.path.realpath(item)):
        return "it is a link to a folder that holds it"
    if item.name in _NO_INPUTS or (item.name.startswith(".") and is_campaign(Path(item))):
        return "it belongs to a tool; to have its files, name it"
    return None


def _is_afl_output(folder: str) -> bool:
    """Of one instance of AFL++, which keeps its statistics beside its inputs."""
    return Path(folder, "queue").is_dir() and any(
        Path(folder, name).is_file() for name in ("fuzzer_stats", "fuzzer_setup", "plot_data")
    )


def _members(archive: zipfile.ZipFile) -> Iterator[Source]:
    for member in archive.infolist():
        if not member.is_dir() and not member.filename.startswith("__MACOSX/"):
            reader = functools.partial(_read_member, archive, member)
            yield Source(f"{archive.filename}:{member.filename}", member.file_size, reader)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as file:
        return file.read(member.file_size)


def read_in_chunks(
    sources: Sequence[Source], max_length: int, warn: Callable[[str], None]
) -> Iterator[list[tuple[Source, bytes]]]:
    """A few at a time, so that memory does not grow with their number. Names each one skipped."""
    chunk: list[tuple[Source, bytes]] = []
    chunk_bytes = 0
    for source in sources:
        try:
            if source.size > max_length:
                raise SetupError(
                    f"{source.name} has {source.size:,} bytes, "
                    f"and the length limit is {max_length:,}"
                )
            chunk.append((source, source.read()))
        except SetupError as error:
            warn(f"skipped an input: {error}")
            continue
        chunk_bytes += source.size
        if len(chunk) == 128 or chunk_bytes > 1 << 20:
            yield chunk
            chunk, chunk_bytes = [], 0
    if chunk:
        yield chunk


def input_files(paths: list[Path], note: Callable[[str], None] = lambda text: None) -> list[Source]:
    sources = Inputs(paths, opens_archives=False, note=note).scan()
    for source in sources:
        if source.size > MAX_INPUT_BYTES:
            raise SetupError(f"{source.name} is over the limit of 64 MiB for an input")
    return sources


def read_one_input(paths: list[Path]) -> bytes:
    if len(paths) > 1 or paths[0].is_dir():
        raise SetupError("this command takes one input file after the target")
    return input_files(paths)[0].read()
