"""Reads which lines have changed, from git or from a unified diff."""

import codecs
import itertools
import os
import re
import subprocess
from pathlib import Path
from typing import Any

from fairwing.errors import SetupError
from fairwing.model.changes import FileChange
from fairwing.store.users_files import read_text

_MOST_DIFF_MEGABYTES = 64
_PYTHON_COMMENT = re.compile(r"\s*(#|$)")
# The stars down a comment's side stand one column in, where a product that is continued does not.
_C_COMMENT = re.compile(r"(\s*(//.*|/\*((?!\*/).)*(\*/)?|\*/)|\t*(  )* \*(\s.*(?<!;))?)?\s*$")
# Whatever the user's configuration says, this gives a plain diff of the whole repository.
_DIFF = [
    *("-c", "diff.relative=false", "-c", "diff.suppressBlankEmpty=false", "diff", "--unified=0"),
    *("--no-color", "--no-ext-diff", "--no-textconv", "--find-renames", "--ignore-cr-at-eol"),
    *("--src-prefix=a/", "--dst-prefix=b/", "--submodule=diff"),
]


def changes_since(revision: str, untracked_suffixes: tuple[str, ...]) -> tuple[FileChange, ...]:
    """Between the merge base and the working tree. Untracked files of these kinds are new."""
    root = Path(_git("rev-parse", "--show-toplevel", problem=_NO_REPOSITORY).removesuffix("\n"))
    is_shallow = _git("rev-parse", "--is-shallow-repository").strip() == "true"
    advice = _SHALLOW if is_shallow else "check its name, or fetch it"
    commit = _git(
        *("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"),
        problem=f"--since {revision} names no commit of this repository; {advice}",
    ).strip()
    advice = _SHALLOW if is_shallow else "name a commit that this branch came from"
    problem = f"--since {revision} has no history in common with HEAD; {advice}"
    base = _git("merge-base", commit, "HEAD", problem=problem).strip()
    changes = _parse(_git("-C", root, *_DIFF, base, "--"), "git's diff", root, [root])
    patterns = [f"*{suffix}" for suffix in untracked_suffixes]
    others = _git("-C", root, "ls-files", "-z", "--others", "--exclude-standard", "--", *patterns)
    new = [name for name in others.split("\0") if name and not re.search(r"(^|/)\.", name)]
    return (*changes, *(FileChange(name, os.path.realpath(root / name), None) for name in new))


def changes_in(diff: Path, root: Path) -> tuple[FileChange, ...]:
    """Its names are looked for under the current folder, and then under `root`."""
    text = read_text(diff, "--diff", _MOST_DIFF_MEGABYTES)
    text = re.sub(r"\x1b\[[\d;]*m", "", text)  # as from git diff --color
    if text.strip() and not re.search(r"^(\+\+\+ |diff --git |Binary files )", text, re.MULTILINE):
        raise SetupError(f"--diff {diff} is no unified diff; make one with git diff or diff -u")
    changes = _parse(text, f"--diff {diff}", root, [Path.cwd(), root])
    if changes and not any(Path(each.path).exists() for each in changes):
        raise SetupError(
            f"--diff {diff} names {changes[0].name}, but none of its files is in this project. "
            "Run in the folder that it was made in, with the change applied"
        )
    return changes


_NO_REPOSITORY = "--since needs a git repository, and this folder is in none; use --diff"
_SHALLOW = (
    "this clone is shallow, so run git fetch --unshallow, or check it out with fetch-depth: 0"
)


def _git(*arguments: str | Path, problem: str = "git failed") -> str:
    try:
        done = subprocess.run(["git", *arguments], stdin=subprocess.DEVNULL, capture_output=True)
    except FileNotFoundError:
        raise SetupError("--since needs git; install it, or use --diff") from None
    if done.returncode:
        said = os.fsdecode(done.stderr).strip()
        raise SetupError(f"{problem}. git says: {said}" if said else problem)
    return os.fsdecode(done.stdout)


def _parse(text: str, what: str, root: Path, folders: list[Path]) -> tuple[FileChange, ...]:
    from unidiff import errors, patch  # every command loads this file

    # git's own headers say nothing more of the lines, and unidiff refuses their quoted names.
    is_header = re.compile(r"diff --git |(new|deleted) file mode |GIT binary patch").match
    lines = [f"{line}\n" for line in re.split(r"\r*\n", text) if not is_header(line)]
    try:
        patches = patch.PatchSet(lines)
    except errors.UnidiffParseError as error:
        raise SetupError(f"cannot read {what}: {str(error).strip()}. Make it again") from None
    changes: dict[str, FileChange] = {}
    for each in patches:
        changed, gaps = _lines_in(each)
        if (changed or gaps) and each.target_file != "/dev/null":
            path = os.path.realpath(_find(each.target_file, folders))
            name = os.path.relpath(path, root)
            earlier = changes.get(name) or FileChange(name, path, frozenset())
            changed.update(earlier.lines or ())
            changes[name] = FileChange(name, path, frozenset(changed), earlier.gaps | gaps)
    return tuple(changes.values())


def _lines_in(patch: Any) -> tuple[set[int], set[int]]:
    changed, gaps = set[int](), set[int]()
    is_python = patch.target_file.rstrip('"').endswith(".py")
    is_comment = (_PYTHON_COMMENT if is_python else _C_COMMENT).match
    for hunk in patch:
        if [at.value for at in hunk.source_lines()] == [at.value for at in hunk.target_lines()]:
            continue  # only the line endings differ
        position = hunk.target_start + (not hunk.target_length)
        for is_context, lines in itertools.groupby(hunk, lambda line: line.is_context):
            opened = 0
            for line in lines:
                if line.is_added:
                    changed.add(line.target_line_no)
                elif line.is_removed and not is_comment(line.value.rstrip()):
                    gaps.add(position)
                position += line.is_added or line.is_context
                opened += sum(map(line.value.count, ['"""', "'''"] if is_python else ["/*", "*/"]))
            # The lines that follow have become a comment, or have stopped being one.
            if opened % 2 and not is_context:
                gaps.add(position)
    return changed, gaps


def _find(written: str, folders: list[Path]) -> Path:
    """As `patch` does, by dropping the leading folders of a name."""
    if written.startswith('"'):
        written = os.fsdecode(codecs.escape_decode(os.fsencode(written.strip('"')))[0])
    parts = Path(written).parts
    least = int(parts[0] in ("a", "b") and len(parts) > 1)
    names = [Path(*parts[count:]) for count in (least, 0, 1)[: 2 + (len(parts) > 1)]]
    candidates = (folder / name for name in names for folder in folders)
    return next(filter(Path.is_file, candidates), folders[-1] / names[0])
