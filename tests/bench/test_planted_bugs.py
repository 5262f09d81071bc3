from collections import Counter

from bench import tables
from bench.experiment import Experiment
from bench.planted import PLANTED, TRIGGER_GROUPS
from bench.planted.bug import Unchecked, judges, plant
from bench.results import Result, Trial

SOURCE = """\
int first(int n) {
  n++;
}
static int second(int n) {
  n++;
  switch (n) {
case LABEL: {
  n++;
}
  }
}
"""


def missing_check(function: str) -> Unchecked:
    code = "room[n] = 0; judge(n);"
    return Unchecked("a-b", "zlib", "count", "a.c", function, "n++", b"", code, "i", "i >= 77")


def test_a_bug_follows_its_line_in_its_own_function_or_case() -> None:
    for function, line in {"first": 2, "second": 5, "LABEL": 8}.items():
        bug = missing_check(function)
        assert plant(SOURCE, bug).splitlines().index(bug.statement()) == line


def test_only_the_judge_knows_the_limit() -> None:
    bug = missing_check("first")
    assert "77" not in plant(SOURCE, bug)
    assert 'if (i >= 77) planted_bug("a-b");' in judges([bug])
    assert judges(PLANTED["bugs"]) == ""


def test_the_groups_have_the_same_mix() -> None:
    tuned, untuned = (
        Counter((bug.target, bug.kind) for bug in group) for group in TRIGGER_GROUPS.values()
    )
    names = {bug.name for bug in PLANTED["triggers"]}
    assert tuned == untuned
    assert (tuned.total(), len(names)) == (10, 20)


def test_a_trial_counts_its_bugs_over_all_targets_and_by_group() -> None:
    def result(target: str, number: int, tuned: int, untuned: int) -> Result:
        names = [
            name
            for group, count in zip(TRIGGER_GROUPS.values(), (tuned, untuned), strict=True)
            for name in [bug.name for bug in group if bug.target == target][:count]
        ]
        trial = Trial("triggers", 60, target, "aflpp", number)
        return Result(trial, 1, 1, 1, bugs=dict.fromkeys(names, 1.0))

    complete = [result("sqlite", 1, 2, 0), result("libpng", 1, 1, 1)]
    complete += [result("sqlite", 2, 0, 0), result("libpng", 2, 0, 1)]
    table = tables.bugs_per_trial(
        Experiment("triggers", 60, [*complete, result("sqlite", 3, 4, 4)])
    )

    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    assert rows[2:] == [["all 14", "2.5 (1-4)"], ["tuned 7", "1.5 (0-3)"], ["untuned 7", "1 (1-1)"]]
