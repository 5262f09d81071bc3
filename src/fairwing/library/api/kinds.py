"""Which types are objects of the library, and which functions make and destroy them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from fairwing.library.api.model import MEMORY, SHARED, Kind
from fairwing.library.api.rules import OWNING, Rules
from fairwing.library.reading.declarations import Declarations, Parameter, Prototype, Type
from fairwing.source.words import parts_of, verb_in

CREATING = ("new", "create", "open", "alloc", "make", "dup", "duplicate", "clone", "copy", "build")
INITIALISING = ("init", "initialize", "initialise", "setup", "construct")
_RETAINING = ("retain", "ref", "incref", "addref", "acquire", "reference")
_RELEASING = ("release", "unref", "decref", "put", "drop")
_FREEING = ("free", "delete", "destroy", "dispose", "dealloc", "finalize", "release", "unref")
_ENDING = ("close", "end", "fini", "deinit", "cleanup", "clear", "done", "finish", "term", "del")
_VERBS = {*_RELEASING, *_FREEING, *_ENDING}
_ANY_POINTER = re.compile(r"void|ptr$|pointer$|addr|data|buffer", re.I)
_DISGUISED = {"iter", "iterator", "cursor", "handle", "node", "entry", "item", "session", "state"}
_NUMBERED = re.compile(r"(handle|_h?id|[a-z]Id)(_t)?$", re.I)


class _Destructor(NamedTuple):
    function: Prototype
    parameter: str
    stem: frozenset[str]  # what its name has that the type's and its rivals' do not


def label_of(function: Prototype, place: int) -> str:
    """What rules call a parameter."""
    return function.parameters[place].name or str(place + 1)


def with_disguises_named(functions: Sequence[Prototype]) -> list[Prototype]:
    """A `void *iter` is an object if a function with `iter` in its name returns a `void *`."""

    def is_bare(kind: Type) -> bool:
        return bool(kind.item and kind.item.kind == "void" and not kind.aliases)

    returned = {at for each in functions if is_bare(each.result) for at in parts_of(each.name)}
    taken = {at.name.lower() for each in functions for at in each.parameters if is_bare(at.type)}
    names = sorted(returned & taken & _DISGUISED)

    def named(kind: Type, words: Collection[str]) -> Type:
        aliases = tuple(f"void {each}" for each in names if each in words and is_bare(kind))
        return replace(kind, aliases=aliases[:1]) if aliases else kind

    return [
        each._replace(
            result=named(each.result, parts_of(each.name)),
            parameters=[
                at._replace(type=named(at.type, [at.name.lower()])) for at in each.parameters
            ],
        )
        for each in functions
    ]


class Kinds:
    """A type with several destructors has a kind for each, as with deflateEnd and inflateEnd."""

    def __init__(self, declared: Declarations, rules: Rules) -> None:
        self._declared, self._rules = declared, rules
        self.all: dict[str, Kind] = {}
        self.destroyed: dict[str, set[str]] = defaultdict(set)  # parameters, by function
        self.forbidden: dict[str, str] = {}  # destructors that only counting may call
        self._families: dict[str, list[_Destructor]] = defaultdict(list)
        functions = [each for each in declared.functions if not each.is_template]
        self._disguises = {name for each in functions for name in _disguises_in(each)}
        self._makers: dict[str, list[Prototype]] = defaultdict(list)
        for function in functions:
            for kind in self._made_by(function):
                self._makers[kind].append(function)
        self.initialisers = self._initialisers(functions)
        self._add_destructors(functions)

    def of(self, kind: Type) -> str:
        """That a value of this type stands for. Empty if it is no object."""
        if name := next((each for each in kind.aliases[::-1] if each in self._disguises), ""):
            spelling = kind.spelling if name.startswith("void ") else name
        else:
            record = kind.item or kind
            name, spelling = record.name, f"{record.spelling} *"
            if name.startswith(SHARED) and record.inner and (held := self.of(record.inner)):
                self.all.setdefault(name, Kind(name, spelling, held))
                return name
            if record.kind != "record" or name.startswith(("std::", "__")) or record.is_file:
                return ""
        if name not in self.all:
            self.all[name] = Kind(name, spelling)
            base = getattr(self._declared.records.get(name), "base", None)
            self.all[name] = Kind(name, spelling, self.of(base) if base else "")
        return name

    def is_made(self, kind: str) -> bool:
        """By the library, which then also allocates it."""
        return bool(self._makers.get(kind)) and kind not in self.initialisers

    def is_created(self, kind: str) -> bool:
        """One that hands out a part of another object allocates nothing."""
        return any(
            verb_in(each.name, CREATING) or not any(self.of(at.type) for at in each.parameters)
            for each in self._makers.get(kind, ())
        )

    def has_destructor(self, kind: str) -> bool:
        return bool(self.all[kind].destructor or self._families.get(kind))

    def for_function(self, kind: str, function: str) -> str:
        """The family that the function's name is of, if any."""
        words = set(parts_of(function))
        matching = [each for each in self._families.get(kind, ()) if each.stem <= words]
        best = max(matching, key=lambda each: len(each.stem), default=None)
        return f"{kind} of {best.function.name}" if best else kind

    def set_destructor(self, kind: str, key: str) -> None:
        self.all[kind] = self.all[kind]._replace(destructor=key)

    def _made_by(self, function: Prototype) -> Iterator[str]:
        outs = (at.type.item for at in function.parameters if not at.is_array)
        for kind in (function.result, *(at for at in outs if at and at.kind != "record")):
            is_read_only = kind.item and kind.item.is_const and kind.item.is_complete
            if self.of(kind) and not is_read_only and not kind.is_plain_record:
                yield self.of(kind)

    def _initialisers(self, functions: Sequence[Prototype]) -> dict[str, set[str]]:
        """Their names, by the struct that the caller allocates for them."""
        found: dict[str, set[str]] = defaultdict(set)
        for function in functions:
            first = next((at.type.item for at in function.parameters if self.of(at.type)), None)
            if first and first.is_complete and not first.is_const and not first.is_class:
                is_initial = verb_in(function.short_name, (*INITIALISING, "create"))
                if is_initial and not self.is_created(first.name):
                    found[first.name].add(function.name)
        return dict(found)

    def _object_in(self, parameter: Parameter) -> str:
        item = parameter.type.item
        return self.of(parameter.type) or (self.of(item) if item and not parameter.is_array else "")

    def _add_destructors(self, functions: Sequence[Prototype]) -> None:
        candidates: dict[str, list[tuple[Prototype, str]]] = defaultdict(list)
        retained, given = set(), []
        counts = Counter(word for each in functions for word in set(parts_of(each.name)))
        prefix = {word for word, count in counts.items() if 2 * count > len(functions)}
        for function in (each for each in functions if each.parameters and not each.owner):
            kinds = [self._object_in(each) for each in function.parameters]
            if verb_in(function.short_name, _RETAINING) and len(kinds) == 1:
                retained.add(kinds[0])
            if all(kinds) and not function.result.item and verb_in(function.short_name, _VERBS):
                place = self._destroyed_place(function, kinds)
                candidates[kinds[place]].append((function, label_of(function, place)))
            elif len(kinds) == 1 and _frees_memory(function, prefix) and MEMORY not in self.all:
                self.all[MEMORY] = Kind(MEMORY, "void *", destructor=function.name)
                self._mark(function, label_of(function, 0), "it frees any block, by its name")
            for place, kind in enumerate(kinds):
                if (
                    self._rules.choose(function.name, label_of(function, place), OWNING, "")
                    == "destroyed"
                ):
                    given.append((kind, function, label_of(function, place)))
        for kind, found in candidates.items():
            self._choose_destructors(kind, found, kind in retained)
        for kind, function, parameter in given:
            self.destroyed[function.name].add(parameter)
            if kind and self.for_function(kind, function.name) == kind:
                self.set_destructor(kind, function.name)

    def _destroyed_place(self, function: Prototype, kinds: Sequence[str]) -> int:
        by_address = [at for at, each in enumerate(function.parameters) if not self.of(each.type)]
        words = set(parts_of(function.short_name))
        places = by_address[:1] or range(len(kinds))
        return max(places, key=lambda at: (len(words.intersection(parts_of(kinds[at]))), at))

    def _choose_destructors(
        self, kind: str, found: Sequence[tuple[Prototype, str]], is_counted: bool
    ) -> None:
        """Those with the plainest verb. If a name says more, so must that of some maker."""
        makers = [*(at.name for at in self._makers[kind]), *self.initialisers.get(kind, ())]
        ranks = [_RELEASING] * is_counted + [_FREEING, _ENDING]
        for verbs in ranks:
            rivals = [each for each in found if verb_in(each[0].short_name, verbs)]
            stems = _stems([each.short_name for each, _ in rivals], kind, makers)
            chosen = [
                _Destructor(*each, stem)
                for each, stem in zip(rivals, stems, strict=True)
                if any(stem <= set(parts_of(at)) for at in makers or [""])
                and self._mark(*each, f"its name has {verb_in(each[0].short_name, verbs)}")
            ]
            if chosen:
                break
        else:
            return
        if verbs is _RELEASING:
            for function, _ in found:
                if verb_in(function.short_name, _FREEING[:5]):
                    self.forbidden[function.name] = chosen[0].function.name
        for each in chosen[::-1]:
            if not each.stem or len(chosen) == 1:
                self.set_destructor(kind, each.function.name)
            else:
                self._families[kind].append(each)
                name = f"{kind} of {each.function.name}"
                self.all[name] = Kind(name, self.all[kind].spelling, kind, each.function.name)

    def _mark(self, function: Prototype, parameter: str, evidence: str) -> bool:
        rule = self._rules.choose(function.name, parameter, OWNING, "destroyed", evidence)
        if rule == "destroyed":
            self.destroyed[function.name].add(parameter)
        return rule == "destroyed"


