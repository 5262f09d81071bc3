"""A long, well-formed and varied XML document, like a catalogue exported from a database."""

import random

_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE survey [
<!ELEMENT survey (site | note)*>
<!ELEMENT note (#PCDATA)>
<!ATTLIST site state (open | closed) "open">
<!ENTITY warden "the marsh warden">
]>
<survey xmlns="urn:example:survey" xmlns:geo="urn:example:geo">
"""
_TAIL = "</survey>\n"
_WORDS = ("heron", "plover", "tern", "swift", "north", "marsh", "dawn", "ringed", "café", "鷺")
_PARENTS = ("site", "flock", "visit", "geo:area")
_LEAVES = (
    "<name>{text}</name>",
    "<count unit='pairs'>{n}</count>",
    '<geo:point geo:lat="{n}.25" geo:lon="-{n}.5"/>',
    '<note xml:lang="en">{text} &amp; &warden; &#{n}; &#x2014; {text}</note>',
    "<p>{text} <em>{text}</em> &lt; {n}</p>",
    "<raw><![CDATA[if (n < {n}) {text}]]></raw>",
    "<!-- {text} -->",
    '<?render style="{text}"?>',
)


def large_xml(size: int) -> bytes:
    """Exactly `size` bytes, and the same ones every time."""
    rng = random.Random(size)
    document = _HEAD.encode()
    room = size - len(_TAIL)
    while len(document) + len(part := _element(rng, depth=1).encode()) <= room:
        document += part
    return document.ljust(room) + _TAIL.encode()


def _element(rng: random.Random, depth: int) -> str:
    indent = "  " * depth
    if depth > 4 or rng.random() < 0.65:
        text = " ".join(rng.choices(_WORDS, k=rng.randint(1, 6)))
        return indent + rng.choice(_LEAVES).format(text=text, n=rng.randint(160, 999)) + "\n"
    name = rng.choice(_PARENTS)
    children = "".join(_element(rng, depth + 1) for _ in range(rng.randint(1, 4)))
    return f'{indent}<{name} ref="r{rng.randint(1, 9999)}">\n{children}{indent}</{name}>\n'
