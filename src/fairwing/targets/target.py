"""What the rest of Fairwing may ask of any target. The defaults suit a function of bytes."""

import abc
import contextlib
import dataclasses
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

from fairwing.abi.protocol import C
from fairwing.binary.sanitizers import Sanitizers
from fairwing.compiler.cache import BuildCache
from fairwing.confinement.starting import Confinement
from fairwing.errors import SetupError
from fairwing.model.calls import is_same_call
from fairwing.model.messages import Account, TargetHints, read_account
from fairwing.model.replay_command import ReplayCommand
from fairwing.options import TargetOptions
from fairwing.store.inputs import Source
from fairwing.targets import sanitizer_options
from fairwing.targets.sidecars import Sidecars

_FOR_SOURCES = "--cflags and --sanitize are for sources, and {path} is {what}; "
_FOR_PYTHON = (
    "--allow, --include and --exclude are for Python code; to leave C or C++ out, set "
    "FAIRWING_EXCLUDE for the build"
)
# The options that only some kinds take, and what to say where one does not.
_MISPLACED = {
    **dict.fromkeys(["cflags", "sanitize"], _FOR_SOURCES + "pass those flags to fairwing-cc"),
    **dict.fromkeys(["allow", "include", "exclude"], _FOR_PYTHON),
    **{
        name: f"--{name} is for Python code, and {{path}} is {{what}}; drop it"
        for name in ("deliberate", "inverse", "lossy")
    },
    "faults": "--faults is for C or C++ code, and {path} is {what}; drop it",
    "build": "--build is for C or C++ sources and headers, and {path} is {what}; drop it",
    "args": "--args is for a C or C++ harness; a whole program's own go after its name",
    "suffix": "--suffix is for the file that @@ stands for, and there is no @@",
}


