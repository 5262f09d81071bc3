"""fairwing harness"""

from pathlib import Path
from typing import Annotated

import typer

from fairwing import terminal
from fairwing.cli.options import option
from fairwing.errors import SetupError
from fairwing.library.build.finding import flags_of
from fairwing.library.function.functions import function_named, functions_in
from fairwing.options import values
from fairwing.targets.function import PATTERN
from fairwing.targets.target import must_be_file


def harness(
    source: Annotated[
        str, typer.Argument(metavar="FILE[:FUNCTION]", help="C or C++, and one of its functions.")
    ],
    more: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[SOURCE]...", help="Sources of the functions that it calls."),
    ] = None,
    cflags: Annotated[str, option("FLAGS", "The flags that the file needs, such as -I.")] = "",
) -> None:
    """Print a harness for a function, or list those of a file that can have one."""
    flags = values.WORDS.parse("--cflags", cflags)
    if not (match := PATTERN.fullmatch(source) or PATTERN.fullmatch(f"{source}:_")):
        raise SetupError(f"{source} is no C or C++ file; Python functions need no harness")
    for each in (path := Path(match[1]), *(more or ())):
        must_be_file(each)
    flags = *flags_of(path, None), *flags
    others = tuple(each for each in more or () if not each.samefile(path))
    if match[1] == source:
        _list(path, flags, others)
        return
    function, is_one_of_several = function_named(path, match[2], flags, others)
    terminal.result(function.harness(path).removesuffix("\n"))
    if is_one_of_several:
        terminal.remark(f"note: this is for {function.signature}; for another, write FILE:LINE")
    for gap in function.gaps:
        terminal.remark(f"note: there is a gap to fill in: {gap}", "yellow")


def _list(path: Path, flags: tuple[str, ...], sources: tuple[Path, ...]) -> None:
    functions = functions_in(path, flags, sources)
    ready = [each for each in functions if not each.gaps]
    names = [each.signature.name for each in functions]
    for each in ready:
        name, line = each.signature.name, each.signature.line
        target = f"{path}:{name if names.count(name) == 1 else line}"
        size = f"{each.branches:,} branch{'es' * (each.branches != 1)}"
        static = ", static" if each.signature.is_static else ""
        terminal.line(f"{target}  # {each.signature}; {size}{static}")
    if not ready:
        terminal.remark(f"{path} has no function whose signature says enough for a harness")
    if others := len(functions) - len(ready):
        terminal.remark(f"For a skeleton of any of the other {others:,}, give FILE:FUNCTION.")
