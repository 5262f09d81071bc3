"""Whole packages and classes as targets, through real workers."""

from pathlib import Path

import pytest
from support import fairwing, findings, fuzz, run, status, write


def sure(out="out"):
    """The class and the function of each finding that has no doubt."""
    return sorted((at["summary"].split(":")[0], at["location"]["function"]) for at in findings(out) if not at["doubt"])  # fmt: skip


def package(name, **modules):
    Path(name).mkdir(parents=True)
    write(**{f"{name}/{module}": text for module, text in modules.items()})


LEDGER = """
    class Refused(Exception): pass
    class Ledger:
        def __init__(self): self._open, self._marked = {}, []
        def open(self, name: str) -> None: self._open[name] = 0
        def close(self, name: str) -> None: self._open.pop(name, None)
        def mark(self, name: str) -> None:
            if name not in self._open: raise Refused(name)
            self._marked.append(name)
        def total(self) -> int:
            total = 0
            for name in self._marked: total += self._open[name]
            return total
    def _first(text): return text.strip()[0]
    def initial(text: str) -> str: return _first(text)
    def shout(text: str) -> str: return _first(text).upper()
    def pad(width: int) -> str: return " " * width
    def never(text: str): raise Refused("always")
    """


def test_a_package_has_its_accidents_found_once_each_exported_and_then_fixed():
    package("books", __init___py=LEDGER)
    fuzz("books", runs=12_000, expect=1)
    assert sure() == [("IndexError", "_first"), ("KeyError", "total")]
    (calls,) = [at["arguments"] for at in findings() if "KeyError" in at["summary"]]
    assert [line.partition("(")[0] for line in calls.splitlines()] == [
        "ledger_1 = books.Ledger", "ledger_1.open", "ledger_1.mark", "ledger_1.close", "ledger_1.total",
    ]  # fmt: skip
    functions = status()["functions"]
    assert (functions["reached"], functions["total"]) == (8, 9)
    assert [(at["name"], "Refused: always" in at["why"]) for at in functions["untested"]] == [("books.never", True)]  # fmt: skip

    fairwing("export", "out", "-o", "exported")
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert "2 failed" in run("pytest", "exported", expect=1, env=env).stdout
    mended = LEDGER.replace("self._open[name]\n", "self._open.get(name, 0)\n").replace(
        "def _first(text): return", "def added(): pass\n    def _first(text):\n        if not text.strip(): raise Refused\n        return"
    )  # fmt: skip
    write(**{"books/__init___py": mended})
    assert "2 passed" in run("pytest", "exported", env=env).stdout
    fuzz("books", runs=100)
    assert all(at["fixed"] for at in findings() if not at["doubt"])


def test_steps_of_a_parser_and_what_earlier_inputs_left_are_no_findings():
    package(
        "marks",
        __init___py="""
        from marks import rules
        _seen = []
        def render(text: str) -> None:
            for rule in rules.ALL if text else (): rule(rules.State(text))
        def remember(text: str) -> None:
            _seen.append(text)
            (len(_seen) < 100 or None).real
        def main(mode: str) -> None:
            while mode == "talk":
                try: input()
                except EOFError: pass
        """,
        rules_py="""
        __all__ = ["State", "star", "initial"]
        class State:
            def __init__(self, text: str): self.text = text
        def star(state: State) -> bool: return state.text[0] == "*"
        def initial(text: str) -> str: return text[0]
        ALL = [star]
        """,
    )
    fuzz("marks", runs=3000, expect=1)
    assert sure() == [("IndexError", "initial")]
    (doubt,) = (each["doubt"] for each in findings() if each["doubt"])
    assert "does not fail by itself" in doubt


UNTYPED = """
    def plot(grid, **options):
        if grid["layout"] != "hexagonal tiling" or len(grid["cells"]) != 3:
            raise ValueError("no grid")
        if options.get("compact", False):
            return 1 / len(grid["cells"][1])
    """


@pytest.mark.parametrize(("without", "found"), [("", [("ZeroDivisionError", "plot")]), ("recording", [])])  # fmt: skip
def test_the_projects_tests_give_types_and_seeds(without, found):
    package("src/maps", __init___py=UNTYPED)
    package("tests", test_maps_py="import maps\ndef test_it(): maps.plot({'layout': 'hexagonal tiling', 'cells': ['a', 'b', 'c']})")  # fmt: skip
    fuzz("maps", runs=6000, expect=None, env={"FAIRWING_WITHOUT": without})
    assert sure() == found


@pytest.mark.parametrize(("without", "found"), [("", [("ZeroDivisionError", "mean")]), ("trials", [])])  # fmt: skip
def test_trials_find_what_an_untyped_function_takes(without, found):
    write(
        sums_py="""
        import subprocess
        def mean(values): return sum(values) / len(values)
        def words(text):
            import late
            return text.split(late.SPACE)
        def launch(): subprocess.run(["true"])
        """,
        late_py="SPACE = ' '",
    )
    fuzz("sums.py", runs=500, expect=None, env={"FAIRWING_WITHOUT": without})
    assert sure() == found
    reasons = [at["why"] for at in status()["functions"]["untested"]]
    if not without:
        assert ["starts a process" in why for why in reasons] == [True]


def test_a_class_is_its_methods_and_takes_other_objects_from_their_constructors():
    write(
        shop_py="""
        class Item:
            def __init__(self, weight: int): self.weight = weight
        class Crate:
            def __init__(self): self.items = []
            def add(self, item: Item): self.items.append(item)
            @property
            def balance(self): return len(self.items) > 1 and 1 / (self.items[0].weight - self.items[1].weight)
        def unrelated(text: str): return text[5]
        """
    )
    fuzz("shop.py:Crate", "--include=shop", runs=3000, expect=1)
    assert (sure(), status()["functions"]["total"]) == ([("ZeroDivisionError", "balance")], 3)


