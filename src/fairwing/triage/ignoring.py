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
        self._earlier_ids: dict[str, set[str]] = {}  # by finding
        # Findings that may be of an earlier release, and so may have stood for several bugs.
        self._inherited = {
            key
            for key, record in records.items()
            if not record.signature or key not in record.signature.ids
        }

    @property
    def wants_earlier_ids(self) -> bool:
        """They are slow to work out."""
        return bool(self._covered or self._inherited)

    def add_earlier_ids(self, record: Record, ids: set[str]) -> None:
        self._earlier_ids.setdefault(record.id, set()).update(ids)

    def names(self, record: Record) -> set[str]:
        # An id that another finding has means that one alone.
        others = record.signature.ids - self._records.keys() if record.signature else set()
        return {record.id, *others, *self._earlier_ids.get(record.id, ())}

    def covers(self, record: Record) -> bool:
        may_be = self._covered and record.id not in self.renewed
        return bool(may_be and not self._covered.isdisjoint(self.names(record)))

    def unmatched(self) -> frozenset[str]:
        return self._ids.difference(*map(self.names, self._records.values()))

    def notes(self) -> Iterator[str]:
        for key, reason in self.renewed.items():
            yield f"{key} counts as new, though its id is known: {reason}"
        names = {key: self.names(record) for key, record in self._records.items()}
        for wanted in sorted(self._ids | self._inherited):
            covered = [key for key in names if wanted in names[key]]
            listing, is_ignored = ", ".join(covered), wanted in self._ids
            if len(covered) > 1:
                advice = "; --ignore hides them all, so name those that you mean" * is_ignored
                yield (
                    f"the id {wanted} merged {len(covered)} bugs, which are now told apart: "
                    f"{listing}{advice}"
                )
            elif covered and covered != [wanted]:
                yield f"--ignore {wanted} is an earlier id of {listing}; use that one now"
