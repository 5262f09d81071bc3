"""Finds the containers that a module holds once it is imported, and makes them static data.

It runs no code of the target's, and keeps none of its objects alive, which would delay finalisers.
It goes in sorted order, so that no hash seed changes a cell.
"""

import array
import builtins
import collections
import contextlib
import gc
import json
import os
import re
import sys
import types
import zlib
from collections.abc import Iterator
from importlib.util import source_hash
from typing import Any

from fairwing.abi import python_table
from fairwing.python import _probes
from fairwing.python.instrument.slots import Slots

_MAX_DEPTH = 6
_MAX_OBJECTS = 200_000  # looked at for one module
_MAX_CELLS = 1 << 17  # of one container
_MAX_TOKENS = 256  # of one container, so that a huge one does not crowd out the rest
_MAX_TOKEN_BYTES = 64
_LABEL_CHARACTERS = 40

_IMMUTABLE_TYPE, _HEAP_TYPE = 1 << 8, 1 << 9
_ATOMS = (str, bytes, int, bool, type(None))
_SEQUENCES = (list, tuple, str, bytes, bytearray, array.array)
_MAPPINGS = (dict, getattr(builtins, "frozendict", dict))  # from Python 3.15
_DESCRIPTORS = (types.GetSetDescriptorType, types.MemberDescriptorType)
_DULL = (
    float,
    complex,
    int,
    bool,
    type(None),
    types.BuiltinFunctionType,
    re.Pattern,
    *_DESCRIPTORS,
)
_COPIES: Any = ((str, str.__str__), (bytes, bytes.__bytes__), (int, int.__int__))
_mro, _namespace = (type.__dict__[name].__get__ for name in ("__mro__", "__dict__"))


def _is_exactly(thing: object, kinds: tuple[type, ...]) -> bool:
    """`in` alone would call the __eq__ of a metaclass."""
    return type(type(thing)) is type and type(thing) in kinds


def _is_plain(key: object, depth: int = _MAX_DEPTH) -> bool:
    if type(key) is tuple:
        return depth > 0 and all(_is_plain(part, depth - 1) for part in key)
    return _is_exactly(key, _ATOMS)


def _written(key: Any) -> str:
    """As `ascii` writes it, but that refuses a huge integer."""
    if type(key) is tuple:
        return f"({', '.join(map(_written, key))}{',' * (len(key) == 1)})"
    return hex(key) if type(key) is int and key.bit_length() > 64 else ascii(key)


def _label(key: Any) -> str | None:
    """None for a key that has no name which is the same in every process."""
    if _is_plain(key):
        return _written(key)
    if issubclass(type(key), type):
        return str(type.__dict__["__qualname__"].__get__(key))
    name = _attributes(key).get("_name_")  # of an enumeration's member
    return name if type(name) is str else None


def _attributes(thing: Any) -> dict[str, Any]:
    if issubclass(type(thing), type):
        return dict(_namespace(thing))
    if type(thing) is types.FunctionType:
        cells = zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True)
        found = {name: value for name, cell in cells for value in gc.get_referents(cell)}
        return found | {"defaults": thing.__defaults__} | (thing.__kwdefaults__ or {})
    found = {}
    for kind in _mro(type(thing))[:-1]:
        for name, member in _namespace(kind).items():
            is_slot = type(member) is types.MemberDescriptorType and "__slots__" in _namespace(kind)
            is_dict = (
                name == "__dict__" and _is_exactly(member, _DESCRIPTORS) and _is_ordinary(kind)
            )
            if is_slot or is_dict:
                with contextlib.suppress(Exception):
                    value = member.__get__(thing)
                    found.update(dict.items(value) if is_dict else [(name, value)])
    return found


def _is_ordinary(kind: type) -> bool:
    """A proxy that is written in C may answer for __dict__ by building what it stands for."""
    flags = type.__dict__["__flags__"].__get__(kind)
    return kind is types.SimpleNamespace or flags & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE


def _cells(thing: Any) -> list[tuple[str, Any, Any]] | None:
    """The label, key and value of each, if it is a container."""
    kind = type(thing)
    base: Any
    if base := next((each for each in _SEQUENCES if issubclass(kind, each)), None):
        items = list(base.__iter__(thing)) if base.__len__(thing) <= _MAX_CELLS else []
        return [
            (ascii(item) if _is_exactly(item, (str, bytes)) else str(at), item, item)
            for at, item in enumerate(items)
        ]
    if base := next((each for each in _MAPPINGS if issubclass(kind, each)), None):
        pairs = list(base.items(thing))
    elif base := next((each for each in (set, frozenset) if issubclass(kind, each)), None):
        pairs = [(key, None) for key in base.__iter__(thing)]
    elif kind is types.MappingProxyType:
        return _cells(next(iter(gc.get_referents(thing)), None))
    else:
        return None
    labelled = [(label, key, value) for key, value in pairs[:_MAX_CELLS] if (label := _label(key))]
    return sorted(labelled, key=lambda cell: (len(cell[0]), cell[0]))


