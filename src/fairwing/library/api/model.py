"""An API as calls that can be made: what the dispatcher, the seeds and the programs are made from.

A call's source is a template. `$2` is what its slot 2 gives, `$2#` how many items that has, and
`@name` a variable of its own.
"""

import enum
import functools
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fairwing.library.reading.declarations import Type
from fairwing.model.sequences import PublicFunction

# These three have the names that runtime/abi/calls.h explains.
Role = enum.IntEnum(
    "Role",
    "NUMBER REAL CHOICE OBJECT MADE STRUCT ROOM SCRATCH BYTES PADDED PATH STREAM DESCRIPTOR SUPPLY",
)
Trait = enum.Flag(
    "Trait",
    "ENDS_IN_NUL MAY_BE_NULL IS_CHANGED IS_TAKEN IS_DESTROYED IS_WHOLE "
    "IS_BORROWED IS_OWNED IS_CONST",
)
MAX_SLOTS, SCRATCH_BYTES, MOST_TURNS = 31, 1 << 20, 4096

NO_TRAITS = Trait(0)
GONE = Trait.IS_CHANGED | Trait.IS_TAKEN | Trait.IS_DESTROYED
MEMORY = "memory"  # the kind of a block that the caller is to free
SHARED = "std::shared_ptr<"  # starts the name of a kind whose base is what it points at
_PLACEHOLDER = re.compile(r"\$(\d+)(#?)|@(\w+)")


def type_of(kind: str) -> str:
    """A type with several destructors has a kind for each."""
    return kind.partition(" of ")[0]


class Unmakeable(Exception):
    """Says why a function cannot be called."""


class Slot(NamedTuple):
    name: str
    role: Role
    spelling: str  # of what it gives
    traits: Trait = NO_TRAITS
    width: int = 0  # bytes of the input
    kind: str = ""
    size: int = 1  # of an item
    mask: int = (1 << 64) - 1
    constants: Sequence[tuple[str, int]] = ()
    is_signed: bool = False
    is_numbered: bool = False  # of an object: it is an integer, which may be 0
    is_free: bool = False  # True: nothing says which of its values are allowed
    is_guess: bool = False  # True: nothing says how large it has to be, or what it must hold
    is_counted_in_bytes: bool = False  # True: its length is given so, though its items are wider
    item: str = ""  # how what it points at is spelled, if that is one thing
    texts: Sequence[bytes] = ()  # that the project's own code passes

    @property
    def has_contents(self) -> bool:
        return self.role >= Role.BYTES


class Result(NamedTuple):
    type: Type
    kind: str = ""
    traits: Trait = NO_TRAITS
    success: str = ""  # a condition on `{}`; empty: it cannot fail


@dataclass(eq=False)
class Call:
    name: str
    key: str  # that its hash is of
    slots: Sequence[Slot]
    expression: str
    result: Result
    before: Sequence[str] = ()  # statements
    helpers: Sequence[str] = ()  # definitions that it needs
    is_public: bool = True  # False: it stands for something that a caller does by hand
    removes: bool = False
    once: bool = False
    after: str = ""  # a function that has to come first, on the same object
    parameter_names: Sequence[str] = ()
    parameter_slots: Sequence[int | None] = ()

    @property
    def hash(self) -> int:
        return zlib.crc32(self.key.encode(errors="replace"))

    @property
    def needs(self) -> list[str]:
        """Kinds."""
        objects = (at for at in self.slots if at.role is Role.OBJECT)
        return [each.kind for each in objects if Trait.MAY_BE_NULL not in each.traits]

    @property
    def makes(self) -> list[str]:
        return [*self.made_at.values()]

    @property
    def made_at(self) -> dict[int, str]:
        """Kinds by place. Its result comes first, and its place is after the last slot."""
        slots = enumerate(self.slots)
        kinds = {at: each.kind for at, each in slots if each.role in (Role.MADE, Role.STRUCT)}
        places = {len(self.slots): self.result.kind} | kinds
        return {at: kind for at, kind in places.items() if kind}

    @property
    def takes_contents(self) -> bool:
        return any(each.has_contents for each in self.slots)

    @property
    def repeats(self) -> bool:
        """It may move its object on, as a parser that is pulled does."""
        objects = [each for each in self.slots if each.role is Role.OBJECT]
        is_taken = any(Trait.IS_TAKEN in each.traits for each in objects)
        is_moved = bool(objects) and Trait.IS_CHANGED in objects[0].traits
        return self.is_public and is_moved and not is_taken and not self.takes_contents

    def source(self, value: Callable[[int, bool], str], local: Callable[[str], str]) -> list[str]:
        """The statements, and then the expression. `value` is told whether a count is wanted."""

        def filled(match: re.Match[str]) -> str:
            return local(match[3]) if match[3] else value(int(match[1]), bool(match[2]))

        return [_PLACEHOLDER.sub(filled, each) for each in (*self.before, self.expression)]


class Kind(NamedTuple):
    """Of object. Where one is wanted, any whose `base` leads to it will do."""

    name: str
    spelling: str  # of a pointer to one
    base: str = ""
    destructor: str = ""  # its key


@dataclass
class Api:
    cxx: bool
    includes: str
    calls: list[Call]
    kinds: Mapping[str, Kind]
    constants: Mapping[str, int]
    set_up: Sequence[str] = ()  # statements, before the first input
    left_out: dict[str, str] = field(default_factory=dict)  # why, by name

    @functools.cached_property
    def by_hash(self) -> dict[int, Call]:
        return {each.hash: each for each in self.calls}

    @functools.cached_property
    def makers(self) -> dict[str, list[Call]]:
        makers: dict[str, list[Call]] = {name: [] for name in self.kinds}
        for call in self.calls:
            for kind in dict.fromkeys(at for each in call.makes for at in self.lineage(each)):
                makers[kind].append(call)
        return makers

    @functools.cached_property
    def users(self) -> dict[str, list[Call]]:
        own: dict[str, list[Call]] = {name: [] for name in self.kinds}
        for call in self.calls:
            for kind in dict.fromkeys(at.kind for at in call.slots if at.role is Role.OBJECT):
                own[kind].append(call)
        return {name: [at for each in self.lineage(name) for at in own[each]] for name in own}

    def lineage(self, kind: str) -> Iterator[str]:
        while kind:
            yield kind
            kind = self.kinds[kind].base

    @property
    def functions(self) -> list[PublicFunction]:
        """The public calls in their order, and then those that are left out."""
        called = [PublicFunction(each.name) for each in self.calls if each.is_public]
        names = {each.name for each in called}
        return called + [PublicFunction(*at) for at in self.left_out.items() if at[0] not in names]

    def without(self, reasons: Mapping[str, str]) -> "Api":
        """These keys, and then whatever needs an object that nothing is left to make."""
        calls, made = [each for each in self.calls if each.key not in reasons], set[str]()
        while more := {
            kind
            for call in calls
            if made.issuperset(call.needs)
            for each in call.makes
            for kind in self.lineage(each)
        }.difference(made):
            made |= more
        kept, left_out = [], dict(self.left_out)
        for call in self.calls:
            lacking = [self.kinds[each].spelling for each in call.needs if each not in made]
            why = reasons.get(call.key) or (lacking and f"no function makes a {lacking[0]}")
            if not why:
                kept.append(call)
            elif call.is_public:
                left_out[call.name] = why
        return Api(self.cxx, self.includes, kept, self.kinds, self.constants, self.set_up, left_out)
