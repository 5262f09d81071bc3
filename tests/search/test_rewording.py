"""Where pieces are put in a text, and which."""

from hypothesis import given
from hypothesis import strategies as st
from scripted import ScriptedSearch

from fairwing.search.stages.directed.rewording import Rewording


def rewording(hints, *entries, **options):
    search = ScriptedSearch(lambda data: {len(data) % 999: 1}, *entries, **options)
    return Rewording(search.state, hints), search.state.tokens


def test_a_sweep_begins_with_the_tokens_that_the_code_names():
    words, tokens = rewording([b"fixed"], b"x")
    tokens.add([b"#FIXED", b"other", b"more"])
    mutants = list(words.sweep(b'a "" a', [b"b (x | y)", b"(z|w)"]))
    assert all(b"#FIXED" in each for each in mutants[:8])
    wanted = [b'a #FIXED "" a', b'other "" other', b'(z|w) "" a', b'-a "" a']
    assert set(wanted) <= set(mutants)
    assert not any(b"(x | y)" in each for each in mutants)  # its shape has been tried


@given(st.binary(max_size=40), st.lists(st.from_regex(rb"[a-z]{3,5}", fullmatch=True), max_size=3))
def test_no_mutant_is_too_long_whatever_the_input(data, hints):
    words, _ = rewording(hints, data + b"".join(hints)[: 40 - len(data)], max_len=40)
    mutants = [words.renamed(data), *words.hinted(data), *words.sweep(data, [data])]
    assert max(map(len, mutants)) <= 40
