"""fairwing mask"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fairwing import terminal
from fairwing.cli.options import Json, paths_argument, takes_options
from fairwing.cli.watching import watching
from fairwing.engine.inspection import mask_of
from fairwing.options import TargetOptions
from fairwing.search.mutate.masks import DELETE, INSERT, OVERWRITE
from fairwing.store.inputs import read_one_input
from fairwing.targets.recognise import split_target

_ROW_BYTES = 16
_ALL = OVERWRITE | DELETE | INSERT
_LETTERS = {"o": OVERWRITE, "d": DELETE, "i": INSERT}


@takes_options
def mask(
    options: TargetOptions,
    paths: Annotated[list[Path], paths_argument("TARGET FILE", "The target, then one input.")],
    at: Annotated[str, typer.Option(metavar="FILE:LINE", help="The code to keep reaching.")],
    as_json: Json = False,
) -> None:
    """Show which bytes of an input must stay for it to reach a line."""
    named, input_paths = split_target(paths, options)
    data = read_one_input(input_paths)
    with watching() as view, named.built(view.busy) as target:
        permits: list[int] = mask_of(target, data, at).tolist()
    if as_json:
        terminal.print_json(
            {
                "overwrite": [bool(permit & OVERWRITE) for permit in permits[:-1]],
                "delete": [bool(permit & DELETE) for permit in permits[:-1]],
                "insert": [bool(permit & INSERT) for permit in permits],
            }
        )
    else:
        _show(data, permits, at)


def _show(data: bytes, permits: list[int], at: str) -> None:
    fixed = sum(not permit & OVERWRITE for permit in permits[:-1])
    terminal.line(f"{fixed:,} of {len(data):,} bytes are fixed for {at}", "bold")
    terminal.result(
        "Under each byte: o may be overwritten, d deleted, i have a byte inserted before."
    )
    skipping = False
    for start in range(0, len(data), _ROW_BYTES):
        row = list(zip(data[start : start + _ROW_BYTES], permits[start:], strict=False))
        is_dull = len(data) > 16 * _ROW_BYTES and all(permit == _ALL for _, permit in row)
        if is_dull and not skipping:
            terminal.result(f"{start:>8}  (all free)")
        if not (skipping := is_dull):
            print(f"{start:>8}  " + " ".join(_cell(byte, permit) for byte, permit in row))
            terminal.result(" " * 10 + " ".join(_letters(permit) for _, permit in row))
    terminal.result(f"Bytes {'may' if permits[-1] & INSERT else 'may not'} be added at the end.")


def _cell(byte: int, permit: int) -> str:
    text = f" {chr(byte)} " if 32 < byte < 127 else f"x{byte:02x}"
    return terminal.styled(text, "green" if permit & OVERWRITE else "fixed", sys.stdout)


def _letters(permit: int) -> str:
    return "".join(letter if permit & bit else "-" for letter, bit in _LETTERS.items())
