"""The types to try on a parameter that nothing describes."""

import re
from collections.abc import Iterable

from fairwing.python.package.hinted import Hinted
from fairwing.python.package.inputs.shapes import Compound, Shape, many, mapping
from fairwing.python.package.inputs.standard import (
    ANY,
    BOOL,
    BYTES,
    CALLBACK,
    FLOAT,
    INT,
    STANDARD,
    TEXT,
)
from fairwing.python.package.surface import Form, Surface

_PLAIN: dict[str, Shape] = {
    "str": TEXT,
    "int": INT,
    "list[int]": many("list", INT),
    "list[str]": many("list", TEXT),
    "float": FLOAT,
    "bytes": BYTES,
    "dict[str, int]": mapping(TEXT, INT),
    "dict[str, str]": mapping(TEXT, TEXT),
    "dict": mapping(TEXT, ANY),
    "list[list]": many("list", many("list", INT)),
    "list[tuple]": many("list", Compound("tuple", [INT, INT])),
    "list[dict]": many("list", mapping(TEXT, INT)),
    "set": many("set", INT),
    "datetime": STANDARD["datetime.datetime"],
    "date": STANDARD["datetime.date"],
    "timedelta": STANDARD["datetime.timedelta"],
    "text file": STANDARD["io.StringIO"],
    "binary file": STANDARD["io.BytesIO"],
    "function": CALLBACK,
    "bool": BOOL,
}
# What the last word of a name suggests, and so is tried first.
_BY_NAME = {
    "[ijkmn]|num|number|count|size|length|len|width|height|index|idx|pos|position|offset|limit"
    "|depth|level|step|start|stop|base|digits|precision|places|indent|year|month|day|port"
    "|capacity|amount|total|seed|times|[xyz]": ["int", "float"],
    "items|values|numbers|nums|seq|sequence|iterable|xs|list|lst|array|elements": ["list[int]"],
    "names|words|lines|keys|parts|strings|tokens|fields|args": ["list[str]"],
    "rows|matrix|table|grid": ["list[list]", "list[dict]"],
    "mapping|dict|options|config|settings|headers|params|attrs|context": ["dict[str, str]"],
    "f|fn|func|function|callback|predicate|pred|hook|factory": ["function"],
    "fp|file|stream|fileobj": ["text file", "binary file"],
    "bytes|buf|buffer|blob|payload|packet": ["bytes"],
    "dt|datetime|date|when|now": ["datetime", "date"],
}


def guesses_for(surface: Surface, hinted: Hinted) -> dict[str, Shape]:
    """By name, the likeliest first."""
    classes = (at for at in surface.members if at.form is Form.CONSTRUCTOR)
    return _PLAIN | {each.name: hinted.objects_of(each.function) for each in classes}


def in_order(guesses: Iterable[str], parameter: str) -> list[str]:
    word = parameter.lower().rpartition("_")[2]
    first = [at for names, each in _BY_NAME.items() if re.fullmatch(names, word) for at in each]
    own = [name for name in guesses if "." in name and name.lower().endswith(word) and word[2:]]
    return list(dict.fromkeys([*own, *first, *guesses]))


def is_plain(guess: str) -> bool:
    return guess in _PLAIN
