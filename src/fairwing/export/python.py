"""Tests for Python: a file for each target, which plain pytest runs."""

import json
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fairwing.confinement.starting import Starter
from fairwing.credentials import Secrets
from fairwing.descriptors import memory_file
from fairwing.errors import SetupError
from fairwing.export.cases import Case, Suite
from fairwing.export.output import MARK, TEMPLATES, Output
from fairwing.model.ways import Piece
from fairwing.python.atheris import provider
from fairwing.python.failures import accidents, results
from fairwing.python.failures.allowing import listed
from fairwing.python.values import describing
from fairwing.targets.package import PackageTarget
from fairwing.targets.pytest_test import PytestTarget
from fairwing.targets.python import HASH_SEED, PATTERN, PythonTarget

_LONGEST_LITERAL = 200  # bytes; a longer input gets a file
_LITERAL = re.compile(r"""\(HERE / '[^']*'\)\.read_bytes\(\)|b?(['"])(?:\\.|(?!\1).)*\1""")
_USUAL_SECONDS, _IMPORT_SECONDS = 60, 300


def is_python(suite: Suite) -> bool:
    word = suite.words[-1]
    is_named = ".py::" in word or bool(PATTERN.fullmatch(word))
    return suite.words[0] != "--" and (is_named or _is_package(suite))


def _is_package(suite: Suite) -> bool:
    return suite.identity.endswith(PackageTarget.PART)


def export_python(suite: Suite, output: Output) -> Iterator[str]:
    """Yields why some findings have no test."""
    if not (new := output.without_exported(suite, f"test_fuzz_{suite.name}*.py")).cases:
        return
    target = _target_of(new)
    answer = _ask(target, new)
    writer, file = _Writer(new, target, answer, output), f"test_fuzz_{new.name}.py"
    loading = "\n".join(writer.loading())
    if output.text_of(file) and not output.has(file, loading):  # it is about another target
        file = f"test_fuzz_{new.renamed(loading).name}.py"
    tests = []
    for case, calls in zip(new.cases, answer["calls"], strict=True):
        if case.way and (answer["is_test"] or any("steps" in (at or ()) for at in calls)):
            calls = "the test that was fuzzed has no result to expect"
        if isinstance(calls, str) or not any(calls):
            reason = calls if isinstance(calls, str) else "its input gives no arguments any more"
            yield f"{case.finding.id} has no test, as {reason}. Keep its input for fairwing replay"
        else:
            name = output.name_test(file, f"test_{case.name}", stamp := suite.stamp(case))
            tests += ["", "", f"# {ascii(case.finding.summary)[1:-1]}; {stamp}"]
            tests += map(writer.with_secrets, writer.test(name, case, calls))
    if not tests:
        return
    head = [] if output.text_of(file) else [*writer.opening(), loading]
    head += (line for line in writer.needs() if line not in output.text_of(file).splitlines())
    output.append(file, "\n".join([*head, *tests]) + "\n")
    for name in ("fuzz_support.py", "fuzz_seeding.py"):
        output.add_support(name, (TEMPLATES / name).read_text())
    output.add_support("fuzz_accidents.py", f"# {MARK}.\n{Path(accidents.__file__).read_text()}")
    if any(case.finding.kind == "result" for case in new.cases):
        output.add_support("fuzz_results.py", f"# {MARK}.\n{Path(results.__file__).read_text()}")
    if any(case.finding.kind == "difference" for case in new.cases):
        text = Path(describing.__file__).read_text()
        output.add_support("fuzz_describing.py", f"# {MARK}.\n{text}")
    if answer["has_provider"]:
        output.add_support("fuzz_provider.py", f"# {MARK}.\n{Path(provider.__file__).read_text()}")


def _target_of(suite: Suite) -> PythonTarget:
    word = suite.words[-1]
    file, dot_py, rest = word.partition(".py:") if ".py:" in word else (word, "", "")
    if word.startswith("/") and not Path(file + dot_py[:3]).exists():  # the project has moved
        word = suite.identity.partition(".py")[0] + (dot_py or ".py") + rest
    if _is_package(suite) and word.startswith("/") and not Path(suite.words[-1]).exists():
        word = suite.identity.removesuffix(PackageTarget.PART)
    kinds = PytestTarget, PackageTarget, PythonTarget
    for kind in kinds:
        if target := kind.recognise([Path(word)], suite.options):
            return target
    raise SetupError(f"cannot export the findings of {word}, which is not to be found from here")


