"""What identifies a trial, what it measured, and how that is stored."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bench.workspace import write_record

RESULT_FILE = "result.json"


@dataclass(frozen=True, order=True)
class Trial:
    start: str
    seconds: int
    target: str
    engine: str
    number: int  # from 1

    def folder(self, results: Path) -> Path:
        engine = self.engine.replace(":", "@")  # colons separate the paths in many variables
        return results / f"{self.start}-{self.seconds}s" / self.target / engine / str(self.number)


@dataclass(frozen=True)
class Result:
    trial: Trial
    branches: int
    executions: int
    corpus: int  # files that the engine saved
    corpus_bytes: int = 0
    crashes: int = 0
    restarts: int = 0
    branches_total: int = 0
    failed_in_replay: int = 0
    settings: list[str] = field(default_factory=list)  # the engine's options and environment
    timeline: list[tuple[float, int]] = field(default_factory=list)  # (seconds, branches)
    # Fairwing's Python process without its workers; None for the peers.
    campaign_cpu_seconds: float | None = None
    campaign_peak_rss_mb: float | None = None
    bugs: dict[str, float] = field(default_factory=dict)  # removed checks: seconds to each
    bitmap: int = field(default=0, repr=False)  # the set of covered branches

    @property
    def executions_per_second(self) -> float:
        return self.executions / self.trial.seconds


def save(results: Path, result: Result) -> None:
    record = {**asdict(result), "bitmap": f"{result.bitmap:x}"}
    write_record(result.trial.folder(results) / RESULT_FILE, record)


def load(results: Path) -> list[Result]:
    """Every finished trial under one name. An interrupted trial has no record."""
    loaded = [_read(path) for path in results.glob(f"*/*/*/*/{RESULT_FILE}")]
    return sorted(loaded, key=lambda result: result.trial)


def _read(path: Path) -> Result:
    record = json.loads(path.read_text())
    record["trial"] = Trial(**record["trial"])
    record["timeline"] = [tuple(point) for point in record["timeline"]]
    record["bitmap"] = int(record["bitmap"], 16)
    return Result(**record)
