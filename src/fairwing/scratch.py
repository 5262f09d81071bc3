"""A temporary folder that is removed even if this process is killed."""

import contextlib
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

# It waits for the end of its input. A dying target may still be making a file the first time.
_JANITOR = 'read line; rm -rf "$0" || { sleep 1; rm -rf "$0"; }'


@contextlib.contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[Path]:
    path = Path(parent or tempfile.gettempdir(), f"fairwing-{secrets.token_hex(8)}")
    with subprocess.Popen(
        ["/bin/sh", "-c", _JANITOR, path],
        env={"PATH": "/usr/bin:/bin"},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as janitor:
        path.mkdir(0o700)
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)
            janitor.kill()  # a fork of this process may hold the pipe open
