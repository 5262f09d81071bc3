"""A keyword in a frozenset, behind lower()."""

WORDS = frozenset({"select", "transaction", "savepoint", "rollback"})


def target(data):
    word = data.decode("latin-1").lower()
    if word in WORDS:
        raise RuntimeError(word)
