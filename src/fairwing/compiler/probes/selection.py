"""Which files and functions the user wants left without probes."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from fairwing.errors import SetupError
from fairwing.text import decoded

Pattern = tuple[str, str]  # "src", "fun" or "" for either, and a glob

_LIST_FLAG = re.compile(r"-fsanitize-coverage-(allow|white|ignore|black|block)list=(.+)")
_ENTRY = re.compile(r"(?:(src|source|fun|function) *: *)?(.+)")


class Selection:
    def __init__(self, arguments: list[str]) -> None:
        globs = os.environ.get("FAIRWING_EXCLUDE", "").split(",")
        self._excluded = list(_patterns(globs))
        self._included: list[Pattern] = []
        lists = [(match[1], match[2]) for word in arguments if (match := _LIST_FLAG.match(word))]
        lists += [
            (use, os.environ.get(f"AFL_LLVM_{use.upper()}LIST", "")) for use in ("allow", "deny")
        ]
        for use, path in lists:
            if path and use in ("allow", "white"):
                # clang's lists say src:* or fun:* for the half that they do not restrict.
                self._included += [each for each in _read(path) if each[1] != "*"]
            elif path:
                self._excluded += _read(path)

    def __bool__(self) -> bool:
        return bool(self._excluded or self._included)

    def wants(self, files: list[str], names: list[str]) -> bool:
        """Given each name that a function and its file go by."""
        if _any_matches(self._excluded, files, names):
            return False
        return not self._included or _any_matches(self._included, files, names)

    def wants_file(self, path: str) -> bool:
        """For a compiler whose hooks can be turned off only for a whole file."""
        by_name = any(kind != "src" for kind, _ in self._included)
        return self.wants([path], []) or (by_name and not _any_matches(self._excluded, [path], []))


def _any_matches(patterns: list[Pattern], files: list[str], names: list[str]) -> bool:
    paths = [*files, *map(os.path.abspath, files)]
    return any(
        (kind != "src" and any(fnmatchcase(name, glob) for name in names))
        or (kind != "fun" and any(fnmatchcase(f"/{path}", f"*/{glob}") for path in paths))
        for kind, glob in patterns
    )


def _patterns(lines: Iterable[str]) -> Iterable[Pattern]:
    for line in map(str.strip, lines):
        if not line.startswith(("#", "[")) and (match := _ENTRY.fullmatch(line)):
            yield {"s": "src", "f": "fun"}.get((match[1] or " ")[0], ""), match[2]


def _read(path: str) -> list[Pattern]:
    try:
        with open(path, "rb") as file:
            return list(_patterns(decoded(file.read(), path).splitlines()))
    except OSError as error:
        raise SetupError(f"cannot read the list {path}: {error.strerror}") from None
