"""Asks git what a branch has changed, and for old trees, in a way that no setting can alter."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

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
# Git sets these for a hook, and they would hold for submodules and clones too.
_OF_ONE_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_MOST_COPIED_BYTES = 1 << 20
_SUBMODULE = re.compile(r"(?:^|\0)160000 (?:commit )?(\w+)[ \d]*\t([^\0]*)")  # commit, path


class Git:
    def __init__(self, folder: Path, is_apart: bool = False, asker: str = "--since") -> None:
        self.folder, self.asker = folder, asker
        self.variables = os.environ | {"LC_ALL": "C"}
        for name in _OF_ONE_REPOSITORY if is_apart else ():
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
            otherwise = ", or use --diff" * (self.asker == "--since")
            raise SetupError(f"{self.asker} needs git; install it{otherwise}") from None
        if not done.returncode:
            return os.fsdecode(done.stdout or b"")
        if "safe.directory" in (said := os.fsdecode(done.stderr).strip()):
            problem = f"{self.asker} cannot read this repository, as another user owns it"
        raise SetupError(f"{problem}. git says: {said}" if said else problem)

    def commit(self, revision: str, problem: str) -> str:
        words = "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"
        return self(*words, problem=problem).strip()

    def submodules_at(self, commit: str) -> dict[str, str]:
        """The commit of each, by its path."""
        return {name: at for at, name in _SUBMODULE.findall(self("ls-tree", "-r", "-z", commit))}

    def submodule(self, name: str) -> "Git | None":
        """None if it is not checked out."""
        is_there = (self.folder / name / ".git").exists()
        return Git(self.folder / name, True, self.asker) if is_there else None


class Revision(NamedTuple):
    """A commit of a repository. Nothing here writes to the repository or to its working tree."""

    root: Path  # of the working tree
    commit: str
    asker: str  # the option or command that errors speak of

    @classmethod
    def named(cls, name: str, folder: Path, asker: str) -> "Revision":
        """In the repository that `folder` is in."""
        problem = f"{asker} {name} needs a git repository, and {folder} is in none"
        top = Git(folder, asker=asker)("rev-parse", "--show-toplevel", problem=problem)
        git = Git(root := Path(top.removesuffix("\n")), asker=asker)
        advice = _SHALLOW if _is_shallow(git) else "check its name, or fetch it"
        problem = f"{asker} {name} names no commit of this repository; {advice}"
        return cls(root, git.commit(name, problem), asker)

    def _git(self) -> Git:
        return Git(self.root, asker=self.asker)

    def check_out(self, into: Path) -> None:
        """Writes its files, and those of its submodules, to a folder that is new or empty."""
        _check_out(self._git(), self.commit, into.absolute())

    def add_untracked(self, into: Path) -> None:
        """Gives a checkout the files that git does not have, such as a generated header.

        Ignored ones may be huge, and are only linked to.
        """
        listing = "ls-files", "-z", "--others", "--exclude-standard"
        for more, add in (((), _copy), (("--ignored", "--directory"), os.symlink)):
            for name in filter(None, self._git()(*listing, *more).split("\0")):
                to = into / name
                is_inside = to.parent.resolve().is_relative_to(into.resolve())  # past any link
                if is_inside and not os.path.lexists(to) and "__pycache__" not in to.parts:
                    with contextlib.suppress(OSError):  # a file stood where its folder does now
                        to.parent.mkdir(parents=True, exist_ok=True)
                        add(self.root / name, to)

    def changes(self, untracked_suffixes: tuple[str, ...]) -> tuple[FileChange, ...]:
        """Between it and the working tree. Untracked files of these kinds are new."""
        return tuple(_changes(self._git(), self.commit, self.root, untracked_suffixes))

    def is_behind_head(self) -> bool:
        """Whether HEAD has all its commits."""
        return not self._git()("rev-list", "--max-count=1", f"HEAD..{self.commit}")


def _is_shallow(git: Git) -> bool:
    return git("rev-parse", "--is-shallow-repository").strip() == "true"


def _copy(source: Path, to: Path) -> None:
    """A copy finds its neighbours in the checkout, and a link might not."""
    is_small = source.is_file() and source.stat().st_size <= _MOST_COPIED_BYTES
    (shutil.copy if is_small and not source.is_symlink() else os.symlink)(source, to)


def _check_out(git: Git, commit: str, into: Path) -> None:
    into.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="fairwing-") as scratch:
        git.variables["GIT_INDEX_FILE"] = f"{scratch}/index"
        git("read-tree", "--no-sparse-checkout", "--no-recurse-submodules", commit)
        git("checkout-index", "--all", "--force", f"--prefix={into}/")
    for name, then in git.submodules_at(commit).items():
        if inner := git.submodule(name):
            _check_out(inner, _base_of(inner, then), into / name)


def changes_since(revision: str, untracked_suffixes: tuple[str, ...]) -> tuple[FileChange, ...]:
    """Between the merge base and the working tree. Untracked files of these kinds are new."""
    Git(Path.cwd())("rev-parse", "--show-toplevel", problem=_NO_REPOSITORY)
    named = Revision.named(revision, Path.cwd(), "--since")
    git = Git(named.root)
    advice = _SHALLOW if _is_shallow(git) else "name a commit that this branch came from"
    problem = f"--since {revision} has no history in common with HEAD; {advice}"
    base = git("merge-base", named.commit, "HEAD", problem=problem).strip()
    return tuple(_changes(git, base, named.root, untracked_suffixes))


def _changes(git: Git, base: str, root: Path, suffixes: tuple[str, ...]) -> Iterator[FileChange]:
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
        before = git.submodules_at(base)
        for name in submodules:
            if inner := git.submodule(name):
                yield from _changes(inner, _base_of(inner, before.get(name)), root, suffixes)


def _base_of(submodule: Git, commit: str | None) -> str:
    if commit is None:  # it is new, and is compared with nothing
        return submodule("hash-object", "-t", "tree", "--stdin").strip()
    folder = os.path.relpath(submodule.folder)
    return submodule.commit(
        commit,
        f"{submodule.asker} needs the commit that the submodule {folder} was at, and its clone "
        f"lacks that, as a shallow one does; run git -C {folder} fetch origin {commit}",
    )
