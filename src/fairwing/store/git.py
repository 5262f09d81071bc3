"""Asks git what a branch has changed, in a way that no setting of git's can alter."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from fairwing.errors import SetupError
from fairwing.model.changes import FileChange
from fairwing.store.diffs import changes_from_git

_NO_REPOSITORY = "--since needs a git repository, and this folder is in none; use --diff"
_SHALLOW = (
    "this clone is shallow, so run git fetch --unshallow, or check it out with fetch-depth: 0"
)
_SETTINGS = ["core.fsmonitor=", "core.ignoreStat=false", "core.splitIndex=false"]
# Unlike git diff, this reads none of the settings for how a person likes diffs.
_DIFF = [
    *("diff-index", "--patch", "--unified=0", "--text", "--no-ext-diff", "--no-textconv"),
    *("--find-renames", "--diff-filter=d", "--ignore-cr-at-eol", "--ignore-submodules=all"),
]
# Git sets these for a hook, and they would hold for submodules too.
_OF_ONE_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_SUBMODULE = re.compile(r"(?:^|\0)160000 (?:commit )?(\w+)[ \d]*\t([^\0]*)")  # commit, path


class _Git:
    def __init__(self, folder: Path, is_submodule: bool = False) -> None:
        self.folder = folder
        self.variables = os.environ | {"LC_ALL": "C"}
        for name in _OF_ONE_REPOSITORY if is_submodule else ():
            self.variables.pop(name, None)

    def __call__(
        self, *words: str, problem: str = "git failed", given: str = "", to: IO[bytes] | None = None
    ) -> str:
        settings = (word for each in _SETTINGS for word in ("-c", each))
        try:
            done = subprocess.run(
                ["git", *settings, *words],
                cwd=self.folder,
                env=self.variables,
                input=os.fsencode(given),
                stdout=to or subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except FileNotFoundError:
            raise SetupError("--since needs git; install it, or use --diff") from None
        if not done.returncode:
            return os.fsdecode(done.stdout or b"")
        if "safe.directory" in (said := os.fsdecode(done.stderr).strip()):
            problem = "--since cannot read this repository, as another user owns it"
        raise SetupError(f"{problem}. git says: {said}" if said else problem)

    def commit(self, revision: str, problem: str) -> str:
        words = "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"
        return self(*words, problem=problem).strip()


def changes_since(revision: str, untracked_suffixes: tuple[str, ...]) -> tuple[FileChange, ...]:
    """Between the merge base and the working tree. Untracked files of these kinds are new."""
    top = _Git(Path.cwd())("rev-parse", "--show-toplevel", problem=_NO_REPOSITORY)
    git = _Git(root := Path(top.removesuffix("\n")))
    is_shallow = git("rev-parse", "--is-shallow-repository").strip() == "true"
    advice = _SHALLOW if is_shallow else "check its name, or fetch it"
    problem = f"--since {revision} names no commit of this repository; {advice}"
    commit = git.commit(revision, problem)
    advice = _SHALLOW if is_shallow else "name a commit that this branch came from"
    problem = f"--since {revision} has no history in common with HEAD; {advice}"
    base = git("merge-base", commit, "HEAD", problem=problem).strip()
    return tuple(_changes(git, base, root, untracked_suffixes))


def _changes(git: _Git, base: str, root: Path, suffixes: tuple[str, ...]) -> Iterator[FileChange]:
    """Of one repository, and those inside it."""
    tracked = git("ls-files", "-z", "--stage")
    for name in git("ls-files", "-z", "--others", "--exclude-standard").split("\0"):
        if name.endswith(suffixes) and not re.search(r"(^|/)\.", name):
            path = git.folder / name
            yield FileChange(os.path.relpath(path, root), os.path.realpath(path), None)
    with tempfile.TemporaryDirectory(prefix="fairwing-") as scratch:
        # A new index has no times and no marks such as assume-unchanged, so every file is read.
        git.variables["GIT_INDEX_FILE"] = f"{scratch}/index"
        git("update-index", "-z", "--index-info", given=tracked)
        git("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
        with Path(scratch, "diff").open("w+b") as diff:
            git(*_DIFF, base, "--", to=diff)
            diff.seek(0)
            yield from changes_from_git(map(os.fsdecode, diff), root, git.folder)
    if submodules := dict.fromkeys(name for _, name in _SUBMODULE.findall(tracked)):
        listing = git("ls-tree", "-r", "-z", base)
        before = {name: commit for commit, name in _SUBMODULE.findall(listing)}
        for name in submodules:
            if (git.folder / name / ".git").exists():  # else it is not checked out
                inner = _Git(git.folder / name, is_submodule=True)
                yield from _changes(inner, _base_of(inner, before.get(name)), root, suffixes)


def _base_of(submodule: _Git, commit: str | None) -> str:
    if commit is None:  # it is new, and is compared with nothing
        return submodule("hash-object", "-t", "tree", "--stdin").strip()
    folder = os.path.relpath(submodule.folder)
    return submodule.commit(
        commit,
        f"--since needs the commit that the submodule {folder} was at, and its clone lacks that, "
        f"as a shallow one does; run git -C {folder} fetch origin {commit}",
    )
