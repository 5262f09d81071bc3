"""Tests for C and C++: the inputs, a main that feeds them to the harness, and CTest's list."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairwing.abi.source_table import read_source
from fairwing.compiler.build import C_SUFFIXES, CXX_SUFFIXES, is_cxx
from fairwing.export.cases import MARK, TEMPLATES, Case, Output, Suite
from fairwing.symbols import elf
from fairwing.symbols.ownership import is_library

_PATH_FLAGS = re.compile(r"(-I|-L|-isystem|-iquote|-idirafter)(.*)", re.DOTALL)
_WHOLE_SANITIZERS = ("address", "memory", "thread", "leak", "none")
_USUAL_SECONDS = 60


def export_native(suites: Sequence[Suite], output: Output) -> Iterator[str]:
    """Yields notes."""
    lines = [(TEMPLATES / "preamble.cmake").read_text()]
    for suite in suites:
        is_program = suite.words[0] == "--"
        template = "run_program.sh" if is_program else "main.c"
        output.add_text(template, (TEMPLATES / template).read_text())
        lines += (_Program if is_program else _Harness)(suite, output).lines()
        if not suite.recipe:
            wanted = "PROGRAM" if is_program else "LIBRARIES"
            yield (
                f"Fairwing did not build {suite.name}, so CMakeLists.txt may need "
                f"FUZZ_{suite.name}_{wanted} to be set; its first lines say how"
            )
    output.add_text("CMakeLists.txt", "\n".join(lines) + "\n")


def _quoted(text: str) -> str:
    return '"' + re.sub(r'([\\"$;])', r"\\\1", text).replace("\n", "\\n") + '"'


def _sanitizer_of(case: Case) -> str:
    match = re.search(r"WARNING: (Memory|Thread)Sanitizer: ", case.report)
    return match[1].lower() if match else "address"


class _Tests:
    def __init__(self, suite: Suite, output: Output) -> None:
        self._suite, self._output = suite, output

    def _path(self, path: str | Path, before: str = "") -> str:
        inner = _quoted(self._output.relative(path))[1:]
        return f'"{before}${{CMAKE_CURRENT_LIST_DIR}}/{inner}'

    def _inputs(self, case: Case) -> str:
        inputs = enumerate(case.inputs)
        names = (self._output.add_input(self._suite, case, *each) for each in inputs)
        return " ".join(self._path(self._output.folder / name) for name in names)

    def _test(self, case: Case, command: str, properties: str = "") -> Iterator[str]:
        suite, finding = self._suite, case.finding
        is_slow, megabytes = finding.kind == "timeout", suite.options.memory >> 20
        ours = "abort_on_error=1:halt_on_error=1"
        variables = {f"{name}SAN_OPTIONS": ours for name in ("A", "UB", "M", "T")}
        variables["ASAN_OPTIONS"] += (
            f":detect_stack_use_after_return=1:detect_leaks={int(self._checks_leaks(case))}"
            f":hard_rss_limit_mb={megabytes}:max_allocation_size_mb={megabytes}"
        )
        for name, value in (each.split("=", 1) for each in suite.options.env):
            variables[name] = f"{variables[name]}:{value}" if name in variables else value
        variables["FUZZ_MEMORY_MB"] = str(megabytes)
        environment = ";".join(_quoted(f"{at}={variables[at]}")[1:-1] for at in variables)
        seconds = suite.hang_seconds if is_slow else _USUAL_SECONDS
        yield f"# {ascii(finding.summary)[1:-1]}."
        yield f"add_test(NAME {(name := f'{suite.name}.{case.name}')} COMMAND {command})"
        yield f"set_tests_properties({name} PROPERTIES LABELS fuzz TIMEOUT {seconds:g}{properties}"
        yield f'  ENVIRONMENT "{environment}")'

    def _checks_leaks(self, case: Case) -> bool:
        """Only where it is the bug, so that one leak does not fail every test."""
        return case.finding.kind == "leak"


class _Harness(_Tests):
    def lines(self) -> Iterator[str]:
        suite = self._suite
        prefix, (harness, others, flags) = f"FUZZ_{suite.name}", self._recipe()
        yield f"\nfuzz_default({prefix}_SOURCES {' '.join(map(self._path, harness))})"
        if others:
            yield f"if(NOT DEFINED {prefix}_LIBRARIES)"
            yield f"  list(APPEND {prefix}_SOURCES {' '.join(map(self._path, others))})"
            yield "endif()"
        yield f"fuzz_default({prefix}_FLAGS {' '.join(flags)})"
        if any(is_cxx(str(path)) for path in (*harness, *others)):
            yield "enable_language(CXX)"
        for sanitizer in sorted(set(map(_sanitizer_of, suite.cases))):
            checks = ",".join([sanitizer, *self._checks()])
            yield f"fuzz_executable({suite.name} {sanitizer} {_quoted(checks)})"
        for case in suite.cases:
            command = f"replay_{suite.name}_{_sanitizer_of(case)} {self._inputs(case)}"
            yield from self._test(case, command, " ${FUZZ_VERDICT}")

    def _checks(self) -> list[str]:
        """For undefined behaviour, if any finding is of that kind."""
        if not any("undefined behaviour" in at.finding.summary for at in self._suite.cases):
            return []
        built_with = (self._suite.recipe or {}).get("sanitize", "none").split(",")
        checks = [at for at in built_with if at not in _WHOLE_SANITIZERS] or ["undefined"]
        # Clang's `undefined` includes it, and gcc's does not.
        return checks + ["float-cast-overflow"] * ("undefined" in checks)

    def _recipe(self) -> tuple[list[Path], list[Path], list[str]]:
        """The harness's source, the other sources, and the flags as CMake's words."""
        if not (recipe := self._suite.recipe):
            return self._recipe_from_build()
        then = Path(recipe["folder"])
        now = (
            then if Path(recipe["files"][0]).exists() else Path.cwd()
        )  # the project may have moved
        files = [Path(os.path.normpath(now / os.path.relpath(at, then))) for at in recipe["files"]]
        if text := recipe.get("harness"):
            name = f"{self._suite.name}_harness{'.cc' if recipe['cxx'] else '.c'}"
            text = text.replace(recipe["files"][0], self._output.relative(files[0]))
            self._output.add_text(name, f"/* {MARK}. */\n{text}")
            files[0] = self._output.folder / name
        return files[:1], files[1:], list(self._flags(recipe["cflags"], now))

    def _flags(self, cflags: Sequence[str], folder: Path) -> Iterator[str]:
        """CMake builds in another folder than the one that their paths start from."""
        words = iter(cflags)
        for word in words:
            if match := _PATH_FLAGS.fullmatch(word):
                yield self._path(folder / (match[2] or next(words, "")), match[1])
            elif word in ("-D", "-U", "-l"):
                yield _quoted(word + next(words, ""))
            elif not word.startswith("-") and os.path.isfile(folder / word):  # noqa: PTH113
                yield self._path(folder / word)  # a library, or a header to -include
            else:
                yield _quoted(word)

    def _recipe_from_build(self) -> tuple[list[Path], list[Path], list[str]]:
        """A build names its files, but not its flags."""
        records = elf.source_records(Path(self._suite.words[-1]))
        files = sorted(
            {at["file"] for at in records if "file" in at and not is_library(at["file"])}
        )
        sources = [at for at in files if at.endswith(C_SUFFIXES + CXX_SUFFIXES)]
        harness = [at for at in sources if b"LLVMFuzzerTestOneInput" in read_source(at)]
        folders = dict.fromkeys(Path(at).parent for at in files)
        others = [Path(at) for at in sources if at not in harness]
        return [*map(Path, harness)], others, [self._path(at, "-I") for at in folders]


class _Program(_Tests):
    def lines(self) -> Iterator[str]:
        _, program, *arguments = self._suite.words
        variable = f"FUZZ_{self._suite.name}_PROGRAM"
        yield f"\nfuzz_default({variable} {self._path(program)})"
        script = self._path(self._output.folder / "run_program.sh")
        for case in self._suite.cases:
            words = [_quoted(self._suite.options.suffix), self._inputs(case), "--"]
            words += [f'"${{{variable}}}"', *map(_quoted, arguments)]
            yield from self._test(case, f"bash {script} {' '.join(words)}")
