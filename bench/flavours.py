"""The ways to compile a target: one for each engine, and a neutral one that measures coverage."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from bench.programs import CLANG
from bench.workspace import BENCH, PEERS_FOLDER, BenchError
from fairwing.abi import variable_table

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
    checking_flags: tuple[str, ...] = ()  # only with a sanitizer
    bugs: str = ""  # "removed" or "changes"


_NO_LINK = ("-fsanitize=fuzzer-no-link",)
# afl-clang-fast turns this flag into AFL++'s persistent, shared-memory driver.
_DRIVER = ("-fsanitize=fuzzer",)
_NEW_AFL = str(PEERS_FOLDER / "aflpp" / "afl-clang-fast")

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
        Flavour("aflpp-new", _NEW_AFL, link_flags=_DRIVER, extracts_tokens=True),
        Flavour("aflpp-cmplog", _NEW_AFL, link_flags=_DRIVER, env={"AFL_LLVM_CMPLOG": "1"}),
        Flavour(
            "honggfuzz",
            str(PEERS_FOLDER / "honggfuzz" / "hfuzz_cc" / "hfuzz-clang"),
            env={"HFUZZ_CC_PATH": CLANG},
        ),
        # The harness is not instrumented, so only the library's branches count.
        Flavour(
            "coverage",
            CLANG,
            library_flags=("-fprofile-instr-generate", "-fcoverage-mapping"),
            link_flags=("-O2", str(BENCH / "replay.c"), "-fprofile-instr-generate"),
        ),
        Flavour("fairwing", "fairwing-cc", env={"FAIRWING_CC": CLANG}),
        Flavour(
            "fairwing-hooked",
            "fairwing-cc",
            library_flags=(f"-D{variable_table.SEARCH_MACRO}",),
            env={"FAIRWING_CC": CLANG},
            checking_flags=(f"-D{variable_table.MACRO}",),
        ),
    )
}


def variant_for(start: str) -> str:
    """What follows the name of each engine's flavour in the builds for this start."""
    return f"+{start}" if start in ("sanitized", "removed") else ""


def plain_twin(flavour: str, variant: str) -> str:
    """The flavour that has the same bugs as this variant of it, and no sanitizer."""
    return flavour if variant in ("", "+sanitized") else f"{flavour}-plain{variant}"


def _variants(base: Flavour, bugs: str) -> list[Flavour]:
    asan, variant = ("-fsanitize=address", *base.checking_flags), f"+{bugs or 'sanitized'}"
    planted = [str(BENCH / "planted_bug.c")] if bugs == "changes" else []
    plain = replace(
        base,
        name=plain_twin(base.name, variant),
        link_flags=(*base.link_flags, *planted),
        bugs=bugs,
    )
    sanitized = replace(
        plain,
        name=base.name + variant,
        library_flags=plain.library_flags + asan,
        harness_flags=plain.harness_flags + asan,
        link_flags=plain.link_flags + asan,
    )
    return [plain, sanitized]


FLAVOURS |= {
    variant.name: variant
    for base in FLAVOURS.values()
    for bugs in ("", "removed", "changes")
    for variant in _variants(base, bugs)
    if base.name != "coverage"
}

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
