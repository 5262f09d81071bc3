"""The fairwing command: its subcommands, and how errors become exit statuses."""

import gc
import importlib
import os
import signal
import sys
import traceback
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

from fairwing import installation, terminal
from fairwing.errors import STOPPED_TOO_SOON, explained

# Each is a function in the module of that name.
_COMMANDS = (
    "fuzz init status findings report replay export shrink bisect merge harness features mask"
)
_COMMANDS += " doctor"
_INTERRUPTED = 130
_LIBFUZZER_INTERRUPTED = 72


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        terminal.result(f"fairwing {metadata.version('fairwing')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Fuzz C, C++ and Python code with data coverage and rare-branch masks."""


class _Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """As each argument is written, since some releases of Typer add brackets and dots."""
        arguments = (each for each in self.params if each.param_type_name == "argument")
        return ["[OPTIONS]", *(str(each.metavar) for each in arguments)]


def _import_numpy() -> None:
    # NumPy's linear algebra is never used, and would start a thread for each core.
    inherited = os.environ.get("OPENBLAS_NUM_THREADS")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import numpy  # noqa: F401

    if inherited is None:
        del os.environ["OPENBLAS_NUM_THREADS"]  # the target's environment is the user's


def _application(arguments: list[str]) -> typer.Typer:
    """With only the command that is asked for, since loading the others takes longer than most."""
    names = _COMMANDS.split()
    application = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    application.callback()(_root)
    for name in [each for each in names if [each] == arguments[:1]] or names:
        module = importlib.import_module(f"fairwing.cli.{name}")
        application.command(cls=_Command)(getattr(module, name))
    return application


def _fail(message: str, status: int) -> NoReturn:
    terminal.remark(f"fairwing: {message}")
    sys.exit(status)


def _run(arguments: list[str]) -> None:
    if arguments[:1] == ["--confine-harness"]:  # from a harness: see runtime/libfuzzer/handover.c
        from fairwing.libfuzzer.confining import start_again

        if isinstance(result := start_again(arguments[1:]), int):
            sys.exit(result)
        arguments = sys.argv[1:] = ["--as-libfuzzer", *result]
    _import_numpy()
    # A campaign makes many objects that last and hardly any cycles, so collecting is waste.
    gc.freeze()
    gc.set_threshold(100_000)
    if arguments[:1] == ["--as-libfuzzer"]:
        from fairwing.libfuzzer.command import run

        sys.exit(run(arguments[1:]))
    from fairwing.targets.recognise import names_program

    program: list[str] = []
    if "--" in arguments and names_program(arguments[(at := arguments.index("--")) + 1 :]):
        arguments, program = arguments[:at], arguments[at + 1 :]
    _application(arguments)(arguments, prog_name="fairwing", obj=program)


def _open_closed_streams() -> None:
    """Such as `2>&-` leaves. The next file to be opened would take their place."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("r+"))  # noqa: SIM115


def main() -> None:
    _open_closed_streams()
    if problem := installation.platform_problem():
        _fail(problem, 2)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    try:
        _run(sys.argv[1:])
    except (KeyboardInterrupt, SystemExit) as end:
        if isinstance(end, SystemExit) and end.code != _INTERRUPTED:
            raise
        if sys.argv[1:2] == ["fuzz"]:  # a run that has begun catches the signal for itself
            _fail(STOPPED_TOO_SOON, 2)
        sys.exit(_LIBFUZZER_INTERRUPTED if sys.argv[1:2] == ["--as-libfuzzer"] else _INTERRUPTED)
    except Exception as error:
        if refusal := explained(error):
            _fail(str(refusal), 2)
        if os.environ.get("FAIRWING_TRACEBACK"):
            traceback.print_exc()
        _fail(f"internal error: {error!r}. Please report it; FAIRWING_TRACEBACK=1 shows where", 3)
