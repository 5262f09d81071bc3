"""What one run did: the edges that it took, and the range of values at each site."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwing.model.features import Slots

# `struct fw_observed_site`
SITE_ROW = np.dtype(
    [
        ("slot", "u4"),
        ("is_score", "u4"),
        ("bounds", "f8", 4),
        ("times", "u8", 4),
        ("last_time", "u8"),
    ]
)


class Observation(NamedTuple):
    data: bytes  # with any checksums mended
    edges: Slots
    sites: NDArray[np.void]  # a SITE_ROW for each, in the order of first visits

    def bounds_at(self, slots: Slots) -> NDArray[np.float64]:
        """A row for each of these sites, which is NaN for one that the run did not visit."""
        bounds = np.full((len(slots), 4), np.nan)
        _, wanted, own = np.intersect1d(slots, self.sites["slot"], return_indices=True)
        bounds[wanted] = self.sites["bounds"][own]
        return bounds
