"""fairwing features"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairwing.campaign.inspection import features_of
from fairwing.cli import summary, targets, terminal
from fairwing.compiler.build import DEFAULT_SANITIZERS
from fairwing.model import Location


def features(
    paths: Annotated[
        list[Path], typer.Argument(metavar="TARGET FILE", help="The target, then one input.")
    ],
    as_json: targets.Json = False,
    cflags: targets.Cflags = "",
    sanitize: targets.Sanitize = DEFAULT_SANITIZERS,
    env: targets.Env = None,
    timeout: targets.Timeout = None,
    memory: targets.Memory = targets.DEFAULT_MEMORY,
) -> None:
    """Show the edges and constant data that one input covers."""
    target_paths, input_paths = targets.split_target(paths)
    options = targets.TargetOptions(target_paths, cflags, sanitize, env, timeout, memory)
    data = targets.read_one_input(input_paths)
    with options.built() as target:
        found = features_of(target, data)
    if as_json:
        terminal.print_json(found)
        return
    terminal.result(f"{len(found['edges']):,} edges", "bold")
    for edge in found["edges"]:
        terminal.result(f"  {edge['hits']:>4} x  {_where(edge)}")
    terminal.result(f"{len(found['data']):,} data features", "bold")
    for feature in found["data"]:
        detail = "" if feature.get("constant") is None else f", against {feature['constant']:#x}"
        detail += ", matched" if feature["matched"] else ""
        terminal.result(
            f"  {feature['bits']:>4} bits  {feature['kind']:<17}  {_where(feature)}{detail}"
        )


def _where(feature: dict[str, Any]) -> str:
    if "symbol" in feature:
        return terminal.one_line(f"{feature['symbol']}+{feature['offset']}")
    return summary.place(Location(**feature["location"])) if feature["location"] else "(no line)"
