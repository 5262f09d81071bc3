"""One process of a target: its start, its pauses and its end."""
