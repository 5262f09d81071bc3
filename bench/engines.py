"""How to start each fuzzer, and how to read what it did."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from bench.build import EXTRACTED_TOKENS, HARNESS
from bench.flavours import plain_twin
from bench.programs import Command, run
from bench.workspace import PEERS_FOLDER, BenchError
from fairwing.targets.sanitizer_options import SMALL_RESERVES


@dataclass(frozen=True)
class Setup:
    """What one trial gives its engine."""

    builds: Path  # has a folder for each flavour
    seeds: Path
    dictionary: Path | None
    out: Path  # does not exist before the first start
    log: Path  # standard output and error of every start
    seconds: int
    variant: str = ""  # after the name of each flavour
    arguments: tuple[str, ...] = ()  # of a whole program
    script: Path | None = None  # in place of a build

    def harness(self, flavour: str) -> Path:
        return self.script or self.builds / (flavour + self.variant) / HARNESS


@dataclass(frozen=True)
class Tally:
    executions: int
    crashes: int  # with hangs; each engine groups them in its own way, so only a rough sign


@dataclass(frozen=True)
class Engine(ABC):
    name: str
    options: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)

    flavour: ClassVar[str]
    failures: ClassVar[tuple[str, ...]]  # patterns for the files of failing inputs
    programs: ClassVar[tuple[str, ...]] = ()
    stops_at_crash: ClassVar[bool] = False
    normal_statuses: ClassVar[tuple[int, ...]] = (0,)

    @property
    def settings(self) -> list[str]:
        return [*self.options, *(f"{name}={value}" for name, value in sorted(self.env.items()))]

    def flavours(self, variant: str) -> list[str]:
        return [self.flavour + variant]

    def corpus(self, setup: Setup) -> Path:
        return setup.out / "corpus"

    def prepare(self, setup: Setup) -> None:
        setup.out.parent.mkdir(parents=True, exist_ok=True)

    @abstractmethod
    def command(self, setup: Setup, random_seed: int) -> Command: ...

    @abstractmethod
    def tally(self, setup: Setup) -> Tally: ...

    def failing_inputs(self, setup: Setup) -> list[Path]:
        """All that it hands over."""
        return [path for pattern in self.failures for path in setup.out.glob(pattern)]


class LibFuzzer(Engine):
    flavour = "libfuzzer"
    failures = ("failure-*",)
    stops_at_crash = True

    def prepare(self, setup: Setup) -> None:
        self.corpus(setup).mkdir(parents=True)

    def command(self, setup: Setup, random_seed: int) -> Command:
        return [
            setup.harness(self.flavour),
            *("-keep_seed=1", "-cross_over_uniform_dist=1", "-entropic_scale_per_exec_time=1"),
            *("-timeout=1", "-reload=0", "-verbosity=0", "-print_funcs=0", "-print_final_stats=1"),
            f"-seed={random_seed}",
            f"-artifact_prefix={setup.out}/failure-",
            *([f"-dict={setup.dictionary}"] if setup.dictionary else []),
            *self.options,
            self.corpus(setup),
            setup.seeds,
        ]

    def tally(self, setup: Setup) -> Tally:
        log = setup.log.read_text(errors="replace")
        counts = re.findall(r"stat::number_of_executed_units: *(\d+)", log)
        if not counts:
            raise BenchError(f"libFuzzer printed no statistics; see {setup.log}")
        return Tally(sum(map(int, counts)), log.count("SUMMARY: "))


class ForkingLibFuzzer(LibFuzzer):
    """Goes on after a failure from a part of its corpus, which is quicker than a restart."""

    def command(self, setup: Setup, random_seed: int) -> Command:
        goes_on = ("-fork=1", "-ignore_crashes=1", "-ignore_timeouts=1", "-ignore_ooms=1")
        return ["env", f"TMPDIR={setup.out}", *super().command(setup, random_seed), *goes_on]

    def tally(self, setup: Setup) -> Tally:
        counts = re.findall(r"^#(\d+): cov", setup.log.read_text(errors="replace"), re.MULTILINE)
        return Tally(max(map(int, counts), default=0), len(self.failing_inputs(setup)))


class AflPlusPlus(Engine):
    flavour = "aflpp"
    failures = ("default/crashes/id*", "default/hangs/id*")
    programs: ClassVar[tuple[str, ...]] = ("afl-fuzz",)

    def cmplog(self, setup: Setup) -> str:
        # One binary serves both fork servers. Given a separate CmpLog binary, Debian's 4.04c
        # runs the main one in its place, and silently solves no comparison.
        return "0"

    def corpus(self, setup: Setup) -> Path:
        return setup.out / "default" / "queue"

    def command(self, setup: Setup, random_seed: int) -> Command:
        build = setup.harness(self.flavour).parent
        dictionaries = [build / EXTRACTED_TOKENS, *([setup.dictionary] if setup.dictionary else [])]
        return [
            *self.programs,
            *("-i", setup.seeds, "-o", setup.out, "-s", str(random_seed)),
            *("-c", self.cmplog(setup), "-l", "2"),
            *(word for path in dictionaries if path.stat().st_size for word in ("-x", str(path))),
            *self.options,
            "--",
            build / HARNESS,
            *setup.arguments,
        ]

    def tally(self, setup: Setup) -> Tally:
        path = setup.out / "default" / "fuzzer_stats"
        if not path.exists():
            raise BenchError(f"AFL++ wrote no statistics; see {setup.log}")
        stats = dict(re.findall(r"^(\w+) *: (.*)$", path.read_text(), re.MULTILINE))
        crashes = int(stats["saved_crashes"]) + int(stats["saved_hangs"])
        return Tally(int(stats["execs_done"]), crashes)


class NewAflPlusPlus(AflPlusPlus):
    flavour = "aflpp-new"
    programs = (str(PEERS_FOLDER / "aflpp" / "afl-fuzz"),)

    def flavours(self, variant: str) -> list[str]:
        return [self.flavour + variant, plain_twin("aflpp-cmplog", variant)]

    def cmplog(self, setup: Setup) -> str:
        return str(setup.builds / self.flavours(setup.variant)[1] / HARNESS)


class Honggfuzz(Engine):
    flavour = "honggfuzz"
    failures = ("failures/*.fuzz",)
    programs = (str(PEERS_FOLDER / "honggfuzz" / "honggfuzz"),)

    def prepare(self, setup: Setup) -> None:
        self.corpus(setup).mkdir(parents=True)

    def command(self, setup: Setup, random_seed: int) -> Command:
        return [
            *(*self.programs, "--persistent", "--threads=1", "--timeout=1", "--rlimit_rss=2048"),
            *(f"--input={setup.seeds}", f"--output={self.corpus(setup)}"),
            *(f"--workspace={setup.out}", f"--crashdir={setup.out / 'failures'}", "--save_all"),
            *([f"--dict={setup.dictionary}"] if setup.dictionary else []),
            *("--verbose", "--", setup.harness(self.flavour)),
        ]

    def tally(self, setup: Setup) -> Tally:
        log = setup.log.read_text(errors="replace")
        if not (summary := re.search(r"Summary iterations:(\d+).* crashes_count:(\d+)", log)):
            raise BenchError(f"honggfuzz printed no summary; see {setup.log}")
        return Tally(int(summary[1]), int(summary[2]))


class Fairwing(Engine):
    flavour = "fairwing"
    failures = ("findings/*/input", "findings/*/original", "findings/*/variants/*")
    programs = ("fairwing",)
    normal_statuses = (0, 1)
    is_told_time: ClassVar[bool] = True

    def flavours(self, variant: str) -> list[str]:
        """With a sanitizer, those that it would build from sources: the searched one first."""
        has_twin = variant and "--one-build" not in self.options
        return [*([plain_twin(self.flavour, variant)] if has_twin else []), self.flavour + variant]

    def command(self, setup: Setup, random_seed: int) -> Command:
        builds = [setup.builds / each / HARNESS for each in self.flavours(setup.variant)]
        harness, *checks = [setup.script] if setup.script else builds
        return [
            *("fairwing", "fuzz"),
            *("--out", setup.out, "--seeds", setup.seeds),
            *(["--dict", str(setup.dictionary)] if setup.dictionary else []),
            *(["--time", f"{setup.seconds}s"] if self.is_told_time else []),
            *("--seed", str(random_seed)),
            *self.options,
            *(f"--check={each}" for each in checks),
            *(["--", str(harness), *setup.arguments] if setup.arguments else [str(harness)]),
        ]

    def tally(self, setup: Setup) -> Tally:
        status = json.loads(run(["fairwing", "status", setup.out, "--json"]))
        return Tally(status["executions"], status["findings"])


class EndlessFairwing(Fairwing):
    """Spends a short trial as it would the start of a long one."""

    is_told_time = False


class HookedFairwing(Fairwing):
    """With the hooks that sources get, and so with the search for uninitialised memory."""

    flavour = "fairwing-hooked"


# Symbolising a crash would take seconds of libFuzzer's time.
_LIBFUZZER_ENV = {"UBSAN_OPTIONS": "symbolize=0", "ASAN_OPTIONS": f"symbolize=0:{SMALL_RESERVES}"}
_HONGGFUZZ_ENV = {"ASAN_OPTIONS": f"symbolize=0:abort_on_error=1:detect_leaks=0:{SMALL_RESERVES}"}
_AFL_ENV = {
    "AFL_NO_AFFINITY": "1",  # the trial is already pinned
    "AFL_NO_UI": "1",
    "AFL_FAST_CAL": "1",  # calibrating each find at full length is costly in a short trial
    "AFL_SKIP_CPUFREQ": "1",
    "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES": "1",  # start whatever the system's core pattern is
}
_GUIDES = (
    "immediate",
    "static",
    "static,immediate",
    "edges,static,immediate",
    "edges",
    "edges,counts",
    "edges,counts,static,immediate",
)

ENGINES = {
    engine.name: engine
    for engine in (
        LibFuzzer("libfuzzer", env=_LIBFUZZER_ENV),
        LibFuzzer("libfuzzer-value-profile", ("-use_value_profile=1",), _LIBFUZZER_ENV),
        LibFuzzer("libfuzzer-for-bugs", ("-use_value_profile=1", "-len_control=0"), _LIBFUZZER_ENV),
        ForkingLibFuzzer("libfuzzer-fork", ("-use_value_profile=1",), _LIBFUZZER_ENV),
        AflPlusPlus("aflpp", env=_AFL_ENV),
        NewAflPlusPlus("aflpp-new", env=_AFL_ENV),
        Honggfuzz("honggfuzz", env=_HONGGFUZZ_ENV),
        LibFuzzer("atheris"),
        LibFuzzer("atheris-hooks", env={"ATHERIS_HOOKS": "RegEx str"}),
        Fairwing("fairwing"),
        HookedFairwing("fairwing-hooked"),
        Fairwing("fairwing-one-build", ("--one-build",)),
        Fairwing("fairwing-unconfined", ("--unconfined",)),
        *(Fairwing(f"fairwing-rare-{mode}", ("--rare", mode)) for mode in ("off", "only")),
        *(Fairwing(f"fairwing-guide-{g.replace(',', '-')}", ("--guide", g)) for g in _GUIDES),
    )
}


def parse_engines(text: str) -> list[Engine]:
    """Read a list such as `libfuzzer,fairwing:LABEL:VAR=1,VAR2=2,aflpp`."""
    # A comma ends an engine unless another variable follows it.
    engines = [_parse_engine(spec) for spec in re.split(r",(?!\w+=)", text)]
    if len({engine.name for engine in engines}) < len(engines):
        raise BenchError(f"An engine is named twice in {text!r}.")
    return engines


def _parse_engine(spec: str) -> Engine:
    base, _, rest = spec.partition(":")
    if base not in ENGINES:
        raise BenchError(f"No engine is called {base!r}. Choose from: {', '.join(ENGINES)}.")
    engine = ENGINES[base]
    if not rest:
        return engine
    label, _, assignments = rest.partition(":")
    pairs = [pair.partition("=") for pair in assignments.split(",") if pair]
    if not re.fullmatch(r"[\w.-]+", label) or not all(equals for _, equals, _ in pairs):
        raise BenchError(f"Write {spec!r} as ENGINE:LABEL or ENGINE:LABEL:VAR=value,VAR2=value.")
    env = {**engine.env, **{name: value for name, _, value in pairs}}
    return replace(engine, name=f"{base}:{label}", env=env)
