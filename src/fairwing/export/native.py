"""Tests for C and C++: the inputs, a main that feeds them to the harness, and CTest's list."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from fairwing.abi.source_table import read_source
from fairwing.binary import elf
from fairwing.compiler.build import C_SUFFIXES, CXX_SUFFIXES, LIBRARY_CHECKS, is_cxx
from fairwing.export.cases import Case, Suite
from fairwing.export.output import MARK, TEMPLATES, Output
from fairwing.export.ways import encoded, extras_of
from fairwing.model.findings import id_of
from fairwing.source.ownership import is_library
from fairwing.text import inert

_PATH_FLAGS = re.compile(r"(-I|-L|-isystem|-iquote|-idirafter)(.*)", re.DOTALL)
_WHOLE_SANITIZERS = ("address", "memory", "thread", "leak", "none")
_USUAL_SECONDS = 60
# After the project's flags and the user's, so that none of those stops the build or hides a bug.
_LIBRARY_FLAGS = " ".join(f"-D{name}={value}" for name, value in LIBRARY_CHECKS.items())
_LAST_FLAGS = f"-w {_LIBRARY_FLAGS} -UNDEBUG -U_FORTIFY_SOURCE"
# What the campaign's build had by default, and a project may have taken away.
_C_DIALECT, _CXX_DIALECT = ["-std=gnu17"], ["-std=gnu++17", "-fexceptions", "-frtti"]
# A handler of the target's own could turn a crash into an exit.
_OWN_SIGNALS = "allow_user_segv_handler=0:handle_abort=1:handle_sigill=1"

_PROGRAM_VERDICT = ' FAIL_REGULAR_EXPRESSION "SUMMARY: [A-Za-z]+Sanitizer: "'
_LIST, _COMPARING = "CMakeLists.txt", "compare_program.sh"
_BYTES = "\nforeach(code RANGE 1 255)\n  string(ASCII ${code} FUZZ_BYTE_${code})\nendforeach()\n"


def export_native(suite: Suite, output: Output) -> None:
    if not (new := output.without_exported(suite, _LIST)).cases:
        return
    is_program = suite.words[0] == "--"
    kind, template = (_Program, "run_program.sh") if is_program else (_Harness, "main.c")
    for name in (template, "run_in.sh"):
        output.add_support(name, (TEMPLATES / name).read_text())
    if not output.text_of(_LIST):
        output.append(_LIST, (TEMPLATES / "preamble.cmake").read_text())
    head = "\n".join(kind(new, output).head())
    if not output.has(_LIST, head) and f"{head.split()[0]} " in output.text_of(_LIST):
        new = new.renamed(head)  # another target has the name, or it was built otherwise then
    writer = kind(new, output)
    lines = [] if output.has(_LIST, head := "\n".join(writer.head())) else [f"\n{head}"]
    lines += (line for line in writer.executables() if not output.has(_LIST, line))
    lines += (line for case in new.cases for line in writer.test(case, suite.stamp(case)))
    text = "\n".join(lines) + "\n"
    if "${FUZZ_BYTE_" in text and not output.has(_LIST, _BYTES):
        output.append(_LIST, _BYTES)
    output.append(_LIST, text)
    if not suite.recipe:
        output.notes.append(
            f"Fairwing did not build {new.name}, so {_LIST} may need FUZZ_{new.name}_"
            f"{'PROGRAM' if is_program else 'LIBRARIES'} to be set; its first lines say how"
        )


def _quoted(text: str, is_in_list: bool = True) -> str:
    """So that neither CMake nor a terminal takes any of it for more than text."""

    def spelled(match: re.Match[str]) -> str:
        if match[0] == "$<":  # a generator expression, even between quotes
            return "\\$<1:\\$><"
        if match[0] in '\\"$' or (match[0] == ";" and is_in_list):
            return f"\\{match[0]}"
        if inert(match[0]) == match[0] != "\n":
            return match[0]
        return "".join(f"${{FUZZ_BYTE_{byte}}}" for byte in os.fsencode(match[0]))

    return '"' + re.sub(r'\$<|[\\"$;]|[^ -~]', spelled, text) + '"'


def _sanitizer_of(case: Case) -> str:
    if case.finding.kind == "uninitialised":
        return "memory"
    match = re.search(r"WARNING: (Memory|Thread)Sanitizer: ", case.report)
    return match[1].lower() if match else "address"


class _Tests:
    def __init__(self, suite: Suite, output: Output) -> None:
        self._suite, self._output = suite, output

    def _path(self, path: str | Path, before: str = "") -> str:
        inner = _quoted(self._output.relative(path))[1:]
        return f'"{before}${{CMAKE_CURRENT_LIST_DIR}}/{inner}'

    def _inputs(self, case: Case) -> str:
        return " ".join(self._file(case, data) for data in case.inputs)

    def executables(self) -> Iterator[str]:
        yield from ()

    def _file(self, case: Case, data: bytes) -> str:
        return self._path(self._output.folder / self._output.add_input(self._suite, case, data))

    def _test(
        self,
        case: Case,
        stamp: str,
        command: str,
        properties: str = "",
        own: Mapping[str, str] = {},
    ) -> Iterator[str]:
        """`own` has more variables, each written as CMake would read it between quotes."""
        suite, finding = self._suite, case.finding
        is_slow, megabytes = finding.kind == "timeout", suite.options.memory >> 20
        ours = f"abort_on_error=1:halt_on_error=1:{_OWN_SIGNALS}"
        variables = {f"{name}SAN_OPTIONS": ours for name in ("A", "UB", "M", "T")}
        variables["ASAN_OPTIONS"] += (
            f":detect_stack_use_after_return=1:detect_leaks={int(self._checks_leaks(case))}"
            f":hard_rss_limit_mb={megabytes}:max_allocation_size_mb={megabytes}"
        )
        users = (each.split("=", 1) for each in suite.options.env)
        for name, value in (*extras_of(case).variables.items(), *users):
            variables[name] = f"{variables[name]}:{value}" if name in variables else value
        for name, value in suite.stand_ins.items():  # else the test inherits the real one
            if any(value.encode() in data for data in case.inputs):
                variables[name] = value
        variables["FUZZ_MEMORY_MB"] = str(megabytes)
        environment = ";".join(_quoted(f"{at}={variables[at]}")[1:-1] for at in variables)
        environment += "".join(f";{name}={value}" for name, value in own.items())
        seconds = suite.hang_seconds if is_slow else _USUAL_SECONDS
        name = self._output.name_test(_LIST, f"{suite.name}.{case.name}", stamp)
        yield f"# {ascii(finding.summary)[1:-1]}; {stamp}"
        script, folder = self._path(self._output.folder / "run_in.sh"), self._path(suite.folder)
        yield f"add_test(NAME {name} COMMAND bash {script} {folder} {command})"
        yield f"set_tests_properties({name} PROPERTIES LABELS fuzz TIMEOUT {seconds:g}{properties}"
        yield f'  ENVIRONMENT "{environment}")'

    def _checks_leaks(self, case: Case) -> bool:
        """Only where it is the bug, so that one leak does not fail every test."""
        return case.finding.kind == "leak"


class _Harness(_Tests):
    def head(self) -> Iterator[str]:
        prefix, (harness, others, flags) = f"FUZZ_{self._suite.name}", self._recipe()
        yield f"fuzz_default({prefix}_SOURCES {' '.join(map(self._path, harness))})"
        if others:
            yield f"if(NOT DEFINED {prefix}_LIBRARIES)"
            yield f"  list(APPEND {prefix}_SOURCES {' '.join(map(self._path, others))})"
            yield "endif()"
        has_cxx = any(is_cxx(str(path)) for path in (*harness, *others))
        if self._suite.recipe:
            flags = [*_C_DIALECT, *(_CXX_DIALECT if has_cxx else ()), *flags]
        yield f"fuzz_default({prefix}_FLAGS {' '.join(flags)})"
        if has_cxx:
            yield "enable_language(CXX)"

    def executables(self) -> Iterator[str]:
        builds = {self._build_for(case): extras_of(case) for case in self._suite.cases}
        for (variant, checks), extras in sorted(builds.items()):
            yield f"fuzz_executable({self._suite.name} {variant} {_quoted(checks)})"
            name = f"replay_{self._suite.name}_{variant}"
            # As one item, or CMake would drop those that it has had before.
            yield f'target_compile_options({name} PRIVATE "SHELL:{_LAST_FLAGS}")'
            yield f"target_compile_options({name}_main PRIVATE -w)"
            yield f"set_target_properties({name} PROPERTIES UNITY_BUILD OFF)"
            yield from extras.lines(name)
            if extras.source:
                self._output.add_support(extras.source, (TEMPLATES / extras.source).read_text())

    def test(self, case: Case, stamp: str) -> Iterator[str]:
        suite = self._suite
        words = [f"$<TARGET_FILE:replay_{suite.name}_{self._build_for(case)[0]}>"]
        words += [self._inputs(case), *(["--"] if suite.options.args else [])]
        words += (_quoted(word, is_in_list=False) for word in suite.options.args)
        own = {}
        if case.way and case.way.expected is not None:
            own["FUZZ_EXPECTED"] = self._file(case, encoded(case.way.expected))[1:-1]
        return self._test(case, stamp, " ".join(words), extras_of(case).verdict, own)

    def _build_for(self, case: Case) -> tuple[str, str]:
        """Its name, and its sanitizers."""
        checks = ",".join([_sanitizer_of(case), *self._checks(case)])
        return re.sub(r"\W", "_", f"with_{checks}{extras_of(case).variant}"), checks

    def _checks(self, case: Case) -> list[str]:
        """For undefined behaviour, if that is its kind."""
        if "undefined behaviour" not in case.finding.summary:
            return []
        built_with = (self._suite.recipe or {}).get("sanitize", "none").split(",")
        checks = [at for at in built_with if at not in _WHOLE_SANITIZERS] or ["undefined"]
        # Clang's `undefined` includes it, and gcc's does not.
        return checks + (["float-cast-overflow"] if "undefined" in checks else [])

    def _recipe(self) -> tuple[list[Path], list[Path], list[str]]:
        """The harness's source, the other sources, and the flags as CMake's words."""
        if not (recipe := self._suite.recipe):
            return self._recipe_from_build()
        then = Path(recipe["folder"])
        now = then if Path(recipe["files"][0]).exists() else Path.cwd()  # it may have moved
        files = [Path(os.path.normpath(now / os.path.relpath(at, then))) for at in recipe["files"]]
        if text := recipe.get("harness"):
            text = text.replace(recipe["files"][0], self._output.relative(files[0]))
            # Earlier tests need the harness that their inputs were made for.
            name = f"harness_{id_of([text])[:8]}{'.cc' if recipe['cxx'] else '.c'}"
            self._output.add_support(name, f"/* {MARK}. */\n{text}")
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
    def head(self) -> Iterator[str]:
        yield f"fuzz_default(FUZZ_{self._suite.name}_PROGRAM {self._path(self._suite.words[1])})"

    def test(self, case: Case, stamp: str) -> Iterator[str]:
        suite, script = self._suite, self._path(self._output.folder / "run_program.sh")
        words = [script, _quoted(suite.options.suffix), self._inputs(case), "--"]
        if case.way and case.way.expected:
            ending, printed = (each.text for each in case.way.expected)
            self._output.add_support(_COMPARING, (TEMPLATES / _COMPARING).read_text())
            words[0] = self._path(self._output.folder / _COMPARING)
            words[1:1] = ending.split()[-1], self._file(case, printed.encode("latin-1"))
        words.append(f'"${{FUZZ_{suite.name}_PROGRAM}}"')
        words += (_quoted(word, is_in_list=False) for word in suite.words[2:])
        return self._test(case, stamp, f"bash {' '.join(words)}", _PROGRAM_VERDICT)
