"""A sequence of calls, and its bytes.

Each value starts with a tag, so an input means the same calls whatever has been learned of the
package since. A call keeps its result under a label, by which later calls name it; so a call can
be added or dropped without changing the others.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fairwing.model.choices import Choice, Layout, Reader
from fairwing.model.sequences import HEAD_BYTES, MARK
from fairwing.python.package.inputs.factories import FACTORIES

MOST_CALLS, MOST_LABEL = 32, 255
MOST_BITS = 126  # of an integer
_MOST_DEPTH, _NO_LIMIT = 24, 1 << 40

Node = Any  # None, a bool, int, float, str or bytes, or one of the next four


class Variable(NamedTuple):
    label: int
    item: int = 0  # 0: the result itself; else that item of a list or tuple, counted from 1


class Constant(NamedTuple):
    name: str  # only one that the parameter's shape offers is ever looked up


class Built(NamedTuple):
    factory: str
    parts: tuple[Node, ...]


class Drawn(NamedTuple):
    data: bytes  # for the parameter's Hypothesis strategy


class Call(NamedTuple):
    head: bytes
    label: int
    arguments: tuple[Node, ...]  # of a method, the object comes first
    keywords: tuple[tuple[str, Node], ...] = ()

    def nodes(self) -> Iterator[Node]:
        """With those inside others."""
        waiting = [*self.arguments, *(node for _, node in self.keywords)]
        while waiting:
            yield (node := waiting.pop())
            waiting += node.parts if type(node) is Built else ()


def relabelled(call: Call, labels: Mapping[int, int]) -> Call:
    def changed(node: Node) -> Node:
        if type(node) is Variable:
            return Variable(labels.get(node.label, node.label), node.item)
        return Built(node.factory, tuple(map(changed, node.parts))) if type(node) is Built else node

    keywords = tuple((name, changed(node)) for name, node in call.keywords)
    label = labels.get(call.label, call.label)
    return Call(call.head, label, tuple(map(changed, call.arguments)), keywords)


_NONE, _VARIABLE, _CONSTANT, _DRAWN, _KEYWORD, _END = b"n", b"v", b"c", b"h", b"k", b")"
_PLAIN_TAGS = {bool: b"?", int: b"i", float: b"f", str: b"s", bytes: b"b"}
_FACTORY_TAGS = {factory.tag: name for name, factory in FACTORIES.items()}
_TAGS = {bytes([at]): Choice(bytes([at]), 1, 1) for at in range(128)}
_NO_VALUE = object()


def layout_of(calls: Sequence[Call]) -> Layout:
    choices: list[Choice] = []
    spans: list[tuple[int, int]] = []

    def add(node: Node) -> None:
        kind, start = type(node), len(choices)
        if kind in _PLAIN_TAGS:
            choices.extend((_TAGS[_PLAIN_TAGS[kind]], Choice(node)))
        elif kind is Built:
            choices.append(_TAGS[FACTORIES[node.factory].tag])
            for part in node.parts:
                add(part)
            choices.append(_TAGS[_END])
        elif kind is Variable:
            choices.extend((_TAGS[_VARIABLE], *(Choice(at, 0, MOST_LABEL) for at in node)))
        elif node is None:
            choices.append(_TAGS[_NONE])
        else:
            choices.extend((_TAGS[_CONSTANT if kind is Constant else _DRAWN], Choice(node[0])))
        spans.append((start, len(choices)))

    for call in calls:
        first = len(choices)
        choices += Choice(call.head, HEAD_BYTES, HEAD_BYTES), Choice(call.label, 0, MOST_LABEL)
        for node in call.arguments:
            add(node)
        for name, node in call.keywords:
            start = len(choices)
            choices += _TAGS[_KEYWORD], Choice(name)
            add(node)
            spans[-1] = start, len(choices)
        spans.append((first, len(choices)))
    return Layout(choices, spans)


def encoded(calls: Sequence[Call]) -> bytes:
    return layout_of(calls).encoded()


def decoded(data: bytes) -> list[Call]:
    """Any bytes give some calls. The arguments of one end at the first byte that is no tag."""
    calls: list[Call] = []
    start = data.find(MARK)
    while start >= 0 and len(calls) < MOST_CALLS:
        reader = Reader(data, start)
        head, label = reader.binary(HEAD_BYTES, HEAD_BYTES), reader.integer(0, MOST_LABEL)
        arguments, keywords = _values(reader, 0), []
        while reader.peek(1) == _KEYWORD:
            reader.skip(1)
            name = reader.text(0, _NO_LIMIT)
            if (node := _value(reader, 0)) is not _NO_VALUE:
                keywords.append((name, node))
        calls.append(Call(head, label, arguments, tuple(keywords)))
        start = data.find(MARK, reader.position)
    return calls


def _values(reader: Reader, depth: int) -> tuple[Node, ...]:
    nodes = []
    while (node := _value(reader, depth)) is not _NO_VALUE:
        nodes.append(node)
    return tuple(nodes)


def _value(reader: Reader, depth: int) -> Node:
    tag = reader.peek(1)
    if read := _READERS.get(tag):
        reader.skip(1)
        return read(reader)
    if tag not in _FACTORY_TAGS or depth > _MOST_DEPTH:
        return _NO_VALUE
    reader.skip(1)
    parts = _values(reader, depth + 1)
    reader.skip(reader.peek(1) == _END)
    return Built(_FACTORY_TAGS[tag], parts)


_READERS: dict[bytes, Any] = {
    _NONE: lambda reader: None,
    _PLAIN_TAGS[bool]: lambda reader: reader.boolean(0.5),
    _PLAIN_TAGS[int]: lambda reader: reader.integer(None, None),
    _PLAIN_TAGS[float]: lambda reader: reader.any_real(),
    _PLAIN_TAGS[str]: lambda reader: reader.text(0, _NO_LIMIT),
    _PLAIN_TAGS[bytes]: lambda reader: reader.binary(0, _NO_LIMIT),
    _VARIABLE: lambda reader: Variable(*reader.binary(2, 2)),
    _CONSTANT: lambda reader: Constant(reader.text(0, _NO_LIMIT)),
    _DRAWN: lambda reader: Drawn(reader.binary(0, _NO_LIMIT)),
}
