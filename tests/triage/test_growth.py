"""A finding of time or memory says which span repeats, and how the cost grows with it."""

from pathlib import Path

import pytest
from support import fairwing, findings, fuzz, harness, seeds, write

from fairwing.model.findings import Growth
from fairwing.model.lengths import Framed
from fairwing.triage.shrink.growth import measure_growth
from fairwing.triage.shrink.repeats import repeats_in


def growth_of(data, cost):
    """A cost of 1 is the limit."""

    def limited(candidate):
        return value if (value := cost(candidate)) < 1 else None

    steps = measure_growth(Framed(data), repeats_in(data), limited, 0.05)
    with pytest.raises(StopIteration) as stop:
        while True:
            next(steps)
    return stop.value.value


@pytest.mark.parametrize(
    ("copies", "cost", "rate"),
    [
        (70_000, lambda n: n / 30_000, "linear"),
        (70_000, lambda n: 0.01 + (n / 9000) ** 2, "quadratic"),
        (1120, lambda n: (n / 500) ** 3, "cubic"),
        (70, lambda n: 2.0 ** (n - 26), "steeper"),
    ],
)
def test_the_rate_is_named(copies, cost, rate):
    data = b"x=" + b"[a" * copies + b";"
    assert growth_of(data, lambda each: cost(each.count(b"["))) == Growth(("[a",), copies, rate)


def test_both_sides_of_a_nest_are_named():
    growth = growth_of(b"(" * 900 + b"7" + b")" * 900, lambda each: (len(each) / 999) ** 2)
    assert growth.sentence("timeout") == (
        "time is quadratic in the copies of '(' and ')'; the input has 900"
    )


@pytest.mark.parametrize(
    "cost", [lambda each: 1, lambda each: len(each) > 300], ids=["at any size", "all at once"]
)
def test_an_endless_loop_has_no_growth(cost):
    assert growth_of(b"ab" * 500, cost) is None


def test_quadratic_memory_in_python_is_found_and_explained():
    write(
        target_py="""
        def target(data):
            steps = data.split(b"/")
            if data.startswith(b"path:"):
                return [b"/".join(steps[:count]) + b"." for count in range(len(steps))]
        """
    )
    options = "--seeds", seeds(b"path:usr/lib/x"), "--memory", "64M", "--stop-on-finding"
    result = fuzz("target.py:target", *options, "--timeout", "60s", runs=300_000, expect=1)
    (finding,) = findings()
    assert (finding["kind"], finding["growth"]["rate"]) == ("oom", "quadratic")
    assert "/" in finding["growth"]["spans"][0]
    fairwing("report", "out", "-o", "page.html")
    for text in (result.stdout, *(Path(at).read_text() for at in (finding["report"], "page.html"))):
        assert "memory is quadratic in the copies of" in text


def test_a_slow_input_keeps_its_copies_and_loses_the_rest(build):
    # It sleeps, so that its time does not depend on the machine.
    body = """size_t count = 0;
    for (size_t at = 0; at < size; at++) count += data[at] == '[';
    usleep(count * count);"""
    fuzz(build(harness(body)), "--seeds", seeds(b"junk" + b"[a" * 9000), runs=2, expect=1)
    (finding,) = findings()
    assert (finding["growth"]["spans"], finding["growth"]["copies"]) == (["[a"], 9000)
    assert Path(finding["input"]).read_bytes() == b"[a" * 9000
