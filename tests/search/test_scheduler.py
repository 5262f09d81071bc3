"""Which stage gets a turn, against a scripted worker."""

from collections import Counter

from scripted import SITE, ScriptedSearch

from fairwing.model.batches import EditBatch, RunBatch
from fairwing.options.values import Rare
from fairwing.search.schedule.time_shares import TimeShares
from fairwing.search.stages import STAGES
from fairwing.search.state import Stage


def prefix(data):
    depth = next((at for at, byte in enumerate(data[:40]) if byte % 4), len(data[:40]))
    return {**dict.fromkeys(range(depth + 1), 1), SITE: 1 + depth}


def stages_of(run):
    return Counter(turn.stage for turn, _ in run.turns)


def test_time_follows_what_each_stage_finds_and_none_starves():
    shares = TimeShares(["poor", "rich"])
    turns = {"poor": 0, "rich": 0}
    for _ in range(2000):
        turns[stage := shares.next()] += 1
        shares.charge(stage, 0.003, stage == "rich")
    assert 10 * turns["poor"] > turns["rich"] > 4 * turns["poor"]


def test_every_stage_with_work_gets_turns_and_the_same_seed_gives_the_same_run():
    one, other = (ScriptedSearch(prefix, b"x").run(150) for _ in range(2))
    assert {"havoc", "masked", "climb", "probes"} <= set(stages_of(one))
    assert one.kept() == other.kept()
    assert one.state.corpus.edge_count > 10


def test_rare_off_makes_no_mask():
    run = ScriptedSearch(prefix, b"x", rare=Rare.OFF).run(150)
    assert all(getattr(batch, "mask", None) is None for batch in run.worker.batches)


def test_as_published_only_the_seeds_get_an_unmasked_round():
    run = ScriptedSearch(prefix, b"x", rare=Rare.ONLY).run(100)
    assert run.turns[0][0].stage == "havoc"
    assert stages_of(run).keys() == {"havoc", "masked", "probes"}
    assert stages_of(run)["masked"] > 5 * stages_of(run)["havoc"]


def test_a_custom_mutator_makes_every_input():
    run = ScriptedSearch(prefix, b"0" * 20, info={"has_custom_mutator": True}).run(100)
    assert stages_of(run).keys() == {"custom", "probes"}
    assert not any(isinstance(batch, EditBatch) for batch in run.worker.batches)


def test_a_submitted_job_has_the_next_turn():
    def job():
        yield RunBatch([b"0000"])

    run = ScriptedSearch(prefix, b"y")
    run.search.submitted.append(("mine", job()))
    assert stages_of(run.run(1)) == {"mine": 1}
    assert run.search.totals["mine"].edges == 4


def test_a_new_stage_needs_only_a_place_in_the_list():
    class Zeroes(Stage):
        name, shares_time = "zeroes", True

        def job(self, turn):
            yield RunBatch([bytes(40)])

    run = ScriptedSearch(prefix, b"y", stages=[*STAGES, Zeroes]).run(100)
    assert run.search.totals["zeroes"].edges > 20
