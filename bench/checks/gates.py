"""Comparisons on decoded fields, in shapes that the search was not tuned on."""

import re

from bench.checks.scratch import compile_file, on_each_core, scratch_folder, status_of, timed
from bench.programs import resolve
from bench.tables import markdown
from bench.workspace import BENCH, Workspace

_SOURCE = BENCH / "harnesses" / "gates.c"


def gates(work: Workspace) -> str:
    """Seconds to pass each gate from no seeds, of at most 10, and the same without the solver."""
    with scratch_folder(work, "gates") as folder:

        def row(name: str) -> list[str]:
            flags = f"-DGATE={name}", "-Wl,--no-as-needed", "-lm"
            harness, cells = compile_file(_SOURCE, folder / name, "fairwing-cc", *flags), [name]
            for without in ("", "solve"):
                out = folder / f"{name}-{without}.out"
                options = f"--out={out}", "--time=10", "--seed=1", "--stop-on-finding"
                timed(
                    [
                        "env",
                        f"FAIRWING_WITHOUT={without}",
                        *resolve(["fairwing", "fuzz", harness, *options]),
                    ],
                    (0, 1),
                )
                status = status_of(out)
                cells.append(f"{status['seconds']:.1f}" if status["findings"] else "-")
            return cells

        rows = on_each_core(row, re.findall(r"^GATE_OF\((\w+)", _SOURCE.read_text(), re.MULTILINE))
    passed = [str(sum(row[at] != "-" for row in rows)) for at in (1, 2)]
    return markdown(["Gate", "fairwing", "without solve"], [*rows, ["passed", *passed]])
