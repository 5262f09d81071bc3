"""The options that a target's sanitizers get in a campaign."""

import re
from collections.abc import Mapping

from fairwing.binary.sanitizers import Sanitizers
from fairwing.compiler.toolchain import find_symbolizer

# A small quarantine keeps the heap in the processor's cache. ASan sweeps its spare frames after a
# throw or longjmp, and with an eighth of the usual number libpng runs 1.8 times as fast.
# They could hide a late use after free, so only the search has them, and never a replay.
SMALL_RESERVES = "quarantine_size_mb=8:max_uar_stack_size_log=17"
_DEFAULTS = {
    "ASAN_OPTIONS": "leak_check_at_exit=0:print_legend=0",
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


def users_own(environment: Mapping[str, str]) -> dict[str, str]:
    """By variable."""
    return {name: environment.get(name, "") for name in _DEFAULTS}


def asks_for_leaks(environment: Mapping[str, str]) -> bool:
    """Outright."""
    options = ":".join(users_own(environment).values())
    return bool(re.search(r"\b(detect_leaks|leak_check_at_exit)=(1|true|yes)", options))


def for_campaign(
    environment: Mapping[str, str],
    built_in: Sanitizers | None,
    memory_bytes: int,
    is_searched: bool,
    checks_leaks_at_exit: bool = False,
) -> dict[str, str]:
    """The user's options win, except over whether and how a failure is reported."""
    users, result = users_own(environment), dict(environment)
    # Suppressions name functions and files, which only a symbolizer in the process can match.
    suppresses = "suppressions" in "".join(users.values()) or (
        built_in and built_in.has_suppressions
    )
    shared = [f"symbolize={int(bool(suppresses))}", f"max_allocation_size_mb={memory_bytes >> 20}"]
    if suppresses and (symbolizer := find_symbolizer()):
        shared.append(f"external_symbolizer_path='{symbolizer}'")
    if checks_leaks_at_exit:
        shared.append("leak_check_at_exit=1")
    # One process may read several of the variables into the same options, each over the last. So a
    # default is left out of all of them when the user has set that option in any.
    chosen = set(re.findall(r"(\w+)=", ":".join(users.values())))
    chosen |= built_in.options if built_in else set()
    for name, defaults in _DEFAULTS.items():
        if is_searched and name == "ASAN_OPTIONS":
            defaults += f":{SMALL_RESERVES}"
        ours = [
            each for each in [*defaults.split(":"), *shared] if each.split("=")[0] not in chosen
        ]
        result[name] = ":".join([*ours, users[name], _ENFORCED[name], _REPORT_FORM])
    return result
