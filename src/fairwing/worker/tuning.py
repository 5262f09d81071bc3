"""The thresholds and odds that the runtime applies once per execution: `struct fw_tuning`.

Odds of n mean one time in n. Each value is a guess.
"""

# Of a whole program, in each worker. A snapshot is wasted on one that soon fails, or that loops.
FORKS_BEFORE_REWINDING = 64

TUNING = {
    # Batches in a row that pass a comparison without raising it, after which its probe may rest.
    "stale_batches": 64,
    # A comparison in a loop is logged this many times, and then ever more rarely.
    "visits_always_logged": 8,
    "cases_logged": 24,  # of one switch, each time that it is logged
    # That a replacement takes a comparison which no input has solved, rather than a solved one.
    "unsolved_operand_odds": 3,
    # One byte occurs all over an input, and each place that is tried costs an execution.
    "places_per_operand": 8,
    # That a token is a string which the parent made the target read, not one from the dictionary.
    "logged_string_odds": 4,
    # A token or operand that was in n failing mutants is used one time in 1 + this * n * n.
    "backoff_weight": 1,
    # A mutation that fails to apply this often in a row gives way for the rest of the batch.
    "hopeless_failures": 16,
    "crossover_odds": 8,  # of the target's own crossover, among the built-in mutations
    "crossover_odds_with_mutator": 4,  # and beside the target's own mutator
    "resizing_odds": 2,  # that a span is resized to match a length which a mutation has changed
    "sibling_odds": 2,  # that bytes added at the end of a span are left out of it
    # Runs that one input gets for its checksums: one for each level, and for each wrong place.
    "mending_rounds": 6,
    "unmended_odds": 32,  # that a mutant keeps its wrong checksum
    "saved_samples": 32,  # that each kind of novelty may save up, as novel inputs come in bursts
    "byte_mutation_odds": 4,  # that a typed target's input is mutated as bytes, and not as values
    "aimed_value_odds": 3,  # that a mutation of values aims at a comparison
    "wandering_bytes": 24,  # that such a target's parent may grow by, as it wanders within a batch
}
