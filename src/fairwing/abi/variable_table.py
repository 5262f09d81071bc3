"""What the compiler records about a build that has hooks. It is encoded as the site table is.

A record has `variables`, each a `Variable`; or `choices`, each the symbol of a function, the number
of its edges, and those of its counters that only choose a value.
"""

from typing import NamedTuple

SECTION = ".fairwing_variables"
MACRO = "FAIRWING_HOOKS"  # that asks the compiler for hooks
# For a build that is only searched. The optimiser would take an unset value for whichever suits it,
# and drop the comparisons that lead to it. This asks for just enough to keep those.
SEARCH_MACRO = "FAIRWING_KEEP_UNSET"
SLOTS = 0x40000  # FW_VARIABLE_SLOTS; the compiler has no time to read protocol.h


class Variable(NamedTuple):
    slot: int  # others may have the same
    name: str  # the compiler adds a number to a repeated one; empty if its size is not fixed
    file: str
    line: int
    function: str
    function_line: int
