"""The command that runs a campaign's inputs again."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

_BUILD_OPTIONS = ("--cflags=", "--sanitize=")


class ReplayCommand(NamedTuple):
    words: Sequence[str]  # without the inputs
    # By a build that Fairwing made of the same sources: the words that make it again.
    rebuilding: Mapping[str, Sequence[str]] = {}

    @property
    def options(self) -> list[str]:
        return list(itertools.takewhile(lambda at: at[:2] == "--" and at != "--", self.words[2:]))

    @property
    def written_options(self) -> dict[str, list[str]]:
        """As `TargetOptions.parse` takes them."""
        written: dict[str, list[str]] = {}
        for word in self.options:
            option, has_value, value = word[2:].partition("=")
            written.setdefault(option.replace("-", "_"), []).append(value if has_value else "yes")
        return written

    @property
    def target(self) -> Sequence[str]:
        """Those of a whole program start with --."""
        return self.words[2 + len(self.options) :]

    def for_build(self, build: Path | None) -> "ReplayCommand":
        """None is the campaign's first."""
        if not build:
            return self
        if str(build) in self.rebuilding:
            return ReplayCommand(self.rebuilding[str(build)])
        options = [at for at in self.options if not at.startswith(_BUILD_OPTIONS)]
        target = ["--", str(build), *self.target[2:]] if self.target[0] == "--" else [str(build)]
        return ReplayCommand([*self.words[:2], *options, *target])
