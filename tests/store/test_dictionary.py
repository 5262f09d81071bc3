from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairwing.store.dictionary import parse_dictionary, read_dictionary


def parse(text):
    warnings = []
    return parse_dictionary(text, warnings.append), warnings


@pytest.mark.parametrize(
    ("line", "tokens", "warns"),
    [
        (rb'kw="a\\b\"c\x00\xFf"', [b'a\\b"c\0\xff'], False),
        (rb'a-b@9 = "x"', [b"x"], False),
        (rb'"a" # a "note"', [b"a"], False),
        (rb'"in"ner"', [b'in"ner'], False),
        (rb'"\n\001"', [b"\n\1"], True),
        ('"é"'.encode(), ["é".encode()], True),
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
    assert all(parse(text)[0])


def test_a_folder_holds_one_token_in_each_file():
    Path("tokens").mkdir()
    Path("tokens/a").write_bytes(b'"raw"\n')
    Path("tokens/empty").touch()
    assert read_dictionary(Path("tokens"), pytest.fail) == [b'"raw"\n']
