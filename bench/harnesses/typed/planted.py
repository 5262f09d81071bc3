"""The exception by which a planted bug shows."""


class PlantedBug(Exception):
    """Raised where real code would go wrong. Its argument is "FILE_STEM:ENTRY"."""
