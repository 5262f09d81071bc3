import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from oracle import features_of

from fairwing.abi.protocol import FIRST_CELL_SLOT, FIRST_SITE_SLOT
from fairwing.model.features import Guide, Trace
from fairwing.search.corpus.corpus import Corpus

SITE, CELL = FIRST_SITE_SLOT, FIRST_CELL_SLOT


def trace(data, edges, marks):
    features = [*sorted(edges.items()), *marks.items()]
    slots = np.array([slot for slot, _ in features], np.uint32)
    scores = np.array([score for _, score in features], np.uint16)
    return Trace(data, slots, scores, len(edges), hash(frozenset(edges)), 0, 0, 0)


def kept(corpus):
    return sorted(entry.data for entry in corpus.entries.values())


def best_of(traces, guide):
    best = {}
    for each in traces:
        for slot, score in features_of(each, guide):
            best[slot] = max(score, best.get(slot, 0))
    return best


traces = st.builds(
    trace,
    st.binary(max_size=4),
    st.dictionaries(st.integers(0, 3), st.integers(1, 9) | st.integers(1, 255), min_size=1),
    st.dictionaries(st.sampled_from([SITE, SITE + 1, CELL, CELL + 1, CELL + 2]), st.integers(1, 4)),
)
guides = st.sampled_from([Guide(bits) for bits in range(1, Guide.ALL + 1)])


@given(st.lists(st.tuples(traces, st.integers(0, 9)), max_size=25), guides)
def test_the_entries_always_reach_every_mark(new_entries, guide):
    corpus, origins, before = Corpus(guide), {}, {}
    for count, (new_entry, pick) in enumerate(new_entries, 1):
        entries = list(corpus.entries.values())
        if admission := corpus.admit(new_entry, entries[pick % len(entries)] if entries else None):
            origins[admission.entry.id] = new_entry
        everything = best_of([each for each, _ in new_entries[:count]], guide)
        assert best_of([origins[key] for key in corpus.entries], guide) == everything
        assert sum(entry.held_count for entry in corpus.entries.values()) == len(everything)
        assert {slot: corpus.mark(slot) for slot in everything} == everything
        assert bool(admission) == (everything != before)
        edges = {slot for each in origins.values() for slot in each.slots[: each.edge_count]}
        assert corpus.edge_count == len(edges)
        before = everything


def test_data_progress_on_the_same_path_replaces_the_old_entry():
    corpus = Corpus(Guide.ALL)
    corpus.admit(trace(b"7", {0: 1}, {SITE: 7}))
    corpus.admit(trace(b"8 bits", {0: 1}, {SITE: 8}))
    assert (kept(corpus), corpus.refinements) == ([b"8 bits"], 1)


def test_an_entry_stays_if_the_better_input_lacks_another_of_its_features():
    corpus = Corpus(Guide.ALL)
    corpus.admit(trace(b"old", {0: 1}, {SITE: 7, CELL: 8}))
    corpus.admit(trace(b"new", {0: 1}, {SITE: 8}))
    assert (kept(corpus), corpus.refinements) == ([b"new", b"old"], 0)


def test_a_longer_input_that_loops_does_not_displace_the_one_that_reached_the_edge():
    corpus = Corpus(Guide.ALL)
    corpus.admit(trace(b"a", {0: 1}, {}))
    corpus.admit(trace(b"aaab", {0: 3, 1: 1}, {}))
    assert kept(corpus) == [b"a", b"aaab"]


def test_only_guiding_signals_keep_an_input():
    news = {
        Guide.EDGES: trace(b"e", {0: 1, 1: 1}, {SITE: 1, CELL: 1}),
        Guide.COUNTS: trace(b"c", {0: 2}, {SITE: 1, CELL: 1}),
        Guide.IMMEDIATE: trace(b"i", {0: 1}, {SITE: 2, CELL: 1}),
        Guide.STATIC: trace(b"s", {0: 1}, {SITE: 1, CELL: 2}),
    }
    for left_out in news:
        for signal, new_entry in news.items():
            corpus = Corpus(Guide.ALL & ~left_out)
            corpus.admit(trace(b"", {0: 1}, {SITE: 1, CELL: 1}))
            assert bool(corpus.admit(new_entry)) == (signal != left_out)
