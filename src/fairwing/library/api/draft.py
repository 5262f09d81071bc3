"""One function's call while it is being planned: its slots so far, and the evidence about it."""

import re
from collections.abc import Iterator, Sequence

from fairwing.library.api import rules as choices
from fairwing.library.api.kinds import label_of
from fairwing.library.api.knowledge import Knowledge
from fairwing.library.api.model import NO_TRAITS, Role, Slot, Trait
from fairwing.library.lengths import assumed_uses, pairs_among
from fairwing.library.reading.declarations import Parameter, Prototype, Type, declaration
from fairwing.library.reading.examples import Use
from fairwing.source import words
from fairwing.source.words import words_of

NULL = re.compile(r"(\([\w\s*]+\))?\s*(NULL|nullptr|0|\w+_NULL)")
_COUNTS = {"n", "num", "count", "cnt", "argc", "nb"}
_MOST_TEXTS = 16


class Draft:
    """A parameter is known by its place. What adds to the call returns an expression for it."""

    def __init__(self, function: Prototype, knowledge: Knowledge) -> None:
        self.function, self.parameters = function, function.parameters
        self.knowledge, self.kinds = knowledge, knowledge.kinds
        self.slots: list[Slot] = []
        self.before: list[str] = []
        self.helpers: list[str] = []
        uses = knowledge.examples.uses.get(function.short_name, ())
        least = sum(not each.has_default for each in function.parameters)
        self._uses = [at for at in uses if least <= len(at.arguments) <= len(function.parameters)]
        self.lengths = self._corrected(self._pairs())  # the place of each buffer's

    def add(self, slot: Slot) -> str:
        self.slots.append(slot)
        return f"${len(self.slots) - 1}"

    def add_object(self, name: str, kind: str, traits: Trait, spelling: str = "") -> str:
        kind = self.kinds.for_function(kind, self.function.name)
        return self.add(
            Slot(name, Role.OBJECT, spelling or self.kinds.all[kind].spelling, traits, 1, kind)
        )

    def add_local(self, spelling: str, place: int, value: str = "") -> str:
        name = f"@{self.parameters[place].name or f'value{place}'}"
        self.before.append(f"{declaration(spelling, name)}{value};")
        return name

    @property
    def takes_callback(self) -> bool:
        return any(each.type.item and each.type.item.kind == "function" for each in self.parameters)

    def is_paired(self, place: int) -> bool:
        return place in self.lengths or place in self.lengths.values()

    def verb(self, among: Sequence[str]) -> str:
        return words.verb_in(self.function.short_name, among)

    def rule(self, place: int, among: Sequence[str], guess: str, evidence: str = "") -> str:
        label = label_of(self.function, place)
        return self.knowledge.rules.choose(self.function.name, label, among, guess, evidence)

    def passed(self, place: int) -> Iterator[tuple[str, Use]]:
        """What the project's own code gives it."""
        return ((at.arguments[place], at) for at in self._uses if place < len(at.arguments))

    def texts(self, place: int) -> list[bytes]:
        return [*dict.fromkeys(filter(None, (use.texts[place] for _, use in self.passed(place))))][
            :_MOST_TEXTS
        ]

    def may_look_for_nul(self, place: int) -> bool:
        """False if its body is known, and gives the text to none of C's functions for strings."""
        definition = self.knowledge.examples.definitions.get(self.function.short_name)
        used = rf"(\bstr(?!n)\w+|printf)\s*\([^;]*\b{re.escape(self.parameters[place].name)}\b"
        return not definition or bool(re.search(used, definition.body))

    def nullable(self, place: int) -> Trait:
        name, evidence = re.escape(self.parameters[place].name or "\0"), ""
        nulls = [use for text, use in self.passed(place) if NULL.fullmatch(text)]
        if re.search(
            rf"\b{name}\b[^.;@\n]*(\b((may|can) be|or) (NULL|null)|optional)", self.function.comment
        ):
            evidence = "its comment"
        elif 3 * len(nulls) > len(self._uses):  # tests also pass it now and then to see it refused
            evidence = f"{nulls[0].file.name} passes NULL"
        rule = self.rule(place, choices.NULLS, "nullable" if evidence else "required", evidence)
        return Trait.MAY_BE_NULL if rule == "nullable" else NO_TRAITS

    def _pairs(self) -> dict[int, int]:
        hidden = Type("other", "")
        plain = [
            at._replace(type=hidden) if self._is_no_buffer(at) else at for at in self.parameters
        ]
        pairs = pairs_among(plain, assumed_uses)
        counts = [
            at
            for at, each in enumerate(self.parameters)
            if each.type.kind == "integer" and words_of(each.name) & _COUNTS
        ]
        for place in (at for at, each in enumerate(self.parameters) if self._is_list(each)):
            for other in (place + 1, place - 1):
                if other in counts and other not in pairs.values():
                    pairs.setdefault(place, other)
        return pairs

    def _corrected(self, pairs: dict[int, int]) -> dict[int, int]:
        """By the user's rules."""
        labels = [label_of(self.function, at) for at in range(len(self.parameters))]
        for place, parameter in enumerate(self.parameters):
            buffer = next((each for each in pairs if pairs[each] == place), None)
            is_plain = buffer is None or words_of(parameter.name) & words.SIZE
            guess = "number" if buffer is None else f"length-of {labels[buffer]}"
            rule = self.rule(place, choices.LENGTHS, guess, "" if is_plain else "it is beside it")
            if rule != guess:
                pairs = {each: length for each, length in pairs.items() if length != place}
                pairs |= {labels.index(name): place for name in rule.split()[1:] if name in labels}
        return pairs

    def _is_no_buffer(self, parameter: Parameter) -> bool:
        item, named = parameter.type.item, words_of(parameter.name)
        is_users = item and item.kind == "void" and named & words.USERS_OWN
        is_other = self.kinds.of(parameter.type) or is_users or named & words.FLAGS
        return bool(is_other or self._is_only_set(parameter))

    def _is_only_set(self, parameter: Parameter) -> bool:
        """A length that the function only reports does not tell it how much room there is."""
        definitions, scoped = self.knowledge.examples.definitions, self.function.name.split("::")
        definition = definitions.get("::".join(scoped[-2:])) or definitions.get(scoped[-1])
        is_length = parameter.type.item and words_of(parameter.name) & words.LENGTH
        use = rf"\*\s*{re.escape(parameter.name)}\b(\s*=(?!=))?"
        assigned = re.findall(use, definition.body) if definition and is_length else []
        return bool(assigned) and all(assigned)

    def _is_list(self, parameter: Parameter) -> bool:
        """Of objects, texts or plain structs."""
        item = parameter.type.item if parameter.type.kind == "pointer" else None
        is_objects = item and item.kind == "pointer" and (parameter.is_array or item.is_const)
        is_texts = item and item.item and item.item.is_byte and item.item.is_const
        return bool(item and (is_objects or is_texts or self.knowledge.is_data(item)))
