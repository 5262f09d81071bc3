"""The time that a library's parsers get. An input is calls, and one of them reads a file."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import ScriptedSearch

from fairwing.model.sequences import END_OF_CONTENTS, MARK, head_of, spans_of_buffers
from fairwing.search.stages.files import Files

OPEN, GET = head_of("open"), head_of("get")
OFFSETS = {OPEN: len(OPEN) + 3}
FILE = bytes(range(1, 41))


def reading(file, rest=GET + b"\0" * 60):
    return OPEN + b"\0\0\0mode" + END_OF_CONTENTS + file + rest


def searched(*off):
    """Each of forty small functions is a hundred times as quick as the parser."""
    info = {"has_calls": True, "buffer_offsets": OFFSETS, "switched_off": set(off)}
    run = ScriptedSearch(lambda data: {0: 1}, info=info)
    seed = run.admit(reading(FILE), dict.fromkeys(range(100, 160), 200))
    for edge in range(1, 41):
        run.admit(GET + bytes([edge]), {edge: 1})
    return run, seed


@given(st.lists(st.lists(st.binary().filter(lambda at: MARK[0] not in at), min_size=2)))
def test_each_buffer_of_each_call_is_found(calls):
    data = b"".join(OPEN + b"123" + END_OF_CONTENTS.join(each) + GET + b"xy" for each in calls)
    found = [data[start:end] for start, end in spans_of_buffers(data, OFFSETS)]
    assert found == [buffer for each in calls for buffer in each]


def test_only_the_longest_buffer_is_changed():
    run, seed = searched()
    entry, (batch,) = run.visit(Files)
    assert entry is seed and entry.data == reading(FILE)
    assert bytes(byte for byte, may in zip(entry.data, batch.mask, strict=False) if may & 1) == FILE


def test_an_entry_is_taken_if_a_change_to_its_file_made_it_and_not_if_another_call_did():
    run, seed = searched()
    by_file = run.admit(reading(FILE + b"more"), {200: 1}, seed)
    by_call = run.admit(reading(FILE, GET + b"\1"), {201: 1}, seed)
    short = run.admit(reading(b"too short"), {202: 1}, seed)
    visited = {run.visit(Files)[0] for _ in range(200)}
    assert visited & {seed, by_file, by_call, short} == {seed, by_file}


@pytest.mark.parametrize(("off", "least", "most"), [((), 0.15, 0.5), (("files",), 0, 0.05)])
def test_a_slow_parser_has_its_share_beside_many_quick_functions(off, least, most):
    run, seed = searched(*off)
    turns = [turn for turn, _ in run.run(1500).turns if turn.stage in ("files", "havoc", "calls")]
    own = sum(turn.seconds for turn in turns if turn.parent is seed)
    assert least <= own / run.state.pace.clock <= most
