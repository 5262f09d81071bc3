"""Reads which lines a unified diff changes, and where they stand in the files as they are now."""

import array
import codecs
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fairwing.errors import SetupError
from fairwing.model.changes import FileChange
from fairwing.store.users_files import read_text

_MOST_MEGABYTES = 64  # of a diff, and of a file whose lines are told apart
_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
# What git says of a file in place of hunks.
_WITHOUT_LINES = re.compile(
    r"(Binary files|GIT binary|(rename|copy) to|(new|new file|deleted file) mode) [^\r]*"
)
_PYTHON_COMMENT = re.compile(r"\s*(#|$)")
# The stars down a comment's side stand one column in, where a product that is continued does not.
_C_COMMENT = re.compile(r"(\s*(//.*|/\*((?!\*/).)*+(\*/)?|\*/)|\t*(  )* \*(\s.*(?<!;))?)?\s*$")


class _UnreadableError(Exception):
    """The message completes a sentence about the diff."""


@dataclass(slots=True)
class _Hunk:
    """It keeps no text, since a diff may be huge. Its places count from `start`."""

    file: str  # as written
    start: int  # a line of the new side
    new_side: "array.array[int]" = field(default_factory=lambda: array.array("q"))
    added: list[int] = field(default_factory=list)
    gaps: set[int] = field(default_factory=set)


def changes_in(diff: Path, root: Path) -> tuple[FileChange, ...]:
    """Its names are looked for under the current folder, and then under `root`."""
    text = read_text(diff, "--diff", _MOST_MEGABYTES)
    text = re.sub(r"\x1b\[[\d;]*m", "", text)  # as from git diff --color
    if not text.strip():
        raise SetupError(f"--diff {diff} is empty. Make it again, or drop --diff")
    lines = (found[0] for found in re.finditer(r".*\n|.+", text))
    try:
        changes = _changes(_hunks(lines), root, [Path.cwd(), root], is_strict=True)
    except _UnreadableError as error:
        raise SetupError(
            f"--diff {diff} {error}. Make one diff from the base to the working tree, with "
            "git diff BASE or diff -u, or use --since"
        ) from None
    if changes and not any(Path(each.path).exists() for each in changes):
        raise SetupError(
            f"--diff {diff} names {changes[0].name}, but none of its files is in this project. "
            "Run in the folder that it was made in, with the change applied"
        )
    return changes


def changes_from_git(lines: Iterable[str], root: Path, repository: Path) -> tuple[FileChange, ...]:
    """A file that git sees through a filter has other lines than it shows, so all of it is new."""
    try:
        return _changes(_hunks(lines, may_be_empty=True), root, [repository], is_strict=False)
    except _UnreadableError as error:
        raise SetupError(f"git's diff of {repository} {error}; use --diff") from None


def _hunks(text: Iterable[str], may_be_empty: bool = False) -> Iterator[_Hunk]:
    """Other text may stand between the files, as in a mail."""
    lines = (line.rstrip("\r\n") for line in text)
    file, before, is_diff = "", "", may_be_empty
    owes_hunk = follows_hunk = False
    for line in lines:
        if header := file and _HUNK.match(line):
            yield _read_hunk(file, header, lines)
            is_diff, owes_hunk, follows_hunk = True, False, True
            continue
        if owes_hunk or (file and line.startswith("@@")):
            raise _UnreadableError(f"has no hunk that can be read after {before!r}")
        if follows_hunk and re.match(r"[+-](?!--|- ?$)", line):
            raise _UnreadableError(f"has a hunk of {file} that is longer than it says")
        follows_hunk = False
        if line.startswith("+++ ") and before.startswith("--- "):
            file, owes_hunk = line[4:].partition("\t")[0], True
        elif line.startswith("diff --git ") and "\r" not in line:
            file = ""
        is_diff |= bool(_WITHOUT_LINES.fullmatch(line))
        before = line
    if owes_hunk:
        raise _UnreadableError(f"is cut short in {file}")
    if not is_diff:
        reason = ", as its lines end in CR alone" if "\r" in before else ""
        raise _UnreadableError(f"is no unified diff{reason}")


