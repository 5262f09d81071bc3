"""A class for each kind of target: how it is named, built, started, replayed and described."""
