"""From slots and addresses back to source lines, symbols and constant data."""
