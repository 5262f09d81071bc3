"""The parts of an explanation that need no process."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairwing.model.causes import Cause, name_of_bytes, spans_of
from fairwing.model.findings import Finding, Signature
from fairwing.model.listing import by_cause, grouped
from fairwing.model.observations import SITE_ROW, Observation
from fairwing.source.operands import operand_name
from fairwing.triage.causes.arguments import changed_call
from fairwing.triage.causes.fields import Decimal, Integer, Length
from fairwing.triage.causes.lab import Ending, Lab, finished
from fairwing.triage.causes.mask import bytes_that_matter
from fairwing.triage.causes.sweeps import Sweep

CRASH = Signature(("crash",))


def lab_of(data, fails):
    def observe(each):
        seen = Observation(each, np.array([1], np.uint32), np.zeros(0, SITE_ROW))
        return seen, CRASH if fails(each) else None

    return Lab(observe, *observe(data), [{1}], most_seconds=float("inf"))


@given(st.integers(1, 3000), st.data())
def test_the_mask_has_just_the_bytes_that_the_failure_needs(length, drawn):
    needed = drawn.draw(st.sets(st.integers(0, length - 1), max_size=3))
    lab = lab_of(b"x" * length, lambda data: all(data[at] == ord("x") for at in needed))
    spans = finished(bytes_that_matter(lab, lambda trial: trial.ending is Ending.SAME))
    assert needed <= {at for span in spans for at in range(*span)}
    assert lab.spent >= 0.5 or spans == [(at, at + 1) for at in sorted(needed)]


@given(st.lists(st.integers(0, 0xFFFF), min_size=3, max_size=3).map(sorted))
def test_a_sweep_finds_both_ends_of_the_values_that_fail(numbers):
    least, value, most = numbers
    data = value.to_bytes(2, "big")
    lab = lab_of(data, lambda each: least <= int.from_bytes(each, "big") <= most)
    sweep = Sweep(lab, Integer(data, 0, 2, "big"), may_stray=False)
    finished(sweep.refine())
    low, high = sweep.bounds
    assert low == ((least, least - 1) if least else None)
    assert high == ((most, most + 1) if most < 0xFFFF else None)


@pytest.mark.parametrize(("may_stray", "limit"), [(True, 16), (False, 79)])
def test_an_index_that_lands_in_another_block_is_not_taken_for_the_limit(may_stray, limit):
    lab = lab_of(b"\xc8", lambda data: data[0] > 16 and not 64 <= data[0] < 80)
    sweep = Sweep(lab, Integer(b"\xc8", 0), may_stray)
    finished(sweep.refine())
    assert sweep.bound.passing == limit


@given(st.binary(max_size=6), st.binary(max_size=6), st.integers(0, 20))
def test_a_field_changes_nothing_but_itself(head, tail, value):
    for field in (
        Integer(head + b"12" + tail, len(head), 2),
        Decimal(head + b"12" + tail, len(head), 2),
    ):
        changed = field.input_with(value)
        assert changed.startswith(head) and changed.endswith(tail)
        size = len(changed) - len(head) - len(tail)
        assert dataclasses.replace(field, data=changed, size=size).value == value
    longer = Length(head + tail, len(head)).input_with(len(tail) + value)
    assert len(longer) == len(tail) + value and longer.endswith(tail)


@pytest.mark.parametrize(
    ("line", "kind", "constant", "name"),
    [
        ("if (p->count < 2) return -1;", "order", 2, "p->count"),
        ("if (w <= 7 || 0x40 < h * f(a, b))", "order", 8, "w"),
        ("if (w <= 7 || 0x40 < h * f(a, b))", "order", 64, "h * f(a, b)"),
        ("if (a > 5 && b > 5)", "order", 5, None),
        ("if (c >= '0' && c <= '9')", "order", 10, None),  # the optimiser has subtracted
        ("while (*text != ';')", "equality", 59, "*text"),
        ("if (n == -1)", "equality", 2**32 - 1, "n"),
        ("if (depth > Limits::kMost) throw E();", "order", 99, "depth"),
        ("if (a < b)", "order", None, None),
        ("elif not len(row) > MOST_CELLS:", "order", 9, "len(row)"),
        ("switch (kind & 3) {", "switch", 0, "kind & 3"),
        ("x = total / rows[i] + 1;", "divisor", None, "rows[i]"),
        ("out[at + 1] = table[0];", "index", None, "at + 1"),
        ("memcpy(to, f(a, b), n * 2);", "copy", None, "n * 2"),
    ],
)
def test_an_operand_is_named_only_if_one_fits(line, kind, constant, name):
    assert operand_name(line, kind, constant, 32) == name


@given(
    st.lists(st.sampled_from([*"()[]<>=,'\"/\\ a0", "0x", "09", "switch", "memcpy"])).map("".join),
    st.sampled_from(["order", "switch", "divisor", "index", "copy"]),
)
def test_a_name_is_always_part_of_its_line(line, kind):
    assert (operand_name(line, kind, 1, 8) or "") in line


@given(st.sets(st.integers(0, 40)))
def test_spans_hold_the_same_numbers(numbers):
    assert [at for span in spans_of(numbers) for at in range(*span)] == sorted(numbers)


def test_many_bytes_are_named_in_brief():
    assert [name_of_bytes(each) for each in ([3], [0, 1, 2, 7], range(0, 40, 2))] == [
        "byte 3",
        "bytes 0-2, 7",
        "bytes 0, 2, 4, 6, 8, 10, 12, 14 and 12 more",
    ]


def finding(key, text, marks=None, **more):
    kind, _, summary = text.partition(" ")
    cause = marks and Cause(key, (), Path(), (), "", tuple(marks))
    return Finding(key, kind, summary, None, 1, "always", *[Path()] * 3, cause=cause, **more)


def test_findings_that_are_linked_through_a_third_share_a_cause_under_the_most_serious():
    listed = by_cause(
        [
            finding("slow", "timeout did not finish"),
            finding("leak", "leak leak of 8 bytes"),
            finding("fixed", "crash heap-buffer-overflow (write of size 1)", fixed=True),
            finding("read", "crash heap-buffer-overflow (read of size 1)", "a"),
            finding("abort", "crash SIGABRT (aborted)", "z"),
            finding("write", "crash SEGV (write)", "b"),
            finding("both", "crash SIGFPE", "ab"),
        ]
    )
    groups = [[each.id for each in group] for group in grouped(listed)]
    assert groups == [["write", "read", "both"], ["abort"], ["leak"], ["slow"], ["fixed"]]


@pytest.mark.parametrize(
    ("failing", "passing", "change"),
    [
        ("f(a=1, b=Box(w=[3]))", "f(a=1, b=Box(w=[2]))", "has w=[2]"),
        ("s = S()\ns.put('')\ns.get()", "s = S()\ns.get()", "lacks `s.put('')`"),
        ("q *a = make();\n  at(a, 4);", "q *a = make();\n  at(a, 3);", "has `at(a, 3)`"),
        ("f(1)", "f(1)\ng()", None),
    ],
)
def test_a_change_of_a_call_is_told_as_source(failing, passing, change):
    changed = changed_call(failing, passing)
    assert (changed and changed.change) == change
