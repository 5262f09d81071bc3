"""The ways to compile a target: one for each engine, and a neutral one that measures coverage."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from bench.planted import PLANTED
from bench.programs import CLANG
from bench.workspace import BENCH, BenchError

COMMON_FLAGS = ("-O2", "-gline-tables-only", "-w")


@dataclass(frozen=True)
class Flavour:
    name: str
    compiler: str
    library_flags: tuple[str, ...] = ()
    harness_flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    extracts_tokens: bool = False  # AFL++ writes a dictionary while it compiles
    plants: str = ""  # the start whose bugs it has


_NO_LINK = ("-fsanitize=fuzzer-no-link",)
# afl-clang-fast turns this flag into AFL++'s persistent, shared-memory driver.
_DRIVER = ("-fsanitize=fuzzer",)

FLAVOURS = {
    flavour.name: flavour
    for flavour in (
        Flavour("libfuzzer", CLANG, _NO_LINK, _NO_LINK, _DRIVER),
        Flavour(
            "aflpp",
            "afl-clang-fast",
            link_flags=_DRIVER,
            env={"AFL_LLVM_CMPLOG": "1"},
            extracts_tokens=True,
        ),
        # The harness is not instrumented, so only the library's branches count.
        Flavour(
            "coverage",
            CLANG,
            library_flags=("-fprofile-instr-generate", "-fcoverage-mapping"),
            link_flags=("-O2", str(BENCH / "replay.c"), "-fprofile-instr-generate"),
        ),
        Flavour("fairwing", "fairwing-cc", env={"FAIRWING_CC": CLANG}),
    )
}


_SANITIZED_STARTS = ("sanitized", *PLANTED)


def variant_for(start: str) -> str:
    """What follows the name of each engine's flavour in the builds for this start."""
    return f"+{start}" if start in _SANITIZED_STARTS else ""


def plain_twin_of(variant: str) -> str:
    """The flavour of Fairwing that has the same bugs as this variant, and no sanitizer."""
    return f"fairwing-plain{variant}" if variant[1:] in PLANTED else "fairwing"


WITH_BUGS = variant_for("bugs")
_ASAN = ("-fsanitize=address",)
_PLANTED_BUG = str(BENCH / "planted_bug.c")
for _start in PLANTED:
    _name = plain_twin_of(variant_for(_start))
    FLAVOURS[_name] = replace(
        FLAVOURS["fairwing"], name=_name, link_flags=(_PLANTED_BUG,), plants=_start
    )
for _start in _SANITIZED_STARTS:
    for _plain in [FLAVOURS[name] for name in ("libfuzzer", "aflpp", "fairwing")]:
        FLAVOURS[_plain.name + variant_for(_start)] = replace(
            _plain,
            name=_plain.name + variant_for(_start),
            library_flags=_plain.library_flags + _ASAN,
            harness_flags=_plain.harness_flags + _ASAN,
            link_flags=(*_plain.link_flags, *_ASAN, *[_PLANTED_BUG] * (_start in PLANTED)),
            plants=_start,
        )

# Edge counters, and at most one kind of probe.
PROBE_KINDS = ("Load", "Comparison", "Switch", "Region", "Extreme")
for _kind in ("Edge", *PROBE_KINDS):
    _name = f"fairwing-{_kind.lower()}s-only"
    FLAVOURS[_name] = Flavour(
        _name, str(BENCH / "partial_cc.py"), env={"FAIRWING_CC": CLANG, "PROBES": _kind}
    )


def flavour_named(name: str) -> Flavour:
    if name not in FLAVOURS:
        raise BenchError(f"No flavour is called {name!r}. Choose from: {', '.join(FLAVOURS)}.")
    return FLAVOURS[name]
