"""Runs the tests marked with `@fairwing.fuzz_test`: replays their saved inputs, or fuzzes them."""

import inspect
from pathlib import Path
from typing import Any

import pytest

from fairwing.errors import SetupError
from fairwing.python.marker import MARK
from fairwing.text import inert

_SAVED = "fuzz_inputs"
# Such an input would hang or kill pytest itself, so it is replayed in a worker.
_DANGEROUS = ("crash-", "timeout-", "oom-", "leak-", "exit-")
_NOT_FAILURES = ["Skipped", "XFailed"]


class _Dangerous(bytes):
    pass


def _read(path: Path) -> bytes:
    return (_Dangerous if path.name.startswith(_DANGEROUS) else bytes)(path.read_bytes())


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("fairwing").addoption(
        "--fuzz", metavar="TIME", help="Fuzz each @fairwing.fuzz_test for this long, such as 60s."
    )


def pytest_configure(config: pytest.Config) -> None:
    if (time := config.getoption("fuzz")) is not None:
        from fairwing.launch import values

        try:
            values.duration("--fuzz", time)
        except SetupError as error:
            raise pytest.UsageError(str(error)) from None


def _saved_inputs(path: Path, function: Any) -> Path:
    return Path(path.parent, _SAVED, path.stem, function.__qualname__)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if not hasattr(metafunc.function, MARK):
        return
    parameters = [
        name for name in inspect.signature(metafunc.function).parameters if name != "self"
    ]
    if parameters != ["data"]:
        pytest.fail(
            f"{metafunc.function.__name__} is a fuzz test, so it takes `data: bytes` and nothing "
            "else: fixtures do not exist in a worker",
            pytrace=False,
        )
    if metafunc.config.getoption("fuzz"):
        metafunc.parametrize("data", [b""], ids=["fuzz"])
        return
    folder = _saved_inputs(metafunc.definition.path, metafunc.function)
    files = sorted(path for path in folder.glob("[!.]*") if path.is_file())
    ids = ["empty", *(path.name for path in files)]
    metafunc.parametrize("data", [b"", *map(_read, files)], ids=ids)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    if not hasattr(pyfuncitem.function, MARK):
        return None
    target = f"{pyfuncitem.path}:{pyfuncitem.function.__qualname__}"
    try:
        if time := pyfuncitem.config.getoption("fuzz"):
            problem = _fuzz(pyfuncitem, target, time)
        elif isinstance(pyfuncitem.funcargs["data"], _Dangerous):
            problem = _replay_apart(target, pyfuncitem.funcargs["data"])
        else:
            return None
    except SetupError as error:
        problem = str(error)
    if problem:
        pytest.fail(inert(problem), pytrace=False)
    return True


def _fuzz(item: pytest.Function, target: str, time: str) -> str:
    from fairwing.api import fuzz

    saved = _saved_inputs(item.path, item.function)
    result = fuzz(target, time=time, seeds=[saved] if saved.is_dir() else [], allow=_NOT_FAILURES)
    problems = []
    for finding in result.findings:
        if finding.id in result.failed:
            saved.mkdir(parents=True, exist_ok=True)
            case = saved / f"{finding.kind}-{finding.id}"
            case.write_bytes(finding.input.read_bytes())
            report = finding.report.read_text(errors="replace").rstrip()
            advice = "Commit it, and plain pytest replays it"
            if finding.reproduces != "always":
                advice = f"It does not always fail alone; see {finding.sequence or finding.report}"
            problems.append(f"{report}\n\nSaved as {case}. {advice}.")
    if result.interrupted:
        item.session.shouldstop = "fuzzing was interrupted"
    return "\n\n".join(problems)


def _replay_apart(target: str, data: Any) -> str:
    from fairwing.launch.targets import TargetOptions, TargetSettings, added_search_path
    from fairwing.triage.replayer import Replayer

    settings = TargetSettings(allow=_NOT_FAILURES, search_path=added_search_path())
    with TargetOptions([Path(target)], settings).built(print) as built, Replayer(built) as replayer:
        if not (result := replayer.replay([data])):
            return ""
        report = result[1].report
        return f"{report.kind}: {report.summary}\n{replayer.diagnoser.readable(report)}"
