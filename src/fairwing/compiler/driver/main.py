"""fairwing-cc and fairwing-c++: run clang's own jobs, with the pass and the runtime added."""

import os
import re
import sys
import tempfile

from fairwing import installation
from fairwing.abi import variable_table
from fairwing.compiler import toolchain
from fairwing.compiler.driver import gcc, jobs, linking
from fairwing.compiler.driver.arguments import (
    MACROS,
    WHOLE_STACKS,
    dropped_flags,
    engine_libraries,
    with_checks_kept,
    with_engine_replaced,
    with_response_files,
    with_sanitizer_flags,
)
from fairwing.compiler.driver.jobs import Job
from fairwing.compiler.driver.support import Compiler
from fairwing.compiler.probes.selection import Selection
from fairwing.errors import SetupError

_NATIVE_ACTIONS = ("-emit-obj", "-S")
# With these the front end honours no_sanitize("coverage"). No pass of clang's acts on them here.
_FRONT_END_FLAGS = ["-fsanitize-coverage-type=3", "-fsanitize-coverage-inline-8bit-counters"]
_KEEP_CALLS = [f"-fno-builtin-{name}" for name in linking.COMPARING_FUNCTIONS.split()]
_HOOKS = [f"-fsanitize-coverage-{each}" for each in ("type=3", "trace-pc-guard", "trace-cmp")]
# Line tables are for the site table. The second flag adds each function's full name and first line
# to them, so that a finding has the same id with -g and without.
_LINE_TABLES = ["-gline-tables-only", "-fdebug-info-for-profiling"]
_KEEP_LINES_APART = ["-mllvm", "-enable-tail-merge=false"]
_GCOV = ("-ftest-coverage", "-fprofile-arcs", "-coverage-notes-file=", "-coverage-data-file=")
_DROPPED_NOTE = "left out {}: Fairwing has probes of its own, and its objects are native"


def main_c() -> None:
    sys.exit(_main(cxx=False))


def main_cxx() -> None:
    sys.exit(_main(cxx=True))


