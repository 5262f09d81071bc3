"""A test that is named as pytest names it, and fuzzed with all that pytest sets up for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fairwing import installation
from fairwing.model.findings import id_of
from fairwing.options import TargetOptions
from fairwing.targets.python import PythonTarget
from fairwing.targets.target import must_be_alone, must_be_file

_PATTERN = re.compile(r"(.+?\.py)::(([\w:]+)(\[.*\])?)", re.DOTALL)
_SKIPS = ["_pytest.outcomes.Skipped", "_pytest.outcomes.XFailed", "unittest.SkipTest"]
_MOST_CASE_CHARACTERS = 40  # in the name of a folder


@dataclass(frozen=True, kw_only=True)
class PytestTarget(PythonTarget):
    test: str  # its node id within its file

    needs_tear_down = True
    advice_on_start_up = "Check that plain pytest gets as far as calling it"

    @classmethod
    def recognise(cls, paths: Sequence[Path], options: TargetOptions) -> Self | None:
        if not (paths and (match := _PATTERN.fullmatch(str(paths[0])))):
            return None
        installation.python_probes()
        must_be_file(path := Path(match[1]))
        must_be_alone(paths, cls.what)
        return cls(
            path,
            options,
            source=str(path.absolute()),
            function=match[3].replace("::", "."),
            test=match[2],
            search_path=(*options.search_path, str(Path.cwd())),
        )

    @property
    def case(self) -> str:
        return "".join(self.test.partition("[")[1:])

    @property
    def name(self) -> str:
        case = self.case[1:-1]
        tame = re.sub(r"[^\w.-]+", "_", case, flags=re.ASCII)[:_MOST_CASE_CHARACTERS]
        if tame != case:
            tame += f"-{id_of([ascii(case)])[:6]}"
        return f"{super().name}-{tame}" if self.case else super().name

    @property
    def part(self) -> str:
        return super().part + self.case  # so it shares a campaign with FILE.py:FUNCTION

    @property
    def _takes_inverse(self) -> bool:
        return False

    def _code(self) -> dict[str, object]:
        return super()._code() | {"test": self.test, "skips": _SKIPS}

    def _replay_words(self) -> list[str]:
        return [*super()._replay_words()[:-1], f"{self.source}::{self.test}"]
