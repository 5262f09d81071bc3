"""The campaign folder: where it is, who may write to it, and its totals."""

import contextlib
import dataclasses
import fcntl
import hashlib
import os
import shlex
import time
from collections.abc import Iterable
from pathlib import Path

from fairwing.errors import SetupError
from fairwing.model.changes import ChangedLines
from fairwing.model.findings import Status
from fairwing.model.replay_command import ReplayCommand
from fairwing.store.database import DamagedError, Database

DEFAULT_PARENT = Path(".fairwing")
_DATABASE = "campaign.db"


class Folder(contextlib.ExitStack):
    def __init__(self, path: Path, writable: bool) -> None:
        self.path = path.resolve()
        self.corpus = self.path / "corpus"
        self.findings = self.path / "findings"
        self.tokens = self.path / "learned.dict"
        self.damaged_database: Path | None = None  # where one was moved to
        super().__init__()
        try:
            self.database = self._open_to_write() if writable else self._open_to_read()
        except BaseException:
            self.close()
            raise
        self.callback(self.database.close)

    def _open_to_read(self) -> Database:
        if not is_campaign(self.path):
            raise SetupError(
                f"{self.path} is not a campaign folder; give the --out of fairwing fuzz"
            )
        return Database(self.path / _DATABASE, writable=False)

    def _open_to_write(self) -> Database:
        self.callback(os.close, locked(self.path, "corpus", "findings"))
        path = self.path / _DATABASE
        try:
            return Database(path, writable=True)
        except DamagedError:
            self.damaged_database = path.rename(f"{path}.damaged-{time.time_ns() // 10**9}")
            for suffix in ("-wal", "-shm"):
                Path(f"{path}{suffix}").unlink(missing_ok=True)
            return Database(path, writable=True)

    def write(self, path: str | Path, data: bytes, mode: int = 0o666, lasts: bool = False) -> None:
        write_whole(path, data, f"{self.path}/.partial", mode, lasts)

    def owns(self, path: Path) -> bool:
        path = path.resolve()
        inside = path.relative_to(self.path).parts[:1] if path.is_relative_to(self.path) else ()
        return "".join(inside).startswith((_DATABASE, "corpus", "findings", "target", "learned."))

    def target_name(self) -> str:
        return str(self.database.fact("name") or self.path.name)

    def replay_command(self) -> ReplayCommand | None:
        """None if no run has begun."""
        words = self.database.fact("replay")
        return ReplayCommand(words, self.database.fact("rebuilding") or {}) if words else None

    def status(self) -> Status:
        known = {field.name for field in dataclasses.fields(Status)}
        stored = self.database.fact("status") or {}
        stored["changes"] = (changed := self.changed_lines()) and changed.summary()
        stored["lines"] = lines_of([self])
        return Status(**{name: value for name, value in stored.items() if name in known})

    def changed_lines(self) -> ChangedLines | None:
        """None unless the last run aimed at a change."""
        if not (stored := self.database.fact("changes")):
            return None
        reached, absent = stored
        return ChangedLines({name: dict(at) for name, at in reached.items()}, frozenset(absent))

    def set_changed_lines(self, lines: ChangedLines | None) -> None:
        reached = {name: [*each.items()] for name, each in lines.reached.items()} if lines else {}
        self.database.set_fact("changes", lines and [reached, sorted(lines.absent)])

    def set_status(self, status: Status) -> None:
        self.database.set_fact("status", dataclasses.asdict(status))


def lines_of(folders: Iterable[Folder]) -> dict[str, int] | None:
    """Of the user's own code. One that several targets have counts once."""
    files = [item for each in folders for item in (each.database.fact("lines") or {}).items()]
    reached, total = ({(file, n) for file, lines in files for n in lines[at]} for at in (0, 1))
    return {"reached": len(reached), "total": len(total)} if total else None


def is_campaign(path: Path) -> bool:
    return os.path.isfile(path / _DATABASE)  # noqa: PTH113 (False if it cannot be looked into)


def locked(path: Path, *subfolders: str) -> int:
    """Makes the folder, and returns a descriptor that keeps other runs out while it is open."""
    try:
        with contextlib.ExitStack() as cleanup:
            path.mkdir(parents=True, exist_ok=True)
            cleanup.callback(os.close, lock := os.open(path, os.O_RDONLY))
            # The kernel releases this however the campaign ends, so it is never stale.
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for name in subfolders:
                (path / name).mkdir(exist_ok=True)
            cleanup.pop_all()
            return lock
    except BlockingIOError:
        raise SetupError(
            f"another campaign is running in {path}; stop it, or choose another --out"
        ) from None
    except OSError as error:
        raise SetupError(
            f"cannot use {path} as a campaign folder: {error.strerror}; choose another --out"
        ) from None


def write_whole(
    path: str | Path, data: bytes, partial: str, mode: int = 0o666, lasts: bool = False
) -> None:
    """The file appears whole or not at all. `partial` is a spare name on the same file system.

    One that `lasts` does so through a power cut too, which takes milliseconds.
    """
    try:
        descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        try:
            if mode != 0o666:
                os.fchmod(descriptor, mode)
            while data:
                data = data[os.write(descriptor, data) :]
            if lasts:
                os.fsync(descriptor)
        finally:
            os.close(descriptor)
        os.replace(partial, path)  # noqa: PTH105 (pathlib would double the cost of an entry)
    except OSError as error:
        with contextlib.suppress(OSError):
            Path(partial).unlink()
        raise SetupError(
            f"cannot write {path}: {error.strerror}. What was saved before is intact; "
            "mend that and run the same command again"
        ) from None


def identity_of(source: Path) -> str:
    """Relative where possible, so that a project can move with its campaigns."""
    return os.path.relpath(source.resolve())


def suffixed(name: str, identity: str) -> str:
    return f"{name}-{hashlib.sha1(os.fsencode(identity)).hexdigest()[:8]}"


def default_path(name: str, identity: str) -> Path:
    """The first target of a name gets the plain name, and others a suffix."""
    plain, other = DEFAULT_PARENT / name, DEFAULT_PARENT / suffixed(name, identity)
    if other.exists():
        return other
    try:
        with Folder(plain, writable=False) as folder:
            return plain if folder.database.fact("target") in (None, identity) else other
    except SetupError:
        return plain


def only_campaign() -> Path:
    found = sorted(path.parent for path in DEFAULT_PARENT.glob(f"*/{_DATABASE}"))
    if not found:
        raise SetupError(f"there is no campaign in {DEFAULT_PARENT}/; name its folder")
    if len(found) > 1:
        listing = " ".join(shlex.quote(str(path)) for path in found)
        raise SetupError(f"there are several campaigns; name one of: {listing}")
    return found[0]
