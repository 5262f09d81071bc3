"""One description of the options serves four ways of giving them."""

import inspect
from pathlib import Path

import pytest
from support import ROOT

import fairwing
from fairwing.libfuzzer.flags import Flags
from fairwing.model.features import Guide
from fairwing.options import FuzzOptions
from fairwing.options.description import spelled
from fairwing.targets.sidecars import sidecars_of

RELEASED_KEYWORDS = """out seeds dict time runs until_idle stop_on_finding ignore jobs cluster seed max_len guide
rare sweep shadow focus cflags sanitize env timeout memory suffix allow include exclude"""


def test_text_and_pythons_own_values_mean_the_same():
    text = {"time": "1m30s", "runs": "5", "guide": "edges,static", "seeds": ["a"], "env": ["A=1"]}
    own = {
        "time": 90.0,
        "runs": 5,
        "guide": ["edges", "static"],
        "seeds": Path("a"),
        "env": {"A": 1},
    }
    assert FuzzOptions.parse(text) == FuzzOptions.parse(own)
    assert FuzzOptions.parse(own).guide == Guide.EDGES | Guide.STATIC
    assert FuzzOptions.parse({"allow": KeyError}).allow == ("KeyError",)


def test_the_function_keeps_every_released_keyword_and_refuses_others():
    assert set(RELEASED_KEYWORDS.split()) <= inspect.signature(fairwing.fuzz).parameters.keys()
    with pytest.raises(TypeError, match="tmie"):
        fairwing.fuzz("t.py:f", tmie=1)


def test_libfuzzers_flags_fill_the_same_options():
    words = ["-max_total_time=9", "-runs=0", "-rss_limit_mb=64", "-dict=d", "-seed=0"]
    options = Flags(words, pytest.fail, FuzzOptions()).options
    assert (options.time, options.runs, options.memory) == (9, 0, 64 << 20)
    assert (options.dict, options.seed) == ((Path("d"),), None)


def test_what_the_user_sets_wins_over_a_file_even_if_it_is_the_default():
    options = FuzzOptions.parse({"max_len": "1M"}).with_flags({"max_len": 10, "timeout": 3})
    assert (options.max_len, options.timeout) == (1 << 20, 3)


@pytest.mark.parametrize("flags", [{"timeout": 25, "rss_limit_mb": 0}, {"rss_limit_mb": 2560}])
def test_the_words_for_a_command_give_the_same_values_back(flags):
    options = FuzzOptions().with_flags(flags)
    written = dict(word[2:].split("=") for word in options.words(["timeout", "memory"]))
    again = FuzzOptions.parse(written)
    assert (again.timeout, again.memory) == (options.timeout, options.memory)


def test_every_option_is_in_the_manual():
    manual = (ROOT / "docs" / "commands.md").read_text()
    assert [name for name in FuzzOptions.offered() if f"`{spelled(name)}" not in manual] == []


def test_an_options_file_may_have_a_range_and_name_a_missing_dictionary():
    text = "[libfuzzer]\nmax_len = random(10, 2000)\ndict = gone.dict\nclose_fd_mask = 3\n"
    Path("h.options").write_text(text)
    Path("h.dict").touch()
    sidecars = sidecars_of(Path("h"))
    assert (sidecars.numbers, sidecars.dictionary) == ({"max_len": 2000}, Path("h.dict"))
    assert ["gone.dict" in sidecars.notes[0], "close_fd_mask" in sidecars.notes[1]] == [True, True]
