"""What the text of a source file says, and whose it is."""
