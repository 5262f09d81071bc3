import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairwing.search.corpus.rarity import Rarity, rarity_cutoff


@pytest.mark.parametrize(("least", "cutoff"), [(1, 1), (2, 2), (3, 4), (16, 16), (17, 32)])
def test_the_cutoff_is_the_next_power_of_two(least, cutoff):
    assert rarity_cutoff(least) == cutoff


@given(st.dictionaries(st.integers(0, 99), st.integers(0, 3) | st.integers(0, 1 << 39)))
def test_the_shortlist_is_the_eight_rarest_edges_and_of_equals_the_later(counts):
    hits = np.array([counts.get(edge, 0) for edge in range(100)], np.uint64)
    rarest = sorted(counts, key=lambda edge: (counts[edge], -edge))[:8]
    shortlist = Rarity(hits).shortlist(np.array(sorted(counts), np.uint32))
    assert shortlist == tuple(sorted(rarest, reverse=True))
