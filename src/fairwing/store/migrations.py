"""Brings a database of an earlier format up to date. Nothing else knows of those formats.

1 has no coverage. 1 and 2 have signatures by another rule. 3 and earlier have site tables with
fewer keys, other names for three stages, and the values of credentials in the command to
replay with.
"""

import io
import json
import sqlite3
from typing import Any

import numpy as np

from fairwing.abi import site_format
from fairwing.credentials import without_value


def upgrade(connection: sqlite3.Connection, version: int) -> None:
    """Its tables are already today's."""
    execute = connection.execute
    if version < 3:
        # Each takes a signature when its input next fails, and keeps its id.
        for key, text in execute("SELECT id, json FROM findings").fetchall():
            row = json.dumps(json.loads(text) | {"signature": None})
            execute("UPDATE findings SET json = ? WHERE id = ?", [row, key])
    if version < 4:
        for (text,) in execute("SELECT json FROM facts WHERE name = 'replay'").fetchall():
            words = json.dumps(list(map(_without_credential, json.loads(text))))
            execute("UPDATE facts SET json = ? WHERE name = 'replay'", [words])
        for old, new in (("pump", "repetition"), ("ladder", "growth"), ("records", "extremes")):
            query = "UPDATE facts SET json = replace(json, ?, ?) WHERE name = 'stages'"
            execute(query, [f'"{old}"', f'"{new}"'])
        for name, data in execute("SELECT * FROM coverage WHERE name != 'features'").fetchall():
            execute("UPDATE coverage SET data = ? WHERE name = ?", [_with_all_keys(data), name])


def _without_credential(word: str) -> str:
    return f"--env={without_value(word[6:])}" if word.startswith("--env=") else word


def _with_all_keys(module: bytes) -> bytes:
    arrays: dict[str, Any] = dict(np.load(io.BytesIO(module), allow_pickle=False))
    functions = [_blank_for(at) | at for at in site_format.decode(arrays["sites"].tobytes())]
    anything = {"refers": {"llvm.used": [each["name"] for each in functions]}}  # may be reached
    tables = [anything | each for each in site_format.decode(arrays["tables"].tobytes())]
    for key, records in (("sites", functions), ("tables", tables)):
        arrays[key] = np.frombuffer(b"".join(map(site_format.encode, records)), np.uint8)
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


def _blank_for(function: dict[str, Any]) -> dict[str, Any]:
    none: list[list[int]] = [[] for _ in function["edges"]]
    return {"name": "", "entry": 0, "calls": none, "ends": none, "unwinding": []}
