"""The folder of exported tests. It is only ever added to, since what is there may be committed."""

import os
import re
from pathlib import Path

from fairwing.errors import SetupError
from fairwing.export.cases import Case, Suite
from fairwing.library.reading.headers import HEADER_SUFFIXES
from fairwing.model.findings import id_of
from fairwing.store.corpus_files import name_of
from fairwing.store.results import may_replace, write_all

MARK = "Written by `fairwing export`"
TEMPLATES = Path(__file__).with_name("templates")
_CHECKSUM_LINE = "Checksum of the above, by which export keeps an edit: "
_CHECKSUM = re.compile(r"^(?:#|/\*) Checksum of the above, by which .*: (\w+).*\n", re.MULTILINE)


def _bare(text: str) -> str:
    """Without what a formatter may change."""
    return re.sub(r"""[\s'",()]|#.*""", "", text)


class Output:
    """Nothing is written until all is known."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.notes: list[str] = []
        self.added = self.present = 0  # tests
        self._files: dict[str, bytes] = {}

    def relative(self, path: str | Path) -> str:
        return os.path.relpath(path, self.folder)

    def text_of(self, name: str) -> str:
        """So far. Empty if there is no such file."""
        if name in self._files:
            return os.fsdecode(self._files[name])
        if not may_replace(path := self.folder / name, MARK):
            raise SetupError(f"{path} is not from an earlier export; give -o another folder")
        return os.fsdecode(path.read_bytes()) if path.is_file() else ""

    def has(self, name: str, code: str) -> bool:
        return _bare(code) in _bare(self.text_of(name))

    def append(self, name: str, text: str) -> None:
        before = self.text_of(name)
        line_end = "\n" if before and not before.endswith("\n") else ""
        self._files[name] = os.fsencode(before + line_end + text)

    def without_exported(self, suite: Suite, pattern: str) -> Suite:
        """Less the cases that a file of this pattern has a test for."""
        texts = [os.fsdecode(at.read_bytes()) for at in self.folder.glob(pattern) if at.is_file()]
        cases = [at for at in suite.cases if not any(suite.stamp(at) in text for text in texts)]
        self.present += len(suite.cases) - len(cases)
        return suite._replace(cases=cases)

    def name_test(self, name: str, wanted: str, stamp: str) -> str:
        """A bug that has come back with other inputs gets a second test in that file."""
        self.added += 1
        is_taken = re.search(rf"\b{re.escape(wanted)}\b", self.text_of(name))
        return f"{wanted}_{stamp[-6:]}" if is_taken else wanted

    def add_support(self, name: str, text: str) -> None:
        """A file with no tests. It is brought up to date, unless the user has changed it."""
        before = self.text_of(name)
        if (match := _CHECKSUM.search(before)) and id_of([_CHECKSUM.sub("", before)]) != match[1]:
            if id_of([text]) != match[1]:
                self.notes.append(
                    f"{self.folder / name} has been edited, so it is kept though it is out of "
                    "date. Delete it and export again to get the new one"
                )
            return
        comment = "/* {} */\n" if name.endswith((".c", ".cc", *HEADER_SUFFIXES)) else "# {}\n"
        text += comment.format(_CHECKSUM_LINE + id_of([text]))
        if text != before:
            self._files[name] = os.fsencode(text)

    def add_input(self, suite: Suite, case: Case, data: bytes) -> str:
        self._files[name := f"inputs/{suite.name}/{case.name}-{name_of(data)[:8]}"] = data
        return name

    def write(self) -> None:
        write_all({self.folder / name: data for name, data in self._files.items()})
