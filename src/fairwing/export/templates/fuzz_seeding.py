"""Written by `fairwing export`. Runs tests again under the hash seed that showed their bugs.

The order of a set follows that seed, which only a new interpreter can be given.
"""

import functools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

# Options that choose tests, spread them out, stop early, write files, or would wait for a person.
_OVERRIDDEN: dict[str, object] = {
    **dict.fromkeys(["keyword", "markexpr"], ""),
    **dict.fromkeys(["deselect", "xmlpath", "htmlpath", "report_log", "pastebin", "basetemp"]),
    **dict.fromkeys(["lf", "stepwise", "stepwise_skip", "cacheclear", "json_report"], False),
    **dict.fromkeys(["usepdb", "trace", "pyargs", "looponfail", "distload"], False),
    **dict.fromkeys(["numprocesses", "maxfail"], 0),
    **{"dist": "no", "tx": [], "cov_source": [], "log_file": os.devnull},
}


def check_under(seed: int, item: pytest.Item) -> None:
    """Fails if the test does so under that seed."""
    __tracebackhide__ = True
    if os.environ.get("PYTHONHASHSEED") == str(seed) and not sys.flags.ignore_environment:
        return
    failures, printed = _run(seed, item.config, item.path)
    if failure := failures.get(item.name, f"pytest did not get to it:\n{printed}"):
        pytest.fail(f"with PYTHONHASHSEED={seed}:\n{failure}", pytrace=False)


@functools.cache
def _run(seed: int, config: pytest.Config, file: Path) -> tuple[dict[str, str], str]:
    """All of a file at once, as pytest is slow to start. A test that passes has an empty text."""
    given = config.invocation_params
    with tempfile.NamedTemporaryFile("r") as results:
        done = subprocess.run(
            [sys.executable, __file__, results.name, file, *map(str, given.args)],
            cwd=given.dir,
            env=os.environ | {"PYTHONHASHSEED": str(seed), "PYTHONPATH": ":".join(sys.path)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        return json.loads(results.read() or "{}"), done.stdout.decode(errors="replace")


class _Recorder:
    def __init__(self, file: str) -> None:
        self._file = file
        self.failures: dict[str, str] = {}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Iterator[None]:
        _override(early_config.known_args_namespace)  # pytest-cov starts this early
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Iterator[None]:
        _override(config.option)
        config.args = [self._file]
        yield

    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> None:
        failure = str(item.repr_failure(call.excinfo)) if call.excinfo else ""
        self.failures[item.name] = self.failures.get(item.name) or failure


def _override(options: object) -> None:
    vars(options).update({key: value for key, value in _OVERRIDDEN.items() if key in vars(options)})


if __name__ == "__main__":
    pytest.main(sys.argv[3:], [recorder := _Recorder(sys.argv[2])])
    Path(sys.argv[1]).write_text(json.dumps(recorder.failures))
