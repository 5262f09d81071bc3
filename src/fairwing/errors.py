"""The errors that end a command with a message instead of a traceback."""


class SetupError(Exception):
    """The command or the set-up is wrong. The message names the cause and the fix."""


class AllSkippedError(SetupError):
    """A run tested nothing, because the test skipped every input."""


# What a worker prints ahead of such a message, since it cannot raise it in the campaign.
EXPLAINED = "\nfairwing cannot start the target: "
SKIPS = "\nfairwing skips the target: "  # the same, for an AllSkippedError
# And ahead of a note, which ends with its line.
NOTED = "\nfairwing notes: "
