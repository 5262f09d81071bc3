"""The layouts that C and Python share: a worker's memory, and the tables in a built file."""
