"""The stages of the search. Each owns its queue, its choice of entry and its job."""

from fairwing.search.stages.breadth import Breadth
from fairwing.search.stages.calls import Calls
from fairwing.search.stages.compare.climb import Climb
from fairwing.search.stages.compare.extremes import Extremes
from fairwing.search.stages.compare.solve import Solve
from fairwing.search.stages.compare.touch import Touch
from fairwing.search.stages.compare.wrap import Wrap
from fairwing.search.stages.directed.focus import Focus
from fairwing.search.stages.files import Files
from fairwing.search.stages.framing.checksums import Checksums
from fairwing.search.stages.framing.lengths import Lengths
from fairwing.search.stages.growth.growing import Growing
from fairwing.search.stages.growth.repeating import Repeating
from fairwing.search.stages.havoc import Havoc
from fairwing.search.stages.literals import Literals
from fairwing.search.stages.masks.masked import Masked
from fairwing.search.stages.masks.published import Published
from fairwing.search.stages.stability import Stability
from fairwing.search.state import Stage

# In the order in which they may claim a turn. A turn that none claims goes by yield.
STAGES: list[type[Stage]] = [
    Stability,
    Focus,
    Published,
    Literals,
    Checksums,
    Lengths,
    Solve,
    Growing,
    Wrap,
    Repeating,
    Breadth,
    Files,
    Calls,
    Havoc,
    Climb,
    Touch,
    Masked,
    Extremes,
]
