"""Which variables look like credentials, and the stand-ins that are shown and stored for them."""

import hashlib
import os
import re
import string
from collections.abc import Iterable, Mapping

from fairwing.errors import SetupError

_NAME = re.compile(
    r"(^|_)(KEY|PASS|PAT|AUTH|AUTHORIZATION|BEARER|COOKIE|CREDS|DSN|JWT|SALT|WEBHOOK)\d*(_|$)"
    r"|(TOKEN|SECRETS?|PASSW(OR)?D|PASSPHRASE|CREDENTIALS?|(API|ACCESS|PRIVATE|SECRET)KEY)\d*(_|$)"
    r"|_PWD$"
)
_NEEDED = re.compile(r"GIT_CONFIG_KEY_\d+")  # git stops without them
_VALUE = re.compile(
    r"://[^/\s:@]*:[^/\s@]+@|-----BEGIN [A-Z ]*PRIVATE KEY|\beyJ[\w-]+\.eyJ|\b(AKIA|ASIA)\w{16}\b"
    r"|\b(gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|[sr]k_live_|pypi-AgE|npm_|hf_)[\w-]{20}"
    r"|(?i:\b(password|accountkey)=\S|\bauthorization: )"
)
_SETTING = re.compile(r"(?i).{0,3}|true|false|none|null|auto|(en|dis)abled", re.DOTALL)
# Fuzzing learns a value bit by bit, so pieces are hidden too. Shorter ones occur by chance.
_PIECE_BYTES = 8
_LETTERS = string.ascii_letters.encode()


def is_credential(name: str, value: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]", "_", name).upper()
    is_named = _NAME.search(words) and not _NEEDED.fullmatch(name) and not _SETTING.fullmatch(value)
    return bool(is_named or _VALUE.search(value))


def among(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if is_credential(name, value)}


def assignment(option: str, text: str) -> str:
    """A bare name gets its value here, so that every process and machine has the same."""
    name, equals, _ = text.partition("=")
    if not name or not (equals or name in os.environ):
        raise SetupError(
            f"{option} {text} names no variable that is set; export it, or write it as NAME=VALUE"
        )
    return text if equals else f"{name}={os.environ[name]}"


def without_value(assignment: str) -> str:
    """If it is a credential's."""
    name, _, value = assignment.partition("=")
    return name if is_credential(name, value) else assignment


def stand_in(name: str, size: int) -> str:
    """It tells nothing of the value but its size in bytes, which offsets in an input rely on."""
    noise = hashlib.shake_128(os.fsencode(name)).digest(size)
    return bytes(_LETTERS[byte % len(_LETTERS)] for byte in noise).decode()


def stand_ins(secrets: Mapping[str, str]) -> dict[str, str]:
    return {name: stand_in(name, len(os.fsencode(value))) for name, value in secrets.items()}


class Swap:
    """Replaces each long piece of some strings by the same piece of their partners."""

    def __init__(self, pairs: Iterable[tuple[bytes, bytes]], piece_bytes: int = _PIECE_BYTES):
        self._starts: dict[bytes, list[tuple[bytes, bytes]]] = {}
        for old, new in pairs:
            for at in range(max(1, len(old) - piece_bytes + 1)):
                self._starts.setdefault(old[at : at + piece_bytes], []).append((old[at:], new[at:]))
        longest_first = sorted(self._starts, key=len, reverse=True)
        self._start = re.compile(b"|".join(map(re.escape, longest_first)))

    def __call__(self, data: bytes) -> bytes:
        if not self._starts:
            return data
        parts, done = [], 0
        while match := self._start.search(data, done):
            at = match.start()
            piece = max(
                (
                    new[: len(os.path.commonprefix([old, data[at : at + len(old)]]))]  # noqa: RUF071
                    for old, new in self._starts[match[0]]
                ),
                key=len,
            )
            parts += [data[done:at], piece]
            done = at + len(piece)
        return b"".join([*parts, data[done:]])


class Secrets:
    """Only a target's process holds their values. Everywhere else, each has its stand-in."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        others = stand_ins(secrets)
        pairs = [(os.fsencode(secrets[name]), others[name].encode()) for name in secrets]
        self.hide, self.reveal = Swap(pairs), Swap((new, old) for old, new in pairs)
        in_hex = ((old.hex().encode(), new.hex().encode()) for old, new in pairs)
        self._hide_hex = Swap(in_hex, 2 * _PIECE_BYTES)

    def hide_in_output(self, output: bytes) -> bytes:
        """A Python worker writes bytes in hexadecimal."""
        return self._hide_hex(self.hide(output))
