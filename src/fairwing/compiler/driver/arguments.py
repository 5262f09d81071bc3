"""The command line that the real compiler gets."""

import os
import re
import shlex

_ENGINE_SANITIZERS = ("fuzzer", "fuzzer-no-link")
# The compiler's own coverage, link-time optimisation, and the ways that scripts name libFuzzer.
_REPLACED = re.compile(
    r"-fsanitize-coverage|-flto($|[=-])|-fwhole-program-vtables|-f(no-)?fat-lto-objects"
    r"|-lFuzzingEngine$|(.*/)?lib(clang_rt\.fuzzer[\w-]*|FuzzingEngine|Fuzzer|AFLDriver)\.a$"
)
_AFL_SANITIZERS = {"ASAN": "address", "UBSAN": "undefined", "MSAN": "memory"}


def _call(result: str, name: str, parameter: str = "void", argument: str = "") -> str:
    """Declares the function where it is called, since AFL++'s macros come with no header."""
    declaration = f'{result} fairwing_{name}({parameter}) __asm__("__fairwing_afl_{name}");'
    return f"(__extension__({{ {declaration} fairwing_{name}({argument}); }}))"


_AFL_MACROS = {
    "COMPILER": "1",
    "HAVE_MANUAL_CONTROL": "1",
    "INIT()": _call("void", "init"),
    "LOOP(n)": _call("int", "loop", "unsigned", "n"),
    "FUZZ_TESTCASE_BUF": _call("unsigned char *", "bytes"),
    "FUZZ_TESTCASE_LEN": _call("unsigned", "length"),
    **dict.fromkeys(["FUZZ_INIT()", "COVERAGE()", "COVERAGE_START_OFF()"], ""),
    **dict.fromkeys([f"COVERAGE_{name}()" for name in ("ON", "OFF", "DISCARD", "SKIP")], "(void)0"),
    "LEAK_CHECK()": "(void)0",
}
MACROS = [f"-D__AFL_{name}={value}" for name, value in _AFL_MACROS.items()]


# Findings are told apart by their stacks, from which a tail call would drop its caller.
WHOLE_STACKS = "-fno-optimize-sibling-calls"


def with_checks_kept(arguments: list[str]) -> list[str]:
    """Without a release build's -DNDEBUG. Whoever means it gives it another value."""
    return _without_macro(arguments, r"NDEBUG(=1?)?")


def _without_macro(arguments: list[str], macro: str) -> list[str]:
    kept: list[str] = []
    for word in arguments:
        if kept[-1:] == ["-D"] and re.fullmatch(macro, word):
            kept.pop()
        elif word.startswith("-Wp,"):
            parts = _without_macro(word.split(",")[1:], macro)
            kept += [",".join(["-Wp", *parts])] if parts else []
        elif not re.fullmatch(f"-D{macro}", word):
            kept.append(word)
    return kept


def with_sanitizer_flags(arguments: list[str]) -> list[str]:
    if not any(word.startswith("-fsanitize=") for word in arguments):
        return arguments
    flags = ["-fno-omit-frame-pointer"]  # they lead to whoever allocated and freed each block
    # The C library's checking copies take the place of those that a sanitizer watches.
    arguments = ["-U_FORTIFY_SOURCE", *_without_macro(arguments, r"_FORTIFY_SOURCE(=.*)?")]
    if "-fsanitize-minimal-runtime" in arguments:  # it cannot be told to halt when it runs
        flags.append("-fno-sanitize-recover=all")
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [*arguments[:end], *flags, *arguments[end:]]


def with_engine_replaced(arguments: list[str]) -> list[str]:
    """Fairwing takes the place of libFuzzer and of the compiler's coverage."""
    kept = [
        f"-fsanitize={name}"
        for variable, name in _AFL_SANITIZERS.items()
        if os.environ.get(f"AFL_USE_{variable}", "0") != "0"
    ]
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        if argument.startswith("-fsanitize="):
            names = argument.removeprefix("-fsanitize=").split(",")
            if names := [name for name in names if name not in _ENGINE_SANITIZERS]:
                kept.append("-fsanitize=" + ",".join(names))
        elif previous in ("-o", "-Xclang", "-Xlinker") or not _REPLACED.match(argument):
            kept.append(argument)
    return kept


def dropped_flags(arguments: list[str]) -> list[str]:
    """Those that `with_engine_replaced` takes out, and nothing else stands in for."""
    pattern = r"-fsanitize-coverage=|-flto($|=)|-fwhole-program-vtables"
    return [word for word in arguments if re.match(pattern, word)]


def engine_libraries(arguments: list[str]) -> list[str]:
    """clang links these for libFuzzer's sake, and build scripts have come to count on them."""
    if not any(re.match(r"-fsanitize=(.*,)?fuzzer(,|$)", word) for word in arguments):
        return []
    cxx = "-lc++" if "-stdlib=libc++" in arguments else "-lstdc++"
    return ["--push-state", "--as-needed", cxx, "-lm", "-lrt", "-ldl", "--pop-state"]


def with_response_files(arguments: list[str], depth: int = 8) -> list[str]:
    """Expands those that may hold a flag to replace. Others exist to keep the command short."""
    expanded = []
    for argument in arguments:
        try:
            if argument.startswith("@") and depth:
                with open(argument[1:], errors="surrogateescape") as file:
                    text = file.read()
                if re.search(r"-fsanitize|-flto|Fuzz|@|NDEBUG|_FORTIFY_SOURCE", text):
                    expanded += with_response_files(shlex.split(text), depth - 1)
                    continue
        except (OSError, ValueError):
            pass  # the compiler will say what is wrong with it
        expanded.append(argument)
    return expanded
