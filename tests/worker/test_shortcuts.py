"""Probes skip what cannot raise a mark. That must never hide a trace or a goal."""

from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import harness

from fairwing.abi.protocol import FIRST_SITE_SLOT, C
from fairwing.model.batches import EditBatch, RunBatch
from fairwing.model.features import Goal
from fairwing.search.mutate.steps import make_steps
from fairwing.targets.harness import Harness
from fairwing.worker.worker import Worker

SOURCE = harness(
    """
    if (size != 4) return 0;
    switch (data[0]) {
    case 'a': sink = 1; break;
    case 'b': sink += 2; break;
    case 'k': sink ^= 3; break;
    case 'z': sink *= 5; break;
    }
    char text[4] = {data[1], data[2]};
    sink = strcmp(text, words[data[0] & 1]);
    sink = strcasecmp(words[2], text);
    sink = memcmp(text, data, data[2] & 3);
    sink = limits[data[1] & 3] < data[2];
    return data[3] == 'r' ? -1 : 0;
    """,
    before='const char *words[] = {"ab", "kk", "Ba"}; const uint8_t limits[] = {97, 98, 66, 120};',
)
LETTERS = st.sampled_from(b"abcjkzABK\0\xe1")
INPUTS = st.tuples(LETTERS, LETTERS, LETTERS, st.sampled_from(b"...r")).map(bytes)


def as_mutants(inputs, goal=None):
    values = [int.from_bytes(data, "little") for data in inputs]
    return EditBatch(bytes(4), make_steps(C.FW_EDIT_WRITE, [0] * len(inputs), 4, values), goal)


@settings(max_examples=40, phases=[Phase.generate])  # shrinking would take minutes
@given(st.lists(INPUTS, min_size=30, max_size=60))
def test_mutants_find_what_full_traces_find(build, inputs):
    found = []
    for batch in (as_mutants(inputs), RunBatch(inputs)):
        with Worker(Harness(build(SOURCE))) as worker:
            found.append([trace.data for trace in worker.run(batch).traces])
    assert found[0] == found[1]


def test_a_goal_is_seen_however_often_its_values_have_come(build):
    with Worker(Harness(build(SOURCE))) as worker:
        (trace,) = worker.run(RunBatch([b"cka."])).traces
        features = zip(trace.slots.tolist(), trace.scores.tolist(), strict=True)
        goals = [Goal.single(slot, score) for slot, score in features if slot >= FIRST_SITE_SLOT]
        assert len(goals) > 5
        for goal in goals:
            worker.run(as_mutants([b"cka."] * 3))
            assert worker.run(as_mutants([b"cka."] * 3, goal)).kept_goal.tolist() == [True] * 3
