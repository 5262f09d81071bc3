"""Campaigns that cannot be written to, and those on another machine's disk."""

import contextlib
import json
import sqlite3
import subprocess
from pathlib import Path

from support import BIN, needs_namespaces

from fairwing.model.findings import Status
from fairwing.store import database
from fairwing.store.file_systems import is_remote
from fairwing.store.folder import Folder


@needs_namespaces
def test_a_read_only_mount_is_read_with_what_its_journal_holds():
    with Folder(Path("out"), writable=True) as folder:
        folder.set_status(Status(executions=7))
        folder.database.commit()
        subprocess.run(["cp", "-r", "out", "artifact"], check=True)  # as a kill would leave it
    assert Path("artifact/campaign.db-wal").stat().st_size
    script = f"mount --bind -o ro artifact artifact && ! touch artifact/x && {BIN}/fairwing status artifact --json"  # fmt: skip
    said = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)
    assert json.loads(said.stdout)["executions"] == 7, said.stderr


def test_the_nearest_mount_says_whether_a_path_is_remote():
    Path("mounts").write_text(
        "a / ext4 rw 0 0\nb:/x /my\\040net nfs4 rw 0 0\nc /my\\040net/local tmpfs rw 0 0\n"
    )
    paths = "/my net/a", "/my net/local/a", "/my network"
    assert [is_remote(Path(each), Path("mounts")) for each in paths] == [True, False, False]


def test_a_campaign_that_has_moved_to_a_remote_disk_gives_up_its_wal(monkeypatch):
    def mode():
        with (
            Folder(Path("out"), True),
            contextlib.closing(sqlite3.connect("out/campaign.db")) as db,
        ):
            return db.execute("PRAGMA journal_mode").fetchone()[0]

    assert mode() == "wal"
    monkeypatch.setattr(database, "is_remote", lambda path: True)
    assert mode() == "delete"
