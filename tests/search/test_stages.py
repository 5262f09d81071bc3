"""What each stage chooses and asks for, against a scripted worker."""

import itertools

import pytest
from scripted import CELL, SITE, Crash, ScriptedSearch

from fairwing.abi.protocol import SATURATED
from fairwing.model.batches import HavocBatch
from fairwing.model.changes import Route
from fairwing.model.features import Goal
from fairwing.model.program import Cell
from fairwing.options.values import Rare
from fairwing.search.mutate.masks import OVERWRITE
from fairwing.search.mutate.trim import trim
from fairwing.search.stages import STAGES
from fairwing.search.stages.compare.climb import Climb
from fairwing.search.stages.compare.touch import Touch
from fairwing.search.stages.directed.focus import Focus
from fairwing.search.stages.havoc import Havoc
from fairwing.search.stages.masks.masked import Masked
from fairwing.search.stages.masks.published import Published
from fairwing.search.stages.stability import Stability

UNAIMED = [stage for stage in STAGES if stage is not Focus]


def keyword(data):
    return {0: 1} | ({1: 1} if b"KEY" in data else {})


def one_edge_for_each_seed(data):
    return {0: 1, {b"a": 1, b"b": 2, b"c": 3}.get(data, 0): 1}


def test_havoc_gives_the_newest_edges_their_first_round_and_tries_operands_only_then():
    run = ScriptedSearch(one_edge_for_each_seed, b"a", b"b", b"c")
    visits = [run.visit(Havoc) for _ in range(4)]
    assert [entry.data for entry, _ in visits[:3]] == [b"c", b"b", b"a"]
    assert [bool(batches[-1].operand_tries) for _, batches in visits] == [True, True, True, False]


def test_havoc_then_prefers_the_entry_with_the_rarest_edge_unless_rarity_is_off():
    def share_of_common(rare):
        run = ScriptedSearch(one_edge_for_each_seed, b"a", b"b", rare=rare)
        run.worker.hits[:2] += 100_000
        return [run.visit(Havoc)[0].data for _ in range(42)][2:].count(b"a") / 40

    assert share_of_common(Rare.MIXED) < 0.05
    assert share_of_common(Rare.OFF) > 0.2


def test_a_new_entry_is_trimmed_to_what_it_holds():
    run = ScriptedSearch(keyword, b"." * 20 + b"KEY" + b"." * 9)
    assert run.visit(Havoc)[0].data == b"KEY"


def test_with_no_entry_havoc_moves_on_from_a_parent_that_fails():
    def target(data):
        if len(data) < 3:
            raise Crash
        return {0: 1}

    run = ScriptedSearch(target)
    assert [len(run.visit(Havoc)[1][0].parent) for _ in range(3)] == [0, 1, 3]
    assert len(run.kept()) == 1


def test_a_mask_protects_the_rarest_edge_and_is_computed_once():
    run = ScriptedSearch(keyword, b"", b"..KEY.", trims_before_masking=False)
    run.worker.hits[0] += 100_000
    (_, first), (_, second) = run.visit(Masked), run.visit(Masked)
    assert first[-1].goal.slots.tolist() == [1]
    assert (first[-1].mask[:-1] & OVERWRITE).tolist() == [1, 1, 0, 0, 0, 1]
    assert len(first) > len(second) == 1


def test_the_input_is_trimmed_for_its_mask_and_the_entry_stays_whole():
    run = ScriptedSearch(keyword, b"", b"..KEY.")
    run.worker.hits[0] += 100_000
    entry, batches = run.visit(Masked)
    assert (entry.data, batches[-1].parent) == (b"..KEY.", b"KEY")


def test_an_edge_that_its_own_entry_misses_is_set_aside():
    run = ScriptedSearch(lambda data: {0: 1})
    run.admit(b"flaky", {5: 1})
    assert not any(isinstance(batch, HavocBatch) for batch in run.visit(Masked)[1])
    assert run.state.rarity.is_resting(5)


def published(hits, *edge_lists):
    run = ScriptedSearch(rare=Rare.ONLY)
    run.worker.hits[: len(hits)] = hits
    for number, edges in enumerate(edge_lists):
        run.admit(b"x" * number, dict.fromkeys(edges, 1))
    return run


