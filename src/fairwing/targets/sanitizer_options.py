"""The environment that a target runs in."""

import os
import re

from fairwing.compiler.toolchain import find_symbolizer
from fairwing.model.target import Target
from fairwing.symbols.sanitizers import sanitizers_of

QUARANTINE = "quarantine_size_mb=8"  # a small one keeps the heap in the processor's cache
_DEFAULTS = {
    "ASAN_OPTIONS": f"leak_check_at_exit=0:{QUARANTINE}:print_legend=0",
    "UBSAN_OPTIONS": "",
    "MSAN_OPTIONS": "",
    "TSAN_OPTIONS": "",
    "LSAN_OPTIONS": "leak_check_at_exit=0",
}
# Every report ends the process, and has whole stacks of raw frames in one fixed form. Symbolising
# inside each dying process would cost a hundred times more than the restart; the campaign does it
# once for each address.
_REPORT_FORM = (
    "abort_on_error=0:log_path=stderr:color=never:print_summary=1:strip_path_prefix='':"
    "stack_trace_format='    #%n %p  (%m+%o) %l:%c'"
)
_ENFORCED = {
    "ASAN_OPTIONS": "halt_on_error=1:malloc_context_size=30",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
    "MSAN_OPTIONS": "halt_on_error=1",
    "TSAN_OPTIONS": "halt_on_error=1",
    "LSAN_OPTIONS": "malloc_context_size=30",
}
SANITIZER_VARIABLES = tuple(_DEFAULTS)


def sanitizer_options(target: Target) -> dict[str, str]:
    """The user's own, by variable."""
    environment = {**os.environ, **target.environment}
    return {name: environment.get(name, "") for name in SANITIZER_VARIABLES}


def asks_for_leaks(target: Target) -> bool:
    """Outright, which a whole program must."""
    options = ":".join(sanitizer_options(target).values())
    return bool(re.search(r"\b(detect_leaks|leak_check_at_exit)=(1|true|yes)", options))


def environment_for(target: Target) -> dict[str, str]:
    """The user's sanitizer options win, except over whether and how a failure is reported."""
    environment = {**os.environ, **target.environment}
    if target.as_libfuzzer:
        return environment
    if target.is_program:
        environment.setdefault("LD_BIND_NOW", "1")  # or each process looks up its symbols again
    if target.python:
        environment.setdefault("PYTHONHASHSEED", "0")  # the order of a set may steer the target
    users = sanitizer_options(target)
    # Suppressions name functions and files, which only a symbolizer in the process can match.
    built_in = None if target.python else sanitizers_of(target.path)
    suppresses = "suppressions" in "".join(users.values()) or (
        built_in and built_in.has_suppressions
    )
    shared = [
        f"symbolize={int(bool(suppresses))}",
        f"max_allocation_size_mb={target.memory_bytes >> 20}",
    ]
    if suppresses and (symbolizer := find_symbolizer()):
        shared.append(f"external_symbolizer_path='{symbolizer}'")
    if target.is_program and asks_for_leaks(target):
        shared.append("leak_check_at_exit=1")
    # One process may read several of the variables into the same options, each over the last. So a
    # default is left out of all of them when the user has set that option in any.
    chosen = set(re.findall(r"(\w+)=", ":".join(users.values())))
    for name, defaults in _DEFAULTS.items():
        ours = [
            each for each in [*defaults.split(":"), *shared] if each.split("=")[0] not in chosen
        ]
        environment[name] = ":".join([*ours, users[name], _ENFORCED[name], _REPORT_FORM])
    return environment
