"""What is paid for signals that lead to no new code."""

import pytest
from scripted import CELL, ScriptedSearch


def after_touching(cells, without=(), new_edge_every=0):
    """Each touch is by an input of its own."""
    run = ScriptedSearch(lambda data: {0: 1}, b"", info={"switched_off": frozenset(without)})
    (seed,) = run.state.corpus.entries.values()
    for number, cell in enumerate(cells, 1):
        edge = number // new_edge_every if new_edge_every else 0
        run.admit(b"%d" % number, {edge: 1, CELL + cell: 8}, seed)
    return run


@pytest.mark.parametrize(("without", "is_bounded"), [((), True), (["pruning"], False)])
def test_entries_that_hold_only_cells_are_bounded(without, is_bounded):
    assert (len(after_touching(range(3000), without).kept()) < 2000) == is_bounded


def test_pruning_keeps_every_mark_and_every_entry_that_holds_an_edge():
    corpus = after_touching(range(3000), new_edge_every=100).state.corpus
    assert all(corpus.mark(CELL + cell) == 8 for cell in range(3000))
    assert all(corpus.holder(edge) for edge in range(31))


def test_a_table_is_muted_if_it_is_touched_all_over_and_no_new_edge_follows():
    scattered = range(0, 4200 * 256, 256)
    assert list(after_touching(scattered).state.muted_tables) == [CELL]
    assert not after_touching(scattered, new_edge_every=1000).state.muted_tables
    assert not after_touching(range(4200)).state.muted_tables
