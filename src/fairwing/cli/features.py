"""fairwing features"""

from pathlib import Path
from typing import Annotated, Any

from fairwing import terminal
from fairwing.cli import summary
from fairwing.cli.options import Json, paths_argument, takes_options
from fairwing.cli.watching import watching
from fairwing.engine.inspection import features_of
from fairwing.model.program import Location
from fairwing.options import TargetOptions
from fairwing.store.inputs import read_one_input
from fairwing.targets.recognise import split_target


@takes_options
def features(
    options: TargetOptions,
    paths: Annotated[list[Path], paths_argument("TARGET FILE", "The target, then one input.")],
    as_json: Json = False,
) -> None:
    """Show the edges, constant data and extremes that one input covers."""
    named, input_paths = split_target(paths, options)
    data = read_one_input(input_paths)
    with watching() as view, named.built(view.busy) as target:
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
    terminal.result(f"{len(found['extremes']):,} extremes", "bold")
    for extreme in found["extremes"]:
        terminal.result(f"  {extreme['bits']:>4} bits  {extreme['kind']:<17}  {_where(extreme)}")


def _where(feature: dict[str, Any]) -> str:
    if "symbol" in feature:
        return terminal.one_line(f"{feature['symbol']}+{feature['offset']}")
    return summary.place(Location(**feature["location"])) if feature["location"] else "(no line)"
