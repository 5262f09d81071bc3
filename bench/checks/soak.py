"""Memory and disk over a long run."""

import re
import time
from pathlib import Path

from bench.build import harness_path
from bench.checks.scratch import running, scratch_folder, status_of
from bench.seeds import seed_folder
from bench.tables import markdown
from bench.workspace import BenchError, Workspace

_MINUTES = (1, 2, 5, 10, 20, 30)


def soak(work: Workspace) -> str:
    """A 30-minute campaign on SQLite."""
    harness, seeds = harness_path("sqlite", "fairwing", work), seed_folder("sqlite", "cold", work)
    rows = []
    with scratch_folder(work, "soak") as folder:
        out, began = folder / "out", time.monotonic()
        with running(["fairwing", "fuzz", harness, "--out", out, "--seeds", seeds]) as campaign:
            for minutes in _MINUTES:
                time.sleep(60 * minutes - (time.monotonic() - began))
                if campaign.poll() is not None:
                    raise BenchError(
                        f"The campaign ended early, with status {campaign.returncode}."
                    )
                status, corpus_bytes = status_of(out), _bytes_under(out / "corpus")
                counts = [status["executions"], status["edges"], status["corpus"]]
                sizes = [corpus_bytes, _bytes_under(out) - corpus_bytes, _peak_bytes(campaign.pid)]
                rows.append(
                    [str(minutes), *(f"{n:,}" for n in counts), *(f"{n / 1e6:.1f}" for n in sizes)]
                )
    header = [
        "Minutes",
        "executions",
        "edges",
        "entries",
        "corpus MB",
        "other files MB",
        "peak memory MB",
    ]
    return markdown(header, rows)


def _bytes_under(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        try:
            total += path.stat().st_size if path.is_file() else 0
        except FileNotFoundError:
            continue  # refined away since it was listed
    return total


def _peak_bytes(pid: int) -> int:
    (kilobytes,) = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) << 10
