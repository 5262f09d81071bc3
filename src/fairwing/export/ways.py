"""What a test needs beside its input, for a finding that only an oracle shows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fairwing.compiler.build import is_cxx
from fairwing.export.cases import Case, Suite
from fairwing.model.ways import Fault, Piece

# What each call returns when it fails, its errno, and which of its arguments is a stream.
_FAILURES = {
    **dict.fromkeys(["malloc", "calloc", "realloc", "reallocarray"], ("0", "ENOMEM", "")),
    **dict.fromkeys(["aligned_alloc", "strdup", "strndup"], ("0", "ENOMEM", "")),
    **dict.fromkeys(["read", "pread", "recv", "send"], ("-1", "EIO", "")),
    **dict.fromkeys(["write", "pwrite"], ("-1", "ENOSPC", "")),
    "posix_memalign": ("ENOMEM", "ENOMEM", ""),
    "fread": ("0", "EIO", "d"),
    "fgets": ("0", "EIO", "c"),
    "fwrite": ("0", "ENOSPC", "d"),
}
_SANITIZERS = "Sanitizer: |: runtime error: "


class Extras(NamedTuple):
    """Of the test of a harness."""

    variant: str = ""  # ends the name of its executable
    source: str = ""  # a template that is linked in
    definitions: tuple[str, ...] = ()  # for that
    link_option: str = ""
    variables: Mapping[str, str] = {}
    verdict: str = " ${FUZZ_VERDICT}"

    def lines(self, executable: str) -> Iterator[str]:
        """For CMake."""
        if self.source:
            source = f'"${{CMAKE_CURRENT_LIST_DIR}}/{self.source}"'
            yield f"add_library({executable}_more OBJECT {source})"
            options = " ".join(["-g -O0 -w -std=gnu11", *(f"-D{at}" for at in self.definitions)])
            yield f"target_compile_options({executable}_more PRIVATE {options})"
            yield f"target_sources({executable} PRIVATE $<TARGET_OBJECTS:{executable}_more>)"
        if self.link_option:
            yield f"target_link_options({executable} PRIVATE {self.link_option})"


def extras_of(case: Case) -> Extras:
    if case.way and case.way.fault:
        return _for_fault(case, case.way.fault)
    if case.way and case.way.expected is not None:
        failing = f'FAIL_REGULAR_EXPRESSION "{_SANITIZERS}|the result differs"'
        verdict = f' PASS_REGULAR_EXPRESSION "every input has passed" {failing}'
        zeroed = {"ASAN_OPTIONS": "malloc_fill_byte=0:max_malloc_fill_size=1048576"}
        return Extras("_observing", "observing.c", variables=zeroed, verdict=verdict)
    return Extras()


def _for_fault(case: Case, fault: Fault) -> Extras:
    result, error, stream = _FAILURES[fault.call]
    definitions = [f"FUZZ_CALL={fault.call}", f"FUZZ_RESULT={result}", f"FUZZ_ERROR={error}"]
    definitions += [f"FUZZ_STREAM={stream}"] if stream else []
    variables = {"FUZZ_CALLER": re.findall(r"\w+", re.split(r"[(<]", fault.function)[0])[-1]}
    variables |= {"FUZZ_FAULT_LASTS": "1"} if fault.lasts else {}
    if not case.finding.summary.startswith(("SIGABRT", "uncaught")):  # so it may be the fix
        variables |= dict.fromkeys(["ASAN_OPTIONS", "UBSAN_OPTIONS"], "handle_abort=0")
    verdict = ' PASS_REGULAR_EXPRESSION "every fault has been borne"'
    verdict += f' FAIL_REGULAR_EXPRESSION "{_SANITIZERS}"'
    name, wrap = f"_failing_{fault.call}", f"-Wl,--wrap={fault.call}"
    return Extras(name, "failing.c", (*definitions,), wrap, variables, verdict)


def encoded(pieces: Sequence[Piece]) -> bytes:
    """As observing.c reads them."""
    return b"".join(
        each.form.encode() + len(each.text).to_bytes(4, "little") + each.text.encode("latin-1")
        for each in pieces
    )


def why_untestable(suite: Suite, case: Case) -> str | None:
    """None if a test of it would fail just while its bug is there."""
    way, recipe, is_program = case.way, suite.recipe or {}, suite.words[0] == "--"
    if recipe.get("is_api") and not case.finding.arguments:
        return "its calls are not known yet; run fairwing fuzz again"
    if not way:
        return None
    if way.oracle == "against":
        if recipe.get("is_api"):
            return "the program that its calls become does not look at their results"
        if "harness" in recipe and not recipe.get("shows_results"):
            return "the last run had no --against, so its harness does not look at results"
        if way.expected is None:
            return "the result that it should give varies from run to run, or is over 1 MiB"
        return None
    if is_program:
        return "a test cannot fill the memory of a whole program, or make its calls fail"
    if way.fault and way.fault.call not in _FAILURES:
        return f"a test cannot make {way.fault.call} fail"
    if way.oracle == "fills" and (recipe.get("cxx") or any(map(is_cxx, recipe.get("files", ())))):
        return "it would need MemorySanitizer, which gives false alarms in C++'s usual libraries"
    return None
