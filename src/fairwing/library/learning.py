"""From a library's headers and its own code to the calls that can be made of it."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from fairwing.abi.protocol import C
from fairwing.errors import SetupError
from fairwing.library.api.kinds import Kinds, with_disguises_named
from fairwing.library.api.knowledge import Knowledge
from fairwing.library.api.model import Api
from fairwing.library.api.numbers import Numbers
from fairwing.library.api.planning import plan
from fairwing.library.api.rules import FILE_NAME, Rules
from fairwing.library.build.finding import nearby
from fairwing.library.dispatcher import Dispatcher
from fairwing.library.reading import libclang
from fairwing.library.reading.examples import Examples, completed, read_examples
from fairwing.library.reading.headers import includes_of, read_headers, without_hiding
from fairwing.library.symbols import Symbols

_ROUNDS = 4  # of leaving out the calls that do not compile; one error may hide another
_UNIT = "/fairwing-calls"


class Learnt(NamedTuple):
    api: Api
    examples: Examples
    rules: str
    dispatcher: str


def learn(
    headers: Sequence[Path],
    cxx: bool,
    flags: Sequence[str],
    symbols: Symbols,
    files: Sequence[Path],
    units: Collection[Path],
    root: Path,
    note: Callable[[str], None],
) -> Learnt:
    """`files` are its checkout's, and `units` its sources."""
    headers = without_hiding(headers, cxx, flags) if headers[1:] else headers
    declared = read_headers(headers, cxx, flags)
    examples = read_examples(files, declared, units)
    declared.functions = with_disguises_named(
        [completed(each, examples) for each in declared.functions]
    )
    rules = Rules(root / FILE_NAME)
    knowledge = Knowledge(
        declared, Kinds(declared, rules), Numbers(declared.constants), examples, rules, symbols
    )
    api = plan(knowledge, includes_of(headers))
    for rule in rules.unused():
        note(f"{FILE_NAME}: `{rule}` is about nothing in this API; check its names")
    if len(api.functions) >= C.FW_MAX_FUNCTIONS:
        raise SetupError(
            f"these headers have more than {C.FW_MAX_FUNCTIONS - 1:,} functions; name fewer"
        )
    for _ in range(_ROUNDS):
        dispatcher = Dispatcher(api, examples.samples)
        if not (reasons := _errors_in(dispatcher, cxx, flags)):
            break
        api = api.without(reasons)
    if not any(each.is_public for each in api.calls):
        raise SetupError(_why_nothing(api, headers))
    return Learnt(api, examples, rules.text(), dispatcher.text)


def _errors_in(dispatcher: Dispatcher, cxx: bool, flags: Sequence[str]) -> dict[str, str]:
    """By the key of each call. One in a template has the call's line in a note."""
    reasons: dict[str, str] = {}
    for error in libclang.errors_in(libclang.parse(_UNIT, cxx, flags, dispatcher.text)):
        for call in dispatcher.calls_on(error.line_in(_UNIT)):
            reasons.setdefault(call.key, f"a call of it does not compile: {error.text}")
    return reasons


def _why_nothing(api: Api, named: Sequence[Path]) -> str:
    header = nearby(named[0]) + " and the other headers" * bool(named[1:])
    if not api.left_out:
        return f"there is no function in {header}; give the headers that declare the API"
    name, why = next(iter(api.left_out.items()))
    return (
        f"no function of {header} can be called. For {name}, {why}. Give the library's sources "
        "after its headers, or the folder of its compile_commands.json with --build"
    )
