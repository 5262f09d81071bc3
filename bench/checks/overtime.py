"""Whether --time holds when triage has far more work than the run has time."""

from pathlib import Path

from bench.checks.scratch import compile_body, scratch_folder, timed
from bench.tables import markdown
from bench.workspace import Workspace

_FINDINGS, _SECONDS = 50, 20
_FAILURES = {
    "crashes that take 0.05 s": "usleep(50000); sink = data[size + {}];",
    "hangs": "for (;;) sink = {};",
    "crashes that do not repeat": "usleep(50000); if (clock() % 4 == 0) sink = data[size + {}];",
}
_PYTHON = "exceptions that take 0.05 s"


def _target(folder: Path, shape: str) -> str | Path:
    """Its input's first byte chooses among the findings."""
    if shape == _PYTHON:
        lines = (
            f"    if data[:1] == bytes([{at}]): time.sleep(0.05); raise KeyError({at})\n"
            for at in range(_FINDINGS)
        )
        (folder / "slow.py").write_text("import time\ndef f(data):\n" + "".join(lines))
        return f"{folder / 'slow.py'}:f"
    lines = (
        f"if (size && *data == {at}) {{ {_FAILURES[shape].format(at % 8)} }}\n"
        for at in range(_FINDINGS)
    )
    body = "int usleep(unsigned); long clock(void);\n" + "".join(lines)
    return compile_body(folder, body, "fairwing-cc", "-O0", "-fsanitize=address")


def overtime(work: Workspace) -> str:
    """Seconds for the whole command under --time 20, with a seed for each of 50 findings."""
    rows = []
    for shape in (*_FAILURES, _PYTHON):
        with scratch_folder(work, "overtime") as folder:
            (seeds := folder / "seeds").mkdir()
            for at in range(_FINDINGS):
                (seeds / str(at)).write_bytes(bytes([at, *range(200)]))
            options = [f"--seeds={seeds}", f"--out={folder / 'out'}", f"--time={_SECONDS}"]
            command = ["fairwing", "fuzz", _target(folder, shape), *options]
            rows.append([shape, *(f"{timed(command, (1,)):.1f}" for _ in range(2))])
    return markdown(["Findings", "first run", "next run"], rows)
