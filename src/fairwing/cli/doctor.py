"""fairwing doctor"""

import importlib.util
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import typer

from fairwing import installation, terminal
from fairwing.compiler import toolchain
from fairwing.compiler.build import build_harness
from fairwing.compiler.cache import BuildCache
from fairwing.confinement.layers import in_force
from fairwing.errors import SetupError
from fairwing.model.batches import RunBatch
from fairwing.options import DEFAULT_SANITIZERS, TargetOptions
from fairwing.targets.harness import Harness
from fairwing.worker.worker import Worker

_HARNESS = "int LLVMFuzzerTestOneInput(const char *data, unsigned long size) { return 0; }\n"


def doctor() -> None:
    """Say what is installed, what is missing, and the command that fixes it."""
    terminal.result(f"ok       Python {platform.python_version()} on Linux {platform.machine()}")
    has_clang = _check("C compiler", lambda: _version(toolchain.find_compiler()))
    sound = [
        has_clang and _check("instrumentation", lambda: _try_harness("none")),
        has_clang and _check("ASan and UBSan", lambda: _try_harness(DEFAULT_SANITIZERS)),
        _check("symbolizer", _symbolizer),
        _check("confinement", _confinement),
    ]
    _check("C++ compiler", lambda: _version(toolchain.find_compiler(cxx=True)), needed=False)
    _check("Python targets", _python_probes, needed=False)
    _check("clusters", _ray, needed=False)
    _check("debugger", _debugger, needed=False)
    raise typer.Exit(0 if all(sound) else 2)


def _check(name: str, probe: Callable[[], str], needed: bool = True) -> bool:
    try:
        terminal.result(f"ok       {name}: {probe()}")
    except SetupError as error:
        label, style = ("missing ", "red") if needed else ("optional", "yellow")
        terminal.result(f"{label} {name}: {error}", style)
        return False
    return True


def _version(compiler: str) -> str:
    output = subprocess.run([compiler, "--version"], capture_output=True, text=True).stdout
    if "Free Software Foundation" in output:
        return (
            f"{compiler} (gcc, which gives less feedback than clang: {toolchain.INSTALL_COMMAND})"
        )
    if not (match := re.search(r"clang version ([\d.]+)", output)):
        raise SetupError(f"{compiler} is not clang. Install one: {toolchain.INSTALL_COMMAND}")
    return f"{compiler} (clang {match[1]})"


def _try_harness(sanitizers: str) -> str:
    with tempfile.TemporaryDirectory(prefix="fairwing-") as scratch:
        (source := Path(scratch, "harness.c")).write_text(_HARNESS)
        harness = build_harness([str(source)], "harness", [], sanitizers, BuildCache(Path(scratch)))
        with Worker(Harness(Path(harness), TargetOptions(unconfined=True))) as worker:
            if not worker.run(RunBatch([b""])).traces:
                raise SetupError("a small harness builds but gives no coverage; try another clang")
    return "a small harness builds and runs"


def _confinement() -> str:
    layers = in_force()
    writes = "thrown away" if layers.namespaces else "refused, outside temporary folders"
    gaps = f". With no notifications from seccomp, {', and '.join(layers.gaps)}"
    return f"{layers.name}; a target's writes are {writes}{gaps if layers.gaps else ''}"


def _symbolizer() -> str:
    if not (path := toolchain.find_symbolizer()):
        raise SetupError(
            f"findings need it for their lines. Install it: {toolchain.INSTALL_COMMAND}"
        )
    return path


def _python_probes() -> str:
    installation.python_probes()
    return "the probes are built"


def _ray() -> str:
    if not importlib.util.find_spec("ray"):
        raise SetupError("--cluster needs Ray. In Fairwing's checkout: pip install '.[cluster]'")
    return "Ray is installed"


def _debugger() -> str:
    if not (path := shutil.which("gdb")):
        raise SetupError("replay --gdb needs it. Install it: sudo apt-get install gdb")
    return path
