"""Keeps the .pyc files of a confined process in Fairwing's cache, where it can write."""

import contextlib
import io
import os
from importlib.machinery import SourceFileLoader
from importlib.util import source_hash

from fairwing.installation import python_cache_folder

_FOLDER = python_cache_folder()
_usual_get_data = SourceFileLoader.get_data


def store(path: str, content: bytes) -> None:
    """In the cache. Not through `open`, which the target may have replaced with a mock."""
    with contextlib.suppress(OSError):  # without a cache it is only slower
        os.makedirs(_FOLDER, 0o700, exist_ok=True)
        with io.BufferedWriter(io.FileIO(partial := f"{path}.{os.getpid()}", "w")) as file:
            file.write(content)
        os.replace(partial, path)


def cached_path(name: bytes) -> str:
    return f"{_FOLDER}/{source_hash(name).hex()}"


def _get_data(loader: SourceFileLoader, path: str) -> bytes:
    """Python checks that what it gets is current, so ours can go first."""
    if isinstance(path, str) and path.endswith(".pyc"):
        with contextlib.suppress(OSError):
            return _usual_get_data(loader, cached_path(os.fsencode(path)))
    return _usual_get_data(loader, path)


def _set_data(loader: SourceFileLoader, path: str, data: bytes, **_: object) -> None:
    store(cached_path(os.fsencode(path)), data)


def redirect() -> None:
    """PYTHONPYCACHEPREFIX would pass over the files that an installer has compiled."""
    for name, method in (("get_data", _get_data), ("set_data", _set_data)):
        setattr(SourceFileLoader, name, method)
