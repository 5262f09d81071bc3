"""The only loop: owns the clock and the worker, and joins the search to the store."""
