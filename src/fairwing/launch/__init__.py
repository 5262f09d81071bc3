"""From the options of a command, or of `fairwing.fuzz`, to a target and a run."""
