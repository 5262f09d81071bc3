"""A long, valid and varied SQL script, like the migrations and queries of an application."""

import random

_WORDS = ("heron", "plover", "tern", "swift", "north", "marsh", "dawn", "ringed", "café")

# Each group of statements has its own table, so the script's cost grows in step with its length.
_SETUP = (
    "CREATE TABLE {t}(id INTEGER PRIMARY KEY, name TEXT NOT NULL, size REAL DEFAULT {n}, note);",
    "INSERT INTO {t}(name, size, note) VALUES ({s}, {n}.5, NULL), ({s2}, {m}, x'{n:04x}');",
)
_STATEMENTS = (
    "CREATE INDEX IF NOT EXISTS {t}_name ON {t}(name COLLATE NOCASE, size DESC);",
    "CREATE VIEW IF NOT EXISTS {t}_big AS SELECT name, {e} AS score FROM {t} WHERE {c};",
    "CREATE TRIGGER IF NOT EXISTS {t}_noted AFTER UPDATE OF size ON {t}\n"
    "BEGIN UPDATE {t} SET note = old.size WHERE id = new.id; END;",
    "INSERT INTO {t}(id, name) VALUES (1, {s}) ON CONFLICT(id) DO UPDATE SET size = {n};",
    "UPDATE {t} SET size = {e} WHERE {c};",
    "DELETE FROM {t} WHERE id > {n} AND {c};",
    "SELECT DISTINCT name, {e} FROM {t} WHERE {c} ORDER BY 2 DESC LIMIT {n};",
    "SELECT name, count(*), avg({e}) FROM {t} GROUP BY name HAVING max(size) > {n};",
    "SELECT a.name, b.size FROM {t} AS a LEFT JOIN {t} AS b ON a.id = b.id + 1;",
    "SELECT {e} FROM {t} UNION SELECT {n} EXCEPT SELECT {m};",
    "SELECT name, sum(size) OVER (ORDER BY id ROWS 1 PRECEDING) FROM {t} WHERE {c};",
    "WITH chosen AS (SELECT * FROM {t} WHERE {c}) SELECT group_concat(name, {s}) FROM chosen;",
    "BEGIN; UPDATE {t} SET note = {e}; ROLLBACK;",
    "-- Checked against the {s} survey of {n} nests.",
)
_EXPRESSIONS = (
    "size * {n} + id",
    "length(name) - {m}",
    "coalesce(note, {s})",
    "substr(upper(name), 2, {n})",
    "round(size / {n}, 2)",
    "CAST(size AS INTEGER) % {m}",
    "CASE WHEN size > {n} THEN {s} ELSE name || {s2} END",
    "date('2020-01-01', '+{n} days')",
)
_CONDITIONS = (
    "size BETWEEN {n} AND {m}",
    "name LIKE '%r%' OR id = {n}",
    "name IN ({s}, {s2})",
    "note IS NOT NULL",
    "NOT (size < {n})",
    "EXISTS (SELECT 1 WHERE {n} <> {m})",
)


def large_sql(size: int) -> bytes:
    """Exactly `size` bytes, and the same ones every time."""
    rng = random.Random(size)
    script = b""
    while True:
        table = f"survey{len(script)}"
        for template in (*_SETUP, *rng.choices(_STATEMENTS, k=20)):
            line = _fill(template, table, rng).encode() + b"\n"
            if len(script) + len(line) > size:
                return script.ljust(size)
            script += line


def _fill(template: str, table: str, rng: random.Random) -> str:
    values = {
        "n": rng.randint(1, 500),
        "m": rng.randint(500, 9999),
        "s": f"'{rng.choice(_WORDS)}'",
        "s2": f"'{rng.choice(_WORDS)} {rng.choice(_WORDS)}'",
    }
    expression = rng.choice(_EXPRESSIONS).format(**values)
    condition = rng.choice(_CONDITIONS).format(**values)
    return template.format(t=table, e=expression, c=condition, **values)
