"""Target processes: starting them, the memory shared with them, and watching them."""
