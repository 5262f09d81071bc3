"""The entries that hold an edge or a count.

Rare, short and fast ones are served most, and those that have much unreached code beside them.
"""

from fairwing.search.corpus.entry import Entry
from fairwing.search.schedule.weighted_queue import WeightedQueue
from fairwing.search.state import NewEntry, State

_LEAST_PROMISE = 0.15  # of an entry whose rarest edge has no unreached neighbour; a guess


class CodeQueue(WeightedQueue):
    def __init__(self, state: State) -> None:
        rarity, looks_ahead = state.rarity, state.can("frontier")

        def rank(entry: Entry) -> float:
            edges, promise = entry.rarest_edges, 1.0
            if edges and looks_ahead:
                promise = _LEAST_PROMISE + state.corpus.unreached_near(min(edges, key=rarity.hits))
            return rarity.rank(edges) * entry.cost_rank() / promise**2

        super().__init__(rank if state.recipe.ranks_by_rarity else Entry.cost_rank)

    def consider(self, new_entry: NewEntry) -> None:
        """An entry with no new edge takes the place in line of those that it replaced."""
        if new_entry.has_code_turns:
            inherited = max(map(self.visits, new_entry.replaced), default=0)
            self.add(new_entry.entry, 0 if new_entry.new_edges else inherited)
