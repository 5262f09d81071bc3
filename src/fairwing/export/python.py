"""Tests for Python: a file for each target, which plain pytest runs."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairwing.errors import SetupError
from fairwing.export.cases import MARK, TEMPLATES, Case, Output, Suite
from fairwing.python import provider
from fairwing.python.allowing import listed
from fairwing.targets.pytest_test import PytestTarget
from fairwing.targets.python import PATTERN, PythonTarget

_LONGEST_LITERAL = 200  # bytes; a longer input gets a file
_USUAL_SECONDS, _IMPORT_SECONDS = 60, 300


def is_python(suite: Suite) -> bool:
    word = suite.words[-1]
    return suite.words[0] != "--" and (".py::" in word or bool(PATTERN.fullmatch(word)))


def export_python(suite: Suite, output: Output) -> Iterator[str]:
    """Yields why some findings have no test."""
    target = _target_of(suite)
    answer = _ask(target, suite)
    writer = _Writer(suite, target, answer, output)
    lines = list(writer.head())
    for case, calls in zip(suite.cases, answer["calls"], strict=True):
        if isinstance(calls, str) or not any(calls):
            reason = calls if isinstance(calls, str) else "its input gives no arguments any more"
            yield f"{case.finding.id} has no test, as {reason}. Keep its input for fairwing replay"
        else:
            lines += ["", "", *writer.test(case, calls)]
    output.add_text(f"test_fuzz_{suite.name}.py", "\n".join(lines) + "\n")
    output.add_text("fuzz_support.py", (TEMPLATES / "fuzz_support.py").read_text())
    if answer["has_provider"]:
        output.add_text("fuzz_provider.py", f"# {MARK}.\n{Path(provider.__file__).read_text()}")


def _target_of(suite: Suite) -> PythonTarget:
    word = suite.words[-1]
    file, dot_py, rest = word.partition(".py:") if ".py:" in word else (word, "", "")
    if word.startswith("/") and not Path(file + dot_py[:3]).exists():  # the project has moved
        word = suite.identity.partition(".py")[0] + (dot_py or ".py") + rest
    kinds = PytestTarget, PythonTarget
    return next(filter(None, (kind.recognise([Path(word)], suite.options) for kind in kinds)))


def _ask(target: PythonTarget, suite: Suite) -> dict[str, Any]:
    request = [
        {"arguments": case.finding.arguments, "inputs": [at.hex() for at in case.inputs]}
        for case in suite.cases
    ]
    with tempfile.NamedTemporaryFile("w+", prefix="fairwing-") as exchange:
        json.dump(request, exchange)
        exchange.flush()
        try:
            done = subprocess.run(
                [*target.running("fairwing.python.exporting"), exchange.name],
                env=target.users_environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_IMPORT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise SetupError(f"{target.path} took over {_IMPORT_SECONDS} s to import") from None
        answer: Any = json.loads(Path(exchange.name).read_text())
    if done.returncode or "calls" not in answer:
        said = (
            answer["error"] if "error" in answer else done.stderr[-2000:].decode(errors="replace")
        )
        raise SetupError(f"cannot export the findings of {target.path}: {said}")
    return dict(answer)


class _Writer:
    def __init__(
        self, suite: Suite, target: PythonTarget, answer: dict[str, Any], output: Output
    ) -> None:
        self._suite, self._target, self._answer, self._output = suite, target, answer, output
        owner, _, self._name = (target.function or "").rpartition(".")
        self._owner = f"target.{owner}".rstrip(".")

    def _path(self, path: str | Path) -> str:
        return f"HERE / {self._output.relative(path)!r}"

    def head(self) -> Iterator[str]:
        target, variables = self._target, self._target.variables
        variables.pop("PYTEST_ADDOPTS", None)
        added = [at for at in variables.pop("PYTHONPATH", "").split(":") if at]
        folders = dict.fromkeys(Path(at).absolute() for at in (*added, "."))
        near = ["HERE", *(self._path(at) for at in folders if at.is_relative_to(Path.cwd()))]
        source = self._path(target.source) if target.source.startswith("/") else repr(target.source)
        yield f'"""{MARK}, which replaces it. Each test fails while its bug is there."""\n'
        yield from ["import os"] * bool(variables)
        yield "import sys\nfrom pathlib import Path\n\nHERE = Path(__file__).parent"
        yield f"sys.path += map(str, [{', '.join(near)}])"
        yield from [f"os.environ.update({variables!r})"] * bool(variables)
        yield "import fuzz_support as support  # noqa: E402\n"
        yield f"target = support.load{'' if target.function else '_script'}({source})"
        yield from (f"import {name}  # noqa: E402" for name in self._answer["imports"])
        if self._answer["is_test"]:
            yield "globals().update(support.fixtures_of(target))"

    def test(self, case: Case, calls: list[Any]) -> Iterator[str]:
        finding, suite, limits = case.finding, self._suite, ""
        if finding.kind != "exception":
            seconds = suite.hang_seconds if finding.kind == "timeout" else _USUAL_SECONDS
            limits = f"seconds={seconds:g}, megabytes={suite.options.memory >> 20}"
        allowed = ", ".join(map(repr, listed(suite.options.allow)))
        numbered = [(number, call) for number, call in enumerate(calls) if call]
        yield f"# {ascii(finding.summary)[1:-1]}"
        if self._answer["is_test"]:
            yield f"test_{case.name} = support.regression({limits})(\n    support.calling("
            yield from (f"        {word}," for word in self._calling(case, numbered))
            yield from [f"        allowed=[{allowed}],"] * bool(allowed)
            yield "    )\n)"
            return
        yield f"@support.regression({limits})\ndef test_{case.name}():"
        for number, call in numbered:
            yield from [f"    with support.allowing({allowed}):"] * bool(allowed)
            for line in call.get("steps") or [self._call(case, number, call)]:
                yield "    " * (1 + bool(allowed)) + line

    def _calling(self, case: Case, numbered: list[tuple[int, Any]]) -> Iterator[str]:
        calls = [self._arguments(case, *each, by_name=True)[1] for each in numbered]
        yield from (self._owner, repr(self._name), repr(list(calls[0])))
        for keywords in calls:
            values = ", ".join(f"{name!r}: {value}" for name, value in keywords.items())
            yield f"lambda: {{{values}}}"

    def _call(self, case: Case, number: int, call: dict[str, Any]) -> str:
        arguments, keywords = self._arguments(case, number, call, by_name=False)
        function = f"{self._owner}.{self._name}".rstrip(".")
        if self._answer["is_method"] and "self" not in keywords:  # else it is a typed parameter
            function = f"support.method({self._owner}, {self._name!r})"
        words = [*arguments, *(f"{name}={value}" for name, value in keywords.items())]
        return f"support.run({function}({', '.join(words)}))"

    def _arguments(
        self, case: Case, number: int, call: dict[str, Any], by_name: bool
    ) -> tuple[list[str], dict[str, str]]:
        if "keywords" in call:
            return call["arguments"], call["keywords"]
        source = repr(data := case.inputs[number])
        if len(data) > _LONGEST_LITERAL:
            name = self._output.add_input(self._suite, case, number, data)
            source = f"(HERE / {name!r}).read_bytes()"
        source = f"{call['wrapper']}({source})" if call["wrapper"] else source
        return ([], {call["name"]: source}) if by_name else ([source], {})