@dataclass(frozen=True)
class Target(abc.ABC):
    path: Path  # messages call it by this
    options: TargetOptions = field(default_factory=TargetOptions)
    sidecars: Sidecars = field(default_factory=Sidecars, kw_only=True)
    folder: Path | None = field(default=None, kw_only=True)  # that it starts in; None: ours
    is_searched: bool = field(default=False, kw_only=True)  # True: speed comes before reserves

    what: ClassVar[str] = "already built"  # as in "it is ..."
    is_built_in_scratch: ClassVar[bool] = False  # so a campaign has to keep a copy
    has_process_per_input: ClassVar[bool] = False
    reports_by_itself: ClassVar[bool] = False  # on our own output, as libFuzzer would
    needs_tear_down: ClassVar[bool] = False  # True: a worker is asked to end before it is killed
    has_calls: ClassVar[bool] = False  # True: an input is a sequence of C or C++ calls
    slowness: ClassVar[float] = 1  # against native code, where a run that repeats reckons times
    advice_on_start_up: ClassVar[str]
    why_not_instrumented: ClassVar[str]

    # Naming it.

    @classmethod
    @abc.abstractmethod
    def recognise(cls, paths: Sequence[Path], options: TargetOptions) -> Self | None:
        """From the words of a command. None if they name another kind."""

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def part(self) -> str:
        """What tells it from other targets in the same file."""
        return ""

    @property
    def case(self) -> str:
        """What tells it from other cases of one parametrized test."""
        return ""

    @property
    def files(self) -> Sequence[Path]:
        """That the user named."""
        return [self.path]

    @property
    def own_places(self) -> Sequence[Path]:
        """Files and folders whose code is the user's own, wherever they are."""
        return self.files

    def recipe(self) -> dict[str, Any] | None:
        """For one that Fairwing builds: how to build it without Fairwing."""
        return None

    @property
    def sidecar_stem(self) -> Path:
        return self.path

    @property
    def own_options(self) -> Collection[str]:
        """Which it takes of those that only some kinds do."""
        return ()

    def takes(self, option: str) -> bool:
        return option not in _MISPLACED or option in self.own_options

    def refuse_misplaced_options(self) -> None:
        for name, message in _MISPLACED.items():
            if not self.takes(name) and self.options.differs(name):
                raise SetupError(message.format(path=self.path, what=self.what))

    def with_options(self, **changes: Any) -> Self:
        return dataclasses.replace(self, options=dataclasses.replace(self.options, **changes))

    @property
    def words(self) -> list[str]:
        """The arguments that it is started with."""
        return list(self.options.args)

    def with_words(self, words: Sequence[str]) -> Self:
        return self.with_options(args=tuple(words))

    def with_variables(self, variables: Mapping[str, str]) -> Self:
        merged = {**self.variables, **variables}
        return self.with_options(env=tuple(map("=".join, merged.items())))

    # Building and starting it.

    @contextlib.contextmanager
    def built(self, busy: Callable[[str], None]) -> Iterator["Target"]:
        """What a worker can run. It may last only until the block ends."""
        yield self

    @contextlib.contextmanager
    def builds(
        self,
        busy: Callable[[str], None],
        note: Callable[[str], None],
        only_one: bool,
        cache: BuildCache | None = None,
    ) -> Iterator[Sequence["Target"]]:
        """For a campaign: the build to search, and then any that check its inputs.

        Those that are made in a `cache` outlast the block.
        """
        with self.built(busy) as built:
            yield [built]

    def other_build(self, path: Path) -> "Target":
        """That --check names."""
        raise SetupError(
            f"--check is for other builds of a C or C++ target, and {self.path} is {self.what}; "
            "drop it"
        )

    def moved(self, root: Path, tree: Path) -> Self:
        """As it is in another `tree` of the code that is under `root`. Neither path has a link."""
        raise SetupError(
            f"{self.path} is {self.what}, so Fairwing cannot make another version of it. Give its "
            "sources, or build that version with fairwing-cc and name the file"
        )

    @abc.abstractmethod
    def command(self, input_path: str | Path | None = None) -> list[str]:
        """That starts a worker."""

    @property
    def feed(self) -> int:
        """How an input reaches it: `enum fw_feed`."""
        return int(C.FW_FEED_CALL)

    @property
    def variables(self) -> dict[str, str]:
        """On top of the inherited ones."""
        return dict(assignment.split("=", 1) for assignment in self.options.env)

    @property
    def confinement(self) -> Confinement:
        options = self.options
        return Confinement(options.writable, options.network, options.unconfined, self.variables)

    @property
    def users_environment(self) -> dict[str, str]:
        return self.confinement.environment()

    def environment(self) -> dict[str, str]:
        """That a worker runs in."""
        return sanitizer_options.for_campaign(
            self.users_environment, self.sanitizers(), self.options.memory, self.is_searched
        )

    def sanitizers(self) -> Sanitizers | None:
        """None if there is no telling."""
        return None

    @property
    def is_plain(self) -> bool:
        """Whether it may misuse memory unnoticed."""
        sanitizers = self.sanitizers()
        return not (sanitizers and sanitizers.names)

    def conditions(self) -> list[object]:
        """What decides an input's features, beside its code and its variables."""
        return []

    def hints(self) -> TargetHints:
        """Unless its worker gives them."""
        return TargetHints()

    def seed_rounds(
        self, samples: Sequence[Source], has_failed: Callable[[bytes], bool]
    ) -> Iterator[Sequence[Source]]:
        """Its own, and inputs that hold the user's. Each round is run before the next is made."""
        yield from ()

    # Replaying it.

    def account(self, output: str, data: bytes) -> Account:
        """Of an input, from what a worker printed as it ran."""
        return read_account(output)

    def is_same_call(self, then: str, now: str | None, data: bytes) -> bool:
        """Whether an input still makes the call that it made when it failed."""
        return is_same_call(then, now)

    def replay_command(self) -> list[str]:
        """The inputs go at the end, or before -- if there is one."""
        names = [name for name in TargetOptions.offered() if self.takes(name)]
        names = [name for name in names if name not in ("against", "faults")]  # see `Way`
        return ["fairwing", "replay", *self.anchored_options.words(names), *self._replay_words()]

    def replay_command_for(self, builds: Sequence["Target"]) -> ReplayCommand:
        """Of a campaign that has these builds of it, the preferred one first."""
        return ReplayCommand(builds[0].replay_command())

    @property
    def anchored_options(self) -> TargetOptions:
        """That mean the same in any folder."""
        writable = tuple(path.resolve() for path in self.options.writable)
        return dataclasses.replace(self.options, writable=writable)

    def _replay_words(self) -> list[str]:
        return [str(self.path)]

    # Describing it.

    def buffer_offsets(self) -> Mapping[bytes, int]:
        """Where it has calls, as `model.sequences.spans_of_buffers` takes them."""
        return {}

    def attachments(self) -> Mapping[str, str]:
        """Texts for the user to read, by the name that each has in the campaign's folder."""
        return {}

    def blind_spots(self) -> Iterator[str]:
        """What no run of this build can find."""
        yield from ()

    @property
    def why_input_is_unread(self) -> str | None:
        """None if it cannot miss its input."""
        return None


def must_be_file(path: Path) -> None:
    if not path.is_file():
        what = "is a folder" if path.is_dir() else "does not exist"
        raise SetupError(
            f"the target {path} {what}; give a harness, its source files, or FILE.py:FUNCTION"
        )


def must_be_alone(paths: Sequence[Path], what: str) -> None:
    if len(paths) > 1:
        raise SetupError(
            f"{paths[1]} follows {what}, which "
            "is given alone. Give seeds with --seeds, a harness's own arguments with --args, and "
            "a whole program after --"
        )
