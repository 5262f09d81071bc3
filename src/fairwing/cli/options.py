"""The options that every command with a TARGET has."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from fairwing.launch.targets import TargetSettings


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def paths_argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=f"{text} A whole program goes last, after --.")


Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Repeated = list[str] | None

_SHARED = {
    "cflags": Annotated[str, option("FLAGS", "More flags for building sources.")],
    "sanitize": Annotated[str, option("LIST", "Sanitizers to build sources with, or none.")],
    "env": Annotated[Repeated, option("NAME=VALUE", "Set a variable for the target. Repeatable.")],
    "timeout": Annotated[str | None, option("TIME", "Limit for one input; else from the target.")],
    "memory": Annotated[str | None, option("SIZE", "Memory limit for the target; else 2G.")],
    "suffix": Annotated[str, option(".EXT", "How the name of the file for @@ ends.")],
    "allow": Annotated[Repeated, option("EXCEPTION", "Python: not a finding. Repeatable.")],
    "include": Annotated[Repeated, option("MODULE", "Python: instrument only these. Repeatable.")],
    "exclude": Annotated[Repeated, option("MODULE", "Python: leave these alone. Repeatable.")],
}


def takes_target(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command the shared options, which it receives as its first parameter."""
    keyword = inspect.Parameter.KEYWORD_ONLY
    own = list(inspect.signature(command).parameters.values())[1:]
    parameters = [inspect.Parameter("context", keyword, annotation=typer.Context)]
    parameters += [parameter.replace(kind=keyword) for parameter in own]
    for name, annotation in _SHARED.items():
        default = getattr(TargetSettings, name)
        default = None if default == () else default
        parameters.append(inspect.Parameter(name, keyword, default=default, annotation=annotation))

    @functools.wraps(command)
    def with_settings(context: typer.Context, **arguments: Any) -> None:
        shared = {name: value for name in _SHARED if (value := arguments.pop(name)) is not None}
        command(TargetSettings(**shared, program=context.obj or ()), **arguments)

    with_settings.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_settings.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_settings
