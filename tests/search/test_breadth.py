"""Which inputs the search keeps whole, and which it gives its time to."""

import pytest
from scripted import ScriptedSearch, outcome_of, trace_of

from fairwing.search.stages.breadth import Breadth
from fairwing.search.stages.havoc import Havoc
from fairwing.search.state import Turn


def tagged(data):
    return {0: 1} | ({1: 1} if b"\0\1" in data else {})


@pytest.mark.parametrize(
    ("seed_bytes", "info", "is_trimmed"),
    [
        (40, {}, False),
        (10, {}, True),
        (40, {"has_calls": True}, True),
        (40, {"has_values": True}, True),
        (40, {"switched_off": {"sparing"}}, True),
    ],
)
def test_a_binary_file_is_trimmed_only_if_it_has_outgrown_its_seed(seed_bytes, info, is_trimmed):
    run = ScriptedSearch(tagged, b"\xff" * seed_bytes, info=info)
    (seed,) = run.state.corpus.entries.values()
    entry = run.admit(data := b"\0\1" + b"\xff" * 48, tagged(data), seed)
    assert run.visit(Havoc)[0] is entry
    assert entry.data == (b"\0\1" if is_trimmed else data)


def test_the_broadest_input_through_an_edge_is_mutated_though_it_is_in_no_corpus():
    run = ScriptedSearch(tagged)
    body = dict.fromkeys(range(10, 110), 1)
    run.admit(b"\1", {1: 1}), run.admit(b"\2", body)
    both = trace_of(b"\1\2", dict.fromkeys(range(10, 90), 1) | {1: 1})
    assert run.search.take(outcome_of(both), Turn()) == []
    assert b"\1\2" not in run.kept()
    assert {run.visit(Breadth)[0].data for _ in range(20)} == {b"\1\2", b"\2"}


@pytest.mark.parametrize(("off", "least", "most"), [((), 0.9, 1), ({"frontier"}, 0.3, 0.7)])
def test_an_entry_beside_unreached_code_gets_more_turns(off, least, most):
    edges = {b"done": dict.fromkeys(range(100, 200), 1), b"open": {500: 1}}
    run = ScriptedSearch(lambda data: {}, info={"switched_off": off})
    for data, features in edges.items():
        entry = run.admit(data, features)
        entry.rarest_edges = (min(features) + len(features) // 2,)
    parents = [run.visit(Havoc)[0].data for _ in range(100)]
    assert least < parents.count(b"open") / 100 <= most
