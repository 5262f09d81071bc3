"""The entries that hold an edge or a count. Rare, short and fast ones are served most."""

from fairwing.options.values import Rare
from fairwing.search.corpus.entry import Entry
from fairwing.search.schedule.weighted_queue import WeightedQueue
from fairwing.search.state import Arrival, State


class CodeQueue(WeightedQueue):
    def __init__(self, state: State) -> None:
        rank_of = state.rarity.rank

        def rank(entry: Entry) -> float:
            return rank_of(entry.rarest_edges) * entry.cost_rank()

        super().__init__(Entry.cost_rank if state.options.rare is Rare.OFF else rank)

    def offer(self, arrival: Arrival) -> None:
        """An entry with no new edge takes the place in line of those that it replaced."""
        if arrival.has_code_turns:
            inherited = max(map(self.visits, arrival.replaced), default=0)
            self.add(arrival.entry, 0 if arrival.new_edges else inherited)
