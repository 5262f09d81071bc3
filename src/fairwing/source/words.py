"""What the names of functions and parameters say."""

import functools
import re
from collections.abc import Collection

SIZE = {"len", "length", "size", "sz", "bytes", "nbytes", "cb", "cap", "capacity", "avail"}
LENGTH = SIZE | {"n", "count", "cnt", "num", "l", "nmemb", "max"}
CONTENTS = {"data", "buf", "buffer", "bytes", "content", "contents", "text"}
END = {"end", "last", "limit", "stop", "e", "pend", "endp", "endptr", "lim"}
POSITION = {"i", "j", "idx", "index", "pos", "position", "off", "offset", "start", "begin", "end"}
POSITION |= {"from", "to", "first", "last", "at", "width", "height", "w", "h", "stride", "rows"}
POSITION |= {"cols", "columns", "pitch"}
OUTPUT = {"out", "output", "dst", "dest", "destination", "result", "res", "ret", "info", "err"}
OUTPUT |= {"error", "errors", "written", "consumed", "end", "endptr", "features", "target"}
USERS_OWN = {"user", "userdata", "opaque", "cargo", "ctx", "context", "arg", "closure", "cookie"}
FORMAT = {"fmt", "format"}
DESCRIPTOR = {"fd", "fildes", "sock", "sockfd", "socket", "pid"}
FLAGS = {"flags", "flag", "options", "opts", "mask"}
# These may follow a prefix with no break, as in `gzclose`.
_GLUED = {"open", "close", "free", "alloc", "write", "init", "create", "delete", "destroy", "parse"}
_WHOSE = (
    r"(in|out|input|output|src|dst|dest|old|new|log|tmp|temp|base|full|conf|config|sub|file|dir)?"
)
_PATH = re.compile(rf"{_WHOSE}(path|file|dir|directory|folder|fname)(name|line|str)?s?")
_COMMAND = re.compile(rf"{_WHOSE}(cmd|command|host|exe|executable)(name|line|str)?s?")


@functools.cache
def parts_of(name: str) -> tuple[str, ...]:
    return tuple(map(str.lower, re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)))


def words_of(name: str) -> set[str]:
    """Of a parameter, with those that are run together, as in `outlen`."""
    words = set(parts_of(name))
    endings = {at for word in words for at in ("len", "size", "length") if word.endswith(at)}
    return words | endings | {at for word in words for at in ("out", "dst") if word.startswith(at)}


def verb_in(name: str, verbs: Collection[str]) -> str:
    """The first that a function's name has."""
    for part in parts_of(name):
        for verb in verbs:
            if part == verb or (verb in _GLUED and part.endswith(verb)):
                return verb
    return ""


def names_file(name: str) -> bool:
    return any(map(_PATH.fullmatch, words_of(name))) and not words_of(name) & CONTENTS


def names_command(name: str) -> bool:
    """Or a host."""
    return any(map(_COMMAND.fullmatch, words_of(name))) and not words_of(name) & CONTENTS


def listed(text: str) -> tuple[str, ...]:
    return tuple(text.split())


FILLING = listed("parse next read get scan load decode pull fetch pop peek")
FREEING = listed("free delete destroy dispose release realloc")
