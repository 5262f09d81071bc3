"""Each option, once. The command, `fairwing.fuzz`, libFuzzer's flags and NAME.options fill these.

docs/commands.md explains them to users.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fairwing.errors import SetupError
from fairwing.model.changes import FileChange
from fairwing.model.features import Guide
from fairwing.model.findings import Known
from fairwing.options import values
from fairwing.options.description import Flag, Options, flag_only, option, repeated, switch
from fairwing.options.values import COUNT, INTEGER, LENGTH, MEMORY, PATH, TIME, Rare, text

DEFAULT_SANITIZERS = "address,undefined"


def _positive(number: int) -> int | None:
    return number if number > 0 else None


@dataclass(frozen=True, kw_only=True)
class TargetOptions(Options):
    """Those of every command that takes a target."""

    cflags: tuple[str, ...] = option(values.WORDS, "More flags for building sources.", "")
    args: tuple[str, ...] = option(
        values.WORDS, "Words for the harness's own LLVMFuzzerInitialize.", ""
    )
    build: Path | None = option(
        PATH.named("DIR"), "A folder with compile_commands.json, or a CMake or Meson project."
    )
    sanitize: str = option(
        text("LIST"), "Sanitizers to build sources with, or none.", DEFAULT_SANITIZERS
    )
    env: tuple[str, ...] = repeated(
        values.ASSIGNMENT, "Set a variable for the target, or pass on an inherited credential."
    )
    writable: tuple[Path, ...] = repeated(PATH, "The target's writes here are real.")
    network: bool = switch("Let the target reach the network and this machine's services.")
    unconfined: bool = switch("Let the target touch anything that you can, and see every variable.")
    timeout: float | None = option(
        TIME,
        "Limit for one input; else from the target.",
        flag=Flag("timeout", 1200, "Seconds for one input.", _positive, is_in_files=True),
    )
    memory: int = option(
        MEMORY,
        "Memory limit for the target.",
        "2G",
        Flag(
            "rss_limit_mb",
            2048,
            "The limit on resident memory; 0 is none.",
            lambda size: min(size << 20, values.MOST_MEMORY) if size > 0 else values.MOST_MEMORY,
            is_in_files=True,
        ),
    )
    suffix: str = option(values.SUFFIX, "How the name of the file for @@ ends.", "")
    allow: tuple[str, ...] = repeated(text("EXCEPTION"), "Python: not a finding.")
    deliberate: str | None = option(
        values.one_of("allow", "report"), "Python: whether a raise on purpose is a finding."
    )
    inverse: str | None = option(
        text("FUNCTION"), "Python: this must give back the argument from the result."
    )
    lossy: bool = switch("With --inverse: only a second trip must change nothing.")
    against: str | None = option(
        text("OTHER"), "Report results that differ on this revision, build, function or folder."
    )
    faults: bool = switch("C and C++: make allocations, reads and writes fail, one at a time.")
    include: tuple[str, ...] = repeated(text("MODULE"), "Python: instrument only these.")
    exclude: tuple[str, ...] = repeated(text("MODULE"), "Python: leave these alone.")
    only_ascii: bool = flag_only(
        Flag("only_ascii", 0, "Make only printable inputs.", bool, is_in_files=True)
    )

    program: tuple[str, ...] = ()  # the words after --
    search_path: tuple[str, ...] = ()  # for Python's imports


@dataclass(frozen=True, kw_only=True)
class FuzzOptions(TargetOptions):
    out: Path | None = option(
        PATH.named("DIR"), "Campaign folder, resumed if it exists; else .fairwing/NAME."
    )
    only: tuple[str, ...] = repeated(text("NAME"), "Of a project's targets, fuzz only this one.")
    check: tuple[Path, ...] = repeated(
        PATH.named("TARGET"), "Another build, with a sanitizer, that inputs also run through."
    )
    one_build: bool = switch("From sources, search the sanitized build and make no plain one.")
    seeds: tuple[Path, ...] = repeated(PATH, "A file, folder or zip of inputs.")
    dict: tuple[Path, ...] = repeated(
        PATH,
        "A dictionary or folder of tokens.",
        Flag("dict", "", "A dictionary.", lambda name: (Path(name),) if name else ()),
    )
    own: tuple[Path, ...] = repeated(
        PATH, "Your own code, for blockers and the report; else the git repository."
    )
    time: float | None = option(
        TIME,
        "End after this long: 90s, 10m, 1h30m.",
        flag=Flag("max_total_time", 0, "Stop after this many seconds.", _positive),
    )
    runs: int | None = option(
        COUNT,
        "End after N executions.",
        flag=Flag("runs", -1, "Stop after this many executions.", lambda n: n if n >= 0 else None),
    )
    until_idle: float | None = option(TIME, "End after this long with no new edge.")
    stop_on_finding: bool = switch("End at the first finding.")
    ignore: tuple[str, ...] = repeated(text("ID"), "A finding that leaves the exit status alone.")
    baseline: Path | None = option(
        PATH.named("FILE"), "Output of findings --json; those leave the exit status alone."
    )
    jobs: int | None = option(values.JOBS, "Workers; auto is one for each core.", "1")  # None: auto
    cluster: str | None = option(
        text("ADDRESS"), "Run on a Ray cluster; local starts one on loopback."
    )
    seed: int | None = option(
        INTEGER,
        "Random seed; with --runs, the run repeats.",
        flag=Flag("seed", 0, "The random seed; 0 picks one.", lambda seed: seed or None),
    )
    max_len: int = option(
        LENGTH,
        "Inputs grow as needed up to this; 32M at most.",
        "1M",
        Flag(
            "max_len",
            0,
            "The longest input; 0 is the largest seed, from 4096 bytes to 1 MiB.",
            lambda size: _positive(min(size, values.MOST_LENGTH)),
            is_in_files=True,
        ),
    )
    guide: Guide = option(values.GUIDE, "The signals that decide what is kept.", values.ALL_GUIDES)
    rare: Rare = option(values.RARE, "How masks aim at rare branches.", "mixed")
    sweep: bool = switch("Run the deterministic stages.")
    shadow: bool = switch("Measure how much the masks help.")
    since: str | None = option(text("REV"), "Aim at the lines that have changed since this commit.")
    diff: Path | None = option(PATH.named("FILE"), "Aim at the lines that a unified diff changes.")
    focus: tuple[str, ...] = repeated(
        text("PLACE"),
        "Aim at a FUNCTION, FILE, FILE:LINE or FILE:FIRST-LAST.",
        flag=Flag(
            "focus_function",
            "",
            "Aim at this function.",
            lambda name: (name,) if name not in ("", "auto") else None,
        ),
    )

    trims_before_masking: bool = True  # off only to measure what that trimming does
    is_one_of_many: bool = False  # True: an id or a place that it was given may be another's
    # What the files say, once `launch` has read them.
    changes: tuple[FileChange, ...] | None = None
    known: Mapping[str, Known] | None = None

    def __post_init__(self) -> None:
        if self.since is not None and self.diff:
            raise SetupError("give either --since or --diff, not both")
        if self.rare is Rare.OFF and (self.shadow or self.focus):
            raise SetupError(
                "--shadow and --focus work on masks, which --rare off turns off; drop one"
            )
