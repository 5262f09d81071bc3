"""One budget over many targets."""

import json
import shutil
from pathlib import Path

from bench.build import build, harness_path
from bench.checks.changes import saved_campaign
from bench.checks.scratch import compile_body, on_each_core, scratch_folder, status_of, timed
from bench.coverage import count_branches, input_files
from bench.seeds import seed_folder, targets_with
from bench.tables import markdown
from bench.workspace import Workspace

_SATURATED = ("zlib", "libpng", "demangle", "libpcap")  # these start from a minute's corpus
_SECONDS_EACH = 30
_SMALL_TARGETS, _SMALL_SECONDS = 50, 60


def sharing(work: Workspace) -> str:
    """Branches of eight harnesses with 4 minutes shared by yield, and with 30 s each."""
    targets = targets_with("cold")
    build(work, targets, ["fairwing", "coverage"])
    starts = {target: seed_folder(target, "sanitized", work) for target in targets}
    saved = on_each_core(lambda target: saved_campaign(target, work) / "corpus", _SATURATED)
    starts |= dict(zip(_SATURATED, saved, strict=True))
    with scratch_folder(work, "sharing") as folder:

        def fuzz(way: str) -> None:
            (home := folder / way).mkdir()
            each = f"time = {_SECONDS_EACH}\n" * (way == "even")
            tables = (
                f"[targets.{target}]\n{each}seeds = {json.dumps(str(starts[target]))}\n"
                f"target = {json.dumps(str(harness_path(target, 'fairwing', work)))}\n"
                for target in targets
            )
            total = f"time = {_SECONDS_EACH * len(targets)}\n" * (way == "shared")
            (home / "fairwing.toml").write_text(total + "".join(tables))
            timed(["env", "-C", home, shutil.which("fairwing") or "", "fuzz"], statuses=(0, 1))

        on_each_core(fuzz, ["even", "shared"])

        def branches(target: str, *more: Path) -> int:
            harness = harness_path(target, "coverage", work)
            return count_branches(harness, input_files(starts[target], *more))

        rows = []
        for target in targets:
            even, shared = (folder / way / ".fairwing" / target for way in ("even", "shared"))
            counts = (branches(target, *at) for at in ([], [even / "corpus"], [shared / "corpus"]))
            rows.append([*counts, round(status_of(shared)["seconds"])])
    rows.append([sum(column) for column in zip(*rows, strict=True)])
    cells = [
        [name, *map("{:,}".format, row)] for name, row in zip([*targets, "all"], rows, strict=True)
    ]
    return markdown(["Target", "at the start", "30 s each", "shared", "seconds when shared"], cells)


def switching(work: Workspace) -> str:
    """The part of a run of 50 small sanitized harnesses in which none of them is being fuzzed."""
    with scratch_folder(work, "switching") as folder:
        body = 'if (size > 3 && !memcmp(data, "key", 3)) sink = data[3];'
        harness = compile_body(folder, body, "fairwing-cc", "-fsanitize=address")
        (folder / "all").mkdir()
        for number in range(_SMALL_TARGETS):
            shutil.copy(harness, folder / "all" / f"harness-{number}")
        out = folder / "out"
        wall = timed(["fairwing", "fuzz", folder / "all", "--out", out, f"--time={_SMALL_SECONDS}"])
    row = [
        str(_SMALL_TARGETS),
        str(_SMALL_SECONDS),
        f"{wall:.1f}",
        f"{1 - _SMALL_SECONDS / wall:.1%}",
    ]
    return markdown(["Targets", "--time", "wall seconds", "starting, switching and ending"], [row])
