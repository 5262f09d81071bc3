"""The errors that end a command with a message instead of a traceback."""


class SetupError(Exception):
    """The command or the set-up is wrong. The message names the cause and the fix."""


class AllSkippedError(SetupError):
    """A run tested nothing, because the test skipped every input."""


def explained(error: Exception) -> SetupError | None:
    """None if it is a fault of Fairwing's own."""
    import sqlite3  # workers import this module, and never get here

    if isinstance(error, OSError):
        return SetupError(f"{error.filename or 'the system refused'}: {error.strerror or error}")
    if isinstance(error, sqlite3.Error):
        return SetupError(
            f"cannot use campaign.db: {error}. The corpus and the findings are intact; "
            "mend that and run the same command again"
        )
    return error if isinstance(error, SetupError) else None


STOPPED_TOO_SOON = "nothing was tested: the run was interrupted before its first input"

# What a worker prints ahead of such a message, since it cannot raise it in the campaign.
EXPLAINED = "\nfairwing cannot start the target: "
SKIPS = "\nfairwing skips the target: "  # the same, for an AllSkippedError
# And ahead of a note, which ends with its line.
NOTED = "\nfairwing notes: "
