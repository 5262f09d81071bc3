"""What is known of a whole API while each of its calls is planned."""

import functools
from dataclasses import dataclass

from fairwing.library.api.kinds import Kinds
from fairwing.library.api.numbers import Numbers
from fairwing.library.api.rules import Rules
from fairwing.library.reading.declarations import Declarations, Type
from fairwing.library.reading.examples import Examples
from fairwing.library.symbols import Symbols


@dataclass
class Knowledge:
    declared: Declarations
    kinds: Kinds
    numbers: Numbers
    examples: Examples
    rules: Rules
    symbols: Symbols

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