def samples(run, count):
    choices = (run.stage(Published).choose() for _ in range(count))
    return [(entry.id, edge) for entry, edge in choices]


def test_as_published_entries_are_taken_in_order_by_their_rarest_edge_if_it_is_rare():
    run = published([900, 17, 33, 32, 20], [0, 1, 3], [0, 2], [0, 3, 4])
    assert samples(run, 3) == [(1, 1), (3, 4), (1, 1)]


def test_as_published_a_flaky_edge_is_set_aside_and_comes_back():
    run = published([900, 1, 50], [0, 1], [0, 2])
    run.state.rarity.set_aside(1)
    assert samples(run, 2) == [(2, 2), (2, 2)]
    for _ in range(1000):
        run.state.rarity.advance()
    assert samples(run, 1) == [(1, 1)]


def aimed_at(route):
    info = {"route": route, "switched_off": frozenset(["rewording"])}
    return ScriptedSearch(keyword, b"", stages=[Focus, *UNAIMED], info=info)


def masked_share(run, edge):
    run.worker.hits[edge] += 100_000  # so that nothing else would aim at it
    goals = [getattr(batches[-1], "goal", None) for _, batches in run.run(300).turns]
    return sum(bool(goal) and goal.slots.tolist() == [edge] for goal in goals) / len(goals)


def test_a_focus_gets_about_half_of_the_turns_once_it_is_reached():
    run = aimed_at(Route([7], {7: [1]}, {7: []}, {7: []}))
    assert not run.stage(Focus).is_reached
    run.admit(b"KEY", keyword(b"KEY"))
    assert 0.25 < masked_share(run, 1) < 0.6
    assert 0.4 < sum(turn.stage == "focus" for turn, _ in run.turns) / len(run.turns) < 0.6


def test_code_that_nothing_reaches_is_approached_from_the_last_branch_on_the_way():
    counters, before = {7: [1], 8: [2], 9: [3]}, {7: [], 8: [7], 9: [8]}
    run = aimed_at(Route([9], counters, before, dict.fromkeys(counters, ())))
    run.admit(b"KEY", keyword(b"KEY"))
    assert masked_share(run, 1) > 0.25
    assert not run.stage(Focus).is_reached


@pytest.mark.parametrize(("score", "is_climbed"), [(5, True), (SATURATED | 8, False)])
def test_a_comparison_is_climbed_until_it_is_equal(score, is_climbed):
    run = ScriptedSearch(lambda data: {SITE: score}, b"x")
    slopes = [run.visit(Climb)[1][-1].slope for _ in range(20)]
    assert any(slopes) == is_climbed


def test_a_comparison_that_keeps_rising_gets_more_climbs_than_one_that_rose_once():
    run = ScriptedSearch(lambda data: {})
    run.admit(b"once", {0: 1, SITE: 1})
    for score in range(1, 12):
        run.admit(b"rise", {1: 1, SITE + 1: score})
    assert [run.stage(Climb).choose().data for _ in range(24)].count(b"rise") >= 20


def test_a_flood_of_first_touches_hides_neither_a_live_transition_nor_a_comparison():
    data = bytes(200) + b"\x09" + bytes(55) + bytes(8192)  # a table with one live cell, and a dead

    def cell_of(slot):
        return Cell(0, slot - CELL, 0 if slot - CELL < 256 else 256, data)

    run = ScriptedSearch(info={"cell_of": cell_of})
    for slot in (SITE, *range(CELL, CELL + len(data))):
        run.admit(b"%d" % slot, {slot: 8})
    assert int(run.stage(Climb).choose().data) == SITE
    assert CELL + 200 in [int(run.stage(Touch).choose().data) for _ in range(200)]


def test_edges_that_differ_between_two_runs_are_unstable():
    calls = itertools.count()
    run = ScriptedSearch(lambda data: {0: 1, 1 + next(calls) % 2: 1}, b"x")
    run.visit(Stability)
    assert run.stage(Stability).unstable_edges == {1, 2}


def test_trimming_gives_up_where_every_cut_fails():
    def target(data):
        if len(data) < 64:
            raise Crash
        return {0: 1}

    run = ScriptedSearch(target, bytes(64))
    assert run.finish(trim(bytes(64), Goal.single(0)))[0] == bytes(64)
    assert run.state.failed_batches == 2
