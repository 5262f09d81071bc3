"""What to keep and what to try next. No I/O and no clock."""
