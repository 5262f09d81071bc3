"""Which stage and which entry go next, and for how long."""
