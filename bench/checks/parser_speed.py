"""What it costs to call a parser from its header, against a harness that makes the same call."""

import contextlib
import statistics
from pathlib import Path
from typing import NamedTuple

from bench.checks.scratch import scratch_folder
from bench.sources import prepare_source
from bench.tables import markdown
from bench.targets import Target
from bench.workspace import Workspace
from fairwing.abi.protocol import C
from fairwing.library.steps import encoded
from fairwing.model.batches import EditBatch
from fairwing.options import TargetOptions
from fairwing.search.mutate.steps import make_steps
from fairwing.targets.library import BuiltLibrary
from fairwing.targets.recognise import recognise
from fairwing.worker.worker import Worker

_ROUNDS, _EXECUTIONS = 30, 200


class _Parser(NamedTuple):
    package: str
    header: str
    function: str  # whose first parameter is the text
    statement: str
    text: bytes  # with a place for its items
    item: bytes


_PARSERS = (
    _Parser(
        "cjson",
        "cJSON.h",
        "cJSON_ParseWithLength",
        "cJSON_Delete(cJSON_ParseWithLength(data, size));",
        b"[%b0]",
        b'{"name": "a", "sizes": [1, 2.5]}, ',
    ),
    _Parser(
        "libxml2",
        "include/libxml/parser.h",
        "xmlParseMemory",
        "xmlFreeDoc(xmlParseMemory(data, size));",
        b"<list>%b</list>",
        b'<item name="a">text</item>',
    ),
)


def parser_speed(work: Workspace) -> str:
    """Executions a second of one input on the plain builds, in turns."""
    with scratch_folder(work, "parser-speed") as folder:
        rows = [row for parser in _PARSERS for row in _rows(work, parser, folder / "harness.c")]
    return markdown(["Function", "bytes", "harness", "header", "ratio"], rows)


def _rows(work: Workspace, parser: _Parser, source: Path) -> list[list[str]]:
    tree = prepare_source(work, Target(f"{parser.package}-checkout", parser.package, "", ""))
    source.write_text(
        f'#include "{tree / parser.header}"\n'
        f"int LLVMFuzzerTestOneInput(const char *data, size_t size) {{\n"
        f"{parser.statement}\nreturn 0; }}\n"
    )
    with contextlib.chdir(tree), contextlib.ExitStack() as cleanup:
        harness, library = (
            cleanup.enter_context(
                recognise(words, TargetOptions()).builds(lambda _: None, lambda _: None, False)
            )[0]
            for words in ([source, tree / parser.header], [tree / parser.header])
        )
        assert isinstance(library, BuiltLibrary)
        call = next(each for each in library.learnt.api.calls if each.name == parser.function)
        workers = [cleanup.enter_context(Worker(each)) for each in (harness, library)]
        rows = []
        for text in (parser.text % (parser.item * count) for count in (1, 30)):
            inputs = text, encoded(call, {0: text})
            rounds = [[*map(_speed, workers, inputs)] for _ in range(_ROUNDS)]
            theirs, own = map(statistics.median, zip(*rounds, strict=True))
            speeds = f"{theirs:,.0f}", f"{own:,.0f}", f"{own / theirs:.2f}"
            rows.append([parser.function, str(len(text)), *speeds])
        return rows


def _speed(worker: Worker, data: bytes) -> float:
    outcome = worker.run(EditBatch(data, make_steps(C.FW_EDIT_FLIP, [0] * _EXECUTIONS, 0), None))
    return outcome.executions / outcome.run_seconds
