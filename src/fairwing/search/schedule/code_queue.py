"""The entries that hold an edge or a count. Rare, short and fast ones are served most."""

from fairwing.search.corpus.entry import Entry
from fairwing.search.schedule.weighted_queue import WeightedQueue
from fairwing.search.state import NewEntry, State


class CodeQueue(WeightedQueue):
    def __init__(self, state: State) -> None:
        rank_of = state.rarity.rank

        def rank(entry: Entry) -> float:
            return rank_of(entry.rarest_edges) * entry.cost_rank()

        super().__init__(rank if state.recipe.ranks_by_rarity else Entry.cost_rank)

    def consider(self, new_entry: NewEntry) -> None:
        """An entry with no new edge takes the place in line of those that it replaced."""
        if new_entry.has_code_turns:
            inherited = max(map(self.visits, new_entry.replaced), default=0)
            self.add(new_entry.entry, 0 if new_entry.new_edges else inherited)
