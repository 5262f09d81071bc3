"""The work folder, which holds every download, build and result."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
DEFAULT_ROOT = BENCH.parent / ".bench"
PEERS_FOLDER = Path(os.environ.get("BENCH_PEERS", DEFAULT_ROOT / "peers")).resolve()


class BenchError(Exception):
    """A failure whose message tells the user all there is to know."""


@dataclass(frozen=True)
class Workspace:
    root: Path = DEFAULT_ROOT

    def __post_init__(self) -> None:
        # Compilers and engines run in other folders, so relative paths would break.
        object.__setattr__(self, "root", self.root.resolve())

    def source(self, target: str) -> Path:
        return self.root / "sources" / target

    def build(self, target: str, flavour: str) -> Path:
        return self.root / "builds" / target / flavour

    def seeds(self, target: str, start: str) -> Path:
        return self.root / "seeds" / target / start

    def removed(self, target: str) -> Path:
        return self.root / "removed" / target

    def results(self, name: str) -> Path:
        return self.root / "results" / name

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Keep other threads and commands out of one step, such as one build."""
        path = self.root / "locks" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield


DEFAULT_WORKSPACE = Workspace()


def write_record(path: Path, record: object) -> None:
    """Write JSON all at once: a record's existence is what marks a step as finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(record, indent=1) + "\n")
    partial.replace(path)


def record_key(*recipe: object) -> str:
    """Sums up what a step was made from, so that a change makes its record stale."""
    return hashlib.sha256(repr(recipe).encode()).hexdigest()


def is_current(record: Path, key: str) -> bool:
    return record.exists() and json.loads(record.read_text())["key"] == key
