import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import pytest

from bench.seeds import LARGE_SEED_BYTES
from bench.seeds.large_sql import large_sql
from bench.seeds.large_xml import large_xml


@pytest.mark.parametrize("size", [12_000, LARGE_SEED_BYTES])
def test_generated_sql_runs_to_its_end(size: int) -> None:
    script = large_sql(size)
    assert len(script) == size
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(script.decode())
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    assert len(tables) == script.count(b"CREATE TABLE")


@pytest.mark.parametrize("size", [2_000, 12_000, LARGE_SEED_BYTES])
def test_generated_xml_is_well_formed_and_varied(size: int) -> None:
    document = large_xml(size)
    assert len(document) == size
    assert len({element.tag for element in ElementTree.fromstring(document).iter()}) > 5
