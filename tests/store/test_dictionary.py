from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import fairwing, write

from fairwing.errors import SetupError
from fairwing.store.dictionary import (
    format_dictionary,
    parse_dictionary,
    read_dictionary,
    read_learned,
)
from fairwing.targets.sidecars import sidecars_of
from fairwing.text import decoded


def parse(text):
    warnings = []
    return parse_dictionary(decoded(text, "a.dict"), warnings.append), warnings


@pytest.mark.parametrize(
    ("line", "tokens", "warns"),
    [
        (rb'kw="a\\b\"c\x00\xFf"', [b'a\\b"c\0\xff'], False),
        (rb'a-b@9 = "x"', [b"x"], False),
        (rb'"a" # a "note"', [b"a"], False),
        (rb'"in"ner"', [b'in"ner'], False),
        (rb'"\n\001"', [b"\n\1"], True),
        ('"é"'.encode(), ["é".encode()], True),
        (b'"\xe9"', [b"\xe9"], True),
        (b'""', [], True),
        (b"bare", [], True),
        (b"  # comment", [], False),
    ],
)
def test_each_form_of_line(line, tokens, warns):
    found, warnings = parse(b'"first"\n' + line + b'\n"last"')
    assert found == [b"first", *tokens, b"last"]
    assert [warning[:2] for warning in warnings] == ["2:"] * warns


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_editors_save_them(encoding, newline):
    assert parse(f'# note{newline}a="x"{newline}"y" '.encode(encoding)) == ([b"x", b"y"], [])


@given(st.lists(st.binary(min_size=1, max_size=20)))
def test_any_token_can_be_written(tokens):
    lines = ['"' + "".join(f"\\x{byte:02x}" for byte in token) + '"' for token in tokens]
    assert parse("\n".join(lines).encode()) == (tokens, [])


@given(st.text('"\\x0189a#= \n\xff').map(str.encode) | st.binary())
def test_any_bytes_give_tokens_or_warnings(text):
    assert all(parse(b"####" + text)[0])


def test_a_file_that_is_cut_inside_a_character_is_refused_by_name():
    with pytest.raises(SetupError, match=r"a\.dict is damaged utf-16.*save it as UTF-8"):
        parse('"one"'.encode("utf-16")[:-1])


def test_a_folder_holds_one_token_in_each_file():
    Path("tokens").mkdir()
    Path("tokens/a").write_bytes(b'"raw"\n')
    Path("tokens/empty").touch()
    assert read_dictionary(Path("tokens"), pytest.fail) == [b'"raw"\n']


@given(st.lists(st.binary(min_size=1, max_size=64), max_size=8))
def test_exported_tokens_load_again_without_a_warning(tokens):
    assert parse(format_dictionary(tokens)) == (tokens, [])


@pytest.mark.parametrize(
    "saved",
    [
        b'a="one"\r\n"two"#note\r\n\x1a',
        'a="one"\n\ufeff"two"\u00a0\n'.encode(),
        "a=\u201cone\u201d\n\u201ctwo\u201d\n".encode(),
        *('a="one"\n"two"\n'.encode(encoding) for encoding in ("utf-16-le", "utf-16-be", "utf-32")),
    ],
)
def test_a_file_as_an_editor_saves_it_gives_the_same_tokens(saved):
    assert parse(saved)[0] == [b"one", b"two"]


def test_a_level_after_the_name_leaves_out_higher_tokens():
    Path("a.dict").write_text('"any"\nk@1="low"\nk@9="high"')
    assert read_dictionary(Path("a.dict@1"), print) == [b"any", b"low"]
    assert read_dictionary(Path("a.dict"), print) == [b"any", b"low", b"high"]


@pytest.mark.parametrize("token", [b"\0", b"\0a\0", b"\0\0\0"])
def test_a_raw_nul_at_the_start_is_no_sign_of_utf_16(token):
    assert parse(b'"%s"\n"two"\n' % token)[0] == [token, b"two"]


def test_a_plain_list_of_words_gives_a_few_warnings():
    Path("a.dict").write_text("word\n" * 1000)
    read_dictionary(Path("a.dict"), (warnings := []).append)
    assert (len(warnings), warnings[5]) == (7, "a.dict has 995 more faults")


def test_a_dictionary_that_is_no_longer_given_is_not_loaded():
    write(t_py="def f(data):\n  pass", a_dict='"given"')
    fairwing("fuzz", "t.py:f", "--out=out", "--runs=5", "--dict=a.dict")
    learned = Path("out/learned.dict")
    assert read_dictionary(learned, print) == [b"given"]
    assert read_learned(learned) == []
    learned.write_bytes(format_dictionary([b"given", b"learned"], [b"given"]))
    assert read_learned(learned) == [b"learned"]


def test_an_options_file_may_have_either_kind_of_comment():
    write(t_options="[libfuzzer]\nmax_len = 9 ; why\ntimeout = 3 # why")
    assert sidecars_of(Path("t")).numbers == {"max_len": 9, "timeout": 3}
