"""Writes what a command was asked for among the user's own files."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

from fairwing.errors import SetupError

_HEAD_BYTES = 2048


def may_replace(path: Path, mark: str) -> bool:
    """Whether it holds nothing, or has near its start the mark of what Fairwing writes."""
    if not path.is_file():  # or it is a device or a pipe
        return not path.is_dir()
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return not head or mark.encode() in head


def write_all(files: Mapping[Path, bytes]) -> None:
    """Each whole, and none unless there was room for all. A link is written through."""
    partials: dict[Path, Path] = {}
    made: list[Path] = []
    path = None
    try:
        for path, data in files.items():
            if path.exists() and not path.is_file():
                path.write_bytes(data)
                continue
            real = path.resolve()
            made += [at for at in reversed(real.parents) if not at.exists()]
            real.parent.mkdir(parents=True, exist_ok=True)
            partials[real] = real.with_name(f".fairwing-{os.getpid()}-{len(partials)}")
            with partials[real].open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if real.exists():
                partials[real].chmod(real.stat().st_mode)
        for path, partial in partials.items():
            partial.replace(path)
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}") from None
    finally:
        for partial in partials.values():
            with contextlib.suppress(OSError):
                partial.unlink()
        for folder in reversed(made):
            with contextlib.suppress(OSError):  # unless it is empty
                folder.rmdir()
