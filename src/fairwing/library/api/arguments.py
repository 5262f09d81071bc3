"""Decides what each parameter of one function is given."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fairwing.library import words
from fairwing.library.api import rules as choices
from fairwing.library.api.callbacks import callback_for
from fairwing.library.api.kinds import Kinds, label_of
from fairwing.library.api.model import MEMORY, NO_TRAITS, Role, Slot, Trait, Unmakeable
from fairwing.library.api.numbers import Numbers
from fairwing.library.api.rules import Rules
from fairwing.library.lengths import assumed_uses, may_need_nul, pairs_among
from fairwing.library.reading.declarations import (
    Declarations,
    Parameter,
    Prototype,
    Type,
    declaration,
)
from fairwing.library.reading.examples import Examples, Use
from fairwing.library.words import verb_in, words_of

_KEEPING = ("add", "append", "insert", "set", "push", "attach", "replace", "link", "adopt", "merge")
_KEEPING += ("put", "prepend", "emit", "register", "enqueue")  # type: ignore[assignment]
_FILLING = (
    "parse",
    "next",
    "read",
    "get",
    "scan",
    "load",
    "decode",
    "pull",
    "fetch",
    "pop",
    "peek",
)
_FREEING = ("free", "delete", "destroy", "dispose", "release", "realloc")
_STEALS = re.compile(
    r"\bsteal|(take|assume|transfer)s? (\w+ )?ownership|ownership .* transferred", re.I
)
_NULL = re.compile(r"(\([\w\s*]+\))?\s*(NULL|nullptr|0|\w+_NULL)")
_USERS_OWN = {"user", "userdata", "opaque", "cargo", "ctx", "context", "arg", "closure", "cookie"}
_TEXTS = {"str", "string", "text", "json", "name", "input", "in", "src", "source", "line", "s"}
_MOST_RECORD_BYTES, _NUMBERS_BYTES, _MOST_TEXTS = 128, 32, 16
_LARGEST_ROOM = 0x3FFF


@dataclass
class Knowledge:
    """Of the whole API."""

    declared: Declarations
    kinds: Kinds
    numbers: Numbers
    examples: Examples
    rules: Rules

    @functools.cached_property
    def may_jump(self) -> bool:
        """Whether the library expects its handler of errors not to return."""
        results = (each.result.spelling for each in self.declared.functions)
        return any("jmp_buf" in each for each in results) or "jmp" in self.declared.macro_text

    def is_data(self, record: Type) -> bool:
        """Its bytes are all there is to it, and the caller chooses them."""
        kind = self.kinds.of(record)
        is_managed = kind in self.kinds.initialisers or (kind and self.kinds.has_destructor(kind))
        return record.is_plain_record and not is_managed and not self.kinds.is_created(kind)


class Arguments:
    """Each method that gives an argument returns its expression, or raises Unmakeable."""

    def __init__(self, function: Prototype, knowledge: Knowledge) -> None:
        self.slots: list[Slot] = []
        self.before: list[str] = []
        self.helpers: list[str] = []
        self.places: dict[int, int] = {}  # of each parameter's slot
        self._function, self._knowledge, self._kinds = function, knowledge, knowledge.kinds
        self._parameters = function.parameters
        uses = knowledge.examples.uses.get(function.short_name, ())
        least = sum(not each.has_default for each in function.parameters)
        self._uses = [at for at in uses if least <= len(at.arguments) <= len(function.parameters)]
        self._lengths = self._pairs()
        self._given: dict[int, str] = {}

    def add(self, slot: Slot) -> str:
        self.slots.append(slot)
        return f"${len(self.slots) - 1}"

    def object(self, name: str, kind: str, traits: Trait, spelling: str = "") -> str:
        kind = self._kinds.for_function(kind, self._function.name)
        spelling = spelling or self._kinds.all[kind].spelling
        return self.add(Slot(name, Role.OBJECT, spelling, traits, 1, kind))

    def give(self, place: int) -> str:
        if place not in self._given:
            first = len(self.slots)
            measured = next((at for at, each in self._lengths.items() if each == place), None)
            if measured is not None:
                return self._length(place, measured)
            self._given[place] = self._argument(place, self._parameters[place])
            for at in range(first, len(self.slots)):
                self.slots[at] = self.slots[at]._replace(
                    name=self.slots[at].name or f"argument {place + 1}"
                )
            self.places |= {place: first} if len(self.slots) > first else {}
        return self._given[place]

    def format(self, place: int) -> str:
        """For printf, with the one argument that it takes."""
        text = Slot(self._parameters[place].name, Role.BYTES, "const char *", Trait.ENDS_IN_NUL)
        return f'({self._parameters[place].type.spelling})"%s", {self.add(text)}'

    def length_of(self, place: int) -> int | None:
        return self._lengths.get(place)

    def is_paired(self, place: int) -> bool:
        return place in self._lengths or place in self._lengths.values()

    def _rule(self, place: int, among: Sequence[str], guess: str, evidence: str = "") -> str:
        label, rules = label_of(self._function, place), self._knowledge.rules
        return rules.choose(self._function.name, label, among, guess, evidence)

    def _pairs(self) -> dict[int, int]:
        parameters = self._parameters
        plain = [
            at._replace(type=Type("other", "")) if self._is_no_buffer(at) else at
            for at in parameters
        ]
        pairs = pairs_among(plain, assumed_uses)
        for at, each in enumerate(parameters):
            if at not in pairs and self._is_list(each):
                counts = (
                    n
                    for n in (at + 1, at - 1)
                    if 0 <= n < len(parameters) and n not in pairs.values()
                )
                if (count := next(filter(self._is_count, counts), None)) is not None:
                    pairs[at] = count
        labels = [label_of(self._function, at) for at in range(len(parameters))]
        for at in range(len(parameters)):
            buffer = next((each for each in pairs if pairs[each] == at), None)
            is_plain = buffer is None or words_of(parameters[at].name) & words.SIZE
            guess = "number" if buffer is None else f"length-of {labels[buffer]}"
            rule = self._rule(at, choices.LENGTHS, guess, "" if is_plain else "it is beside it")
            if rule != guess:
                pairs = {each: length for each, length in pairs.items() if length != at}
                pairs |= {labels.index(name): at for name in rule.split()[1:] if name in labels}
        return pairs

    def _is_no_buffer(self, parameter: Parameter) -> bool:
        item, named = parameter.type.item, words_of(parameter.name)
        is_users = item and item.kind == "void" and named & _USERS_OWN
        return bool(self._kinds.of(parameter.type) or is_users or named & words.FLAGS)

    def _is_list(self, parameter: Parameter) -> bool:
        item = parameter.type.item if parameter.type.kind == "pointer" else None
        is_objects = item and item.kind == "pointer" and (parameter.is_array or item.is_const)
        is_texts = item and item.item and item.item.is_byte and item.item.is_const
        return bool(item and (is_objects or is_texts or self._knowledge.is_data(item)))

    def _is_count(self, place: int) -> bool:
        parameter = self._parameters[place]
        counts = words_of(parameter.name) & {"n", "num", "count", "cnt", "argc", "nb"}
        return parameter.type.kind == "integer" and bool(counts)

    def _length(self, place: int, measured: int) -> str:
        kind, buffer = self._parameters[place].type, self.give(measured)
        count = "0" if buffer == "0" else "1" if "@" in buffer else f"${self.places[measured]}#"
        if not kind.item:
            return f"({kind.spelling}){count}" if self._knowledge.declared.cxx else count
        if kind.item.bits == getattr(self._parameters[measured].type.item, "bits", 0):
            return f"{buffer} + {count}"
        return f"&{self._local(kind.item.spelling, place, f' = {count}')}"

    def _local(self, spelling: str, place: int, value: str) -> str:
        name = f"@{self._parameters[place].name or f'value{place}'}"
        self.before.append(f"{declaration(spelling, name)}{value};")
        return name

    def _passed(self, place: int) -> Iterator[tuple[str, Use]]:
        return ((at.arguments[place], at) for at in self._uses if place < len(at.arguments))

    def _nullable(self, place: int) -> Trait:
        name, evidence = re.escape(self._parameters[place].name or "\0"), ""
        says = rf"\b{name}\b[^.;@\n]*\b((may|can) be|or) (NULL|null)|\b{name}\b[^.;@\n]*optional"
        # Tests also pass NULL to see it refused.
        nulls = [use for text, use in self._passed(place) if _NULL.fullmatch(text)]
        if re.search(says, self._function.comment):
            evidence = "its comment"
        elif nulls and 3 * len(nulls) > len(self._uses):
            evidence = f"{nulls[0].file.name} passes NULL"
        rule = self._rule(place, choices.NULLS, "nullable" if evidence else "required", evidence)
        return Trait.MAY_BE_NULL if rule == "nullable" else NO_TRAITS

    def _argument(self, place: int, parameter: Parameter) -> str:
        kind, item = parameter.type, parameter.type.item
        value = (
            item
            if item and kind.kind != "pointer" and (item.is_const or kind.kind == "rvalue")
            else kind
        )
        if self._rule(place, ["null"], "") == "null":
            return "0"
        if {"va_list", "jmp_buf"} & set(kind.aliases) or (item and item.name.startswith("__")):
            raise Unmakeable(f"nothing says what its {kind.spelling} is to hold")
        if (object_kind := self._kinds.of(kind)) and not self._knowledge.is_data(item or kind):
            return self._object(place, object_kind)
        if value.is_number or value.kind in ("enum", "bool"):
            return self._number(place, parameter._replace(type=value))
        if (item or kind).name.startswith("std::"):
            return self._standard(place, item or kind)
        if kind.is_plain_record or (item and item.is_plain_record and place not in self._lengths):
            return self._scratch(place, item or kind)
        if item and item.kind == "function":
            return self._callback(parameter)
        if item and item.is_file:
            return self.add(Slot(parameter.name, Role.STREAM, kind.spelling))
        if item and item.kind == "pointer":
            return self._pointer_to_pointer(place, item)
        if item and (place in self._lengths or (item.is_byte and kind.kind == "pointer")):
            return self._buffer(place, item)
        if item and item.kind in ("integer", "real", "char", "enum", "bool", "array"):
            return self._scratch(place, item)
        raise Unmakeable(f"nothing says what makes a {kind.spelling}")

    def _number(self, place: int, parameter: Parameter) -> str:
        if parameter.type.kind == "integer" and words_of(parameter.name) & words.DESCRIPTOR:
            if not words_of(parameter.name) & {"fd", "fildes"}:
                raise Unmakeable(f"{parameter.name} stands for something outside the program")
            return self.add(Slot(parameter.name, Role.DESCRIPTOR, parameter.type.spelling))
        is_after_size = place - 1 in self._lengths.values()
        if is_after_size and words_of(parameter.name) & {"nitems", "nmemb", "count"}:
            return "1"  # as fread has it
        mentions = [text for text, _ in self._passed(place)]
        mentions += (
            self._knowledge.examples.assigned.get(parameter.name, ())
            if not self._function.symbol
            else ()
        )
        mentions += (
            re.findall(rf"\b{re.escape(parameter.name)}\b([^.;@]*)", self._function.comment)
            if parameter.name
            else ()
        )
        return self.add(self._knowledge.numbers.slot(parameter, mentions))

    def _object(self, place: int, kind: str) -> str:
        parameter, kinds = self._parameters[place], self._kinds
        record = parameter.type.item or parameter.type
        rule = self._rule(place, choices.OWNING, *self._owning(place, kind, record))
        is_pointer = parameter.type.kind == "pointer" or record.kind != "record"
        spelling = parameter.type.spelling if is_pointer else ""
        if rule == "filled":
            family, size = kinds.for_function(kind, self._function.name), record.bits // 8
            slot = Slot(
                parameter.name,
                Role.STRUCT,
                spelling or kinds.all[kind].spelling,
                kind=family,
                size=size,
            )
            return "*" * (not is_pointer) + self.add(slot._replace(item=record.spelling))
        traits = (
            NO_TRAITS if record.is_const or parameter.type.kind == "record" else Trait.IS_CHANGED
        )
        traits |= {"taken": Trait.IS_TAKEN, "destroyed": Trait.IS_TAKEN | Trait.IS_DESTROYED}.get(
            rule, NO_TRAITS
        )
        is_only = len(self._parameters) == 1 or (
            place == 0 and not verb_in(self._function.name, ["create", "new", "open"])
        )
        if is_pointer and rule == "lent" and not is_only:
            traits |= self._nullable(place)
        given = self.object(parameter.name, kind, traits, spelling)
        self.slots[-1] = self.slots[-1]._replace(is_numbered=record.kind == "integer")
        if parameter.type.kind == "rvalue":
            return f"static_cast<{parameter.type.spelling}>(*{given})"
        return given if is_pointer else f"*{given}"

    def _owning(self, place: int, kind: str, record: Type) -> tuple[str, str]:
        """The rule, and the evidence."""
        function, kinds, parameter = self._function, self._kinds, self._parameters[place]
        if label_of(function, place) in kinds.destroyed[function.name]:
            return "destroyed", ""
        if record.is_const or not (parameter.type.item or parameter.type.kind == "integer"):
            return "lent", ""
        changed = [
            at
            for at, each in enumerate(self._parameters)
            if kinds.of(each.type) and not (each.type.item or each.type).is_const
        ]
        is_first = not function.owner and not any(
            kinds.of(at.type) for at in self._parameters[:place]
        )
        if record.is_complete and not record.is_class and not kinds.is_made(kind):
            if is_first and function.name in kinds.initialisers.get(kind, ()):
                return "filled", "its name says that it sets one up"
            if words_of(parameter.name) & {"out", "dest", "dst", "result"}:
                return "filled", "its name is that of a result"
            if (
                not is_first
                and (verb := verb_in(function.short_name, _FILLING))
                and (
                    kinds.has_destructor(kind)
                    and not words_of(parameter.name) & {"config", "options"}
                )
            ):
                return "filled", f"the function's name has {verb}"
        if place != changed[-1] or not (kinds.has_destructor(kind) or record.is_class):
            return "lent", ""
        if not is_first and _STEALS.search(function.comment):
            return "taken", "its comment"
        is_kept = not is_first and kinds.has_destructor(kind)
        verbs = (
            _KEEPING
            if is_kept
            else _FREEING
            if len(self._parameters) == 1 and not function.owner
            else ()
        )
        verb = verb_in(function.short_name, verbs)
        return ("taken", f"the function's name has {verb}") if verb else ("lent", "")

    def _pointer_to_pointer(self, place: int, item: Type) -> str:
        parameter, function, kinds = self._parameters[place], self._function, self._kinds
        kind, address = kinds.of(item), "&" * (parameter.type.kind == "pointer")
        is_list = place in self._lengths or parameter.is_array or item.is_const
        if kind and item.item and self._knowledge.is_data(item.item):
            kind = ""
        if kind and kinds.destroyed[function.name]:
            is_main = label_of(function, place) in kinds.destroyed[function.name]
            traits = Trait.IS_CHANGED | Trait.IS_TAKEN | Trait.IS_DESTROYED
            given = self.object(
                parameter.name,
                kind,
                traits if is_main else traits | Trait.MAY_BE_NULL,
                item.spelling,
            )
            return address + self._local(item.spelling, place, f" = {given}")
        is_texts = item.item and item.item.is_byte and item.item.is_const
        is_read = is_texts and not words_of(parameter.name) & (words.OUTPUT | words.END | {"tail"})
        if (kind and is_list) or (is_read and not verb_in(function.short_name, ["get"])):
            given = (
                self.object(parameter.name, kind, Trait.IS_CHANGED, item.spelling)
                if kind
                else self._text(place, item)
            )
            return self._local(item.spelling, place, f"[8] = {{{given}}}")
        slot = Slot(parameter.name, Role.SCRATCH, f"{item.spelling} *", item=item.spelling)
        if kind:
            family = kinds.for_function(kind, function.name)
            is_lent = item.item and item.item.is_const
            slot = slot._replace(
                role=Role.MADE,
                kind=family,
                traits=Trait.IS_BORROWED | Trait.IS_CONST if is_lent else NO_TRAITS,
            )
        elif item.item and item.item.is_byte and not item.item.is_const and MEMORY in kinds.all:
            slot = slot._replace(role=Role.MADE, kind=MEMORY)
        return "*" * (not address) + self.add(slot)

    def _text(self, place: int, kind: Type, role: Role = Role.BYTES) -> str:
        texts = dict.fromkeys(use.texts[place] for _, use in self._passed(place))
        known = [each for each in texts if each is not None][:_MOST_TEXTS]
        traits = Trait.ENDS_IN_NUL | (
            self._nullable(place) if len(self._parameters) > 1 and role is Role.BYTES else NO_TRAITS
        )
        name = self._parameters[place].name
        if role is Role.PATH:
            return self.add(Slot(name, role, kind.spelling))
        return self.add(Slot(name, role, kind.spelling, traits, texts=known))

    def _buffer(self, place: int, item: Type) -> str:
        parameter, function = self._parameters[place], self._function
        name, spelling, named = parameter.name, parameter.type.spelling, words_of(parameter.name)
        if MEMORY in self._kinds.all and self._kinds.all[MEMORY].destructor == function.name:
            return self.object(name, MEMORY, Trait.IS_CHANGED | Trait.IS_TAKEN | Trait.IS_DESTROYED)
        if not item.is_const and verb_in(function.short_name, _FREEING) and not function.owner:
            raise Unmakeable("it frees a block that may come from anywhere")
        is_text = item.kind == "char" or any(
            re.search(r"char|utf8", at, re.I) for at in item.aliases
        )
        if is_text and (named & words.FORMAT or words.names_command(name)):
            raise Unmakeable(f"{name} may be a format for printf, a command or a host")
        length = self._parameters[self._lengths[place]] if place in self._lengths else None
        is_output = not item.is_const and bool(named & words.OUTPUT)
        if length:
            guess = "room" if is_output or (not item.is_const and length.type.item) else "bytes"
            guess = (
                "text"
                if guess == "bytes"
                and is_text
                and (length.type.is_signed or may_need_nul(parameter, length, assumed_uses))
                else guess
            )
        elif is_text and (
            words.names_file(name) or (not name and verb_in(function.short_name, ["file"]))
        ):
            guess = "path"
        elif (
            is_text
            and not parameter.is_array
            and (item.is_const or (named & _TEXTS and not is_output))
        ):
            guess = "text"
        else:
            guess = "bytes" if item.is_const else "room"
        is_guess = not length and guess in ("bytes", "room") and not named & _USERS_OWN
        is_guess &= not (parameter.is_array and item.is_const)
        rule = self._rule(place, choices.CONTENTS, guess, "nothing says how long it is" * is_guess)
        if not length and rule in ("bytes", "room"):
            if rule == "bytes":
                return self.add(
                    Slot(name, Role.PADDED, spelling, is_free=is_guess, is_guess=is_guess)
                )
            slot = Slot(name, Role.SCRATCH, spelling, is_guess=is_guess)
            is_opaque = (
                item.kind == "void" and not is_output and not named & (_USERS_OWN | words.CONTENTS)
            )
            if self._nullable(place) or is_opaque:
                slot = slot._replace(traits=Trait.MAY_BE_NULL, width=1)
            return self.add(slot)
        if not length:
            return self._text(place, parameter.type, Role.PATH if rule == "path" else Role.BYTES)
        counter = length.type.item or length.type
        most = (
            1
            << min(
                31,
                counter.bits - counter.is_signed
                if counter.bits > 8 or not length.type.item
                else 31,
            )
        ) - 1
        slot = Slot(
            name,
            Role.BYTES,
            spelling,
            size=max(1, item.bits // 8),
            mask=most,
            item=item.spelling * item.is_plain_record,
        )
        if rule == "room":
            return self.add(slot._replace(role=Role.ROOM, width=2, mask=most & _LARGEST_ROOM))
        texts = [*filter(None, (use.texts[place] for _, use in self._passed(place)))][:_MOST_TEXTS]
        return self.add(
            slot._replace(traits=Trait.ENDS_IN_NUL if rule == "text" else NO_TRAITS, texts=texts)
        )

    def _scratch(self, place: int, item: Type) -> str:
        """A number or a plain struct. It may be the first of an array."""
        parameter = self._parameters[place]
        is_record, is_pointer = item.kind == "record", parameter.type.kind == "pointer"
        is_result = words_of(parameter.name) & words.OUTPUT or verb_in(
            self._function.short_name, _FILLING
        )
        is_read = item.is_const or not parameter.type.item or (is_record and not is_result)
        width = min(item.bits // 8, _MOST_RECORD_BYTES) if is_record else _NUMBERS_BYTES
        spelling = parameter.type.spelling if is_pointer else f"{item.spelling} *"
        slot = Slot(parameter.name, Role.SCRATCH, spelling, width=width * is_read, is_free=is_read)
        is_one = not parameter.is_array and (is_record or not is_read)
        return "*" * (not is_pointer) + self.add(slot._replace(item=item.spelling * is_one))

    def _callback(self, parameter: Parameter) -> str:
        callback = callback_for(parameter, self._function.short_name, self._knowledge.may_jump)
        self.helpers.append(callback.source)
        if callback.supplies:
            self.add(Slot(parameter.name, Role.SUPPLY, "const char *"))
        return f"({parameter.type.spelling}){callback.name}"

    def _standard(self, place: int, value: Type) -> str:
        parameter = self._parameters[place]
        is_changed = parameter.type.kind in ("pointer", "reference") and not value.is_const
        address = "&" * (parameter.type.kind == "pointer")
        if re.match(r"std::basic_o?stream<char", value.name):
            self.helpers.append("#include <sstream>")
            return address + self._local("std::ostringstream", place, "")
        is_stream = re.match(r"std::basic_istream<char", value.name)
        if (
            not is_stream
            and is_changed
            and not (value.container and words_of(parameter.name) & _TEXTS)
        ):
            return address + self._local(value.spelling, place, "")
        if not is_stream and not value.container:
            raise Unmakeable(f"nothing says what makes a {value.spelling}")
        template, item = value.container or ("", Type("char", "char", 8))
        role = (
            Role.PATH
            if template == "basic_string" and words.names_file(parameter.name)
            else Role.BYTES
        )
        texts = [*filter(None, (use.texts[place] for _, use in self._passed(place)))][:_MOST_TEXTS]
        given = self.add(
            Slot(
                parameter.name,
                role,
                f"{item.spelling} *",
                size=item.bits // 8 or 1,
                mask=(1 << 31) - 1,
                texts=texts * (role is Role.BYTES),
            )
        )
        if is_stream:
            self.helpers.append("#include <sstream>")
            return address + self._local(
                "std::istringstream", place, f"(std::string({given}, {given}#))"
            )
        end = (
            ""
            if role is Role.PATH
            else f", {given} + {given}#"
            if template == "vector"
            else f", {given}#"
        )
        local = self._local(value.spelling, place, f"({given}{end})")
        return f"std::move({local})" if parameter.type.kind == "rvalue" else address + local
