"""What was learnt of how to call an API, with the evidence, and what the user says instead."""

from collections.abc import Collection, Iterator
from pathlib import Path

from fairwing.errors import SetupError
from fairwing.store.users_files import read_text

FILE_NAME = "fairwing.rules"
# Of each group, a subject has one. The first three are subjects, and the rest are for parameters.
CALLING = ("skipped", "allowed", "once", "after")
RESULT = ("owned", "borrowed", "watched")
SUCCESS = ("zero", "nonzero", "nonnegative", "always")
OWNING = ("destroyed", "taken", "lent", "filled")
CONTENTS = ("text", "bytes", "room", "path", "null")
NULLS = ("nullable", "required")
LENGTHS = ("length-of", "number")
_BY_SUBJECT = {"call": CALLING, "result": RESULT, "success": SUCCESS}
_OF_PARAMETERS = (*OWNING, *CONTENTS, *NULLS, *LENGTHS)
_WITH_A_NAME = ("after", "length-of")
_MOST_MEGABYTES = 1
_HEADING = f"""\
# How Fairwing calls this API, where the types alone do not say. Each run writes this file again.
# To correct a line, copy it to {FILE_NAME} in the project's top folder, and change it there.
#
#   FUNCTION call      {" | ".join(CALLING)} FUNCTION
#   FUNCTION result    {" | ".join(RESULT)}
#   FUNCTION success   {" | ".join(SUCCESS)}
#   FUNCTION PARAMETER {" | ".join(OWNING)}
#   FUNCTION PARAMETER {" | ".join(CONTENTS)}
#   FUNCTION PARAMETER {" | ".join(NULLS)}
#   FUNCTION PARAMETER length-of PARAMETER | number
"""


class Rules:
    def __init__(self, path: Path | None = None) -> None:
        self._given: dict[tuple[str, str], list[list[str]]] = {}
        self._learnt: dict[str, dict[str, str]] = {}  # the evidence for each line, by function
        self._used: set[str] = set()
        text = read_text(path, "the rules", _MOST_MEGABYTES) if path and path.exists() else ""
        for number, line in enumerate(text.split("\n"), 1):
            if words := line.partition("#")[0].split():
                _check(words, f"{path}:{number}")
                self._given.setdefault((words[0], words[1]), []).append(words[2:])

    def choose(
        self, function: str, subject: str, among: Collection[str], guess: str, evidence: str = ""
    ) -> str:
        """The user's rule if there is one. A guess with no evidence is too plain to write down."""
        for words in self._given.get((function, subject), ()):
            if words[0] in among:
                guess, evidence = " ".join(words), FILE_NAME
                self._used.add(f"{function} {subject} {guess}")
        if evidence:
            self._learnt.setdefault(function, {})[f"{function} {subject} {guess}"] = evidence
        return guess

    def unused(self) -> Iterator[str]:
        for (function, subject), rules in self._given.items():
            lines = (" ".join([function, subject, *words]) for words in rules)
            yield from (line for line in lines if line not in self._used)

    def text(self) -> str:
        lines = (each for learnt in self._learnt.values() for each in learnt.items())
        return "\n".join([_HEADING, *(f"{line:<59} # {why}" for line, why in lines), ""])


def _check(words: list[str], place: str) -> None:
    known = _BY_SUBJECT.get(words[1], _OF_PARAMETERS) if words[1:] else ()
    if len(words) < 3:
        raise SetupError(f"{place}: write a function, a subject and a rule, as in: f call skipped")
    if words[2] not in known:
        raise SetupError(f"{place}: {words[2]} is no rule for this; choose from {', '.join(known)}")
    if len(words) != 3 + (words[2] in _WITH_A_NAME):
        wanted = "one name" if words[2] in _WITH_A_NAME else "nothing"
        raise SetupError(f"{place}: {words[2]} is followed by {wanted}; start a comment with #")