def _stems(names: Sequence[str], kind: str, makers: Sequence[str]) -> list[frozenset[str]]:
    """A word that ends in a verb counts as that verb."""
    shared = set(parts_of(kind))
    if makers:
        shared |= set.intersection(*(set(parts_of(each)) for each in makers))
    words = [{at for at in parts_of(each) if not verb_in(at, _VERBS)} for each in names]
    if len(names) > 1:
        shared |= set.intersection(*words)
    return [frozenset(each - shared) for each in words]


def _disguises_in(function: Prototype) -> Iterator[str]:
    """The typedefs of `void *` or of a number that it hands out as objects."""
    outs = (each.type.item for each in function.parameters)
    for kind in (function.result, *filter(None, outs)):
        if kind.aliases and kind.item and kind.item.kind == "void":
            if kind.aliases[-1].startswith("void ") or not _ANY_POINTER.search(kind.aliases[-1]):
                yield kind.aliases[-1]
        elif kind.kind == "integer" and verb_in(function.short_name, CREATING):
            yield from filter(_NUMBERED.search, kind.aliases[:1])


def _frees_memory(function: Prototype, prefix: set[str]) -> bool:
    """With any more words in its name, it is only for some blocks."""
    item, words = function.parameters[0].type.item, set(parts_of(function.short_name))
    return bool(item and item.kind == "void" and words - prefix == {"free"})
