"""Each kind of data feature, once: what it is called, and what the search does with its news.

docs/design.md gives each one's slot and score. The compiler reads this, so it imports nothing.
"""

from typing import NamedTuple


class Kind(NamedTuple):
    name: str  # in the site table, and in the JSON of `fairwing features`
    follower: str  # the stage that queues an entry which raised it


# Those whose slot is a site in the code.
EQUALITY = Kind("equality", "climb")
ORDER = Kind("order", "climb")
SWITCH = Kind("switch", "climb")
REGION = Kind("region", "climb")
FLOAT = Kind("float", "climb")
WIDE = Kind("wide", "climb")
INDIRECT_REGION = Kind("indirect-region", "climb")
FORMAT = Kind("format", "climb")
REPLACEMENT = Kind("replacement", "climb")
DIVISOR = Kind("divisor", "climb")
CALLEE = Kind("callee", "extremes")
CALLEE_MARKS = 16  # of one call; its callees are spread over them by address

# Extremes, whose score is the size of the largest value.
INDEX = Kind("index", "extremes")
COPY = Kind("copy", "extremes")
ALLOCATION = Kind("allocation", "extremes")
ARITHMETIC = Kind("arithmetic", "extremes")
DEPTH = Kind("depth", "extremes")
EXTREMES = (INDEX, COPY, ALLOCATION, ARITHMETIC, DEPTH)

# In the order of `enum fw_site_kind`. A running target does not tell its comparisons apart.
SITE_KINDS = (EQUALITY, CALLEE, *EXTREMES)

# Those whose slot is a byte of static data, in the order of `enum fw_plane`.
CELL_KINDS = (Kind("load", "touch"), Kind("loaded-comparison", "touch"), REGION)
