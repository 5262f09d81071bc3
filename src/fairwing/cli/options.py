"""Turns the description of the options into the parameters of a command."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from fairwing.options import TargetOptions
from fairwing.options.description import Option, spelled

_KEYWORD = inspect.Parameter.KEYWORD_ONLY

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def paths_argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=f"{text} A whole program goes last, after --.")


def takes_options(command: Callable[..., None]) -> Callable[..., None]:
    """The type of the command's first parameter says which options it has, and receives them."""
    first, *own = inspect.signature(command).parameters.values()
    kind: type[TargetOptions] = first.annotation
    shared = TargetOptions.offered()
    offered = dict(sorted(kind.offered().items(), key=lambda item: item[0] in shared))
    parameters = [
        inspect.Parameter("context", _KEYWORD, annotation=typer.Context),
        *(parameter.replace(kind=_KEYWORD) for parameter in own),
        *(_parameter(name, described) for name, described in offered.items()),
    ]

    @functools.wraps(command)
    def with_options(context: typer.Context, **arguments: Any) -> None:
        written = {name: arguments.pop(name) for name in offered}
        command(kind.parse(written, program=tuple(context.obj or ())), **arguments)

    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


def _parameter(name: str, described: Option) -> inspect.Parameter:
    text = described.help + (f" [default: {described.default}]" if described.default else "")
    metavar = described.value.metavar if described.value else None
    kind: Any = list[str] if described.repeats else str if described.value else bool
    annotation = Annotated[kind | None, typer.Option(spelled(name), metavar=metavar, help=text)]
    return inspect.Parameter(name, _KEYWORD, default=None, annotation=annotation)
