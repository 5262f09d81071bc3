"""The environment that a target runs in."""

import os
import re

from fairwing.compiler.toolchain import find_symbolizer
from fairwing.model import Target

# Raw frames in one fixed form. Symbolising inside each dying process would cost a hundred times
# more than the restart; the campaign does it once for each address.
_REPORT_FORM = (
    "abort_on_error=0:log_path=stderr:color=never:stack_trace_format='    #%n %p  (%m+%o)'"
)
QUARANTINE = "quarantine_size_mb=8"  # a small one keeps the heap in the processor's cache
_DEFAULTS = {
    "ASAN_OPTIONS": f"leak_check_at_exit=0:{QUARANTINE}:print_legend=0",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
    "MSAN_OPTIONS": "halt_on_error=1",
    "LSAN_OPTIONS": "leak_check_at_exit=0",
}


def environment_for(target: Target) -> dict[str, str]:
    """The user's sanitizer options win, except over the form of reports."""
    environment = {**os.environ, **target.environment}
    if target.as_libfuzzer:
        return environment
    if target.is_program:
        environment.setdefault("LD_BIND_NOW", "1")  # or each process looks up its symbols again
    if target.python:
        environment.setdefault("PYTHONHASHSEED", "0")  # the order of a set may steer the target
    # Suppressions name functions and files, which only a symbolizer in the process can match.
    suppresses = any("suppressions" in environment.get(name, "") for name in _DEFAULTS)
    shared = [f"symbolize={int(suppresses)}", f"max_allocation_size_mb={target.memory_bytes >> 20}"]
    if suppresses and (symbolizer := find_symbolizer()):
        shared.append(f"external_symbolizer_path='{symbolizer}'")
    # One process may read several of the variables into the same options, each over the last. So a
    # default is left out of all of them when the user has set that option in any.
    users = ":".join(environment.get(name, "") for name in _DEFAULTS)
    chosen = set(re.findall(r"(\w+)=", users))
    for name, defaults in _DEFAULTS.items():
        ours = [
            each for each in [*defaults.split(":"), *shared] if each.split("=")[0] not in chosen
        ]
        environment[name] = ":".join([*ours, environment.get(name, ""), _REPORT_FORM])
    return environment
