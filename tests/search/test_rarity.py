import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairwing.abi.protocol import FIRST_CELL_SLOT, FIRST_SITE_SLOT
from fairwing.model.features import Guide, Trace
from fairwing.model.program import Cell
from fairwing.search.corpus import Corpus
from fairwing.search.fair_queue import FairQueue
from fairwing.search.leads import Leads
from fairwing.search.rarity import Rarity, rarity_cutoff
from fairwing.search.time_shares import TimeShares
from fairwing.search.tokens import Tokens


@pytest.mark.parametrize(("least", "cutoff"), [(1, 1), (2, 2), (3, 4), (16, 16), (17, 32)])
def test_the_cutoff_is_the_next_power_of_two(least, cutoff):
    assert rarity_cutoff(least) == cutoff


@given(st.dictionaries(st.integers(0, 99), st.integers(0, 3) | st.integers(0, 1 << 39)))
def test_the_shortlist_is_the_eight_rarest_edges_and_of_equals_the_later(counts):
    hits = np.array([counts.get(edge, 0) for edge in range(100)], np.uint64)
    rarest = sorted(counts, key=lambda edge: (counts[edge], -edge))[:8]
    shortlist = Rarity(hits).shortlist(np.array(sorted(counts), np.uint32))
    assert shortlist == tuple(sorted(rarest, reverse=True))


def queue_of(hits, *edge_lists):
    corpus, rarity = Corpus(Guide.ALL), Rarity(np.array(hits, np.uint64))
    queue = FairQueue(corpus, rarity)
    for number, edges in enumerate(edge_lists):
        slots, scores = np.array(edges, np.uint32), np.ones(len(edges), np.uint16)
        admission = corpus.admit(Trace(b"x" * number, slots, scores, len(edges), number, 0, 0, 0))
        admission.entry.rarest_edges = rarity.shortlist(slots)
        queue.add(admission, edges)
    return queue, rarity


def picks(queue, count):
    return [(entry.id, edge) for entry, edge in (queue.next() for _ in range(count))]


def test_entries_are_taken_in_order_by_their_rarest_edge_if_it_is_rare():
    queue, _ = queue_of([900, 17, 33, 32, 20], [0, 1, 3], [0, 2], [0, 3, 4])
    assert picks(queue, 3) == [(1, 1), (3, 4), (1, 1)]


def test_a_flaky_edge_is_set_aside_and_comes_back():
    queue, rarity = queue_of([900, 1, 50], [0, 1], [0, 2])
    rarity.set_aside(1)
    assert picks(queue, 2) == [(2, 2), (2, 2)]
    for _ in range(1000):
        rarity.advance()
    assert picks(queue, 1) == [(1, 1)]


def test_time_follows_what_each_stage_finds_and_none_starves():
    shares = TimeShares(["poor", "rich"])
    turns = {"poor": 0, "rich": 0}
    for _ in range(2000):
        turns[stage := shares.next()] += 1
        shares.charge(stage, 0.003, stage == "rich")
    assert 10 * turns["poor"] > turns["rich"] > 4 * turns["poor"]


def leads_after(*slots):
    """One entry for each slot. The first table is dead but for one cell, the second all alike."""
    data = bytes(200) + b"\x09" + bytes(55) + bytes(8192)

    def cell_of(slot):
        offset = slot - FIRST_CELL_SLOT
        return Cell(0, offset, 0 if offset < 256 else 256, data)

    corpus, leads = Corpus(Guide.ALL), Leads(cell_of, Tokens(), random.Random(1))
    for slot in slots:
        trace = np.array([slot], np.uint32), np.array([8], np.uint16)
        leads.add(corpus.admit(Trace(b"x", *trace, 0, slot, 0, 0, 0)))
    return leads


def test_a_flood_of_first_touches_hides_neither_a_live_transition_nor_a_comparison():
    leads = leads_after(FIRST_SITE_SLOT, *range(FIRST_CELL_SLOT, FIRST_CELL_SLOT + 256 + 8192))
    assert leads.next_climb()[1].slot == FIRST_SITE_SLOT
    assert FIRST_CELL_SLOT + 200 in [leads.next_touch()[1].slot for _ in range(200)]
