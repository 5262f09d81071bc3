"""A whole program, which is forked for each input and reads it from a file or standard input."""

import dataclasses
import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fairwing.abi.protocol import C
from fairwing.errors import SetupError
from fairwing.options import TargetOptions
from fairwing.targets import sanitizer_options
from fairwing.targets.native import NativeTarget, must_be_build


def find_program(word: str) -> Path | None:
    found = word if "/" in word else shutil.which(word) or word
    return Path(found) if Path(found).is_file() else None


@dataclass(frozen=True)
class WholeProgram(NativeTarget):
    """It may be a script that starts the real one, as libtool makes."""

    has_process_per_input = True
    advice_on_start_up = (
        "Check that fairwing-cc linked it, that its shared libraries are found, and that it "
        "reaches any __AFL_INIT()"
    )

    @classmethod
    def recognise(cls, paths: Sequence[Path], options: TargetOptions) -> Self | None:
        if not options.program:
            return None
        word, *arguments = options.program
        if paths:
            raise SetupError(f"give either {paths[0]} or a program after --, not both")
        if not (path := find_program(word)):
            raise SetupError(f"the program {word} does not exist; give its path")
        return cls(path, options, arguments=tuple(arguments))

    @property
    def _reads_file(self) -> bool:
        return any("@@" in argument for argument in self.arguments)

    @property
    def own_options(self) -> Collection[str]:
        return ["suffix"] if self._reads_file else []

    @property
    def words(self) -> list[str]:
        return list(self.arguments)

    def with_words(self, words: Sequence[str]) -> Self:
        return dataclasses.replace(self, arguments=tuple(words))

    def other_build(self, path: Path) -> Self:
        return dataclasses.replace(self, path=must_be_build(path))

    def _full_path(self) -> Path:
        return self.path.absolute()  # a program may act on the name that it is called by

    def command(self, input_path: str | Path | None = None) -> list[str]:
        return [str(self.path), *(word.replace("@@", str(input_path)) for word in self.arguments)]

    @property
    def feed(self) -> int:
        return int(C.FW_FEED_FILE if self._reads_file else C.FW_FEED_STDIN)

    def environment(self) -> dict[str, str]:
        # Without this, each process looks up its symbols again.
        users = {"LD_BIND_NOW": "1"} | self.users_environment
        at_exit = sanitizer_options.asks_for_leaks(users)
        return sanitizer_options.for_campaign(
            users, self.sanitizers(), self.options.memory, self.is_searched, at_exit
        )

    def _replay_words(self) -> list[str]:
        return ["--", str(self.path), *self.arguments]

    def blind_spots(self) -> Iterator[str]:
        yield from super().blind_spots()
        can_check = (sanitizers := self.sanitizers()) and "leak" in sanitizers.names
        if can_check and not sanitizer_options.asks_for_leaks(self.users_environment):
            yield "a whole program is checked for leaks only with --env ASAN_OPTIONS=detect_leaks=1"

    @property
    def why_input_is_unread(self) -> str | None:
        if self._reads_file:
            return f"{self.name} never reads the file that @@ stands for. Check its arguments"
        return (
            f"{self.name} never reads its standard input. If it takes a file, write @@ where the "
            "file's name goes"
        )
