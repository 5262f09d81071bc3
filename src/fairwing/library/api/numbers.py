"""Which values a number may take, from its type, its name and the constants that go with it."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from fairwing.library.api.model import Role, Slot
from fairwing.library.reading.declarations import Parameter
from fairwing.source.words import FLAGS, LENGTH, POSITION, parts_of, words_of

# A larger size, count or position mostly shows that memory and time are finite.
_COUNT_MASK = 0xFF
_MOST_CONSTANTS = 256
_SAYS_NOTHING = {"type", "value", "val", "n", "dw", "the", "new", "is"}


class Numbers:
    def __init__(self, constants: Mapping[str, int]) -> None:
        self._constants = constants
        self._by_short_name = {name.rpartition("::")[2]: name for name in constants}
        self._by_prefix: dict[str, list[str]] = defaultdict(list)
        for name in constants:
            for match in re.finditer(r"_|::|(?<=[a-z])(?=[A-Z])", name):
                self._by_prefix[name[: match.end()]].append(name)
        self._named_for = functools.cache(self._find_named_for)

    def slot(self, parameter: Parameter, mentions: Iterable[str]) -> Slot:
        """`mentions` are texts that may name its constants."""
        kind, words = parameter.type, words_of(parameter.name)
        width = kind.bits // 8
        slot = Slot(
            parameter.name, Role.NUMBER, kind.spelling, width=width, is_signed=kind.is_signed
        )
        slot = slot._replace(mask=(1 << kind.bits) - 1)
        if kind.kind == "real":
            return Slot(parameter.name, Role.REAL, kind.spelling, width=8, is_free=True)
        if kind.choices:
            return slot._replace(role=Role.CHOICE, constants=kind.choices)
        if any(re.search(r"bool", each, re.I) for each in kind.aliases):
            return slot._replace(mask=1)
        constants = self._mentioned(mentions) or self._named_for(parameter.name)
        slot = slot._replace(constants=[(at, self._constants[at]) for at in constants])
        if words & FLAGS:
            bits = functools.reduce(int.__or__, (at for _, at in slot.constants if at > 0), 0)
            return slot._replace(mask=slot.mask & (bits or -1))
        is_count = words & (LENGTH | POSITION) or any(
            re.search(r"(size|off|off64)_t$", at) for at in kind.aliases
        )
        if is_count and kind.bits > 8:
            return slot._replace(mask=_COUNT_MASK, width=1, constants=(), is_free=True)
        return slot._replace(is_free=kind.kind != "char")

    def _mentioned(self, texts: Iterable[str]) -> Sequence[str]:
        """With their neighbours, which are those that start alike."""
        words = (word for text in texts for word in re.findall(r"\w+", text))
        named = dict.fromkeys(filter(None, map(self._by_short_name.get, words)))
        for name in [*named]:
            prefixes = (name[:end] for end in range(len(name) - 1, 0, -1))
            groups = (self._by_prefix.get(each, ()) for each in prefixes)
            named |= dict.fromkeys(next((each for each in groups if len(each) > 1), ()))
        return [*named][:_MOST_CONSTANTS]

    def _find_named_for(self, parameter: str) -> Sequence[str]:
        """As PNG_COLOR_TYPE_RGB is for `color_type`."""
        words = {each.removesuffix("s") for each in parts_of(parameter)}
        if not words - _SAYS_NOTHING:
            return ()
        named = (
            at for at in self._constants if words <= {w.removesuffix("s") for w in parts_of(at)}
        )
        return [*named][:_MOST_CONSTANTS]