def _ask(target: PythonTarget, suite: Suite) -> dict[str, Any]:
    request = [
        {"arguments": case.finding.arguments, "inputs": [at.hex() for at in case.inputs]}
        for case in suite.cases
    ]
    secrets = {name: os.environ.get(name, value) for name, value in suite.stand_ins.items()}
    target, hide = target.with_variables(secrets), Secrets(secrets).hide
    with (
        Starter(target.confinement, target.path) as starter,
        open(memory_file(b"exchange"), "r+") as exchange,  # noqa: PTH123
        open(memory_file(b"printed"), "rb") as printed,  # noqa: PTH123
    ):
        json.dump(request, exchange)
        exchange.flush()
        process = starter.start(
            [*target.running("exporting"), f"/proc/self/fd/{exchange.fileno()}"],
            target.environment(),
            pass_fds=[exchange.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=printed,
            start_new_session=True,
        )
        try:
            process.wait(_IMPORT_SECONDS)
        except subprocess.TimeoutExpired:
            raise SetupError(f"{target.path} took over {_IMPORT_SECONDS} s to import") from None
        finally:
            starter.end(process)
        starter.raise_if_unstarted()
        exchange.seek(0), printed.seek(0)
        answer: Any = json.loads(hide(exchange.read().encode()))
        said = hide(printed.read())[-2000:].decode(errors="replace")
    if process.returncode or "calls" not in answer:
        said = answer.get("error", said) if isinstance(answer, dict) else said  # or the request
        raise SetupError(f"cannot export the findings of {target.path}: {said}")
    return dict(answer)


def _expecting(pieces: Sequence[Piece], is_sequence: bool) -> str:
    texts = [each.text.encode("latin-1").decode(errors="replace") for each in pieces]
    if is_sequence:
        return f"expecting({[text for text in texts if text != 'None']!r}, is_sequence=True)"
    return f"expecting({texts!r})"


class _Writer:
    def __init__(
        self, suite: Suite, target: PythonTarget, answer: dict[str, Any], output: Output
    ) -> None:
        self._suite, self._target, self._answer, self._output = suite, target, answer, output
        ours = ("PYTEST_ADDOPTS", "PYTHONPATH", HASH_SEED)
        self._variables = {name: at for name, at in target.variables.items() if name not in ours}
        owner, _, self._name = (target.function or "").rpartition(".")
        self._owner = f"target.{owner}".rstrip(".")

    def _path(self, path: str | Path) -> str:
        return f"HERE / {self._output.relative(path)!r}"

    def opening(self) -> Iterator[str]:
        yield f'"""{MARK}, which only ever adds to it. A test fails while its bug is there."""\n'
        yield from ["import os"] if self._variables else []
        yield "import sys\nfrom pathlib import Path\n\nHERE = Path(__file__).parent"

    def loading(self) -> Iterator[str]:
        """What every test in its file relies on."""
        target = self._target
        added = [at for at in target.variables.get("PYTHONPATH", "").split(":") if at]
        folders = dict.fromkeys(Path(at).absolute() for at in (*added, "."))
        near = ["HERE", *(self._path(at) for at in folders if at.is_relative_to(Path.cwd()))]
        source = self._path(target.source) if target.source.startswith("/") else repr(target.source)
        yield f"sys.path += map(str, [{', '.join(near)}])"
        if self._variables:
            yield f"os.environ.update({self._variables!r})"
        yield "import fuzz_support as support  # noqa: E402\n"
        if self._suite.stand_ins:
            yield f"support.stand_in_for({dict(self._suite.stand_ins)!r})"
        is_script = not (target.function or isinstance(target, PackageTarget))
        yield f"target = support.load{'_script' if is_script else ''}({source})"

    def needs(self) -> Iterator[str]:
        yield from (f"import {name}  # noqa: E402" for name in self._answer["imports"])
        if any(case.finding.kind == "difference" for case in self._suite.cases):
            yield "from fuzz_describing import expecting  # noqa: E402"
        if self._answer["is_test"]:
            yield "globals().update(support.fixtures_of(target))"

    def with_secrets(self, line: str) -> str:
        """So that a test puts this environment's credential where its input has a stand-in."""

        def wrapped(match: re.Match[str]) -> str:
            stand_ins = self._suite.stand_ins.values()
            may_hold = any(not match[1] or each in match[0] for each in stand_ins)
            return f"support.revealed({match[0]})" if may_hold else match[0]

        return _LITERAL.sub(wrapped, line)

    def test(self, name: str, case: Case, calls: list[Any]) -> Iterator[str]:
        finding, suite, terms = case.finding, self._suite, []
        if finding.kind not in ("exception", "result", "difference"):
            seconds = suite.hang_seconds if finding.kind == "timeout" else _USUAL_SECONDS
            terms += [f"seconds={seconds:g}", f"megabytes={suite.options.memory >> 20}"]
        if (seed := self._target.variables.get(HASH_SEED, "0")).isdigit() and int(seed):
            terms.append(f"hash_seed={int(seed)}")
        if not self._answer["is_test"]:  # whose fixtures may choose another
            terms.append(f"folder={self._path(suite.folder)}")
        allowed = ", ".join(map(repr, listed(suite.options.allow)))
        numbered = [(number, call) for number, call in enumerate(calls) if call]
        if finding.doubt:
            yield f"@support.doubted({finding.doubt!r})"
        if self._answer["is_test"]:
            yield f"{name} = support.regression({', '.join(terms)})(\n    support.calling("
            yield from (f"        {word}," for word in self._calling(case, numbered))
            yield from [f"        allowed=[{allowed}],"] if allowed else []
            yield "    )\n)"
            return
        yield f"@support.regression({', '.join(terms)})\ndef {name}():"
        for number, call in numbered:
            if "statements" in call:
                lines = list(self._statements(case, call["statements"]))
            else:
                lines = call.get("steps") or [self._call(case, number, call)]
            if case.way and case.way.expected is not None:
                expecting = _expecting(case.way.expected, is_sequence="statements" in call)
                lines = [f"with {expecting} as watched:", *(f"    {line}" for line in lines)]
            elif self._answer["allows_refusals"] and "statements" not in call:
                lines = ["with support.refusing(target):", *(f"    {line}" for line in lines)]
            yield from [f"    with support.allowing({allowed}):"] if allowed else []
            yield from ("    " * (1 + bool(allowed)) + line for line in lines)

    def _statements(self, case: Case, statements: list[list[str]]) -> Iterator[str]:
        """Each has its variable, callee and arguments, and what it raised on the way."""
        for number, (variable, callee, arguments, raised) in enumerate(statements, 1):
            is_last = number == len(statements)
            is_checked = bool(arguments) if case.way else is_last
            line = (self._checked(case, callee) if is_checked else callee) + arguments
            line = variable + (f"support.result_of({line})" if arguments else line)
            if raised:
                yield from (f"with support.allowing({raised!r}):", f"    {line}")
            elif is_last and self._answer["allows_refusals"]:
                yield from ("with support.refusing(target):", f"    {line}")
            else:
                yield line

    def _checked(self, case: Case, callee: str) -> str:
        """With the check that its result failed."""
        if case.finding.kind != "result":
            return f"watched({callee})" if case.way else callee
        if declared := re.search(f"^{results.DECLARED}(.*)", case.report, re.MULTILINE):
            return f"support.returning({declared[1]!r}, {callee})"
        return (
            f"support.round_trip({callee}, {self._answer['inverse']}, {self._suite.options.lossy})"
        )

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
        return f"support.run({self._checked(case, function)}({', '.join(words)}))"

    def _arguments(
        self, case: Case, number: int, call: dict[str, Any], by_name: bool
    ) -> tuple[list[str], dict[str, str]]:
        if "keywords" in call:
            return call["arguments"], call["keywords"]
        source = repr(data := case.inputs[number])
        if len(data) > _LONGEST_LITERAL:
            name = self._output.add_input(self._suite, case, data)
            source = f"(HERE / {name!r}).read_bytes()"
        source = f"{call['wrapper']}({source})" if call["wrapper"] else source
        return ([], {call["name"]: source}) if by_name else ([source], {})
