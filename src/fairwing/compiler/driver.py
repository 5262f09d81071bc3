"""fairwing-cc and fairwing-c++: run clang's own jobs, with the pass and the runtime added."""

import os
import re
import sys
import tempfile

from fairwing import installation
from fairwing.compiler import jobs, toolchain
from fairwing.compiler.jobs import Job
from fairwing.errors import SetupError

_NATIVE_ACTIONS = ("-emit-obj", "-S")
# These make the front end mark functions for fuzzing, which keeps branches from becoming selects,
# and honour no_sanitize("coverage"). No pass of clang's acts on them here.
_FRONT_END_FLAGS = [
    "-fsanitize=fuzzer-no-link",
    "-fsanitize-coverage-type=3",
    "-fsanitize-coverage-inline-8bit-counters",
]
_FLAGS_THAT_ADD_PASSES = ("-fsanitize=", "-fprofile", "-fcoverage-data", "-ftest-coverage")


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
            return _compile(compiler, jobs.without_engine_flags(sys.argv[1:]), scratch)
    except (SetupError, OSError) as error:
        print(f"{name}: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _compile(compiler: str, arguments: list[str], scratch: str) -> int:
    # Lines for the site table. It goes first, so that any -g option of the user's wins.
    planned, messages = jobs.plan(compiler, ["-gline-tables-only", *arguments], scratch)
    if "-###" in arguments or not any(_generates_code(job) or _links(job) for job in planned):
        return jobs.run([compiler, *arguments], scratch)
    sys.stderr.write(re.sub(r".*-gline-tables-only.*\n", "", messages))
    status = 0
    for job in planned:
        if _generates_code(job):
            status |= _compile_with_probes(job, scratch)
        elif _links(job):
            status = status or _link_with_runtime(compiler, job, arguments, scratch)
        else:
            status = status or jobs.run(job, scratch)
    return status


def _generates_code(job: Job) -> bool:
    return job[1:2] == ["-cc1"] and any(action in job for action in _NATIVE_ACTIONS)


def _links(job: Job) -> bool:
    is_linker = re.search(r"(^|[-.])(ld|lld|mold)([-.]|$)", os.path.basename(job[0]))
    return bool(is_linker) and not {"-r", "--relocatable", "--version"} & set(job)


def _compile_with_probes(job: Job, scratch: str) -> int:
    # Imported here: most calls from a configure script never get this far.
    from fairwing.compiler.accesses import REGION_FUNCTIONS
    from fairwing.compiler.instrument import instrument

    library = toolchain.find_libllvm(job[0])
    bitcode = os.path.join(scratch, "unit.bc")
    options, source = job[:-3], job[-3:]  # a job ends with: -x LANGUAGE FILE
    to_bitcode = ["-emit-llvm-bc" if word in _NATIVE_ACTIONS else word for word in options]
    to_bitcode[to_bitcode.index("-o") + 1] = bitcode
    from_bitcode = ["-x", "ir", bitcode]
    keep_calls = [f"-fno-builtin-{name.decode()}" for name in REGION_FUNCTIONS if name.isalpha()]

    front_end = [*to_bitcode, *_FRONT_END_FLAGS, *keep_calls, "-disable-llvm-passes", *source]
    if jobs.run(front_end, scratch):
        return 1
    instrument(library, bitcode, _level(options))
    # At -O0 clang runs the user's sanitizer passes and nothing else. Optimising again would
    # double the build time.
    if any(word.startswith(_FLAGS_THAT_ADD_PASSES) for word in options) and jobs.run(
        [*to_bitcode, "-O0", *from_bitcode], scratch
    ):
        return 1
    return jobs.run([*options, "-disable-llvm-passes", *from_bitcode], scratch)


def _level(options: Job) -> str:
    level = next((word[2:] for word in reversed(options) if re.fullmatch(r"-O\w*", word)), "0")
    # Functions carry their own wish to be small, so -Os and -Oz need no pipeline of their own.
    return {"": "1", "g": "1", "s": "2", "z": "2", "0": "0", "1": "1", "2": "2"}.get(level, "3")


def _link_with_runtime(compiler: str, job: Job, arguments: list[str], scratch: str) -> int:
    module = os.path.join(scratch, "fairwing-module.o")
    target = [word for word in arguments if word.startswith("--target=")]
    source = installation.runtime_file("module.c")
    flags = ["-O2", "-fPIC", "-ffreestanding", "-w", *target]
    if jobs.run([compiler, *flags, "-c", "-x", "c", source, "-o", module], scratch):
        return 1
    first, last = [], [module]
    if "-shared" not in job and "-lc" in job:
        # A harness may sit in an archive, which the linker reads before it meets our main.
        first = ["-u", "LLVMFuzzerTestOneInput", "-u", "__fairwing_announce"]
        runtime = installation.runtime_file("libfairwing.a")
        last += ["--export-dynamic-symbol=__fairwing_announce"]
        last += ["--start-group", runtime, "-lpthread", "-lc", "--end-group"]
    end = next((at for at, word in enumerate(job) if "crtend" in os.path.basename(word)), len(job))
    return jobs.run([job[0], *first, *job[1:end], *last, *job[end:]], scratch)
