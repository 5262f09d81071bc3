import json
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import fairwing, harness, line_of, slots_at

from fairwing.abi.protocol import FIRST_CELL_SLOT
from fairwing.binary.program import Program
from fairwing.engine.inspection import finish
from fairwing.model.batches import RunBatch
from fairwing.model.features import Goal
from fairwing.search.mutate.masks import DELETE, INSERT, OVERWRITE, find_mask, frontier
from fairwing.search.mutate.sweep import sweep, sweep_steps
from fairwing.search.mutate.trim import trim
from fairwing.targets.harness import Harness
from fairwing.worker.worker import Worker

SOURCE = harness(
    """
    if (memmem(data, size, "<!KEY", 5)) {
      sink = 1; // anywhere
    }
    if (size >= 6 && !memcmp(data + 2, "HEAD", 4)) {
      sink = 2; // in place
    }
    // a comment
    if (size > 12 && data[0] == '#') sink = memcmp(data + 1, "half-matched", 12);
    """
)


def pattern(flags):
    return "".join("." if flag else "X" for flag in flags)


def mask_command(target, data, marker, *more, **options):
    Path("input").write_bytes(data)
    at = f"harness.c:{line_of(SOURCE, marker)}"
    return fairwing("mask", target, "input", "--at", at, *more, **options)


@pytest.mark.parametrize(
    ("data", "marker", "overwrite", "delete", "insert"),
    [
        (b"abc<!KEY 12", "// anywhere", "...XXXXX...", "...XXXXX...", "....XXXX...."),
        (b"abHEADcd", "// in place", "..XXXX..", "XXXXXX..", "XXXXXX..."),
    ],
)
def test_the_mask_of_a_keyword_is_exact(build, data, marker, overwrite, delete, insert):
    mask = json.loads(mask_command(build(SOURCE), data, marker, "--json").stdout)
    patterns = {name: pattern(flags) for name, flags in mask.items()}
    assert patterns == {"overwrite": overwrite, "delete": delete, "insert": insert}


def test_the_mask_is_readable_without_colour(build):
    lines = mask_command(build(SOURCE), b"a<!KEY\x1b", "// anywhere").stdout.splitlines()
    assert lines[0].startswith("5 of 7 bytes are fixed")
    assert lines[2].split() == ["0", "a", "<", "!", "K", "E", "Y", "x1b"]
    assert lines[3].split() == ["odi", "--i", "---", "---", "---", "---", "odi"]


def test_a_line_without_code_or_out_of_reach_is_refused(build):
    target = build(SOURCE)
    assert "no instrumented code" in mask_command(target, b"x", "// a comment", expect=2).stderr
    assert "does not reach" in mask_command(target, b"x", "// anywhere", expect=2).stderr


@pytest.fixture
def worker(build):
    with Worker(Harness(build(SOURCE))) as worker:
        worker.start()
        yield worker


def keyword_goal(worker):
    program = Program(worker.shared)
    (edge,) = slots_at(program, f"harness.c:{line_of(SOURCE, '// anywhere')}")
    program.close()
    return Goal.single(edge)


def test_blocks_find_the_same_mask_in_64_kb_with_few_probes(worker):
    data = b"." * 40_001 + b"<!KEY" + b"." * 25_530
    executions = []

    def run(batch):
        outcome = worker.run(batch)
        executions.append(outcome.mutants)
        return outcome

    mask = finish(find_mask(data, keyword_goal(worker), random.Random(1), 400), run)
    assert np.flatnonzero(mask[:-1] & OVERWRITE == 0).tolist() == list(range(40_001, 40_006))
    assert np.flatnonzero(mask[:-1] & DELETE == 0).tolist() == list(range(40_001, 40_006))
    assert np.flatnonzero(mask & INSERT == 0).tolist() == list(range(40_002, 40_006))
    assert sum(executions) < 200


def test_a_data_goal_protects_a_half_matched_keyword_and_points_past_it(worker):
    data = b"#half-ma" + b"\x8b" * 8  # no bit in common with the t that is wanted
    (trace,) = worker.run(RunBatch([data])).traces
    (slot,) = trace.slots[(trace.slots >= FIRST_CELL_SLOT) & (trace.scores == 56)]
    mask = finish(find_mask(data, Goal.single(slot, 56), random.Random(1), 400), worker.run)
    assert pattern(mask[:-1] & OVERWRITE) == "XXXXXXXX........"
    assert frontier(mask) == [8]


def test_trimming_keeps_only_the_goal_and_follows_a_position(worker):
    data = b"abHEAD" + b"." * 5000 + b"<!KEY" + b"." * 3000
    assert finish(trim(data, keyword_goal(worker), 5008), worker.run) == (b"<!KEY", 2)


@given(st.data(), st.binary(max_size=12))
def test_the_sweep_changes_only_free_bytes(draw, data):
    permits = draw.draw(st.lists(st.integers(0, 7), min_size=len(data) + 1, max_size=len(data) + 1))
    for _, position, size, value in sweep_steps(data, np.array(permits, np.uint8), 0, 12).tolist():
        assert all(permit & OVERWRITE for permit in permits[position : position + size])
        assert position + size <= len(data)
        assert value.to_bytes(size, "little") != data[position : position + size]


def test_the_sweep_flips_single_bits_and_then_spares_a_byte_that_failed_one(worker):
    data, wrongly_free = b"..<!KEY.", np.full(9, OVERWRITE, np.uint8)
    kept = finish(sweep(data, wrongly_free, keyword_goal(worker), 0), worker.run)
    assert len(kept) > 200
    assert kept.all()
    assert not finish(sweep(data, None, keyword_goal(worker), 0), worker.run).all()


def test_the_sweep_has_flips_arithmetic_and_interesting_values_in_both_byte_orders():
    data = b"\xff\x10\x00\x00"
    mutants = {
        data[:at] + value.to_bytes(size, "little") + data[at + size :]
        for _, at, size, value in sweep_steps(data, None, 0, 4).tolist()
    }
    assert {
        b"\x0f\x10\x00\x00",  # four bits
        b"\x7f\x11\x00\x00",  # two bits, across bytes
        b"\x00\xef\xff\xff",  # four bytes
        b"\x22\x11\x00\x00",  # 35 more, little-endian
        b"\xff\x0f\xfe\x00",  # 2 less, big-endian
        b"\xff\xff\xff\x7f",
        b"\x7f\xff\xff\xff",
    } <= mutants
