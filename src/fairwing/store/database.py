"""campaign.db: totals, hit counts, and what is known about the files beside it."""

import contextlib
import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from fairwing.errors import SetupError
from fairwing.store.file_systems import is_remote

FORMAT_VERSION = 4

_SCHEMA = """
BEGIN;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS entries (name TEXT PRIMARY KEY, context TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS hit_counts (build_id TEXT PRIMARY KEY, counts BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS findings (id TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS suspects (input BLOB PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS coverage (name TEXT PRIMARY KEY, data BLOB NOT NULL);
"""


def _bring_up_to_date(connection: sqlite3.Connection, version: int) -> None:
    """In one transaction. 0 is the version of a new file."""
    connection.executescript(_SCHEMA)
    if version:
        from fairwing.store import migrations  # it imports NumPy, which `status` can do without

        migrations.upgrade(connection, version)
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    connection.commit()


class DamagedError(SetupError):
    """The file is not a sound SQLite database."""


class Database:
    """Changes last once `commit` is called."""

    def __init__(self, path: Path, writable: bool) -> None:
        self._path = path
        try:
            self._connection = self._connect(writable)
            # A project has more campaigns than a process may have descriptors.
            self._reconnects = not writable and self._is_on_disk()
            if self._reconnects:
                self._connection.close()
        except sqlite3.OperationalError as error:
            raise SetupError(f"cannot open {path}: {error}") from None
        except sqlite3.DatabaseError:
            raise DamagedError(
                f"{path} is damaged. Run fairwing fuzz on this campaign again to rebuild it; "
                "the corpus and the findings are kept"
            ) from None

    def _connect(self, writable: bool) -> sqlite3.Connection:
        may_write = all(os.access(each, os.W_OK) for each in (self._path, self._path.parent))
        if writable or may_write:
            connection = sqlite3.connect(self._path, timeout=5)
        else:
            connection = self._connect_to_copy()
        try:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise SetupError(
                    f"{self._path} has format {version}, and this Fairwing reads up to "
                    f"{FORMAT_VERSION}. Upgrade Fairwing"
                )
            if connection.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError
            if writable:
                # With a WAL, readers never wait for the campaign, nor a commit for the disk.
                mode = "DELETE" if is_remote(self._path) else "WAL"
                connection.execute(f"PRAGMA journal_mode = {mode}")
                connection.execute("PRAGMA synchronous = NORMAL")
            elif version < FORMAT_VERSION:  # the file is left as it is
                with contextlib.closing(connection) as stored:
                    stored.backup(connection := sqlite3.connect(":memory:"))
            if version < FORMAT_VERSION:
                _bring_up_to_date(connection, version)
        except BaseException:
            connection.close()
            raise
        return connection

    def _connect_to_copy(self) -> sqlite3.Connection:
        """Even to read a journal, which a killed run leaves, SQLite has to write beside it."""
        connection = sqlite3.connect(":memory:")
        with tempfile.TemporaryDirectory(prefix="fairwing-") as scratch:
            for suffix in ("", "-wal", "-journal"):
                with contextlib.suppress(FileNotFoundError):
                    shutil.copyfile(f"{self._path}{suffix}", f"{scratch}/copy{suffix}")
            with contextlib.closing(sqlite3.connect(f"{scratch}/copy")) as copy:
                copy.backup(connection)
        return connection

    def _is_on_disk(self) -> bool:
        return bool(self._connection.execute("PRAGMA database_list").fetchone()[2])

    def _rows(self, query: str, *values: object) -> list[Any]:
        if not self._reconnects:
            return self._connection.execute(query, values).fetchall()
        with contextlib.closing(sqlite3.connect(self._path, timeout=5)) as connection:
            return connection.execute(query, values).fetchall()

    def commit(self) -> None:
        self._connection.commit()

    def close(self) -> None:
        self._connection.close()

    def fact(self, name: str) -> Any:
        """None if it was never set."""
        rows = self._rows("SELECT json FROM facts WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def set_fact(self, name: str, value: Any) -> None:
        self._connection.execute("REPLACE INTO facts VALUES (?, ?)", [name, json.dumps(value)])

    def entries_written_in(self, context: str) -> set[str]:
        rows = self._rows("SELECT name FROM entries WHERE context = ?", context)
        return {name for (name,) in rows}

    def entry_names(self) -> set[str]:
        return {name for (name,) in self._rows("SELECT name FROM entries")}

    def update_entries(self, context: str, added: Iterable[str], removed: Iterable[str]) -> None:
        execute = self._connection.executemany
        execute("REPLACE INTO entries VALUES (?, ?)", [(name, context) for name in added])
        execute("DELETE FROM entries WHERE name = ?", [(name,) for name in removed])

    def hit_counts(self, build_id: str) -> bytes | None:
        rows = self._rows("SELECT counts FROM hit_counts WHERE build_id = ?", build_id)
        return rows[0][0] if rows else None

    def set_hit_counts(self, counts_by_build_id: dict[str, bytes]) -> None:
        query = "REPLACE INTO hit_counts VALUES (?, ?)"
        self._connection.executemany(query, counts_by_build_id.items())

    def forget_hit_counts(self, build_ids: Iterable[str]) -> None:
        query = "DELETE FROM hit_counts WHERE build_id = ?"
        self._connection.executemany(query, [(each,) for each in build_ids])

    def coverage(self) -> dict[str, bytes]:
        return dict(self._rows("SELECT name, data FROM coverage"))

    def set_coverage(self, changed: dict[str, bytes], kept: Collection[str]) -> None:
        execute = self._connection.execute
        for (name,) in execute("SELECT name FROM coverage").fetchall():
            if name not in kept:
                execute("DELETE FROM coverage WHERE name = ?", [name])
        self._connection.executemany("REPLACE INTO coverage VALUES (?, ?)", changed.items())

    def findings(self) -> dict[str, dict[str, Any]]:
        rows = self._rows("SELECT id, json FROM findings ORDER BY rowid")
        return {key: json.loads(text) for key, text in rows}

    def set_finding(self, key: str, fields: dict[str, Any]) -> None:
        """It keeps its place in their order."""
        self._connection.execute(
            "INSERT INTO findings VALUES (?, ?) "
            "ON CONFLICT (id) DO UPDATE SET json = excluded.json",
            [key, json.dumps(fields)],
        )

    def suspects(self) -> list[tuple[bytes, Any]]:
        rows = self._rows("SELECT input, json FROM suspects ORDER BY rowid")
        return [(data, json.loads(text)) for data, text in rows]

    def add_suspect(self, data: bytes, details: Any) -> None:
        self._connection.execute("REPLACE INTO suspects VALUES (?, ?)", [data, json.dumps(details)])

    def remove_suspect(self, data: bytes) -> None:
        self._connection.execute("DELETE FROM suspects WHERE input = ?", [data])