def _read_hunk(file: str, header: re.Match[str], lines: Iterator[str]) -> _Hunk:
    old, start, new = (int(number or 1) for number in header.groups())
    hunk, is_like_python = _Hunk(file, start + (not new)), bool(re.search(r'\.(py|toml)"?$', file))
    is_comment = (_PYTHON_COMMENT if is_like_python else _C_COMMENT).match
    quotes = ['"""', "'''"] if is_like_python else ["/*", "*/"]
    sides, opened = [0, 0], 0  # a hash of each side; the comment marks of this run of changes
    while old or new:
        if (line := next(lines, None)) is None:
            raise _UnreadableError(f"is cut short in {file}")
        if (sign := line[:1] or " ") == "\\":  # no newline at the end of the file
            continue
        text, at = line[1:], len(hunk.new_side)
        old, new = old - (sign != "+"), new - (sign != "-")
        if sign not in "+- " or min(old, new) < 0:
            raise _UnreadableError(f"has a hunk of {file} that is not as long as it says")
        if sign != "+":
            sides[0] = hash((sides[0], text))
        if sign != "-":
            sides[1] = hash((sides[1], text))
            hunk.new_side.append(_fingerprint(text))
        if sign == "+":
            hunk.added.append(at)
        # An odd mark makes a comment of the lines that follow, or code of them.
        elif opened % 2 if sign == " " else not is_comment(text.rstrip()):
            hunk.gaps.add(at)
        opened = 0 if sign == " " else opened + sum(map(text.count, quotes))
    if opened % 2:
        hunk.gaps.add(len(hunk.new_side))
    return hunk if sides[0] != sides[1] else _Hunk(file, start)  # only the line endings differ


def _fingerprint(line: str) -> int:
    """Of what survives an editor, a mailer and another encoding."""
    return hash(b"".join(line.encode("ascii", "ignore").split()))


def _changes(
    hunks: Iterable[_Hunk], root: Path, folders: Sequence[Path], is_strict: bool
) -> tuple[FileChange, ...]:
    changes: dict[str, FileChange] = {}
    changing = (each for each in hunks if (each.added or each.gaps) and each.file != "/dev/null")
    for written, own in itertools.groupby(changing, lambda each: each.file):
        found = _find(written, folders)
        path = os.path.realpath(found)
        name = os.path.relpath(path, root)
        earlier = changes.get(name) or FileChange(name, path, frozenset())
        changes[name] = FileChange(name, path, None)
        if earlier.lines is None or (now := _lines_of(found)) is None:
            continue
        lines, gaps, shift = list(earlier.lines), list(earlier.gaps), 0
        for hunk in own:
            if (start := _locate(hunk.new_side, now, hunk.start + shift)) is None:
                if is_strict:
                    raise _UnreadableError(
                        f"does not fit {name} as it is now, at line {hunk.start}: it is reversed, "
                        "not applied, or has a commit whose lines a later one changes"
                    )
                break
            shift = start - hunk.start
            lines += (start + at for at in hunk.added)
            gaps += (start + at for at in hunk.gaps)
        else:
            changes[name] = FileChange(name, path, frozenset(lines), frozenset(gaps))
    return tuple(changes.values())


def _lines_of(path: Path) -> "array.array[int] | None":
    """None unless it is text, whose lines a compiler counts as a diff does."""
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _MOST_MEGABYTES << 20:
        return None
    if b"\0" in (raw := path.read_bytes()) or re.search(rb"\r(?![\r\n]|\Z)", raw):
        return None
    lines = re.finditer(r".*\n|.+", raw.decode("latin-1"))
    return array.array("q", (_fingerprint(line[0]) for line in lines))


def _locate(piece: "array.array[int]", lines: "array.array[int]", expected: int) -> int | None:
    """The nearest line at which it stands, as `patch` finds a hunk that has moved."""
    for distance in range(len(lines) + 1):
        nearest = min(max(expected, 1), len(lines) + 1)
        for start in (nearest - distance, nearest + distance):
            is_begun = start > 0 and lines[start - 1 : start - 1 + bool(piece)] == piece[:1]
            if is_begun and lines[start - 1 : start - 1 + len(piece)] == piece:
                return start
    return None


def _find(written: str, folders: Sequence[Path]) -> Path:
    """As `patch` does, by dropping the leading folders of a name."""
    if written.startswith('"'):
        written = os.fsdecode(codecs.escape_decode(os.fsencode(written.strip('"')))[0])
    if not (parts := Path(written).parts) or "\0" in written:
        raise _UnreadableError(f"has {written!r} for the name of a file")
    least = int(parts[0] in ("a", "b") and len(parts) > 1)
    names = [Path(*parts[count:]) for count in (least, 0, 1)[: 2 + (len(parts) > 1)]]
    candidates = (folder / name for name in names for folder in folders)
    return next(filter(Path.is_file, candidates), folders[-1] / names[0])
