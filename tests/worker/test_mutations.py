"""Properties of the C mutators, seen by a harness that writes down every input it gets."""

import itertools
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from records import decoded, encoded, leaves, trees
from support import ASAN, harness

from fairwing.abi.protocol import C
from fairwing.model.batches import HavocBatch
from fairwing.model.lengths import packed
from fairwing.options import TargetOptions
from fairwing.search.mutate.masks import DELETE, INSERT, OVERWRITE
from fairwing.search.mutate.mutations import choices
from fairwing.targets.harness import Harness
from fairwing.worker.worker import Worker

RECORDER = harness(
    """
    static FILE *log;
    if (!log) log = fopen(getenv("LOG"), "a");
    uint32_t length = size;
    fwrite(&length, 4, 1, log), fwrite(data, 1, size, log), fflush(log);
    // Failed comparisons, so that operand replacement has something to do.
    if (STARTS("\\x80\\x81\\x82key") || size == 70) sink = 1;
    for (size_t i = 0; i < size; i++) if (data[i] == 'x') sink = 2;
    """
)
NEED_LENGTHS = {C.FW_REPEAT_RECORD, C.FW_BREAK_LENGTH}
OF_BYTES = range(C.FW_INSERT_CALL)  # tests/library has the rest
EVERY_MUTATION = choices(dict.fromkeys(OF_BYTES, 1))


@pytest.fixture(scope="module")
def mutants(build, tmp_path_factory):
    log = tmp_path_factory.mktemp("log") / "inputs"
    with Worker(
        Harness(build(RECORDER, ASAN), TargetOptions(env=(f"LOG={log}",), writable=(log.parent,)))
    ) as worker:
        worker.shared.tokens.extend([b"token", b"\x00\x01", b"T" * 40])
        worker.shared.donors.extend([b"one two (three) 456", bytes(range(60))])

        def mutants(
            parent,
            mask=None,
            seed=0,
            limit=96,
            table=EVERY_MUTATION,
            depths=(1, 2, 4, 8),
            lengths=(),
        ):
            log.write_bytes(b"")
            depth_choices = choices(dict.fromkeys(depths, 1))
            batch = HavocBatch(parent, 200, seed, table, depth_choices, limit, limit)
            batch.mask = None if mask is None else np.array(mask, np.uint8)
            batch.hot, batch.hot_share, batch.operand_tries = [len(parent) // 2], 64, 8
            batch.lengths = packed(lengths)
            assert worker.run(batch).failure is None
            records, inputs = log.read_bytes(), []
            while records:
                (size,) = struct.unpack_from("<I", records)
                inputs.append(records[4 : 4 + size])
                records = records[4 + size :]
            return inputs

        yield mutants


def obeys(parent, mask, mutant):
    """Whether some edit script that the mask allows turns the parent into the mutant."""
    ends = {0}  # how much of the mutant the parent's bytes so far may have become
    for position, permit in enumerate(mask):
        if permit & INSERT and ends:
            ends = set(range(min(ends), len(mutant) + 1))
        if position == len(parent):
            return len(mutant) in ends
        kept = {
            end + 1
            for end in ends
            if end < len(mutant) and (permit & OVERWRITE or mutant[end] == parent[position])
        }
        ends = kept | ends if permit & DELETE else kept


@st.composite
def masked_parents(draw):
    parent = draw(st.binary(max_size=24) | st.text("ab 1x(", max_size=24).map(str.encode))
    runs = draw(st.lists(st.tuples(st.integers(0, 7), st.integers(1, 6)), min_size=1))
    permits = itertools.cycle([permit for permit, length in runs for _ in range(length)])
    return parent, list(itertools.islice(permits, len(parent) + 1))


@given(masked_parents(), st.integers(0, 2**64 - 1))
def test_masked_mutations_never_touch_a_forbidden_position(mutants, case, seed):
    parent, mask = case
    for mutant in mutants(parent, mask, seed):
        assert obeys(parent, mask, mutant), mutant


def test_that_property_fails_without_the_mask(mutants):
    parent, mask = b"KEYWORD free", [0] * 7 + [7] * 6
    assert len(set(mutants(parent, mask))) > 100
    assert sum(not obeys(parent, mask, mutant) for mutant in mutants(parent)) > 100


@given(st.binary(max_size=40), st.integers(40, 80), st.integers(0, 2**64 - 1))
def test_no_mutant_passes_the_length_limit(mutants, parent, limit, seed):
    assert max(map(len, mutants(parent, seed=seed, limit=limit))) <= limit


def within_leaves(framed):
    """A mask that leaves tags and lengths alone, and the first byte of each payload."""
    inside = {at for leaf in leaves(framed) for at in range(leaf.start + 1, leaf.end)}
    return [7 * (at in inside) for at in range(len(framed.data) + 1)]


@given(trees, st.integers(0, 2**64 - 1))
def test_insertions_and_deletions_keep_lengths_true(mutants, tree, seed):
    framed = encoded(tree)
    table = choices(dict.fromkeys([C.FW_DELETE_BLOCK, C.FW_INSERT_RUN, C.FW_INSERT_TOKEN], 1))
    made = mutants(framed.data, within_leaves(framed), seed, 400, table, lengths=framed.lengths)
    assert all(map(decoded, made))


def test_that_property_fails_without_the_lengths(mutants):
    framed = encoded([b"payload", [b"another"]])
    assert sum(not decoded(each) for each in mutants(framed.data, within_leaves(framed))) > 50


def test_an_input_is_cut_short_with_its_lengths_true_and_with_them_false(mutants):
    framed, table = encoded([b"one", b"payload"]), choices({C.FW_TRUNCATE: 1})
    # Several batches, since one ends early while its code is new to the shared worker.
    made = [at for seed in range(5) for at in mutants(framed.data, seed=seed, table=table, depths=[1], lengths=framed.lengths)]  # fmt: skip
    assert encoded([b"one", b"pay"]).data in made and framed.data[:-4] in made


def test_a_proved_length_is_made_too_large_for_the_input_and_its_record_too_small(mutants):
    framed, table = encoded([b"payload"]), choices({C.FW_BREAK_LENGTH: 1})
    made = mutants(framed.data, table=table, depths=[1], lengths=framed.lengths)
    inner = max(framed.lengths, key=lambda length: length.at)
    before, after = framed.data[: inner.at], framed.data[inner.at + inner.width :]
    assert before + inner.spelled(inner.value + 1) + after in made
    assert encoded([b""]).data in made


def test_a_record_is_repeated_whole(mutants):
    framed, table = encoded([b"one", b"two"]), choices({C.FW_REPEAT_RECORD: 1})
    made = mutants(framed.data, table=table, depths=[1], lengths=framed.lengths)
    assert [[b"one", b"one", b"two"]] in map(decoded, made)


@pytest.mark.parametrize("mutation", sorted({*OF_BYTES} - NEED_LENGTHS))
def test_each_mutation_makes_varied_inputs(mutants, mutation):
    parent = b"select a, 12 from (b) where c"
    assert len(set(mutants(parent, table=choices({mutation: 1}), depths=[1]))) > 20
