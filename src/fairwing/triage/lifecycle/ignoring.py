"""Which findings --ignore covers, and what to say about the ids that it was given."""

import difflib
from collections.abc import Collection, Iterator, Mapping

from fairwing.store.finding_files import Record


def note_on_unmatched(wanted: str, ids: Collection[str], owner: str) -> str:
    close = difflib.get_close_matches(wanted.lower(), ids, 1, 0.5)
    hint = f"; did you mean {close[0]}?" if close else ""
    return f"--ignore {wanted} matches no finding of this {owner}{hint}"


class Ignoring:
    def __init__(
        self, ids: Collection[str], records: Mapping[str, Record], known: Collection[str] = ()
    ) -> None:
        """The `known` ones are covered too, and nothing is said about them."""
        self._ids, self._records = frozenset(ids), records
        self._covered = self._ids.union(known)
        self.renewed: dict[str, str] = {}  # why a finding is new whatever its id, by that id

    def names(self, record: Record) -> set[str]:
        """With the ids that another campaign may have given it."""
        # An id that another finding has means that one alone.
        others = record.signature.ids - self._records.keys() if record.signature else set()
        return {record.id, *others}

    def covers(self, record: Record) -> bool:
        may_be = self._covered and record.id not in self.renewed
        return bool(may_be and not self._covered.isdisjoint(self.names(record)))

    def unmatched(self) -> frozenset[str]:
        return self._ids.difference(*map(self.names, self._records.values()))

    def notes(self) -> Iterator[str]:
        for key, reason in self.renewed.items():
            yield f"{key} counts as new, though its id is known: {reason}"
