"""The errors that end a command with a message instead of a traceback."""


class SetupError(Exception):
    """The command or the set-up is wrong. The message names the cause and the fix."""
