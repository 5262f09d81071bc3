"""Checks of the rare-branch masks on real libraries."""

import re
import time

from bench.build import harness_path
from bench.checks.scratch import running, scratch_folder
from bench.coverage import source_coverage
from bench.seeds import seed_folder
from bench.snapshots import Snapshots
from bench.tables import markdown
from bench.workspace import Workspace
from fairwing.campaign.campaign import Campaign
from fairwing.cli.progress import PlainLines
from fairwing.engine.budget import Budget
from fairwing.engine.plan import Plan
from fairwing.options import FuzzOptions
from fairwing.options.values import Rare
from fairwing.store.folder import Folder
from fairwing.store.inputs import Inputs
from fairwing.targets.harness import Harness

_SHADOW_SECONDS = 30
_ATTLIST_TRIALS = 5
_ATTLIST_SECONDS = 300
_POLL_SECONDS = 5


def shadow(work: Workspace) -> str:
    """Table 2 of the FairFuzz paper: the share of mutants that keep their target."""
    rows = []
    for name in ("libxml2", "sqlite", "libpng"):
        target = Harness(harness_path(name, "fairwing", work))
        for trim in (False, True):  # no option turns trimming off, so this runs the campaign itself
            seeds = Inputs([seed_folder(name, "cold", work)])
            options = FuzzOptions(rare=Rare.ONLY, shadow=True, trims_before_masking=trim, seed=1)
            plan = Plan(target, options, Budget(_SHADOW_SECONDS), seeds, seeds.scan())
            with scratch_folder(work, "shadow") as path, Folder(path, writable=True) as folder:
                shares = Campaign(plan, folder, PlainLines()).run().status.shadow or {}
            figures = [f"{share:.1%}" for arms in shares.values() for share in arms.values()]
            rows.append([name, "yes" if trim else "no", *figures])
    header = ["Target", "trimmed", "sweep, masked", "sweep, plain", "havoc, masked", "havoc, plain"]
    return markdown(header, rows)


def attlist(work: Workspace) -> str:
    """Seconds until libxml2 accepts an attribute type in <!DOCTYPE and <!ATTLIST, by llvm-cov."""
    harness, seeds = harness_path("libxml2", "fairwing", work), seed_folder("libxml2", "cold", work)
    text = (work.source("libxml2") / "parser.c").read_text(errors="replace")
    accepts = re.compile(r"return\(XML_ATTRIBUTE_(CDATA|ID|ENTIT|NMTOKEN)")
    wanted = {("parser.c", n) for n, line in enumerate(text.split("\n"), 1) if accepts.search(line)}
    rows = []
    for trial in range(1, _ATTLIST_TRIALS + 1):
        with scratch_folder(work, "attlist") as folder:
            options = ["--seeds", str(seeds), "--seed", str(trial)]
            snapshots = Snapshots(folder / "out/corpus", folder / "snapshots")
            result, began = "not reached", time.monotonic()
            with running(["fairwing", "fuzz", harness, "--out", folder / "out", *options]):
                while (elapsed := time.monotonic() - began + _POLL_SECONDS) < _ATTLIST_SECONDS:
                    time.sleep(_POLL_SECONDS)
                    snapshots.take(elapsed)  # the campaign removes files as it refines them
                    _, files = snapshots.taken[-1]
                    if wanted & source_coverage("libxml2", *files, work=work).lines:
                        result = f"under {elapsed:.0f}"
                        break
            rows.append([str(trial), result])
    return markdown(["Trial", "seconds"], rows)
