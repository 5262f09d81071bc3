"""The stages of the search. Each owns its queue, its choice of entry and its job."""

from fairwing.search.stages.chains import Chains
from fairwing.search.stages.checksums import Checksums
from fairwing.search.stages.climb import Climb
from fairwing.search.stages.focus import Focus
from fairwing.search.stages.havoc import Havoc
from fairwing.search.stages.ladder import Ladders
from fairwing.search.stages.lengths import Lengths
from fairwing.search.stages.literals import Literals
from fairwing.search.stages.masked import Masked
from fairwing.search.stages.published import Published
from fairwing.search.stages.pump import Pumping
from fairwing.search.stages.records import Records
from fairwing.search.stages.stability import Stability
from fairwing.search.stages.touch import Touch
from fairwing.search.stages.wrap import Wrap
from fairwing.search.state import Stage

# In the order in which they may claim a turn. A turn that none claims goes by yield.
STAGES: list[type[Stage]] = [
    Stability,
    Focus,
    Published,
    Literals,
    Checksums,
    Lengths,
    Chains,
    Ladders,
    Wrap,
    Pumping,
    Havoc,
    Climb,
    Touch,
    Masked,
    Records,
]
