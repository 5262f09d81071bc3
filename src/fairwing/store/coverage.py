"""The latest picture of what a campaign covers, from which a report is made."""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fairwing.model.features import Features
from fairwing.model.program import Module, ModuleKind, ModuleTables
from fairwing.store.database import Database

_FEATURES = "features"


class Coverage(NamedTuple):
    table_sets: list[ModuleTables]
    features: Features
    names: dict[int, str]  # of corpus files, by entry id
    first_edges: dict[str, int]  # the slot of each set of hit counts, by its key


def _pack(description: Any, **arrays: Any) -> bytes:
    packed = io.BytesIO()
    np.savez(packed, description=_array(json.dumps(description).encode()), **arrays)
    return packed.getvalue()


def _unpack(data: bytes) -> tuple[Any, Mapping[str, Any]]:
    arrays = np.load(io.BytesIO(data), allow_pickle=False)
    return json.loads(arrays["description"].tobytes()), arrays


def _array(data: bytes) -> Any:
    return np.frombuffer(data, np.uint8)


class CoverageWriter:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._written: dict[str, ModuleTables] = {}

    def write(
        self,
        table_sets: Sequence[ModuleTables],
        features: Features,
        names: Mapping[int, str],
        first_edges: Mapping[str, int],
    ) -> None:
        current = {f"module {number}": table_set for number, table_set in enumerate(table_sets)}
        changed = {
            key: _pack(
                [
                    str(table_set.module.path),
                    table_set.module[1:],
                    table_set.build_id,
                    table_set.variables,
                ],
                sites=_array(table_set.site_table),
                tables=_array(table_set.data_table),
                data=_array(table_set.data),
            )
            for key, table_set in current.items()
            if self._written.get(key) is not table_set
        }
        self._written = current
        changed[_FEATURES] = _pack(
            [len(table_sets), first_edges],
            **features._asdict(),
            ids=np.fromiter(names, np.int32),
            names=_array(bytes.fromhex("".join(names.values()))),
        )
        self._database.set_coverage(changed, {*current, _FEATURES})


def read_coverage(database: Database) -> Coverage | None:
    """None if there is none, or it is damaged. The next run writes it afresh."""
    try:
        return _coverage(database.coverage())
    except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile):
        return None


def _coverage(rows: dict[str, bytes]) -> Coverage:
    (count, first_edges), arrays = _unpack(rows[_FEATURES])
    digests = (row.tobytes().hex() for row in arrays["names"].reshape(-1, 20))
    return Coverage(
        [_tables(rows[f"module {number}"]) for number in range(count)],
        Features(*(arrays[name] for name in Features._fields)),
        dict(zip(arrays["ids"].tolist(), digests, strict=True)),
        first_edges,
    )


def _tables(data: bytes) -> ModuleTables:
    (path, row, build_id, variables), arrays = _unpack(data)
    module = Module(Path(path), *row)._replace(kind=ModuleKind(row[-1]))
    sites, tables, static = (arrays[name].tobytes() for name in ("sites", "tables", "data"))
    return ModuleTables(
        module, build_id, sites, tables, static, [(name, at) for name, at in variables]
    )
