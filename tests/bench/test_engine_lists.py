import pytest

from bench.engines import parse_engines
from bench.workspace import BenchError


def test_commas_separate_both_engines_and_variables() -> None:
    engines = parse_engines("aflpp,fairwing-rare-off:deep:A=1,B=x:y,fairwing:again")
    assert [e.name for e in engines] == ["aflpp", "fairwing-rare-off:deep", "fairwing:again"]
    assert engines[1].settings == ["--rare", "off", "A=1", "B=x:y"]
    assert engines[2].settings == []


@pytest.mark.parametrize("text", ["afl", "fairwing:A=1", "fairwing:x:A", "aflpp,aflpp", ""])
def test_a_malformed_list_is_refused(text: str) -> None:
    with pytest.raises(BenchError):
        parse_engines(text)
