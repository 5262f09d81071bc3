"""Generated code gives the same values, exceptions, warnings and calls with probes as without."""

import os
import textwrap
import warnings
from pathlib import Path

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from fairwing.model.batches import HavocBatch, RunBatch
from fairwing.options import TargetOptions
from fairwing.search.mutate.mutations import choices
from fairwing.targets.python import PythonTarget
from fairwing.worker.worker import Worker

ATOMS = [*"abcabcabcabc", "TABLE", "ROW", "WORDS", "ODD", "NotImplemented", "Spy('new')"]
ATOMS += ["0", "1", "-1", "~0", "300", "2**70", "True", "None", "1.5", "'a'", "'ab'", "b'a'", "()"]
ATOMS += ["'\\ud800'", "('a', 'ab')", "[1, 'a']", "{1, None}", "{(1, 2), 'a'}"]
# Each $ becomes an expression, and each line that is only a # becomes statements.
EXPRESSIONS = """
    $ == $; $ != $; $ < $; $ >= $; $ is $; $ in $; $ not in $; $ == $ == $; $ < $ != $; $ in $ in $
    $ and $; $ or $; $ and $ or $; ($ or $) and $; $ or $ or $; not $; $ if $ else $; -$; $ @ $
    $[$]; $[$, $]; $[$:$]; $[*$]; $.get($); $.get($, $); $.get(*$); $($, key=$); $(*$, **$)
    $.startswith($); $.startswith($, $); $.endswith(($, $)); $.removeprefix($); $.endswith($, *$)
    $.find('a', $); $.split(b'a'); $.match($); $.search($, $); re.match($, $); match($); match($, $)
    (a := $); ($, $); [$, *$]; {$: $}; (lambda: $)(); (lambda a=$: $)(); (yield $)
    [$ for a in $]; [$ for b in $ if $]; {$: $ for c in $ if $ if $}; any($ for a in $ for b in [$])
    steady(f'''{$}{$!r:>3}'''); steady('%s' % ($,))
"""
STATEMENTS = [
    *("yield $", "yield $", "yield $", "return $", "$", "a = $", "b, *c = $", "del a"),
    *("$[$] = $", "$[$] += $", "del $[$]", "assert $, $", "c: $ = $"),
    "if $:\n #",
    "if $:\n #\nelif $:\n #\nelse:\n #",
    "while $:\n #\n break\nelse:\n #",
    "for a in $:\n if $: continue\n #",
    "with $ as b:\n #",
    "try:\n #\nexcept TypeError:\n #",
    "try:\n #\nexcept Exception:\n #\nelse:\n #\nfinally:\n c = $",
    "try:\n a = $\nexcept* TypeError:\n b = $",
    "match $:\n case 1 | 'ab':\n  #\n case b'a' | -1 as b if $:\n  #\n case _:\n  #",
    "match $, $:\n case ['a', *c] | {'a': c}:\n  #\n case (int(), None | 300) if $:\n  #",
    "def inner(a=$):\n return $\nyield inner()",
    "class Inner:\n b = $\n def method(self): return $\nyield Inner().method()",
]
FORMS = [form.strip() for line in EXPRESSIONS.strip().splitlines() for form in line.split(";")]


def filled(draw, form, depth):
    first, *rest = form.split("$")
    return first + "".join(expression(draw, depth) + text for text in rest)


def expression(draw, depth):
    if not depth or not draw(st.integers(0, 3)):
        return f"({draw(st.sampled_from(ATOMS))})"
    # Some of CPython's optimisations hold only within a line.
    return (
        f"({filled(draw, draw(st.sampled_from(FORMS)), depth - 1)}{draw(st.sampled_from('   ~'))})"
    )


def statement(draw, depth):
    form = draw(st.sampled_from(STATEMENTS if depth else STATEMENTS[:13]))
    return "\n".join(
        textwrap.indent(statement(draw, depth - 1), line[:-1])
        if line.endswith("#")
        else filled(draw, line, draw(st.integers(1, 3))).replace("~)", "\n)")
        for line in form.splitlines()
    )


@st.composite
def bodies(draw):
    return "\n".join(statement(draw, 1) for _ in range(draw(st.integers(1, 2))))


@pytest.fixture(scope="module")
def difference(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("program"), Path(__file__).with_name("odd_operands.py")
    options = TargetOptions(timeout=10, include=("program",))
    paths = (str(source.parent), str(folder))
    target = PythonTarget(
        source, options, source="odd_operands", function="target", search_path=paths
    )
    program = folder / "program.py"
    environment = {"PROGRAM": str(program), "PYTHONDONTWRITEBYTECODE": "1"}
    with Worker(target.with_variables(environment)) as worker:

        def difference(text):
            program.write_text(text)
            # Havoc begins with a logged run, in which the probes do more.
            havoc = HavocBatch(b"", 1, 0, choices({0: 1}), choices({1: 1}), 1, 1)
            failure = worker.run(RunBatch([b""])).failure or worker.run(havoc).failure
            return failure and failure.output

        yield difference


# What a program has above its function. These become static data.
PRELUDE = """\
from odd_operands import Colour, Dict, Spy, Str, Watched, re, steady
TABLE = {"a": 1, 1: "ab", ("a", 1): 2, None: 3, Colour.GREEN: 4, (10**5000,): 5, Watched: 6}
ROW, WORDS, ODD = ["a", 1, Watched()], frozenset({"ab", b"a"}), Dict(a=Str("b"))
def function(a, b, c):
 match = c
"""


@settings(max_examples=int(os.environ.get("FAIRWING_EXAMPLES", "150")))
@given(bodies())
@example("return a == NotImplemented")
@example("yield ROW[~0], a == True, a == [1], a == (b, c), a == (lambda: 0)")
@example("yield Spy('new').match(a.missing < 1)")
@example("from odd_operands import WARNS\nreturn WARNS.match('ab')")
def test_probes_change_nothing_that_code_can_observe(difference, body):
    text = PRELUDE + textwrap.indent(body, " ") + "\n"
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "program.py", "exec")
    except SyntaxError:  # such as a yield in a comprehension
        assume(False)
    assert not (report := difference(text)), report
