"""Tests for the findings of an API. Each is its program, so it needs no input and no dispatcher."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairwing.export.cases import Case, Suite
from fairwing.export.output import MARK, Output

# The test's own `main` gives the verdict.
_AS_HARNESS = """\
#define main calls_that_failed
{program}
#undef main

{linkage}int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {{
  return calls_that_failed();
}}
"""


def believed(suite: Suite, output: Output) -> list[Case]:
    """A test of a misuse could never pass."""
    cases = [
        at for at in suite.cases if not (at.finding.doubt and (suite.recipe or {}).get("is_api"))
    ]
    if doubted := len(suite.cases) - len(cases):
        output.notes.append(
            f"{doubted:,} failures of {suite.name} may be the caller's fault, and get no test"
        )
    return cases


def as_harnesses(suite: Suite, output: Output) -> Iterator[Suite]:
    """One for each finding of an API. Any other suite stays whole."""
    recipe = _with_generated_headers(suite, output)
    if not recipe or not recipe.get("is_api"):
        yield suite._replace(recipe=recipe)
        return
    for case in suite.cases:
        linkage = 'extern "C" ' * recipe["cxx"]
        harness = _AS_HARNESS.format(program=case.finding.arguments, linkage=linkage)
        yield suite._replace(
            name=f"{suite.name}_{case.finding.id}",
            recipe=recipe | {"harness": harness},
            cases=[case._replace(runs=[[b""]])],
        )


def _with_generated_headers(suite: Suite, output: Output) -> dict[str, Any] | None:
    """The folder that they were made in is not the project's, and may be deleted."""
    if not suite.recipe or not suite.recipe.get("generated"):
        return suite.recipe
    folder = Path("generated", suite.name)
    for name, text in suite.recipe["generated"].items():
        output.add_support(str(folder / name), f"/* {MARK}, from the project's build. */\n{text}\n")
    return suite.recipe | {"cflags": [f"-I{output.folder / folder}", *suite.recipe["cflags"]]}
