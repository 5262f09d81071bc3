"""What `import atheris` gives in a child that a target spawns, which inherits the search path."""

from fairwing.python.atheris.api import *  # noqa: F403