def _tokens(keys: list[Any]) -> list[str]:
    parts = (part for key in keys for part in (key if type(key) is tuple else [key]))
    texts = (p.encode(errors="surrogatepass") if type(p) is str else p for p in parts)
    tokens = dict.fromkeys(t for t in texts if type(t) is bytes and 1 < len(t) <= _MAX_TOKEN_BYTES)
    return [token.decode("latin-1") for token in list(tokens)[:: len(tokens) // _MAX_TOKENS + 1]]


def _bare(key: Any, depth: int = _MAX_DEPTH) -> Any:
    """What the log can use of it, made only of plain values."""
    if type(key) is tuple and depth:
        return tuple(_bare(part, depth - 1) for part in key)
    return next((copy(key) for kind, copy in _COPIES if issubclass(type(key), kind)), None)


def _hash_of(value: Any) -> int:
    """Never printable, so that the search does not take a run of them for a string."""
    return (
        0x80 | zlib.crc32(str(_label(value) if _is_exactly(value, _ATOMS) else "").encode()) & 0x7F
    )


class Containers:
    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        # These few differ from one process to the next.
        unsteady = sys.modules, sys.path, sys.argv, vars(os.environ)["_data"]
        # The type's id by the object's. A new object of the same type at the address of a dead one
        # is passed over, which costs only its cells.
        self._seen = {id(each): id(type(each)) for each in unsteady}

    def register(self, module: types.ModuleType) -> None:
        found = list(self._walk(module))
        described = [
            [
                name,
                [label[:_LABEL_CHARACTERS] for label, _, _ in cells],
                bytes(_hash_of(value) for _, _, value in cells).hex(),
                _tokens([key for _, key, _ in cells]),
            ]
            for name, _, cells in found
        ]
        text, count = json.dumps(described).encode(), sum(len(cells) + 1 for _, _, cells in found)
        record = python_table.PythonRecord(source_hash(text), (0, 0, count), b"", text)
        if not found or not (firsts := self._slots.claim(record)):
            return
        slot = firsts[2]
        for _, container, cells in found:
            keys = tuple(key for _, key, _ in cells)
            numbered = list(enumerate(keys))[::-1]  # the first of equal items is the one found
            plain = {key: number for number, key in numbered if _is_plain(key)}
            others = {id(key): number for number, key in numbered if not _is_plain(key)}
            is_sequence = issubclass(type(container), _SEQUENCES)
            _probes.add_table(container, tuple(map(_bare, keys)), plain, others, slot, is_sequence)
            slot += len(keys) + 1

    def _walk(self, module: types.ModuleType) -> Iterator[tuple[str, Any, list[Any]]]:
        """Breadth first, so that a container gets its shortest name."""
        waiting = collections.deque(_members(module.__name__, vars(module), 0))
        for _ in range(_MAX_OBJECTS):
            if not waiting:
                return
            name, thing, depth = waiting.popleft()
            kind = type(thing)
            is_dull = _is_exactly(thing, _DULL) or issubclass(kind, types.ModuleType)
            if is_dull or self._seen.get(id(thing)) == id(kind):
                continue
            self._seen[id(thing)] = id(kind)
            cells = _cells(thing)
            if cells and (not _is_exactly(thing, (str, bytes)) or len(cells) > 1):
                yield name, thing, cells
            if depth == _MAX_DEPTH or _is_exactly(thing, _ATOMS):
                continue
            is_sequence = issubclass(kind, _SEQUENCES)
            waiting += [
                (f"{name}[{at if is_sequence else label}]", value, depth + 1)
                for at, (label, _, value) in enumerate(cells or ())
                if not _is_exactly(value, _ATOMS)
            ]
            if not _is_exactly(thing, (list, tuple, set, frozenset, *_MAPPINGS)):
                waiting += _members(name, _attributes(thing), depth + 1)


def _members(owner: str, attributes: dict[Any, Any], depth: int) -> list[tuple[str, Any, int]]:
    names = sorted(name for name in attributes if type(name) is str and not name.startswith("__"))
    return [(f"{owner}.{name}", attributes[name], depth) for name in names]
