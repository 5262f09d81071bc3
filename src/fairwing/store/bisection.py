"""git bisect, in a clone of its own, so that the user's repository knows nothing of it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from fairwing.errors import SetupError
from fairwing.store.git import Git, Revision

Verdict = Literal["good", "bad", "skip"]


class Bisection:
    def __init__(self, good: Revision, bad: Revision, scratch: Path) -> None:
        self._bad = bad
        self._skipped: set[str] = set()
        clone = "clone", "--quiet", "--bare", "--shared", "--template=", "--", str(bad.root), "."
        self._git = Git(scratch, is_apart=True, asker=bad.asker)
        self._git(*clone)
        self._git.variables["GIT_DIR"] = str(scratch)  # some settings refuse to find a bare one
        problem = f"{good.commit[:12]} and {bad.commit[:12]} have no history in common"
        base = self._git("merge-base", good.commit, bad.commit, problem=problem).strip()
        if base == bad.commit:
            raise SetupError(
                f"--good {good.commit[:12]} has every commit of {bad.commit[:12]}; name one from "
                "before the bug"
            )
        self.good = good._replace(commit=base)  # what came after it on another branch has no say
        self._goods, self._first_bad = [base], bad.commit

    def suspects(self) -> list[str]:
        """The commits that may still be the first bad one, the oldest first."""
        return self._git("rev-list", "--reverse", self._first_bad, "--not", *self._goods).split()

    def steps(self) -> Iterator[Revision]:
        """Each is to get its verdict before the next is asked for."""
        if self._has_untried():
            self._git("bisect", "start", "--no-checkout", self._first_bad, *self._goods, "--")
        while self._has_untried():
            yield self._bad._replace(commit=self._git("rev-parse", "BISECT_HEAD").strip())

    def _has_untried(self) -> bool:
        return bool({*self.suspects()} - self._skipped - {self._first_bad})

    def judge(self, revision: Revision, verdict: Verdict) -> None:
        if verdict == "bad":
            self._first_bad = revision.commit
        elif verdict == "good":
            self._goods.append(revision.commit)
        else:
            self._skipped.add(revision.commit)
        if self._has_untried():  # git takes it for an error that only skipped commits are left
            self._git("bisect", verdict, revision.commit)

    def parents_of(self, commit: str) -> list[str]:
        return self._git("rev-parse", f"{commit}^@").split()

    def title_of(self, commit: str) -> str:
        """Its hash and its subject."""
        words = "--max-count=1", "--no-show-signature", "--abbrev=12", "--format=%h %s"
        return self._git("log", *words, commit, "--").strip()
