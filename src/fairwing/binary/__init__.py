"""What a built target contains: its slots, symbols and flow graph."""