def test_a_refusal_that_was_reported_is_hidden_and_not_fixed_once_it_is_allowed():
    write(t_py="def f(text: str):\n  if not text: raise ValueError('empty')")
    fuzz("t.py:f", runs=50, expect=1)
    assert "only hidden by another --deliberate" in fuzz("t.py:f", "--deliberate=allow", runs=50).stderr  # fmt: skip


def test_a_named_function_gets_the_types_of_its_stub_its_doctest_or_a_trial():
    write(
        t_py='''
        from __future__ import annotations
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            from fractions import Fraction
        def by_stub(items): return 1 / len(items + [])
        def by_checker(share: Fraction): return 1 / share.numerator
        def by_doctest(low, high):
            """
            >>> by_doctest(2.5, 4.0)
            """
            return 1 / (high - low)
        class Reader:
            def by_trial(self, line): return 1 / len(line.strip("#"))
        ''',
        t_pyi="def by_stub(items: list[int]) -> float: ...",
    )
    for name in ("by_stub", "by_checker", "by_doctest", "Reader.by_trial"):
        fuzz(f"t.py:{name}", "--include=t", "--stop-on-finding", "--out", name, runs=2000, expect=1)
        assert sure(name) == [("ZeroDivisionError", name.removeprefix("Reader."))]


def test_inputs_that_are_refused_lead_to_the_bug_behind_the_refusals():
    write(
        t_py="""
        def f(text: str):
            for at, letter in enumerate("deep"):
                if text[at : at + 1] != letter: raise ValueError
            return 1 / 0
        """
    )
    fuzz("t.py:f", "--guide=edges,counts", runs=150_000, expect=1)
    assert ("ZeroDivisionError", "f") in sure()


@pytest.mark.parametrize(("without", "status"), [("", 1), ("copy", 0)])
def test_a_number_is_stretched_past_what_int_takes(without, status):
    write(
        t_py="""
        import re
        FORM = re.compile(r"(\\d+)\\.(\\d+)-[a-z]+(\\d*)")
        def f(text: str):
            if found := FORM.fullmatch(text): return int(found[3] or 0)
        """
    )
    said = fuzz("t.py:f", "--include=t", "--stop-on-finding", runs=12_000, expect=status, env={"FAIRWING_WITHOUT": without})  # fmt: skip
    assert ("Exceeds the limit" in said.stdout) == bool(status)


@pytest.mark.parametrize(("without", "status"), [("", 1), ("depth", 0)])
def test_a_recursion_is_grown_though_its_counters_are_full(without, status):
    write(
        t_py="""
        def nest(text, at):
            return nest(text, at + 1) if text[at : at + 1] == "(" else at
        def f(text: str):
            for _ in range(260): nest("(", 0)
            if text.startswith("<1.2.3.4>") and text.endswith("<5.6.7.8>"): nest(text, 9)
        """,
        seed_txt="<1.2.3.4>((<5.6.7.8>",
    )
    said = fuzz("t.py:f", "--seeds=seed.txt", "--stop-on-finding", runs=2000, expect=status, env={"FAIRWING_WITHOUT": without})  # fmt: skip
    assert ("RecursionError" in said.stdout) == bool(status)


def test_results_are_checked_against_annotations_and_inverses():
    write(
        t_py="""
        def sizes(count: int) -> list[int]: return [1, 2, None if count == 77 else 3]
        def hide(text: str) -> str: return text.replace("&", "&amp;").replace("<", "&lt;")
        def show(text: str) -> str: return text.replace("&amp;", "&").replace("&lt;", "<")
        def shout(text: str) -> str: return text.replace("a", "A")
        """
    )
    fuzz("t.py:sizes", "--include=t", runs=1000, env={"FAIRWING_WITHOUT": "annotations"})
    fuzz("t.py:sizes", "--include=t", runs=1000, expect=1)
    fuzz("t.py:hide", "--inverse=show", "--out=trip", runs=5000, expect=1)
    found = [(at["kind"], at["arguments"]) for at in findings() + findings("trip")]
    assert found == [("result", "sizes(count=77)"), ("result", "hide(text='&lt;')")]
    fuzz("t.py:shout", "--inverse=str", "--out=exact", runs=500, expect=1)
    fuzz("t.py:shout", "--inverse=str", "--lossy", "--out=lossy", runs=500)
    for out in ("out", "trip"):
        fairwing("export", out, "-o", "exported")
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert run("pytest", "exported", "--tb=line", expect=1, env=env).stdout.count("WrongResult: ") >= 2  # fmt: skip


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["t.py:f", "--lossy"], "give that too"),
        (["t.py", "--inverse=f"], "FILE.py:FUNCTION"),
        (["t.py:f", "--inverse=missing"], "--inverse missing is nothing that t has"),
        (["empty.py"], "no public function or class"),
    ],
)
def test_what_cannot_be_done_is_explained(words, message):
    write(t_py="def f(text: str): pass", empty_py="LIMIT = 3")
    assert message in fuzz(*words, expect=2).stderr


def test_a_provider_that_is_drained_is_named():
    body = "import fairwing\ndef f(data: bytes):\n  source = fairwing.FuzzedDataProvider(data)\n  a = source.ConsumeBytes({})\n  if source.ConsumeBool(): return a"  # fmt: skip
    for count, is_named in (("len(data)", True), ("8", False)):
        write(t_py=body.format(count))
        assert ("t.py:4 takes all" in fuzz("t.py:f", runs=20).stderr) == is_named