def _main(cxx: bool) -> int:
    name = "fairwing-c++" if cxx else "fairwing-cc"
    try:
        if problem := installation.platform_problem():
            raise SetupError(problem)
        compiler = toolchain.find_compiler(cxx)
        with tempfile.TemporaryDirectory(prefix="fairwing-") as scratch:
            return _compile(compiler, with_response_files(sys.argv[1:]), scratch)
    except (SetupError, OSError) as error:
        print(f"{name}: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _compile(compiler: str, arguments: list[str], scratch: str) -> int:
    selection, libraries = Selection(arguments), engine_libraries(arguments)
    dropped = dropped_flags(arguments)
    arguments = with_sanitizer_flags(with_checks_kept(with_engine_replaced(arguments)))
    # Ours go first, so that the user's own flags win.
    listing, objects = jobs.listing_of(
        compiler, [*_quietly(*_LINE_TABLES, WHOLE_STACKS), *arguments], scratch
    )
    if objects and (jobs.is_gcc(listing) or "no-unused-arguments" in listing):
        arguments = [word for word in arguments if word != "-Qunused-arguments"]
        listing, objects = jobs.listing_of(compiler, arguments, scratch)
        if not jobs.is_gcc(listing):
            raise SetupError(
                f"{compiler} is neither gcc nor clang {toolchain.OLDEST_CLANG} or later"
            )
        if objects or "-###" in arguments:
            return jobs.run([compiler, *arguments], scratch)
        return gcc.build(compiler, arguments, listing, selection, libraries, scratch)
    verbose = "-v" in arguments or "--verbose" in arguments
    planned, messages = ([], "") if objects else jobs.parse(listing, verbose)
    if "-###" in arguments or not any(_generates_code(job) or _links(job) for job in planned):
        return jobs.run([compiler, *(_quietly() if planned else []), *arguments], scratch)
    sys.stderr.write(messages)
    status = 0
    for job in planned:
        if verbose:
            jobs.show(job)
        if _generates_code(job):
            status |= _compile_with_probes(job, selection, scratch)
        elif _links(job):
            target = [word for word in arguments if word.startswith(("--target=", "--sysroot="))]
            if any(word.startswith("-fsanitize=") for word in arguments):
                job = linking.allowing_undefined(job)
            linker = Compiler([compiler, *target], listing)
            status = status or linking.link(linker, job + libraries, scratch)
            if dropped and not status:
                linking.note(job[job.index("-o") + 1], _DROPPED_NOTE.format(" ".join(dropped)))
        else:
            status = status or jobs.run(job, scratch)
    return status


def _quietly(*flags: str) -> list[str]:
    """With our macros, and with no warning where a command has no use for them."""
    return ["--start-no-unused-arguments", *MACROS, *flags, "--end-no-unused-arguments"]


def _generates_code(job: Job) -> bool:
    return job[1:2] == ["-cc1"] and any(action in job for action in _NATIVE_ACTIONS)


def _links(job: Job) -> bool:
    is_linker = re.search(r"(^|[-.])(ld|lld|mold)([-.]|$)", os.path.basename(job[0]))
    return bool(is_linker) and not {"-r", "--relocatable", "--version"} & set(job)


def _compile_with_probes(job: Job, selection: Selection, scratch: str) -> int:
    if not (library := toolchain.find_libllvm(job[0])):
        hooks = [*_HOOKS, *_KEEP_CALLS] if selection.wants_file(job[-1]) else []
        return jobs.run([*job[:-3], *hooks, *_KEEP_LINES_APART, *job[-3:]], scratch)
    # Imported here: most calls from a configure script never get this far.
    from fairwing.compiler.probes.instrument import instrument

    bitcode = os.path.join(scratch, "unit.bc")
    options, source = job[:-3], job[-3:]  # a job ends with: -x LANGUAGE FILE
    to_bitcode = ["-emit-llvm-bc" if word in _NATIVE_ACTIONS else word for word in options]
    to_bitcode[to_bitcode.index("-o") + 1] = bitcode
    from_bitcode = ["-x", "ir", bitcode]

    macros = (at for at in (variable_table.MACRO, variable_table.SEARCH_MACRO) if at in options)
    if macro := next(macros, None):  # names tell variables from the compiler's temporaries
        to_bitcode = [word for word in to_bitcode if word != "-discard-value-names"]
    front_end = [*to_bitcode, *_FRONT_END_FLAGS, *_KEEP_CALLS, "-disable-llvm-passes", *source]
    if jobs.run(front_end, scratch):
        return 1
    if any(word.startswith(_GCOV) for word in options):  # it counts lines before they are inlined
        only_gcov = [
            word for word in to_bitcode if not word.startswith(("-fsanitize=", "-fmemory-"))
        ]
        if jobs.run([*only_gcov, "-O0", *from_bitcode], scratch):
            return 1
    level, sanitizers = _level(options), _sanitizers(options)
    instrument(library, bitcode, level, selection, source[-1], sanitizers, macro)
    options, to_bitcode = (
        [word for word in each if word != "-v" and not word.startswith(_GCOV)]
        for each in (options, to_bitcode)
    )
    # At -O0 clang runs the passes that the user's flags ask for, such as a sanitizer's or that of
    # -pg, and nothing else. Optimising again would double the build time.
    if jobs.run([*to_bitcode, "-O0", *from_bitcode], scratch):
        return 1
    return jobs.run([*options, "-disable-llvm-passes", *_KEEP_LINES_APART, *from_bitcode], scratch)


def _sanitizers(options: Job) -> list[str]:
    lists = (word.partition("=")[2] for word in options if word.startswith("-fsanitize="))
    return [name for each in lists for name in each.split(",")]


def _level(options: Job) -> str:
    level = next((word[2:] for word in reversed(options) if re.fullmatch(r"-O\w*", word)), "0")
    # Functions carry their own wish to be small, so -Os and -Oz need no pipeline of their own.
    return {"": "1", "g": "1", "s": "2", "z": "2", "0": "0", "1": "1", "2": "2"}.get(level, "3")
