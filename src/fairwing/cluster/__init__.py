"""Several machines, through Ray. Each node runs a search, and the driver keeps the campaign."""
