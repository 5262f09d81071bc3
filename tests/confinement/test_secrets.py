"""Credentials are withheld, and the value of one that is passed on is written nowhere."""

import base64
import gzip
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import fairwing, findings, fuzz, harness, write

from fairwing.credentials import Secrets, is_credential

VALUE = "Zq7-invented'4711/value"


@pytest.mark.parametrize(
    "assignment",
    [
        "GITHUB_TOKEN",
        "PGPASSWORD",
        "AWS_SECRET_ACCESS_KEY",
        "MYSQL_PWD",
        "npm_config__authToken",
        "apiKey",
        "DB_PASS",
        "SENTRY_DSN",
        "DATABASE_URL=postgres://me:invented@db/a",
        "ANY=ghp_inventedinventedinvented",
    ],
)
def test_a_credential_is_known_by_its_name_or_its_value(assignment):
    name, _, value = assignment.partition("=")
    assert is_credential(name, value or "invented")


@pytest.mark.parametrize(
    "assignment",
    [
        "PATH",
        "PWD",
        "OLDPWD",
        "KEYBOARD",
        "MONKEY",
        "GIT_AUTHOR_NAME",
        "TOKENIZERS_PARALLELISM",
        "MAX_TOKENS",
        "GIT_CONFIG_KEY_0",
        "USE_AUTH=true",
        "DATABASE_URL=postgres://me@db:5432/a",
    ],
)
def test_a_setting_is_not(assignment):
    name, _, value = assignment.partition("=")
    assert not is_credential(name, value or "invented")


@given(st.text("abc'é", min_size=4, max_size=40), st.data())
def test_no_long_piece_is_left_and_the_target_gets_the_same_bytes(value, data):
    secret, secrets = value.encode(), Secrets({"KEY": value})
    cuts = st.tuples(st.integers(0, len(secret)), st.integers(0, len(secret)))
    text = b"\0".join([secret, *(secret[a:b] for a, b in data.draw(st.lists(cuts)))])
    hidden = secrets.hide(text)
    assert len(hidden) == len(text) and secrets.reveal(hidden) == text
    assert not any(secret[at : at + 8] in hidden for at in range(max(1, len(secret) - 7)))


def holders():
    """Of any eight bytes of it."""
    pieces = [VALUE[at : at + 8].encode() for at in range(len(VALUE) - 7)]
    found = []
    for path in filter(Path.is_file, Path().rglob("*")):
        data = path.read_bytes()
        data += b"".join(gzip.decompress(base64.b64decode(at)) for at in re.findall(rb"H4sI[\w+/=]{20,}", data) if path.suffix == ".html")  # fmt: skip
        found += [path] * any(piece in data or piece.hex().encode() in data for piece in pieces)
    return found


CODE = """
import os
KEY = os.environ.get("SERVICE_KEY", "unset")
KNOWN = {KEY: 1, "other": 2}
def f(who: str, number: int):
    if who == KEY != "unset" and KNOWN[who]:
        print(KEY)
        raise PermissionError(f"bad {KEY!r}")
"""


def test_an_inherited_one_is_withheld_and_named():
    write(t_py=CODE)
    said = fuzz("t.py:f", runs=2000, env={"SERVICE_KEY": VALUE}).stderr
    assert len(re.findall("credentials: .*SERVICE_KEY", said)) == 1


def test_one_that_is_passed_on_finds_its_bug_and_is_written_nowhere():
    write(t_py=CODE)
    environment = {"SERVICE_KEY": VALUE}
    said = [fuzz("t.py:f", "--env", "SERVICE_KEY", runs=2000, expect=1, env=environment)]
    (finding,) = findings()
    assert finding["reproduces"] == "always" and "replay --env=SERVICE_KEY " in said[0].stdout
    for command in (["report", "out"], ["export", "out", "-o", "tests"], ["findings", "out", "--sarif"]):  # fmt: skip
        said.append(fairwing(*command, env=environment))
    said.append(fairwing("replay", "--env=SERVICE_KEY", "t.py:f", finding["input"], expect=1, env=environment))  # fmt: skip
    Path("log").write_text("".join(each.stdout + each.stderr for each in said))
    assert holders() == []
    for variables in ({}, {"SERVICE_KEY": "since changed"}):
        done = subprocess.run([sys.executable, "-m", "pytest", "tests"], env=variables | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, capture_output=True, text=True)  # fmt: skip
        assert "E           PermissionError" in done.stdout, done.stdout
    assert "cannot be checked without --env SERVICE_KEY" in fuzz("t.py:f", runs=1, expect=None).stderr  # fmt: skip
    assert (
        "SERVICE_KEY names no variable" in fuzz("t.py:f", "--env", "SERVICE_KEY", expect=2).stderr
    )


def test_that_holds_for_c_with_a_checking_build():
    body = 'const char *key = getenv("API_TOKEN"); size_t n = strlen(key); char *block = malloc(1);\n'  # fmt: skip
    write(h_c=harness(body + "if (size >= n && !memcmp(data, key, n)) fputs(key, stderr), sink = block[n - 20];\nfree(block);"))  # fmt: skip
    said = fuzz("h.c", "--env", f"API_TOKEN={VALUE}", runs=20_000, expect=1)
    fairwing("report", "out"), fairwing("export", "out", "-o", "tests")
    Path("log").write_text(said.stdout + said.stderr)
    assert findings()[0]["reproduces"] == "always" and holders() == []
