"""The code and data of a target, as its slots number them."""

import enum
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from fairwing.abi.protocol import C


class ModuleKind(enum.IntEnum):
    """`enum fw_module_kind` explains them."""

    PROBES = C.FW_MODULE_PROBES
    PYTHON = C.FW_MODULE_PYTHON
    BLOCKS = C.FW_MODULE_BLOCKS
    COMPARISONS = C.FW_MODULE_COMPARISONS
    COUNTERS = C.FW_MODULE_COUNTERS
    EXTRA = C.FW_MODULE_EXTRA


class Module(NamedTuple):
    """An instrumented executable or library, and its slots: `struct fw_module_row`."""

    path: Path
    first_edge: int
    edge_count: int
    first_site: int
    site_count: int
    first_cell: int
    data_bytes: int
    data_address: int
    kind: ModuleKind = ModuleKind.PROBES


class ModuleTables(NamedTuple):
    """What a report needs to know of a module. `site_format` explains the two tables."""

    module: Module
    build_id: str
    site_table: bytes
    data_table: bytes
    data: bytes
    variables: list[tuple[str, int]]  # symbols, and their offsets in the data


class Cell(NamedTuple):
    """A byte of static data."""

    plane: int
    offset: int
    table_offset: int  # where the variable that holds it starts
    data: bytes  # all the static data of its module
    tokens: Sequence[bytes] = ()  # that are worth having once this cell is touched


class Location(NamedTuple):
    file: str
    line: int
    function: str

    @property
    def short(self) -> str:
        return f"{PurePath(self.file).name}:{self.line}"


class Blocker(NamedTuple):
    """A branch that was reached, and has a side that was never taken."""

    key: str  # names that side within one build
    location: Location
    leads_to: Location | None  # the first line on that side which nothing has reached
    behind: int  # own lines that it leads to, which nothing reached and no higher blocker leads to
    functions: tuple[str, ...]  # some of those that the lines are in
    wanted: int | str | None  # the constant that it compares with
    progress: str  # how near the closest input came; may be empty
    slot: int  # the feature that the closest input holds
    score: int
    branch_edges: tuple[int, ...]  # a run that takes one of these has got to the branch
    side_edges: tuple[int, ...]  # and one of these, has taken that side
    site: int = 0  # where its comparison's values are observed; 0: it has none
    follows: str = ""  # the call just before it, if that can fail whatever the input
    comparison: str = ""  # the kind of its site; empty if it has none
    others: int = 0  # more untaken sides on its line
    condition: str = ""  # as the source has it
    remedy: str = ""  # empty: no experiment was made

    @property
    def wanted_text(self) -> str:
        if isinstance(self.wanted, int):
            letter = f" ({chr(self.wanted)!r})" if 32 <= self.wanted < 127 else ""
            return f"{self.wanted:#x}{letter}" if self.wanted > 9 else str(self.wanted)
        return "" if self.wanted is None else ascii(self.wanted)
