"""Several targets under one budget. Each has an ordinary campaign, in a process of its own."""
