"""Which inputs are kept, and which of their edges are rare."""
