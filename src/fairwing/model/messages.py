"""What a Python worker tells the campaign about its target, among what the target prints."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from fairwing.model.choices import Choice, Layout
from fairwing.model.sequences import PublicFunction

_MARK = "\n==Fairwing: tells "
_LINE = re.compile(rf"{_MARK}(\w+) (.*)\n")
_MOST_LAYOUT_CHARACTERS = 24 << 10  # the campaign reads only the last 128 KB of the output


class TargetHints(NamedTuple):
    """Made once, before the first input."""

    seeds: Sequence[bytes] = ()
    tokens: Sequence[bytes] = ()
    header: bytes = b""  # that its inputs start with
    saved_inputs: str = ""  # the folder whose files plain pytest replays
    functions: Sequence[PublicFunction] = ()  # of an API or a package
    advice: Sequence[str] = ()  # for the summary


class Account(NamedTuple):
    """Of one input, when it is replayed."""

    source: str = ""  # the call, in Python
    layout: Layout | None = None
    doubt: str | None = None  # why a failure of it may be the caller's fault
    steps: Sequence[Any] = ()  # of a C or C++ API; see library/steps.py


def _line(topic: str, content: object) -> bytes:
    return f"{_MARK}{topic} {json.dumps(content)}\n".encode()


def hints_line(hints: TargetHints) -> bytes:
    seeds, tokens = ([each.hex() for each in part] for part in (hints.seeds, hints.tokens))
    return _line("hints", [seeds, tokens, hints.header.hex(), *hints[3:]])


def input_line() -> bytes:
    """What came before it is about another input."""
    return _line("input", None)


def source_line(source: str) -> bytes:
    return _line("source", source)


def doubt_line(doubt: str | None) -> bytes:
    """Ahead of the report of a failure."""
    return _line("doubt", doubt)


def layout_line(layout: Layout) -> bytes:
    choices = [[[at.hex()] if type(at) is bytes else at, *rest] for at, *rest in layout.choices]
    line = _line("layout", [choices, layout.spans, layout.header.hex()])
    return line if len(line) <= _MOST_LAYOUT_CHARACTERS else _line("layout", None)


def without_messages(output: str) -> str:
    return _LINE.sub("", output)


def _messages(output: str) -> list[tuple[str, Any]]:
    return [(topic, json.loads(content)) for topic, content in _LINE.findall(output)]


def read_hints(output: str) -> TargetHints | None:
    if not (content := dict(_messages(output)).get("hints")):
        return None
    seeds, tokens = ([bytes.fromhex(each) for each in part] for part in content[:2])
    functions = [PublicFunction(*each) for each in content[4]]
    return TargetHints(seeds, tokens, bytes.fromhex(content[2]), content[3], functions, content[5])


def messages_of_last_input(output: str) -> list[tuple[str, Any]]:
    return _messages(output[max(0, output.rfind(f"{_MARK}input ")) :])


def read_account(output: str) -> Account:
    messages = messages_of_last_input(output)
    source = "\n".join(content for topic, content in messages if topic == "source")
    doubt = dict(messages).get("doubt")
    if not (content := dict(messages).get("layout")):
        return Account(source, None, doubt)
    rows, spans, header = content
    choices = [Choice(bytes.fromhex(*at) if type(at) is list else at, *rest) for at, *rest in rows]
    layout = Layout(choices, [tuple(each) for each in spans], bytes.fromhex(header))
    return Account(source, layout, doubt)
